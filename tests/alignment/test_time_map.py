import itertools

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio.alignment.time_map.model import LagLine, Piece, TimeMap, cheapest_cut, cheapest_runs

from ..support.recordings import SPEECH, excerpt

SR = 16000
SIGNALS = kudio.Signals(SR)


def faster_from(samples, start, ratio):
    return np.r_[samples[:start], soxr.resample(samples[start:], 1, ratio, "VHQ")]


@given(st.integers(0, 999), st.floats(0, 2))
def test_the_runs_are_the_cheapest_of_all_routes(seed, joint_cost):
    rng = np.random.default_rng(seed)
    costs, line_costs = rng.random((6, 3)), rng.random(3) / 2

    def price(route):
        lines = [line for line, _ in itertools.groupby(route)]
        return costs[range(6), route].sum() + line_costs[lines].sum() + joint_cost * (len(lines) - 1)

    found = [run.line for run in cheapest_runs(costs, joint_cost, line_costs) for _ in range(run.start, run.stop)]
    assert price(found) == pytest.approx(min(map(price, itertools.product(range(3), repeat=6))))


def test_a_cut_leaves_out_what_is_inserted():
    before, after = np.r_[np.zeros(5), np.ones(7)], np.r_[np.ones(8), np.zeros(4)]
    assert cheapest_cut(before, after, 3) == 5


def test_a_map_loses_and_inserts_samples():
    spliced = TimeMap.stepped([1, -1, 2], [4, 6])
    assert [jump for _, jump in spliced.joints()] == [-2, 3]
    assert spliced.apply(np.arange(1.0, 11), 12).tolist() == [0, 1, 2, 3, 6, 7, 0, 0, 0, 8, 9, 10]


def test_a_map_changes_its_speed_at_a_joint():
    def sound(places):
        return np.sin(0.1 * places) + np.sin(0.731 * places)

    changing = TimeMap((Piece(LagLine(0)), Piece(LagLine(4000 - 4000 / 1.1, 1 / 1.1), 4000)))
    places = np.arange(7000)
    wanted = sound(np.where(places < 4000, places, 4000 + 1.1 * (places - 4000)))
    assert [jump for _, jump in changing.joints()] == [0]
    assert changing.apply(sound(np.arange(9000)), 7000) == pytest.approx(wanted, abs=1e-4)


def test_drift_that_sets_in_halfway_is_one_change_of_speed():
    source = SIGNALS.pink_noise(12)
    with pytest.raises(kudio.AudioAssertionError) as failure:
        kudio.assert_aligned(source, faster_from(source, 6 * SR, 1 - 2e-4), SR)
    (finding,) = failure.value.result.findings
    assert (finding.kind, finding.value) == ("pace", pytest.approx(1 - 2e-4, abs=2e-5))
    assert finding.start == pytest.approx(6, abs=0.3)


@pytest.mark.real_audio
def test_a_rebuilt_second_half_that_plays_a_tenth_fast_is_named_with_its_start():
    source = excerpt(SPEECH[2], SR, 8)
    output = faster_from(signal.hilbert(source).imag, 4 * SR, 1 / 1.1)
    with pytest.raises(kudio.AudioAssertionError, match="runs faster than the reference from") as failure:
        kudio.assert_aligned(source, output, SR, match="spectrum")
    (finding,) = failure.value.result.findings
    assert (finding.value, finding.start) == (pytest.approx(1 / 1.1, abs=0.005), pytest.approx(4, abs=0.2))
