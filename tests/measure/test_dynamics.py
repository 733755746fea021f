from functools import partial

import numpy as np
import pedalboard
import pytest
from scipy import signal

import pytest_kudio as kudio

from ..support import bench
from ..support.bench import compressor, failure, static_curve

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
