import numpy as np
import pytest
from scipy import signal

from pytest_kudio.dsp.filter_shape import filter_shape
from pytest_kudio.dsp.peaks import prominence

CENTRES = 0.4 * 2 ** (np.arange(-24, 1) / 3)
EDGES = CENTRES * 2 ** (-1 / 6), CENTRES * 2 ** (1 / 6)


@pytest.mark.parametrize("is_rough", [False, True])
@pytest.mark.parametrize(
    ("kind", "cutoffs"),
    [("low", {"low-pass": 0.07}), ("high", {"high-pass": 0.013}), ("band", {"high-pass": 0.01, "low-pass": 0.1})],
)
def test_cutoffs_are_those_of_the_design(kind, cutoffs, is_rough):
    sections = signal.butter(4, np.squeeze(list(cutoffs.values())), kind, fs=1, output="sos")
    levels_db = 20 * np.log10(np.abs(signal.sosfreqz(sections, CENTRES, fs=1)[1]))
    shape = filter_shape(levels_db, CENTRES, EDGES, levels_db < -1, is_rough)
    assert shape.cutoffs == pytest.approx(cutoffs, rel=0.02) and not shape.moved


def test_a_shelf_and_a_boost_have_no_cutoff():
    levels_db = np.r_[np.full(6, -15.0), np.zeros(10), 6, np.zeros(8)]
    shape = filter_shape(levels_db, CENTRES, EDGES, levels_db != 0)
    assert not shape.cutoffs and shape.moved == ((EDGES[0][0], EDGES[1][5], -15), (EDGES[0][16], EDGES[1][16], 6))
    assert len(filter_shape(levels_db, CENTRES, EDGES, levels_db != 0, is_rough=True).moved) == 1


@pytest.mark.parametrize(("width", "hop"), [(33, 1), (64, 64)])
def test_a_line_stands_out_of_a_sloping_spectrum(width, hop):
    power = np.linspace(2, 1, 1000)
    power[700] *= 50
    assert prominence(power, width, hop) == pytest.approx(np.where(np.arange(1000) == 700, 50, 1), rel=0.05)
