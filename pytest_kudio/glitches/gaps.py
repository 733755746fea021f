"""Gaps: sound that stops within a millisecond or two, which no decay does."""

from __future__ import annotations

from functools import reduce

import numpy as np

from ..dsp.arrays import Array, Span, runs
from ..dsp.decibels import power_db
from .glitch import Glitch

GAP_CELL_SECONDS = 0.0005
GAP_WINDOW_CELLS = 3  # A window this long fits into any gap of four cells.
PAST_CELLS = 27  # They cover one period of a very low voice.
LONGEST_GAP_CELLS = 4000
BRIEF_HANDICAP = 4.0  # One window alone is often low by chance, so its fall is divided by this.
CLICK_RISE = 30.0  # Power that rose by this factor just before it stopped was a click.
GAP_FLOOR_POWER = 1e-6  # Anything under this share of the clip's power counts as silence.
WEAKEST_GAP_DB = 15.0


def find_gaps(samples: Array, sr: int, cell: int = 0) -> list[Glitch]:
    """The strength is how far the sound falls. A held value is a gap too. A smaller `cell` finds shorter gaps."""
    cell = cell or max(3, round(GAP_CELL_SECONDS * sr))
    if len(samples) < PAST_CELLS * cell:
        return []
    power = _window_variances(samples, cell) + GAP_FLOOR_POWER
    falls = _falls(power)
    gaps, stop = [], 0
    for start in np.flatnonzero(falls > 10 ** (WEAKEST_GAP_DB / 10)).tolist():
        if start >= stop:
            deepest = start + int(falls[start : start + GAP_WINDOW_CELLS].argmax())
            halfway = (power[deepest] * power[max(deepest - 2 * GAP_WINDOW_CELLS, 0) : deepest].max(initial=0)) ** 0.5
            back = power[deepest : deepest + LONGEST_GAP_CELLS] > halfway
            stop = deepest + (int(back.argmax()) if back.any() else len(back)) + GAP_WINDOW_CELLS - 1
            first = start + int(np.argmax(power[start : deepest + 1] < halfway))
            gaps.append(Glitch("dropout", first * cell, stop * cell, power_db(falls[deepest])))
    return gaps


def flat_runs(samples: Array, ripple: float, shortest: int) -> list[Span]:
    """The stretches in which no step is larger than `ripple`. They place a gap to the sample."""
    return [(start, last + 1) for start, last in runs(np.abs(np.diff(samples)) <= ripple, shortest=shortest - 1)]


def _falls(power: Array) -> Array:
    """A voice dies down after each pulse, so a gap must outlast such a valley, or lie below the last one."""
    padded = np.r_[np.full(PAST_CELLS + 1, GAP_FLOOR_POWER), power, np.full(2 * GAP_WINDOW_CELLS, power[-1])]

    def window(later: int) -> Array:
        return padded[PAST_CELLS + 1 + later * GAP_WINDOW_CELLS - (later < 0) :][: len(power)]

    past = [window(later) for later in range(-1, -PAST_CELLS // GAP_WINDOW_CELLS - 1, -1)]
    is_click = past[0] > CLICK_RISE * reduce(np.maximum, past[2:])
    lasting = np.minimum(past[0], np.maximum(past[1], past[2])) / reduce(np.maximum, map(window, range(3)))
    brief = reduce(np.minimum, past) / power / BRIEF_HANDICAP
    return np.where(is_click, 1.0, np.maximum(lasting, brief))


def _window_variances(samples: Array, cell: int) -> Array:
    cells = samples[: len(samples) // cell * cell].reshape(-1, cell).astype(np.float64)
    window = np.full(GAP_WINDOW_CELLS, 1 / (GAP_WINDOW_CELLS * cell))
    means = np.convolve(np.einsum("ij->i", cells), window, "valid")
    return np.maximum(np.convolve(np.einsum("ij,ij->i", cells, cells), window, "valid") - means**2, 0)
