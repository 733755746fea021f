"""How often `explain` names the right cause, and how often it accuses healthy processing."""

import argparse
from collections import Counter, defaultdict

from pytest_kudio import explain
from tests.support import trials
from tests.support.faults import FAULTS
from tests.support.golden_trials import HARMLESS
from tests.support.processors import HEALTHY


def miss(*parts):
    print(
        "  miss:",
        *(" | ".join(map(str, part))[:300] if isinstance(part, (list, tuple)) else part for part in parts),
        flush=True,
    )


def share(title, count, total):
    print(f"{title}: {count} of {total} ({count / total:.1%})", flush=True)


def single(seeds):
    confusion, values = defaultdict(Counter), 0
    for name, fault in FAULTS.items():
        for seed in seeds:
            planted, findings, clip = trials.single_fault(name, seed)
            first = findings[0].kind if findings else "nothing"
            confusion[fault.kind][first] += 1
            if first == fault.kind and trials.value_is_right(findings[0], planted):
                values += 1
            else:
                miss(name, seed, clip, planted.value, planted.start, findings)
    print(f"{'planted':20} first finding")
    for kind, firsts in confusion.items():
        print(f"{kind:20}", ", ".join(f"{first} {count}" for first, count in firsts.most_common()))
    total = len(FAULTS) * len(seeds)
    share("one fault, right kind first", sum(firsts[kind] for kind, firsts in confusion.items()), total)
    share("one fault, right kind and value", values, total)


def triple(seeds):
    right, seeds = 0, range(seeds.start * 20, seeds.stop * 20)
    for seed in seeds:
        faults, findings, clip = trials.three_faults(seed)
        if {fault.kind for fault in faults} <= {finding.kind for finding in findings}:
            right += 1
        else:
            miss(seed, clip, [fault.name for fault in faults], "->", findings)
    share("three faults, all named", right, len(seeds))


def healthy(seeds):
    accused = 0
    for name in HEALTHY:
        for seed in seeds:
            accusations, clip = trials.healthy(name, seed)
            if accusations:
                accused += 1
                miss(name, seed, clip, accusations)
    share("healthy processing accused", accused, len(HEALTHY) * len(seeds))
    clips = [trials.random_clip(trials.np.random.default_rng(seed)) for seed in seeds]
    found = sum(bool(explain(x, rounded(x), sr).findings) for _, x, sr in clips for rounded in HARMLESS.values())
    share("rounding with a finding", found, len(clips) * len(HARMLESS))


def tools(seeds):
    right = 0
    for name in trials.TOOL_FAULTS:
        for seed in seeds:
            named, findings, clip = trials.tool_fault(name, seed)
            right += named
            if not named:
                miss(name, seed, clip, findings)
    share("faults of real tools named", right, len(trials.TOOL_FAULTS) * len(seeds))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (single, triple, healthy, tools)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--count", type=int, default=30)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](range(options.seed, options.seed + options.count))
