from functools import partial

import numpy as np
import pedalboard
import pytest
from scipy import signal

import pytest_kudio as kudio

from .support import bench
from .support.bench import compressor, decaying_noise, failure, static_curve
from .support.needs import needs

SR = 8000
CURVE = {level: static_curve(level) for level in (-40, -20, -10, 0)}
SIGNALS = kudio.Signals(SR)


@pytest.mark.parametrize(
    ("sr", "attack_ms", "release_ms", "latency"), [(44100, 1, 30, 0), (SR, 10, 100, 3000), (SR, 40, 600, 17)]
)
def test_the_reference_compressors_settings_are_found(sr, attack_ms, release_ms, latency):
    found = kudio.dynamics(compressor(sr, attack_ms, release_ms, latency), sr, CURVE)
    assert found.curve == pytest.approx(CURVE, abs=0.1)
    assert (found.attack_ms, found.release_ms) == pytest.approx((attack_ms, release_ms), rel=0.05)


@pytest.mark.parametrize("knobs", [(20, 100), (100, 500)])
def test_pedalboards_compressor_is_measured_as_its_gain_shows(knobs):
    process, output_db, attack_ms, release_ms = bench.pedalboard_compressor(44100, *knobs)
    curve = {-40: -40, 0: output_db}
    kudio.assert_dynamics(process, 44100, curve, tolerance_db=0.1, attack_ms=attack_ms, release_ms=release_ms)


def test_phase_type_layout_and_a_lost_end_do_no_harm():
    def process(samples):
        left, right = compressor(SR)(samples), compressor(SR, 20, 50, latency=80)(samples)[:-80]
        return np.round(32767 * np.array([-signal.lfilter([0.3, 1], [1, 0.3], left), right])[:, :-500] / 2).astype("i2")

    found = kudio.dynamics(process, SR, [0, -40])
    assert found.curve[0] == pytest.approx([-21.02, -21.02], abs=0.05)
    assert np.r_[found.attack_ms, found.release_ms] == pytest.approx([10, 20, 100, 50], rel=0.05)


def test_a_gate_and_a_plain_gain():
    gate = partial(pedalboard.NoiseGate(-30, 10, 1, 100), sample_rate=SR)
    kudio.assert_dynamics(gate, SR, {-60: (None, -120), -10: -10}, attack_ms=(None, 1), release_ms=(20, 200))
    assert dict(kudio.dynamics(lambda x: x / 10, SR, [-20, 0])) == {"curve": {-20: -40, 0: -20}}


@pytest.mark.parametrize(
    ("process", "words"),
    [
        (compressor(SR, ratio=2), "a ratio of 2:1"),
        (lambda x: 2 * compressor(SR)(x), "off by +6.02 dB, as from a wrong make-up gain"),
        (np.copy, "bypassed"),
        (compressor(SR, attack_ms=12), "the attack is 12 ms, and should be 9 to 11 ms"),
        (compressor(SR, release_ms=50), "release too fast"),
        (lambda x: np.c_[compressor(SR)(x), x], "on the right channel"),
    ],
)
def test_a_wrong_compressor_is_named(process, words):
    result, text = failure(kudio.assert_dynamics, process, SR, CURVE, attack_ms=10, release_ms=100)
    assert words in text and result.plots


def test_dynamics_that_prove_nothing_do_not_pass():
    for process, words in (
        (np.zeros_like, "silent"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x[::2], "too short"),
        (lambda x: x * np.exp(-np.arange(len(x)) / SR / 20), "still moves"),
    ):
        assert words in failure(kudio.assert_dynamics, process, SR, {0: (None, 0)})[1]
    for curve, times in (
        ({}, {}),
        ({0: (None, None)}, {}),
        ({0: 0}, {"attack_ms": 5}),
        (CURVE, {"attack_ms": (0, None)}),
    ):
        with pytest.raises(ValueError, match=r"curve|no limit"):
            kudio.assert_dynamics(np.copy, SR, curve, **times)


@pytest.mark.parametrize("floor_db", [None, -60, -40])
@pytest.mark.parametrize(("seconds", "length"), [(0.2, 3), (0.8, 1.5), (2.5, 2)])
def test_decay_time_of_noise_with_a_floor(seconds, length, floor_db):
    response = decaying_noise(seconds, 16000, length, floor_db)
    direct = np.r_[np.zeros(3000), 20, np.zeros(1500)]
    for samples in (response, np.r_[direct, response, np.zeros(16000)]):
        assert kudio.decay_time(samples, 16000) == pytest.approx(seconds, rel=0.05)


def test_decay_time_by_band_and_channel():
    time = np.arange(2 * SR) / SR
    low, high = SIGNALS.sine(250, 2) * 10 ** (-3 * time / 1.5), SIGNALS.sine(2000, 2) * 10 ** (-3 * time / 0.4)
    assert kudio.decay_time(np.array([low, high], "f4"), SR) == pytest.approx([1.5, 0.4], rel=0.01)
    kudio.assert_decay(low + high, 1.5, SR, band=250)
    kudio.assert_decay(low + high, (0.39, 0.41), SR, band=(1500, 3000))
    result, text = failure(kudio.assert_decay, np.c_[low, high], (1, None), SR)
    assert "0.400 s on the right channel, and should be at least 1 s" in text and len(result.plots[0].breaches) == 1


@needs("pyroomacoustics")
@pytest.mark.parametrize(
    "make",
    [
        partial(bench.pedalboard_reverb, room_size=0.2),
        partial(bench.pedalboard_reverb, room_size=0.9, damping=1),
        partial(bench.simulated_room, size=(5, 4, 3), absorption=0.3),
        partial(bench.simulated_room, size=(12, 9, 5), absorption=0.5),
    ],
)
def test_decay_time_is_pyroomacoustics(make):
    from pyroomacoustics.experimental import measure_rt60

    response = make(16000)
    expected = measure_rt60(response, 16000, decay_db=30)
    assert kudio.decay_time(response, 16000) == pytest.approx(expected, rel=0.02)
    noise = np.abs(response).max() * np.random.default_rng(0).normal(size=len(response)) / 5000
    assert kudio.decay_time(response + noise, 16000) == pytest.approx(expected, rel=0.05)


def test_what_has_no_decay_time_is_refused():
    response = decaying_noise(1, SR, 2)
    for samples, words in (
        (response[: SR // 4], "too short"),
        (decaying_noise(1, SR, 2, floor_db=-20), "too noisy"),
        (SIGNALS.impulse(), "no decay"),
        (SIGNALS.white_noise(), "no decay|too noisy"),
        (response[::-1], "no decay"),
        (response + SIGNALS.impulse(2, at=1.2, amplitude=0.2), "does not fall steadily"),
        (0 * response, "silent"),
        (response * np.nan, "NaN"),
    ):
        with pytest.raises(kudio.AudioAssertionError, match=words):
            kudio.assert_decay(samples, (None, 10), SR)
    for seconds, sr in ((SR, 1000), ((0, None), SR)):
        with pytest.raises(ValueError, match="seconds"):
            kudio.assert_decay(response, seconds, sr)
