"""Gaps: sound that stops within a millisecond or two, which no decay does."""

from __future__ import annotations

from functools import reduce

import numpy as np

from ..audio.track import Array, power_db
from .glitch import Glitch

CELL_SECONDS = 0.0005
WINDOW_CELLS = 3  # fits into any gap of 2 ms
PAST_CELLS = 27  # the period of a very low voice
BRIEF_HANDICAP = 4.0  # one window alone is often low by chance
QUIETEST_POWER = 1e-6  # of the clip's
LONGEST_SECONDS = 2.0
WEAKEST_DB = 15.0


def find_gaps(samples: Array, sr: int) -> list[Glitch]:
    """The strength is how far the sound falls. A held value is a gap too."""
    cell = max(3, round(CELL_SECONDS * sr))
    if len(samples) < PAST_CELLS * cell:
        return []
    power = _window_variances(samples, cell) + QUIETEST_POWER
    falls = _falls(power)
    gaps, stop = [], 0
    for start in np.flatnonzero(falls > 10 ** (WEAKEST_DB / 10)).tolist():
        if start >= stop:
            start += int(falls[start : start + WINDOW_CELLS].argmax())
            halfway = power[start] * max(falls[start], power[start - WINDOW_CELLS - 1] / power[start]) ** 0.5
            back = power[start : start + round(LONGEST_SECONDS / CELL_SECONDS)] > halfway
            stop = start + (int(back.argmax()) if back.any() else len(back)) + WINDOW_CELLS - 1
            gaps.append(Glitch("dropout", start * cell, stop * cell, power_db(falls[start])))
    return gaps


def _falls(power: Array) -> Array:
    """A voice dies down after each pulse, so a gap must outlast such a valley, or lie below the last one."""
    padded = np.r_[np.full(PAST_CELLS + 1, QUIETEST_POWER), power, np.full(2 * WINDOW_CELLS, power[-1])]

    def window(later: int) -> Array:
        return padded[PAST_CELLS + 1 + later * WINDOW_CELLS - (later < 0) :][: len(power)]

    before = np.minimum(window(-1), np.maximum(window(-2), window(-3)))  # a click is too short to count as sound
    lasting = before / np.maximum(power, np.maximum(window(1), window(2)))
    valley = reduce(np.minimum, map(window, range(-PAST_CELLS // WINDOW_CELLS, 0)))
    return np.maximum(lasting, valley / power / BRIEF_HANDICAP)


def _window_variances(samples: Array, cell: int) -> Array:
    cells = samples[: len(samples) // cell * cell].reshape(-1, cell).astype(np.float64)
    window = np.full(WINDOW_CELLS, 1 / (WINDOW_CELLS * cell))
    means = np.convolve(np.einsum("ij->i", cells), window, "valid")
    return np.maximum(np.convolve(np.einsum("ij,ij->i", cells, cells), window, "valid") - means**2, 0)
