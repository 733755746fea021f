"""How many planted bugs the goldens catch, and how many harmless changes they take for one."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.golden_trials import HARMLESS, catch_trial, click_trial, lossy_trial, naming_trial

# Each with its number of clips, and of harmless changes to each.
TRIALS = {
    "strict": (catch_trial, 30, len(HARMLESS)),
    "click": (click_trial, 210, 2 * (len(HARMLESS) + 2)),
    "lossy": (lossy_trial, 90, 1),
    "naming": (naming_trial, 12, 0),
}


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
    parser.add_argument("--clips", type=int, help="for each trial")
    parser.add_argument("trials", nargs="*", default=TRIALS, help=f"of {', '.join(TRIALS)}")
    options = parser.parse_args()
    for title in options.trials:
        trial, clips, harmless = TRIALS[title]
        run(title, trial, range(options.seed, options.seed + (options.clips or clips)), harmless)
