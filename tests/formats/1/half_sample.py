"""Format 1 scored a delay of 31.5 samples at a whole one. Neither this nor its goldens may be recorded again."""

import os

import numpy as np

import pytest_kudio as kudio

SR = 8000
SIGNALS = kudio.Signals(SR)
CLEAN = SIGNALS.speech(1)
TAPS = 0.9 * np.sinc(0.9 * (np.arange(64) - 31.5)) * np.blackman(64)


def fir(samples, sr):
    return np.convolve(samples, TAPS)[: len(samples)] + SIGNALS.white_noise(1, rms=float(os.environ.get("NOISE", 1e-4)))


def test_pair(kudio_golden):
    kudio_golden.check(CLEAN, fir(CLEAN, SR), SR)


def test_corpus(kudio_golden):
    kudio_golden.check_corpus(kudio.evaluate(kudio.Corpus([CLEAN], sr=SR), {"fir": fir}, delay="auto", jobs=1))
