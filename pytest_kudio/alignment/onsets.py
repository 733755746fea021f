"""Timing by the onsets in band envelopes: one delay, and how far it may be off."""

from __future__ import annotations

import math

import numpy as np

from ..dsp.arrays import Array, Floats, moving_mean
from ..dsp.frames import fast_length
from .delay import Alignment
from .envelopes import Envelopes, likeness, overlap
from .phase import Expected

BIAS_SHARE = 0.03  # of the misfit: what a reverb or a filter can move between lags, however long the clip
GRID_MISFIT = 0.03  # what a lag halfway between two frames loses
FINEST_SECONDS = 0.003  # a filter's group delay moves envelopes this far
BUILD_UP_SECONDS = 0.1  # of a reverb, at most
BUILD_UP_FACTOR = 1.5  # onsets trail a reverb's first sound by up to this, times what its syllables trail the onsets


def envelope_delay(envelopes: Envelopes, sr: int | None, expected: Expected) -> Alignment:
    """Lags are as good as the best one while their misfit exceeds its by no more than chance and bias explain."""
    a, b = envelopes.onsets
    hop, shortest = envelopes.hop, min(a.shape[1], b.shape[1])
    lags, sums = np.arange(1 - a.shape[1], b.shape[1]), _cross_correlation(a, b)
    best = int(lags[np.argmax(sums)])
    lag, height, bend = peak_near(a, b, best)
    slack = (BIAS_SHARE + shortest**-0.5) * (1 - height)
    doubt = math.hypot(min(math.sqrt(2 * slack / bend), shortest) * hop, FINEST_SECONDS * envelopes.rate)
    delay, ambiguous = lag * hop, height <= slack
    allowed = (lags > expected.low / hop - 1) & (lags < expected.high / hop + 1)
    if expected.distance(delay) <= doubt:
        delay = expected.nearest(delay)
    elif allowed.any():
        rival = int(lags[allowed][np.argmax(sums[allowed])])
        shared = overlap(a, b, rival)
        another_peak = ambiguous or sums[slice(*np.searchsorted(lags, sorted((rival, best))))].min(initial=1) < 0
        if another_peak and 2 * shared[0].shape[1] >= shortest and likeness(*shared) > height - slack - GRID_MISFIT:
            delay, ambiguous = expected.nearest(rival * hop), True
    if delay > 0 and expected.distance(0) == 0 and delay <= (wider := doubt + _build_up(envelopes, best)):
        doubt = wider  # a reverb's build-up is no latency
    return Alignment(round(delay), float(round(delay)), max(height, 0.0), False, ambiguous, doubt, sr)


def _build_up(envelopes: Envelopes, lag: int) -> float:
    """How many samples of the delay a reverb may account for. It makes whole syllables later than their onsets."""
    a, b = (levels - moving_mean(levels, envelopes.frames(3 * BUILD_UP_SECONDS)) for levels in envelopes.levels)
    later = max(range(envelopes.frames(BUILD_UP_SECONDS)), key=lambda step: float(likeness(*overlap(a, b, lag + step))))
    return BUILD_UP_FACTOR * later * envelopes.hop


def _cross_correlation(a: Array, b: Array) -> Floats:
    size = fast_length(a.shape[1] + b.shape[1])
    cross = sum(np.fft.rfft(y, size) * np.fft.rfft(x, size).conj() for x, y in zip(a, b, strict=True))
    return np.roll(np.fft.irfft(cross, size), a.shape[1] - 1)[: a.shape[1] + b.shape[1] - 1]


def peak_near(a: Array, b: Array, lag: int) -> tuple[float, float, float]:
    """The place, height and curvature of a parabola through the correlations around a lag."""
    before, at, after = (float(likeness(*overlap(a, b, lag + step))) for step in (-1, 0, 1))
    bend = max(2 * at - before - after, 1e-9)
    offset = min(max((after - before) / (2 * bend), -0.5), 0.5)
    return lag + offset, min(at + offset * (after - before) / 4, 1.0), bend
