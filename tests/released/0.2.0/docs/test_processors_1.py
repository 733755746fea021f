from functools import partial

import pytest_kudio as kudio
from scipy import signal

SR = 48000
SECTIONS = signal.butter(4, 1000, fs=SR, output="sos")


class LowPass:
    def __init__(self):
        self.state = 0 * signal.sosfilt_zi(SECTIONS)

    def __call__(self, block):
        output, self.state = signal.sosfilt(SECTIONS, block, zi=self.state)
        return output


def test_streaming(kudio_signals):
    kudio.assert_block_invariant(LowPass, kudio_signals.pink_noise(0.2, SR), SR)


def test_response():
    limits = {1000: -3, (20, 500): (-0.1, 0.1), (4000, 24000): (None, -48)}
    kudio.assert_frequency_response(partial(signal.sosfilt, SECTIONS), SR, limits)


def test_line_up_tone(kudio_signals):
    kudio.assert_loudness(kudio_signals.sine(997, 2, SR, amplitude=0.1), -23, SR, max_true_peak=-1)
