import numpy as np
from scipy.signal import hilbert

import pytest_kudio as kudio

SR = 16000
speech = kudio.Signals(SR).speech(2)


def vocoder(samples):
    """Stands in for yours: the same spectrum in another phase."""
    return np.imag(hilbert(samples))


def test_vocoder(kudio_golden):
    rebuilt = vocoder(speech)
    kudio.assert_aligned(speech, rebuilt, SR, match="spectrum")
    kudio_golden.check(speech, rebuilt, SR, match="spectrum", mode="lossy")
