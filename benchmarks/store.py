"""Goldens under real git merges, the rule for bars, and the CPU time of many goldens beside an older checkout.

python -m benchmarks.store merges --count 400
python -m benchmarks.store bars --count 60
python -m benchmarks.store speed --against ../release-0.2.0
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import pytest

from tests.support import merge_trials
from tests.support.repository import Repository

from .scale import MANY
from .timing import python

ROOT = Path(__file__).parents[1]


def merges(folder, options):
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        counts = merge_trials.trials(Repository(folder, patch), Path(scratch), range(options.count))
    for (edits, result), count in sorted(counts.items()):
        print(f"the branches edit {edits}: {count} {result}")


def bars(folder, options):
    """The suite's own property test, with more seeds."""
    arguments = "-m", "pytest", "-q", "tests/plugin/test_bars.py", "-k", "no_history", f"--basetemp={folder}"
    print(python(*arguments, cwd=ROOT, KUDIO_BAR_STORIES=str(options.count)).decode())


def speed(folder, options):
    """Each checkout records its own goldens, and then they take turns to check them."""
    source = MANY.format(seconds=0.5, count=3000, check="kudio_golden.check(CLEAN, NOISY, 16000)")
    times = {checkout.resolve(): [] for checkout in (options.against, ROOT)}
    for flags in (["--kudio-update-golden"], [], [], []):
        for number, (checkout, taken) in enumerate(times.items()):
            (project := folder / str(number)).mkdir(exist_ok=True)
            (project / "test_many.py").write_text(source)
            before = sum(os.times()[2:4])
            environment = {"PYTHONPATH": str(checkout), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            python("-m", "pytest", "-q", "-p", "pytest_kudio.plugin", *flags, cwd=project, **environment)
            taken.append(sum(os.times()[2:4]) - before)
    for checkout, (recording, *checks) in times.items():
        each = ", ".join(f"{seconds:.1f}" for seconds in checks)
        print(f"{checkout}: {recording:.1f} s to record 3,000, {statistics.median(checks):.1f} s to check ({each})")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (merges, bars, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--against", type=Path, default=ROOT)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](Path(scratch), options)
