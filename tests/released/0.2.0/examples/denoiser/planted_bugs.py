"""These tests fail on purpose, to show what failures look like. `make demo` runs them."""

import numpy as np
import pytest
from denoiser import denoise

import pytest_kudio as kudio

SR = 16000


@pytest.fixture
def clean(kudio_signals):
    return kudio_signals.speech(4, SR, channels=2)


@pytest.fixture
def output(kudio_signals, clean):
    noisy = kudio_signals.mix(clean, kudio_signals.white_noise(4, SR, channels=2), snr_db=5)
    return np.stack([denoise(channel) for channel in noisy.T], axis=1)


def test_delay(clean, output):
    late = np.concatenate([np.zeros(128), output[:, 0]])
    kudio.assert_si_sdr_at_least(clean[:, 0], late, 10, SR)


def test_flipped_polarity(clean, output):
    kudio.assert_si_sdr_at_least(clean, output * [1, -1], 10, SR)


def test_dropout(output):
    broken = output[:, 0].copy()
    broken[SR : SR + 320] = 0
    kudio.assert_audio_close(output[:, 0], broken, SR)
