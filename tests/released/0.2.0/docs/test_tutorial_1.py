import numpy as np
import pytest_kudio as kudio

SR = 16000


def denoise(samples):
    return np.convolve(samples, [0.25, 0.5, 0.25], "same")


def test_denoiser(kudio_golden, kudio_signals):
    clean = kudio_signals.speech(3, SR)
    noisy = kudio_signals.mix(clean, kudio_signals.white_noise(3, SR), snr_db=8)
    output = denoise(noisy)

    kudio.assert_improves(clean, noisy, output, 2, SR)  # by 2 dB of SI-SDR
    kudio_golden.check(clean, output, SR)
