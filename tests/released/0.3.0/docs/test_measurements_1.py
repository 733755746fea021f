from functools import partial

import numpy as np
import pytest_kudio as kudio
import soxr
from scipy import signal

SR = 48000


def test_saturator(kudio_signals, kudio_golden):
    output = np.tanh(kudio_signals.sine(997, 1, SR, amplitude=0.1))
    kudio.assert_tone(output, 997, SR, max_thd_db=-60)
    kudio.assert_level(output, SR, rms=-20, peak=(None, -19))
    kudio_golden.check_values(kudio.tone(output, SR))


def test_low_pass():
    low_pass = partial(signal.sosfilt, signal.butter(4, 1000, fs=SR, output="sos"))
    kudio.assert_frequency_response(low_pass, SR, {1000: -3, (20, 500): (-0.1, 0.1), (4000, 24000): (None, -48)})


def test_resampler():
    down = partial(soxr.resample, in_rate=SR, out_rate=16000)
    kudio.assert_resampler(down, SR, 16000, passband=(7000, 0.01), stopband_db=120)
