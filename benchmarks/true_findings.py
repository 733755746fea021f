"""How often `explain` states what cannot be true, when one setting of a real processor has moved."""

import argparse
import time
from collections import Counter
from pathlib import Path

from pytest_kudio import explain

from .diagnosis import explain_of, share
from .turned_settings import SETS, turned_pairs


def measure(group, options):
    function = explain_of(options.checkout) if options.checkout else explain
    pairs = [pair for pair in turned_pairs(group, options.cache) if options.only in pair.name]
    untrue, leading, firsts, start = 0, 0, Counter(), time.process_time()
    for pair in pairs:
        findings = function(pair.before, pair.now, pair.sr).findings
        wrong = [finding for finding in findings if finding.kind not in pair.can_be]
        untrue += bool(wrong)
        leading += bool(wrong) and wrong[0] is findings[0]
        firsts[findings[0].kind if findings else "nothing"] += 1
        if wrong or options.verbose:
            said = " | ".join(f"{'NOT TRUE ' * (f in wrong)}{f.kind}: {f}" for f in findings)
            print(f"  {pair.name}: {said}", flush=True)
    share(f"{group}: pairs with a finding that cannot be true", untrue, len(pairs))
    share(f"{group}: pairs that such a finding leads", leading, len(pairs))
    print(f"{group}: first findings:", ", ".join(f"{kind} {count}" for kind, count in firsts.most_common()))
    print(f"{group}: {1000 * (time.process_time() - start) / len(pairs):.0f} ms of CPU time for each pair")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="a folder outside the repository, for the pairs")
    parser.add_argument("--sets", choices=SETS, nargs="+", default=list(SETS))
    parser.add_argument("--only", default="", help="only the pairs whose names hold this text")
    parser.add_argument("--checkout", help="measure another release's explain")
    parser.add_argument("--verbose", action="store_true", help="print the findings of every pair")
    options = parser.parse_args()
    for group in options.sets:
        measure(group, options)
