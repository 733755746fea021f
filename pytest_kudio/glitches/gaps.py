"""Gaps: sound that stops within a millisecond or two, which no decay does."""

from __future__ import annotations

import numpy as np

from ..audio.track import Array, power_db
from .glitch import Glitch

CELL_SECONDS = 0.0005
WINDOW_CELLS = 3  # fits into any gap of 2 ms
QUIETEST_POWER = 1e-6  # of the clip's
LONGEST_SECONDS = 2.0
WEAKEST_DB = 15.0


def find_gaps(samples: Array, sr: int) -> list[Glitch]:
    """The strength is how far the sound falls. A held value is a gap too."""
    cell = max(3, round(CELL_SECONDS * sr))
    lead = 3 * WINDOW_CELLS + 1  # three windows of sound, and the cell in which it stops
    if len(samples) < (lead + WINDOW_CELLS) * cell:
        return []
    power = _window_variances(samples, cell) + QUIETEST_POWER
    far, middle, near = (power[step * WINDOW_CELLS :][: len(power) - lead] for step in range(3))
    before = np.minimum(near, np.maximum(far, middle))  # a click is over too soon to count as sound
    falls = before / power[lead:]
    gaps, stop = [], 0
    for index in np.flatnonzero(falls > 10 ** (WEAKEST_DB / 10)).tolist():
        if index + lead >= stop:
            index += int(falls[index : index + WINDOW_CELLS].argmax())
            start = index + lead
            back = power[start : start + round(LONGEST_SECONDS / CELL_SECONDS)] > before[index] / falls[index] ** 0.5
            stop = start + (int(back.argmax()) if back.any() else len(back)) + WINDOW_CELLS - 1
            gaps.append(Glitch("dropout", start * cell, stop * cell, power_db(falls[index])))
    return gaps


def _window_variances(samples: Array, cell: int) -> Array:
    cells = samples[: len(samples) // cell * cell].reshape(-1, cell).astype(np.float64)
    window = np.full(WINDOW_CELLS, 1 / (WINDOW_CELLS * cell))
    means = np.convolve(np.einsum("ij->i", cells), window, "valid")
    return np.maximum(np.convolve(np.einsum("ij,ij->i", cells, cells), window, "valid") - means**2, 0)
