"""A gain that changes along the clip: in one step, with a period, or freely."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import TINY, Floats, best_stretch, cell_means, dot, moving_mean
from ...dsp.decibels import amplitude_db
from ...dsp.peaks import strongest_line
from ...findings import Finding
from ...glitches.periods import FEWEST_BLOCKS
from ..fitting.evidence import CLEAR_ODDS
from ..fitting.fit import Effect, Fit
from .curves import fit_curve

STEP_ODDS = 20.0  # A limiter that lets go halfway looks like a step, but not so exactly.
KNOT_SECONDS = 0.005  # A curve this fine follows a compressor, and not the waveform.
KNOT_PARAMETERS = 0.2  # A knot's place is fixed, so it has less freedom than a parameter that is searched for.
STEP_CELLS = 96  # They are enough to find a step, which is then placed to the sample.
MUTED_GAIN, MUTED_QUANTILE = 0.03, 0.01  # A gain under this is a dropout, unless a fade only passes through it.
SHORTEST_SWING = 16  # A gain with a period of fewer samples moves content to other frequencies, which is aliasing.
CYCLE_KNOTS = 32


def gain_curve(fit: Fit, signal: Floats, error: Floats) -> Floats:
    """The slowly changing gain on `signal` that comes nearest to `error`."""
    return fit_curve(np.arange(len(signal)) / _knot_samples(fit), signal, error)


def _knot_samples(fit: Fit) -> float:
    # The fraction keeps the knots off any grid, or the curve's own bends would read as block edges.
    return max(32, fit.clock.samples(KNOT_SECONDS)) + 0.382


def changing_level(fit: Fit) -> Effect | None:
    signal = fit.signal
    if fit.of_sweep or not signal.any():
        return None
    change = gain_curve(fit, signal, fit.residual)
    loud = np.flatnonzero(signal**2 > 0.01 * fit.mean_power(signal))
    levels = np.abs((1 + change[loud]) * fit.gain)
    if np.quantile(levels, MUTED_QUANTILE) < MUTED_GAIN * levels.max():
        return None
    low, high = (amplitude_db(max(float(level), 1e-3)) for level in np.quantile(levels, [0.001, 0.999]))
    changed = loud[np.abs(levels - 1) >= 0.1 * np.abs(levels - 1).max()]
    start, stop = int(changed[0]), int(changed[-1]) + 1
    finding = finding_of.changing_gain(low, high, fit.clock.place(start, stop))
    parameters = KNOT_PARAMETERS * len(signal) / _knot_samples(fit)
    return curve_effect(fit, finding, change * signal, 4 + parameters)


def curve_effect(fit: Fit, finding: Finding, adds: Floats, parameters: float) -> Effect:
    """A fitted curve, which holds the plain gain too."""
    return Effect((finding,), adds, parameters, gain=fit.gain, includes_gain=True, approximate=True, odds=CLEAR_ODDS)


def other_gain(x: Floats, y: Floats) -> tuple[int, int, float, float]:
    """The stretch in which `y` is `x` at another gain; that gain; and the gain outside it."""
    cell = -(-len(x) // STEP_CELLS)
    xy, xx = (np.r_[0, np.cumsum(cell_means(values, cell))] for values in (x * y, x * x))
    inner_xy, inner_xx = xy - xy[:, None], np.maximum(xx - xx[:, None], 0)
    tiny = 1e-9 * xx[-1] + TINY
    saved = inner_xy**2 / (inner_xx + tiny) + (xy[-1] - inner_xy) ** 2 / (xx[-1] - inner_xx + tiny)
    start, stop = (cell * int(edge) for edge in np.unravel_index(np.argmax(np.triu(saved, 1)), saved.shape))

    def gains() -> tuple[float, float]:
        matched, energy = dot(x[start:stop], y[start:stop]), dot(x[start:stop], x[start:stop])
        return matched / (energy + tiny), (dot(x, y) - matched) / (dot(x, x) - energy + tiny)

    for _ in range(2):
        inside, outside = gains()
        start, stop = best_stretch((inside - outside) * x * (2 * y - (inside + outside) * x))
    # An edge with next to no signal beyond it is the clip's own.
    start = start if dot(x[:start], x[:start]) > 1e-4 * dot(x, x) else 0
    stop = stop if dot(x[stop:], x[stop:]) > 1e-4 * dot(x, x) else len(x)
    return start, stop, *gains()


def level_step(fit: Fit) -> Effect | None:
    signal = fit.signal
    start, stop, inside, outside = other_gain(signal, signal + fit.residual)
    adds = np.where(fit.covered([(start, stop)]), inside - 1, outside - 1) * signal
    if not MUTED_GAIN < inside / (outside or 1) < 1 / MUTED_GAIN or stop - start < 2 * _knot_samples(fit):
        return None
    # Noise in the reference lowers the fitted gain too, wherever it is all there is. But then the level stays.
    due, heard = outside * signal[start:stop], (signal + fit.residual)[start:stop]
    if abs(dot(heard, heard) - dot(due, due)) < abs((inside / (outside or 1)) ** 2 - 1) * dot(due, due) / 2:
        return None
    if start == 0 and abs(amplitude_db(inside * fit.gain)) < abs(amplitude_db(outside * fit.gain)):
        start, stop, inside, outside = stop, len(signal), outside, inside
    finding = finding_of.gain(amplitude_db(inside / outside), fit.clock.place(start, stop, len(signal)))
    return Effect((finding,), adds, 3, gain=fit.gain * outside, odds=STEP_ODDS)


def modulation(fit: Fit) -> Effect | None:
    signal, length = fit.signal, len(fit.model)
    energy = dot(signal, signal)
    if length < 4 * FEWEST_BLOCKS * SHORTEST_SWING or not energy:
        return None
    change = fit.residual - dot(fit.residual, signal) / energy * signal
    levelled = change * signal / (moving_mean(signal**2, length // 16) + 0.1 * energy / length)
    frequency, _ = strongest_line(levelled, FEWEST_BLOCKS / length, 1 / SHORTEST_SWING)

    def fitted(period: float) -> tuple[float, float, Floats]:
        cycles = np.arange(length) / period
        curve = fit_curve((cycles - np.floor(cycles)) * min(CYCLE_KNOTS, period // 2), signal, fit.residual)
        return fit.mean_power(curve * signal), period, curve

    cycles = cell_means(signal**2, int(1 / frequency))
    if cycles.sum() ** 2 < FEWEST_BLOCKS / 2 * dot(cycles, cycles):
        return None  # One hit or one decay shows no period.
    # A hop is a whole number of samples.
    saved, period, curve = fitted(1 / frequency)
    if fit.beats_healthy(curve * signal, CLEAR_ODDS):
        whole = [fitted(period) for period in (int(period), int(period) + 1)]
        _, period, curve = max(*whole, (0.99 * saved, period, curve), key=lambda found: found[0])
    low, high = (amplitude_db(max(abs(fit.gain * (1 + end)), 1e-3)) for end in (curve.min(), curve.max()))
    finding, parameters = finding_of.modulation(period, low, high, fit.clock.sr), 2 + KNOT_PARAMETERS * CYCLE_KNOTS
    return curve_effect(fit, finding, curve * signal, parameters)
