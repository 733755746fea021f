import numpy as np
import pytest_kudio as kudio


def test_denoiser(kudio_golden, kudio_signals):
    clean = kudio_signals.speech(3, 16000)  # or your own array, tensor or file
    noisy = kudio_signals.mix(clean, kudio_signals.white_noise(3, 16000), snr_db=8)
    output = np.convolve(noisy, [0.25, 0.5, 0.25], "same")  # your processor

    kudio.assert_si_sdr_at_least(clean, output, 10, 16000)
    kudio_golden.check(clean, output, 16000)
