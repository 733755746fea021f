"""Gates for systems whose input and output differ in shape: a better one must pass, and each planted bug must fail."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import pytest_kudio as kudio
from tests.support.goldens import Recorder

from .shaped_systems import SR, TASKS

# These kinds say that something changed, and accuse nothing.
DESCRIPTIONS = {"score", "unscorable", "unexplained", "waveform"}


def trial(task, half, seed, options):
    """For each case: its failure or None, and the kinds of finding that are true of it."""
    rng = np.random.default_rng(seed)
    sides = zip(*(task.clip(half, rng, number) for number in range(options.clips)), strict=True)
    corpus = kudio.Corpus(*([x if isinstance(x, kudio.Audio) else kudio.Audio(x, SR) for x in side] for side in sides))

    def evaluation(system):
        return kudio.evaluate(corpus, {"model": system}, jobs=1, **task.keywords)

    with tempfile.TemporaryDirectory() as folder:
        golden = Recorder(Path(folder), "check_corpus", keep=not options.cold)
        old, better = evaluation(task.old), evaluation(task.better)
        if options.verbose:
            print(old, better, sep="\n")
        if any(row.problem for row in old.rows + better.rows):
            yield "cannot be recorded", golden.failure(old if any(row.problem for row in old.rows) else better), None
            return
        golden.record(old, mode="on_average")
        yield "the better system", golden.failure(better, mode="on_average"), None
        golden.file.unlink()
        golden.record(better, mode="on_average")
        for name, (system, true_kinds) in task.bugs.items():
            yield name, golden.failure(evaluation(system), mode="on_average"), {*true_kinds.split(), *DESCRIPTIONS}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", default="report", choices=["tune", "report"])
    parser.add_argument("--corpora", type=int, default=3)
    parser.add_argument("--seed", type=int, default=10, help="of the first corpus; those under 10 served for tuning")
    parser.add_argument("--clips", type=int, default=9)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--cold", action="store_true", help="keep no old output, as on a fresh CI runner")
    parser.add_argument("--verbose", action="store_true", help="print each table and failure")
    options = parser.parse_args()
    for title in options.tasks:
        runs, failures, untrue = Counter(), Counter(), {}
        for seed in range(options.seed, options.seed + options.corpora):
            for case, failure, true_kinds in trial(TASKS[title], options.half, seed, options):
                runs[case] += 1
                failures[case] += failure is not None
                if failure and true_kinds and (others := {own.kind for own in failure.result.findings} - true_kinds):
                    untrue.setdefault(case, []).append("/".join(sorted(others)))
                if options.verbose:
                    print(f"--- {title}, {case}: {failure or 'passes'}", flush=True)
        print(title)
        for case, count in runs.items():
            causes = f"; other causes named: {', '.join(untrue[case])}" if case in untrue else ""
            print(f"  {case}: {failures[case]} of {count} fail{causes}", flush=True)
