"""The rules of `on_average`, for metrics in any unit and direction."""

import numpy as np
import pytest

from pytest_kudio import Metric
from pytest_kudio.metrics.registry import BUILTIN

from ..support.averages import average_trial, trend

WER = Metric("wer", float, direction="lower")
OPINION = Metric("opinion", float)
LOSSES = [
    [-9],
    [-9, -14, -4],
    [-20] * 4 + [0] * 4,
    [-20] * 5 + [0.2, -0.1, 0],
    [-20] * 5 + [3] * 3,
    [-3] + [0] * 99,
    [-20] * 4 + [2.5] * 4,
    [-20, 1, 1, 1],
    [-9.5, -9.2, -6, -4, -3.5, -3, -2, -2, 0.8],
    [-15, 6] + [0] * 18,
]
UPGRADES = [[3, 4, -3.5, 2.5, 5, 3, -1.5, 2, 3.5, 2], [2, -3.5, 1, 3], [0.3, -0.4, 0.1, -0.2]]


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        (BUILTIN["si_sdr"], 10),
        (BUILTIN["stoi"], 0.9),
        (BUILTIN["pesq"], 3.5),
        (BUILTIN["dnsmos_ovrl"], 4.5),
        (BUILTIN["lsd"], 8),
        (BUILTIN["sdi"], 0.1),
        (Metric("error_hz", float, "Hz", "lower", tolerance=5), 200),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_every_rule_holds_in_the_metrics_own_tolerances(metric, score):
    def fails(gains):
        return trend(metric.lossy_tolerance * np.array(gains), metric=metric, old=score).fails

    assert [gains for gains in LOSSES if not fails(gains)] == []
    assert [gains for gains in UPGRADES if fails(gains)] == []


@pytest.mark.parametrize(
    ("metric", "score", "gains"),
    [
        (BUILTIN["stoi"], 0.93, [-0.2] * 5 + [0.03] * 3),
        (BUILTIN["pesq"], 2.31, [-1.1, -1.2, -1.0, -1.1, -1.09] + [0.15] * 3),
        (BUILTIN["dnsmos_ovrl"], 2.59, [-1.47, 0.3, 0.1, -0.1]),
        (OPINION, 2.59, [-1.47, 0.3, 0.1, -0.1]),
        (WER, 0.1, [-0.6, 0.05, 0, 0.05]),
    ],
)
def test_a_collapse_fails_in_any_unit(metric, score, gains):
    assert trend(gains, metric=metric, old=score).fails


@pytest.mark.parametrize("metric", [OPINION, Metric("level", float, "dB"), Metric("exact", float, tolerance=0)])
def test_a_metric_that_states_no_tolerance_may_scatter(metric):
    assert not trend([0, 0, 0, 0], metric=metric, old=3.5).fails
    assert not trend([-0.3, 0.1, 0.12, -0.05], metric=metric, old=3.5).fails


def test_on_average_keeps_its_rates_in_simulation():
    rng = np.random.default_rng(0)
    alarms, caught = np.mean([average_trial(rng, files) for files in [10, 40] * 300], axis=0)
    assert alarms < 0.01
    assert caught > 0.9
