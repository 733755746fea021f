from functools import partial

import numpy as np
import pytest
from scipy import signal

import pytest_kudio as kudio

SR = 16000
SIGNALS = kudio.Signals(SR)


def test_signals(kudio_signals):
    assert np.array_equal(kudio_signals.speech(1), kudio.Signals().speech(1))
    assert not np.array_equal(kudio_signals.speech(1), kudio_signals.speech(1, seed=1))
    tone = kudio_signals.sine()
    assert kudio.snr(tone, kudio_signals.mix(tone, kudio_signals.white_noise(0.3), 7)) == pytest.approx(7)
    hz, power = signal.welch(kudio_signals.pink_noise(20), SR, nperseg=2048)
    assert np.polyfit(np.log(hz[8:-1]), np.log(power[8:-1]), 1)[0] == pytest.approx(-1, abs=0.02)


def test_periodic_and_placed_signals():
    amplitudes = np.abs(np.fft.rfft(SIGNALS.square(1000))) * 2 / SR
    assert np.flatnonzero(amplitudes > 1e-9).tolist() == [1000, 3000, 5000, 7000]
    assert amplitudes[3000] == pytest.approx(2 / np.pi / 3)
    assert SIGNALS.square(2000, band_limited=False)[:9].tolist() == [0.5] * 4 + [-0.5] * 4 + [0.5]
    amplitudes = np.abs(np.fft.rfft(SIGNALS.multitone([100, 250]))) * 2 / SR
    assert amplitudes[amplitudes > 1e-9] == pytest.approx([0.25, 0.25])
    assert np.array_equal(SIGNALS.step(at=0.5), np.cumsum(SIGNALS.impulse(at=0.5)))
    assert np.flatnonzero(SIGNALS.burst(997, at=0.25, duration=0.1))[[0, -1]].tolist() == [4001, 5599]
    assert SIGNALS.silence(0.5, channels=2).shape == (8000, 2)
    for make in (partial(SIGNALS.burst, at=0.99), partial(SIGNALS.step, at=1), partial(SIGNALS.multitone, [9000])):
        with pytest.raises(ValueError, match=r"fit|outside|half the rate"):
            make()
