import pytest
from denoiser import denoise

import pytest_kudio as kudio

SR = 16000


@pytest.fixture
def clean(kudio_signals):
    return kudio_signals.speech(4, SR)


@pytest.fixture
def noisy(kudio_signals, clean):
    return kudio_signals.mix(clean, kudio_signals.white_noise(4, SR), snr_db=5)


def test_is_on_time(clean, noisy):
    kudio.assert_aligned(clean, denoise(noisy), SR)


def test_quality(clean, noisy):
    output = denoise(noisy)
    kudio.assert_si_sdr_at_least(clean, output, 10, SR)
    kudio.assert_improves(clean, noisy, output, 5, SR)
    kudio.assert_clean(output, SR)


@pytest.mark.parametrize("snr_db", [0, 10])
def test_golden(kudio_golden, kudio_signals, clean, snr_db):
    noisy = kudio_signals.mix(clean, kudio_signals.pink_noise(4, SR), snr_db)
    kudio_golden.check(clean, denoise(noisy), SR, metrics=["si_sdr", "segsnr", "stoi"])
