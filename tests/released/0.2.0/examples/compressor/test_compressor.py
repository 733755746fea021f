"""pedalboard's compressor and limiter against their specifications."""

from functools import partial

import pedalboard

import pytest_kudio as kudio

SR = 48000
compress = partial(pedalboard.Compressor(threshold_db=-20, ratio=4, attack_ms=1, release_ms=200), sample_rate=SR)
limit = partial(pedalboard.Limiter(threshold_db=-6), sample_rate=SR)


def test_curve_and_times():
    # pedalboard's knobs set its level detector, and the gain moves sooner than they say.
    curve = {-40: -40, -20: -20, -12: -18, 0: -15}
    kudio.assert_dynamics(compress, SR, curve, tolerance_db=0.2, attack_ms=(None, 1), release_ms=(30, 60))


def test_compression_is_clean(kudio_signals):
    kudio.assert_tone(compress(kudio_signals.sine(997, 1, SR)), 997, SR, max_thd_db=-50)


def test_it_acts_on_speech(kudio_signals):
    speech = kudio_signals.speech(1, SR, rms=0.1)
    kudio.assert_differs(speech, compress(speech), SR)


def test_the_limiter_holds_a_sudden_burst(kudio_signals):
    burst = kudio_signals.burst(1000, 0.05, SR, at=0.01, duration=0.02, amplitude=4)
    kudio.assert_level(limit(burst), SR, peak=(-3, 0))
