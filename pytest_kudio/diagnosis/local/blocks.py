"""Faults that come back at every block edge."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...dsp.arrays import Array, Floats, cell_means, dot, moving_mean, runs, squared
from ...dsp.frames import fast_length, frames_of
from ...findings import Finding
from ...glitches.periods import EXAMINED_SAMPLES, FEWEST_BLOCKS, PREDICTOR_ORDER, find_period, fold, spikiness
from ..fitting.fit import Effect, Fit

OWN_SIGMAS = 7.0  # for the reference's own edges, at one period
HALF = 0.5  # of the error
MOST_EDGES = 3  # the two ends of a gap, of which one may lie across the fold
LIKENESS_SLACK = 0.02  # between two whole numbers of cycles, in a note that decays
ALIKE = 0.7  # the correlation of one block with the next, in a reference that repeats


def block_finding(period: int, what: str, sr: int | None) -> Finding:
    return Finding(
        "block_edges", f"{what} every {wording.samples_and_time(period, sr)}, as at block edges", value=period
    )


def block_edges(fit: Fit) -> Effect | None:
    # Gaps that recur have been named already, and masking them would itself be periodic.
    if any(f.kind == "block_edges" for effect in fit.effects.values() for f in effect.findings):
        return None
    spikes = spikiness(fit.residual[span := _examined(fit.residual)], fit.rounding_power / 30)
    # Blocks that were cut before a change of speed are whole samples long only at the reference's speed.
    return next(filter(None, (_edges(fit, span, spikes, ratio) for ratio in dict.fromkeys([1.0, fit.stretch]))), None)


def _examined(residual: Floats) -> slice:
    cell = EXAMINED_SAMPLES // 8
    start = max(int(np.argmax(moving_mean(cell_means(residual**2, cell), 8))) - 4, 0) * cell
    return slice(start, start + EXAMINED_SAMPLES)


def _edges(fit: Fit, span: slice, spikes: Floats, ratio: float) -> Effect | None:
    places = np.arange(0, len(spikes) - 0.5, ratio).round().astype(int)
    if (found := find_period(spikes[places])) is None:
        return None
    period, phase = found
    if any(f.kind == "echo" and abs(f.value - period) < 3 for effect in fit.effects.values() for f in effect.findings):
        return None  # the clip's abrupt start comes back with each echo
    within = (np.round((np.arange(len(fit.model)) - span.start) / ratio).astype(int)) % period
    ruins = _ruined(fit, span.start + places, within, period, phase)
    # The edges explain only by how much the error there exceeds the error between them.
    power, counts = (np.bincount(ruins, weights, 2) for weights in (fit.residual**2, fit.trusted))
    outside, inside = power / np.maximum(counts, 1)
    adds = fit.residual * ruins * (1 - np.sqrt(np.fmin(outside / inside, 1)))
    is_most = dot(adds, adds) > HALF * dot(fit.residual, fit.residual)
    if _is_rhythm(fit.model[span][places], spikes[places], period, is_most):
        return None
    steps = np.diff(fit.residual)
    over_hiss = dot(steps, steps) > power.sum() and fit.share_explained(adds) > HALF
    is_plain = (is_most or over_hiss) and (fit.is_exact or len(places) > 2 * FEWEST_BLOCKS * period)
    if not is_plain and not _shows_in_output(fit, span.start + places, period, phase):
        return None
    return Effect((block_finding(period, "a discontinuity", fit.clock.sr),), adds, 2, ruins=ruins, least_share=0)


def _shows_in_output(fit: Fit, places: Array, period: int, phase: int) -> bool:
    """Amid a processor's own work, edges have to be in the output, and not only in our account of it."""
    span, at = slice(places[0], places[-1] + 1), places - places[0]
    heard, due = (spikiness(z[span], fit.rounding_power)[at] for z in (fit.observed, fit.expected))
    more = frames_of(heard - due, period, period).sum(axis=0)
    return bool(more.take(np.arange(phase - 2, phase + 3), mode="wrap").max() - more.mean() > OWN_SIGMAS * more.std())


def _is_rhythm(model: Floats, spikes: Floats, period: int, is_most: bool) -> bool:
    """The rival of block edges: the reference has this period itself, so that any processor's error has it too."""
    own = spikiness(model, 0.0)
    own -= moving_mean(own, 33)
    if fold(own, period).height > OWN_SIGMAS * own.std():
        return True
    # A waveform's corners come in every cycle, and blocks have at most a start and an end.
    profile = frames_of(spikes, period, period).mean(axis=0)
    if (
        len(runs(profile > (np.median(profile) + profile.max()) / 2, bridge=min(period // 8, PREDICTOR_ORDER)))
        > MOST_EDGES
    ):
        return True
    size = fast_length(len(model) + period)
    auto = np.abs(np.fft.irfft(squared(np.fft.rfft(model - model.mean(), size)), size)[: period + 1])
    likeness = auto / (auto[0] + 1e-300) / (1 - np.arange(period + 1) / len(model))
    # Where the reference repeats within a block as well, edges that are most of the error cannot be its own.
    within = likeness[period // 4 : 3 * period // 4].max() + (LIKENESS_SLACK if is_most else -LIKENESS_SLACK)
    return bool(likeness[period] > max(ALIKE, within))


def _ruined(fit: Fit, places: Array, within: Array, period: int, phase: int) -> Array:
    """The places in a block where the error is well above its least, but for what no block edge explains."""
    level = moving_mean(fit.model**2, period) * fit.gain**2
    shares = fit.residual**2 / (level + 1e-3 * level.mean() + 1e-300)
    rows = frames_of(shares[places], period, period)
    profile = np.minimum(rows, np.quantile(rows, 0.9, axis=0)).mean(axis=0)
    smooth = moving_mean(profile, max(32 // len(rows), 1))  # over a few blocks, noise alone makes a ragged profile
    ruined = smooth > max(3 * np.quantile(smooth, 0.25), 1e-6 * profile.max())
    ruined[np.arange(phase - 2, phase + 1)] = True  # prediction is most surprised just after the edge
    return np.asarray(ruined[within] & (shares <= (300 * profile + 3 * profile.max())[within]))
