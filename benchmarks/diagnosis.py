"""How often `explain` names the right cause, how often it accuses healthy processing, and what it costs."""

import argparse
import importlib.util
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from pytest_kudio import explain
from tests.support import trials
from tests.support.faults import FAULTS
from tests.support.golden_trials import HARMLESS
from tests.support.material import any_clip, recorded_clip
from tests.support.processors import HEALTHY
from tests.support.recordings import HALVES
from tests.support.reported import NAMELESS, REPORTED


def share(title, count, total):
    print(f"{title}: {count} of {total} ({count / total:.1%})", flush=True)


def counted(title, made, is_right):
    results = []
    for trial in made:
        results.append(is_right(trial))
        if not results[-1]:
            print("  miss:", str(trial)[:320], flush=True)
    share(title, sum(results), len(results))


def recorded(options):
    return partial(recorded_clip, half=options.half)


def _one_at_a_time(title, catalogue, options):
    confusion, values = defaultdict(Counter), 0
    for trial in (trials.single_fault(name, seed, recorded(options)) for name in catalogue for seed in options.seeds):
        confusion[trial.kinds[0]][trial.first] += 1
        values += (is_right := trial.first == trial.kinds[0] and trial.value_is_right)
        if not is_right:
            print("  miss:", str(trial)[:320], flush=True)
    print(f"{'planted':20} first finding")
    for kind, firsts in confusion.items():
        print(f"{kind:20}", ", ".join(f"{first} {count}" for first, count in firsts.most_common()))
    total = len(catalogue) * len(options.seeds)
    share(f"{title}, right kind first", sum(firsts[kind] for kind, firsts in confusion.items()), total)
    share(f"{title}, right kind and value", values, total)


def single(options):
    _one_at_a_time("one fault", FAULTS, options)


def reported(options):
    _one_at_a_time("faults from bug reports", REPORTED, options)


def nameless(options):
    _one_at_a_time("faults with no name", NAMELESS, options)


def triple(options):
    seeds = range(options.seeds.start * 20, options.seeds.stop * 20)
    made = (trials.three_faults(seed, recorded(options)) for seed in seeds)
    counted("three faults, all named", made, lambda trial: trial.all_named)


def healthy(options):
    clips = partial(any_clip, half=options.half)
    made = (trials.healthy(name, seed, clips) for name in HEALTHY for seed in options.seeds)
    counted("healthy processing, not accused", made, lambda trial: not trial.accusations)


def rounding(options):
    clips = [any_clip(np.random.default_rng(seed), options.half) for seed in options.seeds]
    found = sum(bool(explain(x, rounded(x), sr).findings) for _, x, sr in clips for rounded in HARMLESS.values())
    share("rounding with a finding", found, len(clips) * len(HARMLESS))


def tools(options):
    made = (trials.tool_fault(name, seed, recorded(options)) for name in trials.TOOL_FAULTS for seed in options.seeds)
    counted("faults of real tools named", made, lambda trial: trial.value_is_right)


def explain_of(checkout):
    spec = importlib.util.spec_from_file_location("other_release", Path(checkout) / "pytest_kudio/__init__.py")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.explain


def cost(options):
    """CPU time on the same pairs, in turn with another checkout's if one is given."""
    rivals = {"this": explain} | ({options.against: explain_of(options.against)} if options.against else {})
    clips, seeds = recorded(options), options.seeds[:2]
    groups = {
        "one fault": [trials.single_fault(name, seed, clips) for name in FAULTS for seed in seeds],
        "faults from bug reports": [trials.single_fault(name, seed, clips) for name in REPORTED for seed in seeds],
        "three faults": [trials.three_faults(options.seed + offset, clips) for offset in range(30)],
        "healthy processing": [trials.healthy(name, seed, clips) for name in HEALTHY for seed in seeds],
    }
    for title, group in groups.items():
        seconds = Counter()
        for trial in group:
            for name, function in rivals.items():
                start = time.process_time()
                function(trial.reference, trial.planted.samples, trial.sr)
                seconds[name] += time.process_time() - start
        times = ", ".join(f"{name} {1000 * total / len(group):.0f} ms" for name, total in seconds.items())
        print(f"{title}, mean of {len(group)}: {times}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (single, reported, nameless, triple, healthy, rounding, tools, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--half", choices=HALVES, default="report")
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--count", type=int, default=25)
    parser.add_argument("--against", metavar="CHECKOUT", help="another release, to compare the cost with")
    options = parser.parse_args()
    options.seeds = range(options.seed, options.seed + options.count)
    for name in options.only:
        parts[name](options)
