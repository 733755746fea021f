"""What the format 2 goldens beside this file were recorded from. Neither may ever be recorded again."""

import os

import numpy as np
import pytest

import pytest_kudio as kudio

SR = 8000
GAIN = float(os.environ.get("GAIN", 1))
TIME = np.arange(SR) / SR
CLEAN = 0.3 * np.sin(2 * np.pi * (100 * TIME + 1800 * TIME**2)) * (1.2 + np.sin(2 * np.pi * 4 * TIME)) / 2
NOISE = (np.arange(SR) ** 3 % 7919 / 7919 - 0.5) / 20
OUT = GAIN * (CLEAN + NOISE)
PEAK = kudio.Metric("peak", lambda samples, sr: float(np.abs(samples).max()), direction="lower", needs="nothing")


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse"])
def test_scores(kudio_golden, mode):
    kudio_golden.check(CLEAN, np.pad(OUT, (16, 0)), SR, metrics=["snr", "si_sdr", "segsnr", "stoi"], mode=mode)


class TestChannels:
    def test_one_is_silent(self, kudio_golden):
        kudio_golden.check(np.outer(CLEAN, [1, 0]), np.outer(-OUT, [1, 0]), inverted=True, name="panned")


def test_spectrum(kudio_golden):
    kudio_golden.check(CLEAN, OUT, SR, match="spectrum")


def test_no_reference(kudio_golden):
    kudio_golden.check(None, OUT, SR, metrics=PEAK)


def test_audio(kudio_golden):
    kudio_golden.check_audio((OUT[:400] * 32767).astype("int16"), SR)


def test_values(kudio_golden):
    kudio_golden.check_values({"peak": OUT.max(), "ends": OUT[[0, -1]]}, better={"peak": "lower"})


def test_corpus(kudio_golden):
    corpus = kudio.Corpus([CLEAN, CLEAN[::-1]], [CLEAN + NOISE, CLEAN[::-1] + NOISE], sr=SR)
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"half": lambda samples, sr: GAIN * samples / 2}, jobs=1))
