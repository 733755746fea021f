"""Clipping, at any level and on either side, and integer overflow."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import TINY, Array, Floats, dot, least_squares, moving_mean, runs
from ...findings import Finding
from ..fitting.evidence import CLEAR_ODDS, FEWEST_SAMPLES
from ..fitting.fit import Effect, Fit
from ..spectral.response import through_filter
from .envelope import gain_curve

HIGHEST_SAMPLES = 12  # A flat top is looked for among this many samples, where the model is highest.
STRAY_SHARE = 0.002  # This share of all samples may lie over a flat top, as clicks do.
LEVEL_SLACK = 0.15  # The clipped samples may scatter about their level by this share of it.
CUT_SLACK = 0.3  # Clipping takes all that is over its level, while a compressor or a saturator takes only a part.
LEVELS_TRIED = 2048  # Newton's method refines the best of them.


def clipping(fit: Fit) -> Effect | None:
    return _wrap_around(fit) or _flat_clipping(fit)


def _placed(fit: Fit, level: float, places: Array) -> Finding:
    place = fit.clock.place(int(places.min()), int(places.max()) + 1)
    return finding_of.clipping(level, place, len(places) / len(fit.model))


def _flat_clipping(fit: Fit) -> Effect | None:
    if not (tops := [top for sign in (1, -1) if (top := _flat_top(fit, sign)) is not None]):
        return None
    clipped = np.logical_or.reduce(tops)
    rest = np.stack([fit.signal, fit.trusted]) * ~clipped  # The clipped samples have pulled the gain and the offset.
    adds = np.where(clipped, fit.residual, least_squares(rest, fit.residual) @ rest)
    # A top that is held is evidence in itself, since a limiter only touches it.
    if not _cuts_peaks(fit, clipped) or not (runs(clipped, shortest=FEWEST_SAMPLES) or _stands_alone(fit, adds)):
        return None
    level = float(np.mean([abs(fit.observed[top][0]) for top in tops]))
    return Effect((_placed(fit, level, np.flatnonzero(clipped)),), adds, 2, ruins=clipped)


def _flat_top(fit: Fit, sign: int) -> Array | None:
    """The samples at one value that the output takes wherever the model is highest."""
    due, observed = np.where(fit.trusted, sign * fit.expected, -np.inf), sign * fit.observed
    candidates = np.flatnonzero(due >= due.max() - 0.5 * abs(due.max()))
    values, counts = np.unique(observed[candidates[np.argsort(due[candidates])[-HIGHEST_SAMPLES:]]], return_counts=True)
    if counts.max(initial=0) < 2:
        return None
    level = values[counts == counts.max()][-1]
    at_level = fit.trusted & (observed == level)
    count, above = np.count_nonzero(at_level), np.count_nonzero(fit.trusted & (observed > level))
    # Coarse steps also repeat a value, but the step below is then about as common.
    below = observed[fit.trusted & (observed < level)].max(initial=-np.inf)
    is_step = np.count_nonzero(observed == below) >= count / 2 > 1 or due[at_level].max() - level < level - below
    is_rest = level <= np.median(observed[::7])  # A train of pulses rests at one value between them.
    return None if is_step or is_rest or above > 0.2 * count + STRAY_SHARE * len(due) else at_level


def _cuts_peaks(fit: Fit, clipped: Array) -> bool:
    """A limiter also holds the peaks at one level, but it lowers the samples between them as much."""
    x = fit.signal
    rest = x * ~clipped
    error = fit.residual - gain_curve(fit, rest, fit.residual) * x
    cut = -error[clipped] * np.sign(x[clipped])
    loud = np.abs(rest) >= min(np.abs(x[clipped]).min() / 2, np.abs(rest).max())
    is_cut = fit.beyond_rounding(cut.clip(min=0), x[clipped]).any()
    if fit.added("gain").any():  # It also trims what little overshoots.
        is_cut &= cut.max() > LEVEL_SLACK * np.abs(fit.observed[clipped]).max()
    return bool(is_cut and np.mean(cut * np.abs(cut)) > CLEAR_ODDS * np.mean(error[loud] ** 2))


def _stands_alone(fit: Fit, adds: Floats) -> bool:
    """Whether clipping is most of the error, and no compressor is at work."""
    return fit.beats_healthy(adds, 1) and not fit.added("gain", "distortion").any()


def blurred_clipping(fit: Fit) -> Effect | None:
    """A top that later noise, resampling or a filter keeps from being flat: the model is clipped, then filtered."""
    x = fit.gain * fit.model
    if not (found := _likely_top(x, through_filter(fit, fit.residual, backwards=True))):
        return None
    level, side = found
    for _ in range(2):  # This is Newton's method on the level.
        over = np.sign(x) * (np.abs(x) > level) * (side * x >= 0)
        parts = np.stack(
            [fit.signal, *(through_filter(fit, z) * fit.trusted for z in (level * over - x * over**2, over))]
        )
        gain, depth, rise = least_squares(parts, fit.residual)
        if not depth > CUT_SLACK:
            return None
        level += rise / depth
    cut, places = depth * parts[1] + rise * parts[2], np.flatnonzero(over)
    left = fit.residual - (adds := gain * parts[0] + cut)
    if abs(depth / (1 + gain) - 1) > CUT_SLACK or len(places) < FEWEST_SAMPLES or not _stands_alone(fit, adds):
        return None
    if np.sqrt(np.mean(left[places] ** 2)) > LEVEL_SLACK * level:
        return None
    ruins = moving_mean(cut**2 > fit.mean_power(left), 5) > 0
    if dot(cut, cut) < CLEAR_ODDS * dot(left * ruins, left) or not fit.beyond_rounding(cut, x).any():
        return None
    return Effect((_placed(fit, level * (1 + gain), places),), adds, 2, ruins=ruins, odds=CLEAR_ODDS, provisional=True)


def _likely_top(x: Floats, error: Floats) -> tuple[float, int] | None:
    """The level whose excess is most like the error, and its side: 1, −1, or 0 for both."""
    sizes, energy = np.abs(x), dot(x, x) + TINY
    high = np.flatnonzero(sizes > 0.1 * (peak := sizes.max()))
    size, lost = sizes[high], (dot(error, x) / energy * x[high] - error[high]) * np.sign(x[high])
    # Each side has its own bins, from the peak down, so that running sums cover the samples over each level.
    bins = ((1 - size / peak) * LEVELS_TRIED).astype(np.intp) + LEVELS_TRIED * (x[high] < 0)
    sums = [np.bincount(bins, term, 2 * LEVELS_TRIED) for term in (None, size, size**2, lost, lost * size)]
    sides = np.reshape(sums, (5, 2, LEVELS_TRIED)).cumsum(axis=2)
    count, first, second, plain, weighted = np.concatenate([sides.sum(axis=1, keepdims=True), sides], axis=1)
    levels = peak * (1 - np.arange(1, LEVELS_TRIED + 1) / LEVELS_TRIED)
    spread = second - 2 * levels * first + count * levels**2 - (second - levels * first) ** 2 / energy
    saved = (weighted - levels * plain).clip(min=0) ** 2 / (spread + 1e-12 * energy)
    saved[(count < FEWEST_SAMPLES) | (levels < 0.1 * peak)] = 0
    side, level = np.unravel_index(saved.argmax(), saved.shape)
    return (float(levels[level]), (0, 1, -1)[side]) if saved.max() > CLEAR_ODDS**2 * np.mean(error**2) else None


def _wrap_around(fit: Fit) -> Effect | None:
    """Samples past some level come back from the other side, so that the error is a whole number of equal jumps."""
    x, y = fit.model[fit.trusted], (fit.observed - fit.added("tone"))[fit.trusted]
    peak = np.abs(y).max(initial=0)
    if np.abs(np.diff(y)).max(initial=0) <= peak or not np.ptp(x):
        return None
    # The jumps pull the fitted gain, but most steps from one sample to the next hold none.
    steps = np.diff(x)
    moving = np.abs(steps) > np.abs(steps).mean() / 2
    gain = float(np.median(np.diff(y)[moving] / steps[moving]))
    error = (fit.observed - gain * fit.model) * fit.trusted
    turns = np.round(error / (2 * peak))
    level = dot(error, turns) / (2 * dot(turns, turns) + TINY)
    # The samples that wrap have to be those that reach the level.
    due, is_wrapped = gain * fit.model * fit.trusted, turns != 0
    is_wrong = np.where(
        is_wrapped, -np.sign(turns) * due < level * (1 - LEVEL_SLACK), np.abs(due) > level * (1 + LEVEL_SLACK)
    )
    if CLEAR_ODDS * np.count_nonzero(is_wrong) >= np.count_nonzero(is_wrapped):
        return None
    first = int(np.argmax(is_wrapped))
    finding = finding_of.overflow(fit.clock.place(first, first + 1), level)
    offset = float(np.mean((error - 2 * level * turns)[fit.trusted])) - fit.offset
    adds = (gain - fit.gain) * fit.model + offset + 2 * level * turns
    return Effect((finding,), adds, 2, gain=gain, offset=offset, odds=CLEAR_ODDS)
