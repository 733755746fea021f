from functools import partial

import numpy as np
import pytest
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from ..support.bench import failure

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
