"""What the format 1 goldens beside this file were recorded from. Neither may ever be recorded again."""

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


def test_scores(kudio_golden):
    kudio_golden.check(
        CLEAN, np.pad(OUT, (16, 0)), SR, metrics=["snr", "si_sdr", "segsnr", "sdi", "stoi", "estoi", "sdr"]
    )


class TestChannels:
    def test_one_is_silent(self, kudio_golden):
        kudio_golden.check(np.outer(CLEAN, [1, 0]), np.outer(-OUT, [1, 0]), inverted=True, name="panned")


def test_fine_sketch(kudio_golden):
    kudio_golden.check(CLEAN, OUT, SR, tolerance={"waveform": -120})


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_audio(kudio_golden, dtype):
    kudio_golden.check_audio((OUT[:400] * (32767 if dtype == "int16" else 1)).astype(dtype), SR)


def test_corpus(kudio_golden):
    corpus = kudio.Corpus([CLEAN, CLEAN[::-1]], [CLEAN + NOISE, CLEAN[::-1] + NOISE], sr=SR)
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"half": lambda samples, sr: GAIN * samples / 2}, jobs=1))
