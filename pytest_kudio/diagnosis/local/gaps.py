"""Dropouts, and silence that lasts to the end."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import Array, Floats, best_stretch, cell_means, runs
from ...glitches.gaps import flat_runs
from ...glitches.listing import dropouts
from ...glitches.periods import even_spacing
from ..fitting.evidence import CLEAR_ODDS
from ..fitting.fit import LOUDEST_NOISE, Effect, Fit
from ..fitting.healthy import ONSET_RATIO, PAUSE_SHARE, is_copy
from ..scene import LEVEL_SECONDS

RINGING_STEP_SHARE = 1e-6  # A filter never quite reaches zero in a gap, but leaves this share of the mean step.
SHORTEST_DROPOUT_SECONDS = 0.0005  # A shorter gap is heard as a click.
GAP_OUTPUT_SHARE = 0.15  # Where the sound is gone, the output has less than this share of the power that is due.
OVER_NOISE = 15.0  # The lost power must be this many times the usual error's.
EMPTY_GAP_SHARE = 3e-4  # A gap holds less of the lost power, unless noise or a filter came after it.
RINGING_CELLS = 30  # A filter leaves that much in a gap for this many milliseconds.
KEPT_BESIDE_SHARE = 0.3  # This share of the signal is still there beside a gap, while a denoiser or a codec fades.
INTACT_SHARE = 0.1  # Beside a gap, the error has less than this share of the signal's power.
RAIL_SHARE = 0.7  # A value that is held above this share of the output's peak is clipping.


def gaps(fit: Fit) -> Effect | None:
    cell = fit.brief_samples
    flat = _flat(fit)
    heard = (fit.signal + fit.residual) * ~flat
    found = _judged(fit, heard, flat, flat if fit.of_sweep else flat | _faint(fit, heard, cell), cell)
    if not found:
        return None
    clock, length = fit.clock, len(heard)
    adds, ruins, parameters = fit.residual * fit.covered(found), fit.covered(found, 2 * cell), 2.2 * len(found)
    start, stop = found[-1]
    if _is_gated(fit, found):
        message = f"the quiet passages are muted, as by a noise gate, first at {clock.moment(found[0][0])}"
        findings = [finding_of.unexplained(message, None, clock.place(*found[0]))]
    elif np.count_nonzero(fit.known[stop:]) < 2 * cell and not even_spacing([start for start, _ in found]):
        findings = [finding_of.silence(clock.place(start, length, length)), *dropouts(found[:-1], clock)]
    else:
        findings = dropouts(found, clock)
    return Effect(tuple(findings), adds, parameters, ruins=ruins)


def _flat(fit: Fit) -> Array:
    """Where the output holds one value, and not at its peak."""
    # A sweep fades into a filter's stopband, so there only an exact value counts.
    ripple = 0 if fit.of_sweep or len(fit.observed) < 2 else RINGING_STEP_SHARE * np.abs(np.diff(fit.observed)).mean()
    flats = flat_runs(fit.observed, ripple, max(6, fit.clock.samples(SHORTEST_DROPOUT_SECONDS)))
    if flats:
        low, centre, high = np.quantile(fit.observed[::5], [0.001, 0.5, 0.999])
        held, due = fit.observed[np.array(flats)[:, 0]] - centre, _means(fit.expected - centre, *np.array(flats).T)
        clipped = (np.abs(held) > RAIL_SHARE * min(centre - low, high - centre)) & (
            due * held > KEPT_BESIDE_SHARE * held**2
        )
        flats = [span for span, is_clipped in zip(flats, clipped, strict=True) if not is_clipped]
    return fit.covered(flats) & fit.known


def _faint(fit: Fit, heard: Floats, cell: int) -> Array:
    """Where silence explains the output better, though noise or a filter keeps it from being flat."""
    errors, levels = fit.residual**2, heard**2
    as_due, as_gone = cell_means(errors, cell), cell_means(levels, cell)
    background = _background(np.minimum(as_due, as_gone)) + fit.rounding_power
    is_gone = (as_gone < GAP_OUTPUT_SHARE * as_due) & (
        (as_due > OVER_NOISE / 2 * background) | (as_gone < EMPTY_GAP_SHARE * as_due)
    )
    gone = np.r_[0, np.cumsum(is_gone)]
    present = (as_due < as_gone) & (as_gone > 4 * background)
    spans = []
    # A filter's ringing agrees with the reference now and then, so short agreements are bridged.
    for first, last in runs(~present, bridge=1):
        if gone[last] - gone[first] >= 2:
            near = slice(max(first - 1, 0) * cell, (last + 1) * cell)
            start, stop = best_stretch(errors[near] - levels[near])
            spans.append((near.start + start, len(heard) if last == len(present) else near.start + stop))
    return fit.covered(spans)


def _judged(fit: Fit, heard: Floats, flat: Array, suspect: Array, cell: int) -> list[tuple[int, int]]:
    """The suspects that silence explains better than their rivals: chance, and a processor that fades."""
    if not (spans := runs(suspect)):
        return []
    spans = [_flat_part(flat, *span, cell) for span in spans]
    starts, stops = np.array(spans).T
    errors, due, there = fit.residual**2, (heard - fit.residual) ** 2, heard**2
    lost, left = _means(errors, starts, stops), _means(there, starts + (stops - starts) // 4, stops)
    cells = cell_means(errors * ~suspect, cell)[cell_means(suspect, cell) < 1]
    background = _background(cells) + fit.floor_power
    steps = np.abs(np.diff(fit.observed[: 1 << 16]))
    resolution = steps.min(where=steps > 0, initial=steps.max(initial=0)) if flat.any() else 0
    moves = _means(fit.model**2, starts, stops) - _means(fit.model, starts, stops) ** 2
    is_empty = left < EMPTY_GAP_SHARE * lost
    chance = OVER_NOISE * np.where(is_empty, fit.floor_power, background)
    sides = np.array([starts - 8 * cell, stops + cell]), np.array([starts - cell, stops + 8 * cell])
    wrong, right, kept = (_means(z * ~suspect, *sides) for z in (errors, due, there))
    # A quiet gap is a fault only if it cuts into a sound of a copy. A gate opens where the sound rises.
    is_cut = is_copy(fit, background) & (right[1] < ONSET_RATIO * lost)
    least = np.maximum(np.where(is_cut, 0, PAUSE_SHARE * fit.signal_power), resolution**2)
    beyond_chance = (lost > np.maximum(chance, least)) & (fit.gain**2 * moves > 1e-3 * lost)
    abrupt = (kept >= KEPT_BESIDE_SHARE * right).all(axis=0) & (right.max(axis=0) > INTACT_SHARE * lost)
    intact = (wrong <= INTACT_SHARE * np.maximum(right, lost) + 3 * background).all(axis=0)
    # A denoiser loses a little in many places.
    alone = lost > CLEAR_ODDS * (np.quantile(cells, 0.97) if len(cells) else 0)
    alone &= cells.sum() <= LOUDEST_NOISE * fit.signal_power * len(cells)
    leftover = GAP_OUTPUT_SHARE * lost * np.minimum(RINGING_CELLS * cell / (stops - starts), 1) ** 2 + 2.5 * background
    is_gap = (abrupt & is_empty) | (alone & intact & (left < leftover))
    # A filter or a codec starts from silence, and may end in it.
    is_gap &= ((starts > 10 * cell) & (starts < len(heard) - 20 * cell)) | (left == 0)
    return [span for span, named in zip(spans, beyond_chance & is_gap, strict=True) if named]


def _flat_part(flat: Array, start: int, stop: int, cell: int) -> tuple[int, int]:
    """The edges of a flat gap are exact."""
    inside = start + np.flatnonzero(flat[start:stop])
    if len(inside) == 0:
        return start, stop
    first, last = int(inside[0]), int(inside[-1])
    return first if first - start < cell else start, last + 1 if stop - last < cell else stop


def _means(values: Floats, starts: Array, stops: Array) -> Floats:
    """The mean of each stretch, and 0 for one that lies outside."""
    edges = np.stack([starts, stops], axis=-1).clip(0, len(values))
    lengths = edges[..., 1] - edges[..., 0]
    sums = np.add.reduceat(np.append(values, 0), edges.ravel())[::2].reshape(lengths.shape)
    return sums * (lengths > 0) / np.maximum(lengths, 1)


def _background(cells: Floats) -> float:
    return float(np.median(cell_means(cells[cells > 0], 5))) if cells.any() else 0.0


def _is_gated(fit: Fit, found: list[tuple[int, int]]) -> bool:
    """A gate empties the quiet passages, nearly all of them and nothing else."""
    cell = fit.clock.samples(LEVEL_SECONDS)
    levels, shares = cell_means(fit.model**2, cell), cell_means(fit.covered(found), cell)
    muted = levels[shares > 0.9]
    if len(muted) < 3 or muted.max() > (0.3 if len(found) > 1 else 0.02) * levels.mean():
        return False
    spared = (shares == 0) & (levels < np.median(muted)) & (fit.gain**2 * levels > 4 * fit.rounding_power)
    heard = cell_means(fit.observed**2, cell) > 0.1 * fit.gain**2 * levels
    return bool(np.count_nonzero(spared & heard) < 0.2 * len(muted))
