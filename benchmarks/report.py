"""What a report costs: CPU for each failure, the folder's size, and the time until its page can be used.

To set another release beside this one, name its checkout: python -m benchmarks.report PATH
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.browsers import Chromium
from tests.support.recordings import MUSIC, SPEECH, recording

from .timing import python

SUITE = """
import os
import numpy as np, pytest, pytest_kudio as kudio
SR, SOURCE = {sr}, np.load("source.npy")

@pytest.mark.parametrize("case", range({checks}))
def test_many(kudio_golden, case):
    clean = SOURCE[case * 101 :][: 4 * SR]
    output = clean + np.random.default_rng(case).normal(0, 0.01, clean.shape)
    if "BROKEN" in os.environ and case % {every} == 0:
        output[SR + case] += 0.5
    kudio_golden.check(clean, output, SR)
"""
CONFTEST = "def pytest_sessionfinish(session):\n    session.exitstatus = 0"
HERE = Path(__file__).parents[1]
MATERIAL = {"16 kHz speech": (SPEECH[2], 16000, 0), "48 kHz stereo music": (MUSIC[0], 48000, slice(None))}


def cpu_seconds(folder, checkout, *arguments, **environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment |= {"PYTHONPATH": str(checkout), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    python("-m", "pytest", "-q", "-p", "pytest_kudio.plugin", "--basetemp=temp", *arguments, cwd=folder, **environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def record(folder, checkout, material, checks, failures):
    """Goldens of 4 s each, of which some get a click."""
    name, sr, channels = MATERIAL[material]
    source = recording(name, sr)[0][:, channels]
    np.save(folder / "source.npy", 0.4 * source / np.abs(source).max())
    (folder / "test_many.py").write_text(SUITE.format(sr=sr, checks=checks, every=checks // failures))
    (folder / "conftest.py").write_text(CONFTEST)
    cpu_seconds(folder, checkout, "--kudio-update-golden")


def fail(folder, checkout, failures):
    taken = cpu_seconds(folder, checkout, "--kudio-report=report", BROKEN="1")
    assert json.loads((folder / "report/results.json").read_text())["totals"]["failed"] == failures
    return taken


def cost_of_a_failure(folder, checkout, material, failures=20):
    """The CPU that it adds to a green run."""
    record(folder, checkout, material, failures, failures)
    return (fail(folder, checkout, failures) - cpu_seconds(folder, checkout)) / failures


def cost_of_a_review(folder, checks=200, changed=20):
    """The CPU that --kudio-base adds to a green run with a report, before and after some goldens are updated."""
    record(folder, HERE, "16 kHz speech", checks, changed)
    for command in ("init", "add __kudio__", "-c user.name=a -c user.email=a@example.org commit -m Record"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    plain = cpu_seconds(folder, HERE, "--kudio-report=report")
    same = cpu_seconds(folder, HERE, "--kudio-report=report", "--kudio-base=HEAD")
    cpu_seconds(folder, HERE, "--kudio-update-golden", BROKEN="1")
    taken = cpu_seconds(folder, HERE, "--kudio-report=report", "--kudio-base=HEAD", BROKEN="1")
    assert (folder / "report/index.html").read_text().count("data-player=") == changed
    size = sum(path.stat().st_size for path in (folder / "report").rglob("*"))
    print(f"{checks} goldens pass in {plain:.1f} s of CPU, and in {same:.1f} s against a base that has the same ones.")
    print(f"Where {changed} differ from the base's, that is {taken:.1f} s, and the report has {size / 1e6:.0f} MB.")


def seconds_until_usable(browser, page):
    """From asking for the page until the last failure has been chosen from the list, and is drawn."""
    browser.open("about:blank")
    start = time.perf_counter()
    browser.open(page.as_uri())
    browser.click("#failures li:last-child a")
    browser.until("document.querySelector('article:last-of-type canvas').width")
    return time.perf_counter() - start


def describe(folder):
    results = json.loads((folder / "report/results.json").read_text())
    size = sum(path.stat().st_size for path in (folder / "report").rglob("*"))
    heard = (folder / "report/index.html").read_text().count("data-player=")
    print(f"200 of 1,000 checks fail: {size / 1e6:.0f} MB, with audio for {heard}.", *results["remarks"])
    browser = Chromium()
    try:
        times = [seconds_until_usable(browser, folder / "report/index.html") for _ in range(5)]
    finally:
        browser.close()
    print(
        f"Its last failure is drawn after {statistics.median(times):.2f} s (the median of 5; at most {max(times):.2f})"
    )


if __name__ == "__main__":
    for material in MATERIAL:
        for checkout in (HERE, *(Path(path).resolve() for path in sys.argv[1:])):
            with tempfile.TemporaryDirectory() as scratch:
                taken = cost_of_a_failure(Path(scratch), checkout, material)
            print(f"{checkout.name}, {material}: {taken:.2f} s of CPU for a failure with its report", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch), HERE, "16 kHz speech", 1000, 200)
        fail(Path(scratch), HERE, 200)
        describe(Path(scratch))
    with tempfile.TemporaryDirectory() as scratch:
        cost_of_a_review(Path(scratch))
