"""Dropouts, and silence that lasts to the end."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...clock import Clock
from ...dsp.arrays import Array, Floats, cell_means, runs
from ...findings import Finding
from ...glitches.periods import even_spacing
from ..fitting.evidence import best_stretch
from ..fitting.fit import LOUDEST_NOISE, MOST_LISTED, Effect, Fit
from .blocks import block_finding

FLAT_SHARE = 1e-6  # of the mean step between samples: a filter after the gap never quite reaches zero
SHORTEST_SECONDS = 0.0005  # a shorter gap is heard as a click
GONE = 0.15  # the output's power against the error's, in a cell that silence explains better
OVER_NOISE = 15.0  # the lost power, over the usual error's
GATED_SHARE = 10 ** (-22 / 10)  # a processor may empty what is this far under the clip's level
PROCESSED_SHARE = 1e-4  # of the signal's power: with more error than this, the output is no copy
EMPTY = 3e-4  # of the lost power: what a gap holds, unless noise or a filter came after it
RINGING, RINGING_CELLS = 0.15, 30  # what a filter leaves in a gap, and for how many milliseconds
ABRUPT = 0.3  # the share of the signal that is still there beside a gap; a denoiser or a codec fades
INTACT = 0.1  # the error's power beside a gap, against the signal's
ALONE = 0.25  # the error in the worst 3% of the rest, against the loss; a denoiser loses a little in many places
RAIL = 0.7  # of the output's peak: a value held up there is clipping


def gaps(fit: Fit) -> Effect | None:
    cell = max(8, fit.clock.samples(0.001))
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
        findings = [clock.local("unexplained", message, *found[0])]
    elif np.count_nonzero(fit.known[stop:]) < 2 * cell and not even_spacing([start for start, _ in found]):
        message = f"silent {clock.during(start, length, length)}"
        findings = [clock.local("silence", message, start, length, clock.seconds(start))]
        findings += dropout_findings(found[:-1], clock)
    else:
        findings = dropout_findings(found, clock)
    return Effect(tuple(findings), adds, parameters, ruins=ruins, least_share=0)


def _flat(fit: Fit) -> Array:
    """Where the output holds one value, and not at its peak."""
    steps, shortest = np.abs(np.diff(fit.observed)), max(6, fit.clock.samples(SHORTEST_SECONDS))
    ripple = 0 if fit.of_sweep or not len(steps) else FLAT_SHARE * steps.mean()  # a sweep fades into a stopband
    flats = [(start, stop + 1) for start, stop in runs(steps <= ripple, shortest=shortest - 1)]
    if flats:
        low, centre, high = np.quantile(fit.observed[::5], [0.001, 0.5, 0.999])
        held, due = fit.observed[np.array(flats)[:, 0]] - centre, _means(fit.expected - centre, *np.array(flats).T)
        clipped = (np.abs(held) > RAIL * min(centre - low, high - centre)) & (due * held > ABRUPT * held**2)
        flats = [span for span, is_clipped in zip(flats, clipped, strict=True) if not is_clipped]
    return fit.covered(flats) & fit.known


def _faint(fit: Fit, heard: Floats, cell: int) -> Array:
    """Where silence explains the output better, though noise or a filter keeps it from being flat."""
    errors, levels = fit.residual**2, heard**2
    as_due, as_gone = cell_means(errors, cell), cell_means(levels, cell)
    background = _background(np.minimum(as_due, as_gone)) + fit.rounding_power
    is_gone = (as_gone < GONE * as_due) & ((as_due > OVER_NOISE / 2 * background) | (as_gone < EMPTY * as_due))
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
    least = GATED_SHARE * fit.signal_power if background > PROCESSED_SHARE * fit.signal_power or not fit.is_exact else 0
    steps = np.abs(np.diff(fit.observed[: 1 << 16]))
    resolution = steps.min(where=steps > 0, initial=steps.max(initial=0)) if flat.any() else 0
    moves = _means(fit.model**2, starts, stops) - _means(fit.model, starts, stops) ** 2
    is_empty = left < EMPTY * lost
    chance = OVER_NOISE * np.where(is_empty, fit.floor_power, background)
    beyond_chance = (lost > np.maximum(chance, max(least, resolution**2))) & (fit.gain**2 * moves > 1e-3 * lost)

    sides = (starts - 8 * cell, starts - cell), (stops + cell, stops + 8 * cell)
    wrong, right, kept = (np.array([_means(z * ~suspect, *side) for side in sides]) for z in (errors, due, there))
    abrupt = (kept >= ABRUPT * right).all(axis=0) & (right.max(axis=0) > INTACT * lost)
    intact = (wrong <= INTACT * np.maximum(right, lost) + 3 * background).all(axis=0)
    alone = (np.quantile(cells, 0.97) if len(cells) else 0) < ALONE * lost
    alone &= cells.sum() <= LOUDEST_NOISE * fit.signal_power * len(cells)
    leftover = lost * np.minimum(RINGING, RINGING * (RINGING_CELLS * cell / (stops - starts)) ** 2) + 2.5 * background
    is_gap = (abrupt & is_empty) | (alone & intact & (left < leftover))
    # A filter or a codec starts from silence, and may end in it.
    is_gap &= ((starts > 10 * cell) & (starts < len(heard) - 20 * cell)) | (left == 0)
    return [span for span, named in zip(spans, beyond_chance & is_gap, strict=True) if named]


def _flat_part(flat: Array, start: int, stop: int, cell: int) -> tuple[int, int]:
    """The edges of a flat gap are exact."""
    inside = start + np.flatnonzero(flat[start:stop])
    if len(inside) == 0:
        return start, stop
    return int(inside[0]) if inside[0] - start < cell else start, int(inside[-1]) + 1 if stop - inside[
        -1
    ] < cell else stop


def _means(values: Floats, starts: Array, stops: Array) -> Floats:
    sums, starts, stops = np.r_[0, np.cumsum(values)], starts.clip(0, len(values)), stops.clip(0, len(values))
    return (sums[stops] - sums[starts]) / np.maximum(stops - starts, 1)


def _background(cells: Floats) -> float:
    return float(np.median(cell_means(cells[cells > 0], 5))) if cells.any() else 0.0


def _is_gated(fit: Fit, found: list[tuple[int, int]]) -> bool:
    """A gate empties the quiet passages, nearly all of them and nothing else."""
    cell = fit.clock.samples(0.02)
    levels, shares = cell_means(fit.model**2, cell), cell_means(fit.covered(found), cell)
    muted = levels[shares > 0.9]
    if len(muted) < 3 or muted.max() > (0.3 if len(found) > 1 else 0.02) * levels.mean():
        return False
    spared = (shares == 0) & (levels < np.median(muted)) & (fit.gain**2 * levels > 4 * fit.rounding_power)
    heard = cell_means(fit.observed**2, cell) > 0.1 * fit.gain**2 * levels
    return bool(np.count_nonzero(spared & heard) < 0.2 * len(muted))


def dropout_findings(gaps: list[tuple[int, int]], clock: Clock) -> list[Finding]:
    """One for each gap, or one for all where they are many. Evenly spaced gaps are block edges."""
    period = even_spacing([start for start, _ in gaps])
    if period:
        width = int(np.median([stop - start for start, stop in gaps]))
        return [block_finding(period, f"a gap of {wording.count(width, 'sample')}", clock.sr)]
    findings = []
    for start, stop in gaps if len(gaps) <= MOST_LISTED else [max(gaps, key=lambda gap: gap[1] - gap[0])]:
        message = f"{wording.duration(stop - start, clock.sr)} dropout at {clock.moment(start)}"
        if len(gaps) > MOST_LISTED:
            message += f", the longest of {len(gaps)} from {clock.moment(gaps[0][0])} on"
        findings.append(clock.local("dropout", message, start, stop, (stop - start) / (clock.sr or 1)))
    return findings
