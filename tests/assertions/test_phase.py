from functools import partial

import numpy as np
import pytest
from scipy import signal

import pytest_kudio as kudio

SR = 16000
LOW, HIGH = (np.tile(signal.butter(2, 1000, kind, fs=SR, output="sos"), (2, 1)) for kind in ("low", "high"))
QUIET = {(20, 7000): (None, -60)}


def crossover(samples, sign=1):
    return np.stack([signal.sosfilt(LOW, samples), sign * signal.sosfilt(HIGH, samples)], axis=1)


def test_phase_and_group_delay_are_scipys():
    b, a = signal.ellip(4, 1, 50, 2000, fs=SR)
    hz, process = [50, 333.3, 1500, 1990], lambda x: np.r_[np.zeros(40), signal.lfilter(b, a, x)]
    wanted = signal.freqz(np.r_[np.zeros(40), b], a, hz, fs=SR)[1]
    degrees = kudio.frequency_response(process, SR, hz, figure="phase_degrees")
    assert degrees == pytest.approx(np.angle(wanted, deg=True), abs=0.01)
    ms = 1000 * (40 + signal.group_delay((b, a), hz, fs=SR)[1]) / SR
    assert kudio.frequency_response(process, SR, hz, figure="group_delay_ms") == pytest.approx(ms, rel=1e-4)


def test_a_crossover_has_limits_for_each_output_and_for_their_sum():
    kudio.assert_frequency_response(crossover, SR, [{100: 0, 1000: -6}, {1000: -6, 6000: 0}], phase_degrees={1000: 180})
    kudio.assert_frequency_response(crossover, SR, {(20, 7000): (-0.01, 0.01)}, mix=(1, 1))
    with pytest.raises(AssertionError, match="at 1000 Hz"):
        kudio.assert_frequency_response(partial(crossover, sign=-1), SR, {(20, 7000): (-1, 1)}, mix=(1, 1))
    with pytest.raises(AssertionError, match=r"phase should be 178 to 182 degrees.* on the right channel"):
        kudio.assert_frequency_response(partial(crossover, sign=-1), SR, phase_degrees={1000: 180})
    with pytest.raises(AssertionError, match="limits for 3 outputs, and the output has 2"):
        kudio.assert_frequency_response(crossover, SR, [None, None, {100: 0}])


def test_crosstalk():
    kudio.assert_frequency_response(lambda x: x, SR, [{1000: 0}, QUIET], inputs=(1, 0))
    with pytest.raises(AssertionError, match=r"-40\.00 dB at .* on the right channel"):
        kudio.assert_frequency_response(lambda x: x + 0.01 * x[:, ::-1], SR, [{1000: 0}, QUIET], inputs=(1, 0))


def test_quiet_on_one_output_does_not_excuse_another_that_is_dead():
    with pytest.raises(AssertionError, match="left channel of the output is silent"):
        kudio.assert_frequency_response(lambda x: 0 * x, SR, [{6000: (None, -20)}, QUIET], inputs=(1, 0))


def test_group_delay_through_dither():
    kernel, noise = signal.firwin(65, 3000, fs=SR), np.random.default_rng(0)

    def process(x):
        return np.convolve(x, kernel)[: len(x)] + 3e-5 * noise.standard_normal(len(x))

    kudio.assert_frequency_response(process, SR, group_delay_ms={(20, 2000): (1.98, 2.02)})
    with pytest.raises(AssertionError, match=r"group delay should be at most 1\.9 ms, and is 2"):
        kudio.assert_frequency_response(process, SR, group_delay_ms={(20, 2000): (None, 1.9)})


def test_a_phase_that_is_lost_in_noise_does_not_pass():
    noise = np.random.default_rng(0)
    with pytest.raises(AssertionError, match="cannot be measured"):
        kudio.assert_frequency_response(
            lambda x: signal.sosfilt(LOW, x) + 1e-3 * noise.standard_normal(len(x)),
            SR,
            phase_degrees={7900: (-170, 170)},
        )


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"phase_degrees": {100: (None, 5)}},
        {"expected": [None]},
        {"expected": {100: 0}, "inputs": (0, 0)},
        {"expected": {100: 0}, "mix": (1, 1, 1)},
        {"group_delay_ms": {100: 1}, "tolerance_db": 1},
    ],
)
def test_a_call_that_could_not_fail_is_refused(keywords):
    with pytest.raises(ValueError):
        kudio.assert_frequency_response(crossover, SR, **keywords)
