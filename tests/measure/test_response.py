import subprocess
from functools import partial

import numpy as np
import pytest
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from ..support.bench import failure, kinds
from ..support.needs import needs

SR = 16000


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("sr", [8000, 48000])
@pytest.mark.parametrize(
    "design",
    [
        partial(signal.butter, 8, 1000),
        partial(signal.butter, 4, 20, "high"),
        partial(signal.ellip, 6, 0.5, 70, [300, 3000], "band"),
        lambda fs, output: signal.tf2sos(*signal.iirnotch(50, 30 if fs == 8000 else 5, fs)),
    ],
)
def test_the_response_is_scipys(design, sr, dtype):
    sections, hz = design(fs=sr, output="sos"), np.r_[np.geomspace(5, sr / 2, 40), 50.2]
    true_db = 20 * np.log10(np.abs(signal.sosfreqz(sections, hz, fs=sr)[1]) + 1e-30)
    measured = kudio.frequency_response(lambda x: signal.sosfilt(sections, x).astype(dtype), sr, hz)
    assert np.abs(measured - true_db)[true_db > -80].max() < 0.05


def test_response_limits():
    kudio.assert_frequency_response(lambda x: x[::3], 48000, {(100, 7000): (-0.2, 0.2)}, output_sr=16000)
    sections = signal.butter(4, 1000, fs=SR, output="sos")
    limits = {1000: -3, (0, 500): (-0.1, 0.01), (4000, 8000): (None, -50)}
    kudio.assert_frequency_response(partial(signal.sosfilt, sections), SR, limits)
    with pytest.raises(AudioAssertionError, match=r"-6.02 dB at 1000 Hz, and should be -3.5 to -2.5 dB"):
        kudio.assert_frequency_response(partial(signal.sosfiltfilt, sections), SR, limits)
    with pytest.raises(AudioAssertionError, match=r"at 333(\.\d+)? Hz"):
        kudio.assert_frequency_response(
            partial(signal.lfilter, *signal.iirnotch(333, 300, SR)), SR, {(20, 8000): (-1, 1)}
        )
    with pytest.raises(AudioAssertionError, match="silent"):
        kudio.assert_frequency_response(np.zeros_like, SR, {(4000, 8000): (None, -50)})
    with pytest.raises(ValueError, match="half the rate"):
        kudio.assert_frequency_response(np.copy, SR, {9000: 0})


def test_a_responses_plot_marks_a_narrow_breach():
    notch = partial(signal.lfilter, *signal.iirnotch(333, 300, SR))
    result, _ = failure(kudio.assert_frequency_response, notch, SR, {(0, 8000): (-1, None)})
    (plot,) = result.plots
    hz, gain_db, _ = plot.breaches[0]
    assert hz == pytest.approx(333, abs=0.2) and min(plot.curves[0].y) == gain_db
    assert plot.limits[0][0] > 0 and result.response["limits"] == [[0, 8000, -1, None]]


def through_sox(samples, bits=16):
    command = f"sox -R -t f64 -r 48000 -c 1 - -t s{bits} - sinc -4000".split()
    output = subprocess.run(command, input=samples.tobytes(), capture_output=True, check=True).stdout
    return np.frombuffer(output, f"i{bits // 8}")


@needs("sox")
def test_dither_is_not_gain():
    gains_db = kudio.frequency_response(through_sox, 48000, [1000, 4000, 15000])
    assert gains_db[:2] == pytest.approx([0, -6.02], abs=0.01) and gains_db[2] < -100
    kudio.assert_frequency_response(through_sox, 48000, {(20, 3000): (-0.1, 0.1), (6000, 24000): (None, -80)})


@needs("sox")
def test_a_limit_under_the_noise_says_that_it_cannot_be_measured():
    limits = {(6000, 24000): (None, -115)}
    result, text = failure(kudio.assert_frequency_response, through_sox, 48000, limits)
    assert kinds(result) == ["noise"] and "at most -115 dB from 6000 to 24000 Hz cannot be measured" in text
    kudio.assert_frequency_response(partial(through_sox, bits=32), 48000, limits)


@pytest.mark.parametrize("seed", range(4))
def test_noise_neither_breaks_a_true_limit_nor_hides_a_breach(seed):
    rng = np.random.default_rng(seed)
    sections = signal.ellip(6, 0.1, 50, rng.uniform(500, 2000), fs=SR, output="sos")

    def noisy(samples):
        return signal.sosfilt(sections, samples) + 1e-4 * rng.standard_normal(len(samples))

    kudio.assert_frequency_response(noisy, SR, {(20, 400): (-0.3, 0.2), (4000, 8000): (None, -46)})
    assert kinds(failure(kudio.assert_frequency_response, noisy, SR, {(4000, 8000): (None, -56)})[0]) == ["filter"]


def test_a_gain_that_is_lost_in_noise_comes_with_a_warning():
    sections, rng = signal.butter(8, 500, fs=SR, output="sos"), np.random.default_rng(0)
    with pytest.warns(kudio.KudioWarning, match=r"only known to be under -\d\d dB at 4000 Hz"):
        kudio.frequency_response(lambda x: signal.sosfilt(sections, x) + rng.normal(0, 1e-3, len(x)), SR, [100, 4000])


@pytest.mark.parametrize(("hz", "level_db"), [(50, -80), (59.94, -80), (1000, -70), (0, -40)])
def test_hum_is_not_gain(hz, level_db):
    def humming(samples):
        return samples + 10 ** (level_db / 20) * np.cos(2 * np.pi * hz / SR * np.arange(len(samples)) + 1)

    assert kudio.frequency_response(humming, SR, [hz, hz + 0.3]) == pytest.approx(0, abs=0.05)
    kudio.assert_frequency_response(humming, SR, {(0, 8000): (-0.1, 0.1)})


@pytest.mark.parametrize(
    "dead", [np.zeros, lambda size: np.full(size, 0.01), lambda size: np.random.default_rng(size).normal(0, 1e-5, size)]
)
def test_a_dead_channel_meets_only_a_ceiling_that_asks_for_quiet(dead):
    sections = signal.butter(8, 1000, fs=SR, output="sos")
    for limits in ({(4000, 8000): (None, -50)}, {(20, 8000): (None, 0.1)}):
        _, text = failure(
            kudio.assert_frequency_response, lambda x: np.c_[signal.sosfilt(sections, x), dead(len(x))], SR, limits
        )
        assert "right channel of the output is silent" in text
    crosstalk = {(20, 8000): (None, -60)}
    kudio.assert_frequency_response(lambda x: dead(len(x)), SR, crosstalk)
    assert "-54.00 dB" in failure(kudio.assert_frequency_response, lambda x: x * 10**-2.7, SR, crosstalk)[1]


@pytest.mark.parametrize("rounded", [np.round, np.trunc])
def test_a_stopband_that_rounding_hides_does_not_pass(rounded):
    sections = signal.ellip(8, 0.1, 78, 1000, fs=SR, output="sos")

    def process(samples):
        return rounded(32767 * signal.sosfilt(sections, samples)).astype("i2")

    kudio.assert_frequency_response(process, SR, {(20, 900): (-0.2, 0.1), (2000, 8000): (None, -66)})
    assert "cannot be measured" in failure(kudio.assert_frequency_response, process, SR, {(2000, 8000): (None, -84)})[1]


def test_an_exact_processor_meets_exact_limits():
    kudio.assert_frequency_response(np.copy, SR, {(0, 8000): (0, 0)})
    kudio.assert_frequency_response(
        lambda x: np.convolve(x, [0.5, 0.5]), SR, {0: 0, 8000: (None, -150)}, tolerance_db=0
    )
