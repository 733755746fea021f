"""What a local fault in ten minutes of 48 kHz stereo costs beside a pass, in real pytest runs.

The time is the CPU time of the check, with the failure's audio files. The memory is the peak of the whole process.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from tests.support.recordings import SPEECH, recording

from .timing import time_and_memory

SR = 48000
CHECKS = {
    "check": "check(np.load('clean.npy'), output, 48000)",
    "lossy": "check(None, output, 48000, mode='lossy')",
    "check_audio": "check_audio(output, 48000)",
}
TEST = """
import json, os, pathlib, time
import numpy as np
import pytest_kudio as kudio

def test_{name}(kudio_golden):
    output, first = np.load("output.npy"), "passes"
    if os.environ["FAULT"] == "dropout":
        output[{place} : {place} + 1920] = 0
    start = time.process_time()
    try:
        kudio_golden.{check}
    except kudio.AudioAssertionError as error:
        first = str(error.result.findings[0])
    pathlib.Path("result.json").write_text(json.dumps([time.process_time() - start, first]))
"""


def write_audio(folder, minutes):
    """Speech, and the same with some noise. Returns a frame in the last third at which both channels are loud."""
    speech = np.concatenate([recording(name, SR)[0][:, 0] for name in SPEECH]).astype(np.float32)
    rng, seconds = np.random.default_rng(0), minutes * 60
    mono = np.resize(speech, (seconds, SR)) * rng.uniform(0.4, 0.8, (seconds, 1)).astype(np.float32)
    clean = np.stack([mono.ravel(), np.roll(mono, 7 * SR).ravel()], axis=1)
    np.save(folder / "clean.npy", clean)
    np.save(folder / "output.npy", clean + 0.003 * rng.standard_normal(clean.shape, np.float32))
    start = 2 * len(clean) // 3
    return start + 1920 * int(clean[start : start + 10 * SR].reshape(-1, 1920, 2).std(axis=1).min(axis=1).argmax())


def run(folder, fault, *flags):
    arguments = ("-m", "pytest", "-q", "-p", "kudio", f"--basetemp={folder / 'temp'}", *flags)
    _, megabytes = time_and_memory(*arguments, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", FAULT=fault)
    seconds, first = json.loads((folder / "result.json").read_text())
    return seconds, megabytes, first


def measure(folder, name, place):
    (folder / "test_long.py").write_text(TEST.format(name=name, place=place, check=CHECKS[name]))
    run(folder, "", "--kudio-update-golden")
    cases = {"kept": (), "not kept": ("-p", "no:cacheprovider")} if name != "check_audio" else {"stored": ()}
    for label, flags in cases.items():
        (pass_s, pass_mb, _), (fail_s, fail_mb, first) = (run(folder, fault, *flags) for fault in ("", "dropout"))
        print(
            f"{name}, old output {label}: a pass takes {pass_s:.1f} s and {pass_mb:.0f} MB; a failure {fail_s:.1f} s "
            f"({fail_s / pass_s:.1f} times) and {fail_mb - pass_mb:+.0f} MB: {first}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("checks", nargs="*", default=CHECKS, help=f"of {', '.join(CHECKS)}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        place = write_audio(Path(scratch), options.minutes)
        print(f"40 ms are zeroed at {place / SR:.2f} s")
        for name in options.checks:
            measure(Path(scratch), name, place)
