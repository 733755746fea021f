"""How many planted bugs the goldens catch, and how many harmless changes they take for one."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.golden_trials import HARMLESS, catch_trial, lossy_trial


def run(title, trial, seeds, harmless_per_trial):
    planted, caught, alarms = Counter(), Counter(), 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            result = trial(Path(folder), seed)
        planted.update(result.caught.keys())
        caught.update(name for name, found in result.caught.items() if found)
        alarms += len(result.false_alarms)
        missed = [name for name, found in result.caught.items() if not found]
        if missed or result.false_alarms:
            print(f"  seed {seed}, {result.clip}: missed {missed}, false alarms {result.false_alarms}", flush=True)
    print(f"{title}: caught {caught.total()} of {planted.total()} ({caught.total() / planted.total():.2%})", end="")
    print(f" of {len(planted)} faults; {alarms} false alarms in {len(seeds) * harmless_per_trial}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--clips", type=int, default=90)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.clips)
    run("strict", catch_trial, seeds, len(HARMLESS))
    run("lossy", lossy_trial, seeds, 1)
