import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from ..support.processors import delayed


def sources_and_estimates(seed, count, shape=(3000,)):
    rng = np.random.default_rng(seed)
    sources = rng.standard_normal((count, *shape)) + 0.2
    mixing = np.eye(count) + 0.08 * rng.standard_normal((count, count))
    return sources, np.tensordot(mixing, sources, 1) + 0.1 * rng.standard_normal(sources.shape)


@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans())
def test_scores_are_those_of_direct_least_squares(seed, count, scaling):
    sources, estimates = sources_and_estimates(seed, count)
    order = np.random.default_rng(seed).permutation(count)
    scores = kudio.separation_scores(sources, estimates[order], mixture=sources.sum(axis=0), scaling=scaling)
    assert list(scores.permutation) == np.argsort(order).tolist()
    r, e = (side - side.mean(axis=1, keepdims=True) for side in (sources, estimates))
    for j in range(count):
        target = r[j] * (r[j] @ e[j] / (r[j] @ r[j]) if scaling else 1)
        interference = r.T @ np.linalg.lstsq(r.T, e[j] - target, rcond=None)[0]
        parts = (e[j] - target, interference, e[j] - target - interference)
        direct = [10 * np.log10(target @ target / (part @ part)) for part in parts]
        assert [scores.si_sdr[j], scores.si_sir[j], scores.si_sar[j]] == pytest.approx(direct, abs=1e-8)
        if scaling:
            assert scores.si_sdri[j] == pytest.approx(direct[0] - kudio.si_sdr(sources[j], sources.sum(axis=0)))
    assert 10 ** (-scores.si_sdr / 10) == pytest.approx(10 ** (-scores.si_sir / 10) + 10 ** (-scores.si_sar / 10))


@given(st.integers(0, 10**6))
def test_the_permutation_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    sources = rng.standard_normal((4, 200))
    estimates = rng.standard_normal((4, 4)) @ sources
    means = [
        kudio.separation_scores(sources, estimates[list(order)], permute=False).si_sdr.mean()
        for order in itertools.permutations(range(4))
    ]
    assert kudio.separation_scores(sources, estimates).si_sdr.mean() == pytest.approx(max(means))


def test_twenty_stereo_sources_share_one_permutation():
    sources, estimates = sources_and_estimates(0, 20, (2, 2000))
    scores = kudio.separation_scores(sources, list(estimates[::-1]))
    assert scores.permutation == tuple(range(19, -1, -1))
    assert scores["si_sdr"][3] == pytest.approx(kudio.si_sdr(sources[3], estimates[3]))


def test_bss_eval_is_mir_evals():
    sources, estimates = sources_and_estimates(0, 2, (6000,))
    scores = kudio.separation_scores(sources, estimates[::-1], bss_eval=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from mir_eval.separation import bss_eval_sources

        assert np.allclose([scores.sdr, scores.sir, scores.sar], bss_eval_sources(sources, estimates)[:3], atol=1e-8)


def test_silent_and_dependent_sources():
    sources, estimates = sources_and_estimates(0, 3)
    with pytest.raises(kudio.AudioError, match="reference 1 is silent"):
        kudio.separation_scores(sources * [[1], [0], [1]], estimates)
    with pytest.raises(kudio.AudioError, match="linearly dependent"):
        kudio.separation_scores([*sources[:2], sources[0] - sources[1]], estimates)
    with pytest.warns(kudio.UnmeasurableWarning, match="estimate 2 is silent"):
        assert np.isnan(kudio.separation_scores(sources, estimates * [[1], [1], [0]]).si_sdr).tolist() == [
            False,
            False,
            True,
        ]
    with pytest.raises(AudioAssertionError, match="estimate 2 is silent"):
        kudio.assert_separation(sources, estimates * [[1], [1], [0]], -99)
    with pytest.raises(ValueError, match="not of shape"):
        kudio.separation_scores(sources.T, estimates.T)


def test_the_gate_is_the_worst_source_and_holds_the_timing(stereo):
    sources = stereo.T
    estimates = (sources + [[0.01], [0.1]] * sources[::-1])[::-1]
    kudio.assert_separation(sources, estimates, 19, 16000)
    with pytest.raises(
        AudioAssertionError, match=r"(?s)source 1 \(estimate 0\) is (19.9|20.0)\d dB.*other sources leak in"
    ):
        kudio.assert_separation(sources, estimates, 30, 16000)
    late = delayed(estimates.T, 64).T
    with pytest.raises(AudioAssertionError, match="lags by 64 samples"):
        kudio.assert_separation(sources, late, -99, 16000)
    for delay in (64, "auto"):
        kudio.assert_separation(sources, late, 19, 16000, delay=delay, metric="si_sdri", mixture=sources.sum(axis=0))
    with pytest.raises(AudioAssertionError, match="inverted"):
        kudio.assert_separation(sources, estimates * [[1], [-1]], 19)
    kudio.assert_separation(sources, estimates * [[1], [-1]], 19, any_polarity=True)
