"""Faults that come back at every block edge."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import TINY, Array, Floats, dot, moving_mean, runs
from ...dsp.correlation import autocorrelation
from ...dsp.frames import fast_length, frames_of
from ...glitches.periods import (
    EXAMINED_SAMPLES,
    FEWEST_BLOCKS,
    MOST_EDGES_IN_BLOCK,
    PREDICTOR_ORDER,
    find_period,
    fold,
    spikiness,
)
from ..fitting.evidence import CHANCE_SIGMAS
from ..fitting.fit import Effect, Fit

EDGES_ERROR_SHARE = 0.5  # Edges that explain this share of the error need not show in the output itself.
LIKENESS_SLACK = 0.02  # In a note that decays, the likeness after two whole numbers of cycles differs by this.
REPEATING_LIKENESS = 0.7  # In a reference that repeats, one block correlates this well with the next.


def block_edges(fit: Fit) -> Effect | None:
    # Gaps that recur have been named already, and masking them would itself be periodic.
    if fit.named("block_edges"):
        return None
    spikes = spikiness(fit.residual[span := fit.worst_span(EXAMINED_SAMPLES)], fit.rounding_power / 30)
    # Blocks that were cut before a change of speed are whole samples long only at the reference's speed.
    return next(filter(None, (_edges(fit, span, spikes, ratio) for ratio in dict.fromkeys([1.0, fit.stretch]))), None)


def _edges(fit: Fit, span: slice, spikes: Floats, ratio: float) -> Effect | None:
    places = np.arange(0, len(spikes) - 0.5, ratio).round().astype(int)
    if (found := find_period(spikes[places])) is None:
        return None
    period, phase = found
    if any(abs(echo.value - period) < 3 for echo in fit.named("echo")):
        return None  # The clip's abrupt start comes back with each echo.
    within = (np.round((np.arange(len(fit.model)) - span.start) / ratio).astype(int)) % period
    ruins = _ruined(fit, span.start + places, within, period, phase)
    # The edges explain only by how much the error there exceeds the error between them.
    power, counts = (np.bincount(ruins, weights, 2) for weights in (fit.residual**2, fit.trusted))
    outside, inside = power / np.maximum(counts, 1)
    adds = fit.residual * ruins * (1 - np.sqrt(np.fmin(outside / inside, 1)))
    is_most = dot(adds, adds) > EDGES_ERROR_SHARE * dot(fit.residual, fit.residual)
    if _is_rhythm(fit.model[span][places], spikes[places], period, is_most):
        return None
    steps = np.diff(fit.residual)
    over_hiss = dot(steps, steps) > power.sum() and fit.beats_healthy(adds, 1)
    is_plain = (is_most or over_hiss) and (fit.is_exact or len(places) > 2 * FEWEST_BLOCKS * period)
    if not is_plain and not _shows_in_output(fit, span.start + places, period, phase):
        return None
    return Effect((finding_of.block_edges(period, fit.clock.sr),), adds, 2, ruins=ruins)


def _shows_in_output(fit: Fit, places: Array, period: int, phase: int) -> bool:
    """Amid a processor's own work, edges have to be in the output, and not only in our account of it."""
    span, at = slice(places[0], places[-1] + 1), places - places[0]
    heard, due = (spikiness(z[span], fit.rounding_power)[at] for z in (fit.observed, fit.expected))
    more = frames_of(heard - due, period, period).sum(axis=0)
    at_edge = more.take(np.arange(phase - 2, phase + 3), mode="wrap").max()
    return bool(at_edge - more.mean() > CHANCE_SIGMAS * more.std())


def _is_rhythm(model: Floats, spikes: Floats, period: int, is_most: bool) -> bool:
    """Whether the reference has this period itself, so that the error of any processor would have it too."""
    own = spikiness(model, 0.0)
    own -= moving_mean(own, 33)
    if fold(own, period).height > CHANCE_SIGMAS * own.std():
        return True
    # A waveform's corners come in every cycle, and blocks have at most a start and an end.
    profile = frames_of(spikes, period, period).mean(axis=0)
    edges = runs(profile > (np.median(profile) + profile.max()) / 2, bridge=min(period // 8, PREDICTOR_ORDER))
    if len(edges) > MOST_EDGES_IN_BLOCK:
        return True
    auto = np.abs(autocorrelation(model - model.mean(), fast_length(len(model) + period))[: period + 1])
    likeness = auto / (auto[0] + TINY) / (1 - np.arange(period + 1) / len(model))
    # Where the reference repeats within a block as well, edges that are most of the error cannot be its own.
    within = likeness[period // 4 : 3 * period // 4].max() + (LIKENESS_SLACK if is_most else -LIKENESS_SLACK)
    return bool(likeness[period] > max(REPEATING_LIKENESS, within))


def _ruined(fit: Fit, places: Array, within: Array, period: int, phase: int) -> Array:
    """The places in a block where the error is well above its least. A far larger error there is left to others."""
    level = moving_mean(fit.model**2, period) * fit.gain**2
    shares = fit.residual**2 / (level + 1e-3 * level.mean() + TINY)
    rows = frames_of(shares[places], period, period)
    profile = np.minimum(rows, np.quantile(rows, 0.9, axis=0)).mean(axis=0)
    smooth = moving_mean(profile, max(32 // len(rows), 1))  # Over a few blocks, noise alone makes it ragged.
    ruined = smooth > max(3 * np.quantile(smooth, 0.25), 1e-6 * profile.max())
    ruined[np.arange(phase - 2, phase + 1)] = True  # Prediction errs most just after the edge.
    return np.asarray(ruined[within] & (shares <= (300 * profile + 3 * profile.max())[within]))
