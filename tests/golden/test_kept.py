"""The kept outputs: they make a failure clearer, and never change a verdict."""

import os
import re

import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio.audio.cache import AudioCache

from ..support.goldens import Recorder
from ..support.processors import butterworth
from ..support.project import UPDATE

SR = 16000


def copies(folder):
    return sorted(folder.rglob("kudio-*.npy"))


def test_a_failure_is_diagnosed_against_the_old_output(tmp_path, clean, noisy):
    golden = Recorder(tmp_path, keep=True)
    output = butterworth(2, 2000, "low", True)(noisy, SR)
    golden.record(clean, output, SR)
    hiss = kudio.Signals().white_noise(3, rms=output.std() / 30, seed=5)
    assert "added noise at 29.5 dB SNR" in str(golden.failure(clean, output + hiss, SR))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:999]),
        lambda path: path.write_bytes(b"\x93NUMPY\x01\x00\x02\x00{("),
        lambda path: np.save(path, np.load(path)[:, ::-1]),
        lambda path: np.save(path, np.load(path) * np.nan),
        lambda path: np.save(path, np.array(["text"])),
    ],
)
def test_a_bad_copy_changes_no_verdict_and_is_replaced(tmp_path, clean, noisy, damage):
    golden = Recorder(tmp_path, keep=True)
    golden.record(clean, noisy, SR)
    damage(*copies(tmp_path))
    assert re.search(r"6.02 dB lower(.|\n)*old output is not at hand", str(golden.failure(clean, noisy / 2, SR)))
    assert golden.failure(clean, noisy, SR) is None
    assert "not at hand" not in str(golden.failure(clean, noisy / 2, SR))


def test_a_better_output_that_passes_is_not_taken_for_the_golden(tmp_path, clean, noisy):
    Recorder(tmp_path).record(clean, noisy, SR)
    assert Recorder(tmp_path, keep=True).failure(clean, (clean + noisy) / 2, SR, mode="no_worse") is None
    assert copies(tmp_path) == []


def test_the_least_recently_used_goes_first_and_strangers_stay(tmp_path):
    (tmp_path / "mine.npy").write_bytes(bytes(99_999))
    cache, audio = AudioCache(tmp_path, 13_000), kudio.Audio(np.ones(1000), SR)
    for age, key in enumerate("abc"):
        cache.keep(key, audio)
        os.utime(max(copies(tmp_path), key=os.path.getmtime), (age, age))
    cache.touch("a")
    cache.keep("d", audio)
    cache.keep("too long", kudio.Audio(np.ones(9000), SR))
    assert [key for key in [*"abcd", "too long"] if cache.fetch(key, SR)] == ["a", "c", "d"]
    assert (tmp_path / "mine.npy").exists()


SUITE = """
    @pytest.mark.parametrize("gain", range(1, 7))
    def test_one(kudio_golden, gain):
        kudio_golden.check(CLEAN, OUT / gain, SR)

    def test_corpus(kudio_golden):
        def model(samples, sr):
            samples[1000:1080] *= "GAIN" not in os.environ
            return 0.9 * samples

        corpus = kudio.Corpus([CLEAN, CLEAN[::-1]], [NOISY, NOISY[::-1]], sr=SR)
        kudio_golden.check_corpus(kudio.evaluate(corpus, {"model": model}))
"""


def test_through_pytest(project, tmp_path):
    project.write(SUITE)
    project.run(UPDATE, "-p", "no:cacheprovider").assert_outcomes(passed=7)
    project.run("-o", "kudio_keep_audio=0").assert_outcomes(passed=7)
    assert copies(project.path) == []
    project.run("-n2", f"--kudio-audio-cache={tmp_path}", "-o", "kudio_keep_audio=0.05").assert_outcomes(passed=7)
    assert 0 < sum(map(os.path.getsize, copies(tmp_path))) <= 50_000
    project.run().assert_outcomes(passed=7)
    assert len(copies(project.path / ".pytest_cache")) == 8
    result = project.run(GAIN=2)
    result.assert_outcomes(failed=7)
    result.stdout.fnmatch_lines(["E *dropout *model*10 ms dropout at 0.125 s*"])
    result.stdout.no_fnmatch_line("*not at hand*")
