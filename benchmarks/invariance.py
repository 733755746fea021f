"""How often silence before both sides, a common gain, or another order of the channels changes what is said."""

import argparse
from collections import Counter
from functools import partial

from tests.support.invariance import CHANGES, Outcome, outcomes
from tests.support.material import recorded_clip
from tests.support.recordings import HALVES

RATES = [8000, 16000, 16000, 22050, 44100]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="report")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--count", type=int, default=120)
    options = parser.parse_args()
    clips, counts = partial(recorded_clip, half=options.half, rates=RATES, seconds=(1.5, 2.2)), Counter()
    for seed in range(options.seed, options.seed + options.count):
        name, plain, changed = outcomes(seed, clips)
        for change, found in changed.items():
            counts[change] += 1
            for field, before, after in zip(Outcome._fields, plain, found, strict=True):
                if before != after:
                    counts[change, field] += 1
                    print(f"  {change} changes {field} of {name}: {before} -> {after}", flush=True)
    for change in CHANGES:
        moved = ", ".join(f"{field} {counts[change, field]}" for field in Outcome._fields)
        print(f"{change}: of {counts[change]} pairs, it changes {moved}")


if __name__ == "__main__":
    main()
