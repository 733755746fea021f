"""What kind of filter a response in bands is: its cutoffs, or else the bands that it moves most."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Array, Floats, runs
from .decibels import powers_of

CUTOFF_LEVEL_DB = -3.0
STOPBAND_DB = -12.0  # A response that falls less than this is an equaliser, and has no cutoff.
SHELF_STEP_DB, DEEPEST_SHELF_DB = 0.3, -30.0  # A slope that flattens this much, above this level, is a shelf.
MOST_MOVED_STRETCHES = 3  # A sentence has room for this many.


@dataclass(frozen=True)
class FilterShape:
    """Frequencies are in cycles per sample. Only a filter with no cutoff has `moved` stretches."""

    cutoffs: dict[str, float]  # The keys are "high-pass" and "low-pass".
    moved: tuple[tuple[float, float, float], ...]  # Each is (low, high, dB), and the largest comes first.


def filter_shape(
    levels_db: Floats, centres: Floats, edges: tuple[Floats, Floats], is_moved: Array, is_rough: bool = False
) -> FilterShape:
    """`levels_db` are against the passband, and `is_moved` marks those that are surely off it.

    A rough response comes from the powers of two unlike waveforms, so one band of it alone proves nothing.
    """
    cutoffs = {}
    for name, way in (("high-pass", 1), ("low-pass", -1)):
        if cutoff := _cutoff(levels_db[::way], centres[::way], is_rough):
            cutoffs[name] = cutoff
    bridge, shortest = (1, 4) if is_rough else (0, 1)  # A single partial reaches three rough bands.
    moved = [
        (float(edges[0][start]), float(edges[1][stop - 1]), sign * float(np.abs(levels_db[start:stop]).max()))
        for sign in (1, -1)
        for start, stop in runs(is_moved & (sign * levels_db > 0), bridge, shortest)
    ]
    moved.sort(key=lambda stretch: -abs(stretch[2]))
    return FilterShape(cutoffs, () if cutoffs else tuple(moved[:MOST_MOVED_STRETCHES]))


def sloping_filter(changes_db: list[float]) -> str | None:
    """The filter under which bands, from low to high, fall ever further towards one end. It needs no passband."""
    if len(changes_db) < 2 or max(changes_db) > 0 or min(changes_db) > STOPBAND_DB:
        return None
    if changes_db == sorted(changes_db, reverse=True):
        return "low-pass"
    return "high-pass" if changes_db == sorted(changes_db) else None


def _cutoff(levels_db: Floats, centres: Floats, is_rough: bool) -> float | None:
    """Where a response that starts in a stopband rises to half the passband's power."""
    first_passing = int(np.argmax(levels_db > CUTOFF_LEVEL_DB))
    farthest_db = levels_db[:first_passing][:2]
    is_shelf = first_passing > 3 and np.ptp(farthest_db) < SHELF_STEP_DB and farthest_db.min() > DEEPEST_SHELF_DB
    if is_shelf or np.count_nonzero(farthest_db < STOPBAND_DB) < (2 if is_rough else 1):
        return None
    around = slice(first_passing - 1, first_passing + 1)
    return float(np.exp(np.interp(0.5, powers_of(levels_db[around]), np.log(centres[around]))))
