"""Each detector lists a planted fault at its place, and nothing plain in the noise that it was planted in."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from pytest_kudio.audio.track import Track
from pytest_kudio.glitches.gaps import flat_runs
from pytest_kudio.glitches.glitch import is_plain
from pytest_kudio.glitches.periods import find_period, spikiness
from pytest_kudio.glitches.scan import scan

SR = 16000
NOISE = signal.lfilter(*signal.butter(2, 0.2), np.random.default_rng(0).standard_normal(SR))
PLACES = st.integers(3000, 12000)


def plain(samples, kind):
    return [glitch for glitch in scan(Track(samples), SR).glitches if is_plain(glitch) and glitch.kind == kind]


def test_noise_has_no_plain_suspect():
    assert not any(map(is_plain, scan(Track(NOISE), SR).glitches))


@given(PLACES)
def test_a_click(at):
    assert [click.start for click in plain(NOISE + (np.arange(SR) == at), "click")] == [at]


@given(PLACES, st.integers(100, 2000))
def test_a_gap(at, length):
    samples = np.r_[NOISE[:at], np.zeros(length), NOISE[at + length :]]
    (gap,) = plain(samples, "dropout")
    assert max(abs(gap.start - at), abs(gap.stop - at - length)) < 0.002 * SR
    assert flat_runs(samples, 0.0, 4) == [(at, at + length)]


@given(PLACES, st.integers(200, 2000))
def test_a_repeat(at, length):
    (repeat,) = plain(np.r_[NOISE[:at], NOISE[at - length :]], "repeat")
    assert (repeat.start, repeat.period) == (at, length)


@given(st.floats(0.3, 0.8))
def test_flat_tops(level):
    clipped = NOISE.clip(-level, level)
    heights = [10 ** (top.height_db / 20) * np.sqrt(np.mean(clipped**2)) for top in plain(clipped, "clipping")]
    np.testing.assert_allclose(heights, [level, level], rtol=1e-4)


@given(st.sampled_from([128, 256, 441, 480, 1000]), st.integers(0, 127))
def test_a_grid_is_listed_and_placed(period, phase):
    samples = NOISE + 0.5 * (np.arange(SR) % period == phase)
    assert [grid.period for grid in plain(samples, "block_edges")] == [period]
    found_period, found_phase = find_period(spikiness(samples, 0.0))
    assert found_period == period
    assert (found_phase - phase) % period < 4
