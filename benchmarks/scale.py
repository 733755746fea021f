"""How time and memory grow: with a clip's length, with the number of goldens, and with a corpus."""

import shutil
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from pystoi import stoi

import pytest_kudio as kudio
from pytest_kudio.metrics import hookspec
from tests.support.goldens import Recorder
from tests.support.recordings import SPEECH, excerpt, names, recording, with_noise

from .timing import in_turn, smooth, time_and_memory, write_corpus

MANY = """
import numpy as np, pytest, pytest_kudio as kudio
CLEAN = kudio.Signals().speech({seconds})
NOISY = kudio.Signals().mix(CLEAN, kudio.Signals().white_noise(), 10)
@pytest.mark.parametrize("case", range({count}))
def test_many(kudio_golden, case):
    {check}
"""


def long_pair(minutes):
    speech = np.concatenate([recording(name, 48000)[0][:, 0] for name in SPEECH]).astype(np.float32)
    rng, clean = np.random.default_rng(0), np.resize(speech, (minutes * 60, 48000))
    clean *= rng.uniform(0.5, 1, (minutes * 60, 1)).astype(np.float32)  # so that it does not repeat
    noisy = rng.standard_normal(clean.shape, np.float32)
    noisy *= 0.02
    noisy += clean
    return clean.ravel(), noisy.ravel()


def splice(folder):
    clean, noisy = long_pair(60)
    for seconds in (3599, 1800, 1):
        noisy[seconds * 48000 : -64] = noisy[seconds * 48000 + 64 :]
    tracemalloc.start()
    start = time.process_time()
    with pytest.raises(kudio.AudioAssertionError) as failure:
        kudio.assert_aligned(clean, noisy, 48000)
    taken, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"an hour of 48 kHz, cut at 1, 1800 and 3599 s: {taken:.0f} s, and {peak / 1e6:.0f} MB beyond the inputs")
    print(failure.value, flush=True)


def length(folder):
    for minutes in (6, 60):
        clean, noisy = long_pair(minutes)
        golden = Recorder(folder)
        golden.record(clean, noisy, 48000)
        tracemalloc.start()
        start = time.perf_counter()
        kudio.find_delay(clean, noisy), kudio.score(clean, noisy, 48000)
        assert golden.failure(clean, noisy, 48000) is None
        taken, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{minutes} min of 48 kHz: {taken:.1f} s, and {peak / 1e6:.0f} MB beyond the inputs", flush=True)


def pytest_run(folder, *arguments):
    return time_and_memory(
        "-m", "pytest", "-q", "-p", "kudio", *arguments, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )


def goldens(folder):
    for count in (1000, 10000):
        (folder / "test_many.py").write_text(
            MANY.format(seconds=0.5, count=count, check="kudio_golden.check(CLEAN, NOISY, 16000)")
        )
        shutil.rmtree(folder / "__kudio__", ignore_errors=True)
        for name, flags in (("recording", ["--kudio-update-golden"]), ("checking", [])):
            print("{} {} goldens: {:.1f} s, {:.0f} MB".format(name, count, *pytest_run(folder, *flags)), flush=True)


def real_pairs(count, sr, seconds=4):
    rng, speech = np.random.default_rng(0), names("speech")
    clean = [np.resize(excerpt(speech[at % len(speech)], sr, seconds, rng), seconds * sr) for at in range(count)]
    return clean, [with_noise(samples, sr, 10, rng) for samples in clean]


def sizes(folder):
    for sr in (16000, 48000):
        clean, noisy = real_pairs(20, sr)
        one, many = Recorder(folder), Recorder(folder, "check_corpus")
        for title, golden, arguments, files in (
            ("a golden", one, (clean[0], noisy[0], sr), 1),
            ("a stereo golden", one, (np.array(clean[:2]), np.array(noisy[:2]), sr), 1),
            ("each file of a corpus", many, (kudio.evaluate(kudio.Corpus(clean, noisy, sr=sr), {"m": smooth}),), 20),
        ):
            golden.file.unlink(missing_ok=True)
            golden.record(*arguments)
            print(f"{title}, 4 s at {sr} Hz: {golden.file.stat().st_size / files / 1000:.2f} kB", flush=True)
    for count in (30, 300):
        pairs = kudio.Corpus(*real_pairs(count, 16000), sr=16000)
        many.file.unlink()
        times = []
        for call in (many.record, many.fails):
            start = time.process_time()
            call(kudio.evaluate(pairs, {"m": smooth}, jobs=1))
            times.append(time.process_time() - start)
        print("{} files: {:.2f} s to score and record, {:.2f} s to score and check".format(count, *times), flush=True)


def kept(folder):
    """CPU time, in turn, of a passing check whose output is kept already and of one that keeps none."""
    clean, noisy = real_pairs(12, 16000)
    pairs = kudio.Corpus(clean, noisy, sr=16000)

    def evaluated(keep):
        with patch.object(hookspec, "runs", [hookspec.RunDefaults(list, "builtin")] * keep):  # as under pytest
            return kudio.evaluate(pairs, {"m": smooth})

    for method, arguments in (
        ("check", lambda keep: (clean[0], noisy[0], 16000)),
        ("check_corpus", lambda keep: (evaluated(keep),)),
    ):
        (folder / method).mkdir()
        Recorder(folder / method, method, keep=True).record(*arguments(True))
        times = {False: [], True: []}
        for keep in [False, True] * 15:
            start = time.process_time()
            assert not Recorder(folder / method, method, keep=keep).fails(*arguments(keep))
            times[keep].append(time.process_time() - start)
        print(f"{method}: keeping outputs adds {np.median(times[True]) / np.median(times[False]) - 1:.1%}", flush=True)


def corpus(folder):
    from mir_eval.separation import bss_eval_sources

    paths = write_corpus(folder, 824)
    pairs, methods = kudio.Corpus(paths["clean"], paths["noisy"]), {"files": paths["out"], "function": smooth}
    summary = kudio.evaluate(pairs, methods, metrics=["stoi", "sdr"]).summary()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plain = [
            [
                [stoi(clip.reference, y, 16000), bss_eval_sources(clip.reference[None], y[None])[0][0]]
                for y in (clip.noisy, kudio.load(out).samples, smooth(clip.noisy, 0))
            ]
            for clip, out in zip(pairs, paths["out"], strict=True)
        ]
    errors = np.abs(np.mean(plain, axis=0) - [[row["stoi"], row["sdr"]] for row in summary]).max(axis=0)
    print(f"{summary[0]['files']} files; a plain loop's means differ by {errors[0]:.1g} STOI and {errors[1]:.1g} dB")
    one, two = in_turn(
        0, *(lambda jobs=jobs: kudio.evaluate(pairs, methods, metrics=["stoi", "sdr"], jobs=jobs) for jobs in (1, 2))
    )
    print(f"one job {one:.1f} s, two jobs {two:.1f} s: {one / two:.2f}x", flush=True)
    for count in (82, 820):
        program = f"import pytest_kudio as k; k.evaluate(k.Corpus('clean', 'noisy')[:{count}], {{'out': 'out'}}, "
        program += "metrics=['stoi', 'sdr'], jobs=1)"
        print("{} files: {:.1f} s, {:.0f} MB".format(count, *time_and_memory("-c", program, cwd=folder)), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (goldens, sizes, kept, corpus, length, splice)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
