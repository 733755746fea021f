"""A mel vocoder. It keeps the spectrum and makes up the phase, another one at each run."""

import itertools

import numpy as np
import pytest
from scipy import signal

import pytest_kudio as kudio

SR, FRAME, MELS = 16000, 512, 80
STFT = {"nperseg": FRAME, "noverlap": 3 * FRAME // 4}


def vocoder(samples, seed, iterations=24):
    """Griffin-Lim, from a mel spectrogram."""
    corners = 700 * (np.geomspace(1, 1 + SR / 2 / 700, MELS + 2) - 1)
    bank = np.array([np.interp(np.fft.rfftfreq(FRAME, 1 / SR), corners[m : m + 3], (0, 1, 0)) for m in range(MELS)])
    mels = bank @ np.abs(signal.stft(samples, **STFT)[2])
    magnitudes = np.maximum(np.linalg.pinv(bank, 1e-3) @ mels, 0)
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, magnitudes.shape)
    for _ in range(iterations):
        rebuilt = signal.istft(magnitudes * np.exp(1j * phases), **STFT)[1]
        phases = np.angle(signal.stft(rebuilt, **STFT)[2])
    return rebuilt[: len(samples)]


@pytest.fixture(scope="module")
def speech():
    return kudio.Signals(SR).speech(3)


def test_it_is_the_same_sound_on_time(speech):
    kudio.assert_aligned(speech, vocoder(speech, seed=1), SR, match="spectrum")


def test_it_stays_intelligible(speech):
    kudio.assert_score(speech, vocoder(speech, seed=1), SR, metric="stoi", at_least=0.85, match="spectrum")


@pytest.mark.kudio(mode="lossy")
def test_golden(kudio_golden, speech):
    """Change the seed, and it still passes. Add hiss, a tremolo or an echo, and it does not."""
    seeds = itertools.count(1)

    def run():
        return vocoder(speech, next(seeds))

    kudio_golden.check(speech, run(), SR, match="spectrum", metrics=["lsd", "mcd", "stoi"], reruns=run)
