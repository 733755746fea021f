import numpy as np
import pytest_kudio as kudio


def test_enhancer(kudio_signals):
    clean = kudio_signals.speech(3, 16000)
    noisy = kudio_signals.mix(clean, kudio_signals.white_noise(3, 16000), snr_db=5)
    output = np.convolve(noisy, [0.25, 0.5, 0.25])  # one sample late, and two samples longer

    kudio.assert_si_sdr_at_least(clean, output, 8, 16000, delay=1, length_tolerance=1)
