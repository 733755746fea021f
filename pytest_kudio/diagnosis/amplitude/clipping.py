"""Clipping, at any level and on either side, and integer overflow."""

from __future__ import annotations

import numpy as np

from ...dsp.arrays import Array, Floats, dot, moving_mean, runs
from ...dsp.decibels import amplitude_db
from ...findings import Finding
from ..fitting.fit import Effect, Fit
from ..linear import least_squares
from ..spectral.response import through_filter
from .envelope import MOST, slow_gain

HIGHEST = 12  # the samples in which a flat top is looked for
STRAYS = 0.002  # the share of all samples that may lie over a flat top, as clicks do
HELD_SAMPLES = 4  # a top this long at one value is evidence in itself; a limiter only touches it
STANDS_OUT = 4.0  # the power that is cut off, over that of the error beside it
HALF = 0.5  # of the error, for a top that is not held
FEWEST_SAMPLES = 4  # fewer, and not flat, are clicks
LEVEL_SLACK = 0.15  # of the level: how far the clipped samples may scatter about it
CUT_SLACK = 0.3  # clipping takes all that is over its level, and a compressor or a saturator only a part


def clipping(fit: Fit) -> Effect | None:
    return _wrap_around(fit) or _flat_clipping(fit)


def clipping_finding(level: float, clipped: int, total: int) -> Finding:
    message = f"clipping at {level:.3g} ({amplitude_db(level):.1f} dBFS) on {100 * clipped / total:.2g}% of the samples"
    return Finding("clipping", message.replace("1e+02%", "100%"), value=level)


def _placed(fit: Fit, level: float, places: Array) -> Finding:
    message = clipping_finding(level, len(places), len(fit.model)).message
    return fit.clock.local("clipping", message, int(places.min()), int(places.max()) + 1, level)


def _flat_clipping(fit: Fit) -> Effect | None:
    if not (tops := [top for sign in (1, -1) if (top := _flat_top(fit, sign)) is not None]):
        return None
    clipped = np.logical_or.reduce(tops)
    rest = np.stack([fit.signal, fit.trusted]) * ~clipped  # the clipped samples have pulled the gain and the offset
    adds = np.where(clipped, fit.residual, least_squares(rest, fit.residual) @ rest)
    if not _cuts_peaks(fit, clipped) or not (runs(clipped, shortest=HELD_SAMPLES) or _stands_alone(fit, adds)):
        return None
    level = float(np.mean([abs(fit.observed[top][0]) for top in tops]))
    return Effect((_placed(fit, level, np.flatnonzero(clipped)),), adds, 2, ruins=clipped, least_share=0)


def _flat_top(fit: Fit, sign: int) -> Array | None:
    """The samples at one value that the output takes wherever the model is highest."""
    due, observed = np.where(fit.trusted, sign * fit.expected, -np.inf), sign * fit.observed
    candidates = np.flatnonzero(due >= due.max() - 0.5 * abs(due.max()))
    values, counts = np.unique(observed[candidates[np.argsort(due[candidates])[-HIGHEST:]]], return_counts=True)
    if counts.max(initial=0) < 2:
        return None
    level = values[counts == counts.max()][-1]
    at_level = fit.trusted & (observed == level)
    count, above = np.count_nonzero(at_level), np.count_nonzero(fit.trusted & (observed > level))
    # Coarse steps also repeat a value, but the step below is then about as common.
    below = observed[fit.trusted & (observed < level)].max(initial=-np.inf)
    is_step = np.count_nonzero(observed == below) >= count / 2 > 1 or due[at_level].max() - level < level - below
    is_rest = level <= np.median(observed[::7])  # where a train of pulses lies between them
    return None if is_step or is_rest or above > 0.2 * count + STRAYS * len(due) else at_level


def _cuts_peaks(fit: Fit, clipped: Array) -> bool:
    """A limiter also holds the peaks at one level, but it lowers the samples between them as much."""
    x = fit.signal
    rest = x * ~clipped
    error = fit.residual - slow_gain(fit, rest) * x
    cut = -error[clipped] * np.sign(x[clipped])
    loud = np.abs(rest) >= min(np.abs(x[clipped]).min() / 2, np.abs(rest).max())
    is_cut = fit.beyond_rounding(cut.clip(min=0), x[clipped]).any()
    if fit.added("gain").any():  # and it trims what little overshoots
        is_cut &= cut.max() > LEVEL_SLACK * np.abs(fit.observed[clipped]).max()
    return bool(is_cut and np.mean(cut * np.abs(cut)) > STANDS_OUT * np.mean(error[loud] ** 2))


def _stands_alone(fit: Fit, adds: Floats) -> bool:
    """Whether clipping is most of the error, and no compressor is at work."""
    return fit.share_explained(adds) > HALF and not fit.added("gain", "distortion").any()


def blurred_clipping(fit: Fit) -> Effect | None:
    """A top that later noise, resampling or a filter keeps from being flat: the model is clipped, then filtered."""
    x = fit.gain * fit.model
    if not (found := _likely_top(x, through_filter(fit, fit.residual, backwards=True))):
        return None
    level, side = found
    for _ in range(2):  # Newton's method on the level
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
    if dot(cut, cut) < STANDS_OUT * dot(left * ruins, left) or not fit.beyond_rounding(cut, x).any():
        return None
    return Effect((_placed(fit, level * (1 + gain), places),), adds, 2, ruins=ruins, least_share=STANDS_OUT)


def _likely_top(x: Floats, error: Floats) -> tuple[float, int] | None:
    """The level whose excess is most like the error; and its side, or 0 for both."""
    high = np.flatnonzero(np.abs(x) > 0.1 * np.abs(x).max())
    high = high[np.argsort(-np.abs(x[high]))]
    energy = dot(x, x) + 1e-300
    pull, best, found = (dot(error, x) / energy * x[high] - error[high]) * np.sign(x[high]), 0.0, None
    for side in (0, 1, -1):
        size, lost = (z[side * x[high] >= 0] for z in (np.abs(x[high]), pull))
        terms: list[Floats] = [np.sign(size), size, size**2, lost, lost * size]
        count, first, second, plain, weighted = (term.cumsum() for term in terms)
        spread = second - 2 * size * first + count * size**2 - (second - size * first) ** 2 / energy
        saved = ((weighted - size * plain).clip(min=0) ** 2 / (spread + 1e-12 * energy))[FEWEST_SAMPLES:]
        if saved.max(initial=0) > best:
            best, found = saved.max(), (float(size[FEWEST_SAMPLES + np.argmax(saved)]), side)
    return found if best > STANDS_OUT**2 * np.mean(error**2) else None


def _wrap_around(fit: Fit) -> Effect | None:
    over = fit.trusted & (np.abs(fit.model) >= 1)
    if not over.any():
        return None
    wrapped = over & (np.abs(fit.observed - fit.model + 2 * np.sign(fit.model)) < 0.01)
    if (count := np.count_nonzero(wrapped)) < MOST * np.count_nonzero(over):
        return None
    first = int(np.argmax(wrapped))
    message = f"integer overflow: {count} samples past full scale wrap around, from {fit.clock.moment(first)}"
    finding = fit.clock.local("clipping", message, first, first + 1, 1.0)
    return Effect((finding,), fit.residual * wrapped, 0, ruins=wrapped, least_share=0)
