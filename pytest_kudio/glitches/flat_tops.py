"""Flat tops: more samples at the highest value than any rounded peak leaves there."""

from __future__ import annotations

import numpy as np

from ..dsp.arrays import Array, runs
from ..dsp.decibels import amplitude_db, power_db
from .glitch import Glitch

FLAT_DEPTHS = (0.001, 0.01)  # A clean cut, and one with noise on it, stay within these shares of the top.
COARSEST_STEP = 2.0**-7  # This is the step of bfloat16.
FEWEST_SPACINGS = 6  # A steady wave reaches the same top again and again, but at regular times.
CHANCE_COUNT = 3  # A few samples can share the top by chance.
QUIETEST_TOP = 0.3  # A top under this share of the clip's RMS belongs to a quiet passage.
WEAKEST_TOP_DB = 0.0  # A rounded peak gives −3 dB.


def find_flat_tops(samples: Array) -> list[Glitch]:
    """The strength compares the count of samples at the top with the count in a layer nine times as deep."""
    return [found for side in (samples, -samples) if (found := _flat_top(side))]


def are_crests(places: Array, fewest_spacings: int = 0) -> bool:
    """Whether these samples at the top are those of a steady wave, which touches it briefly and at regular times."""
    spacings = np.diff(places)
    is_regular = len(np.unique(spacings)) < fewest_spacings or np.gcd.reduce(spacings) > 2
    return bool(is_regular) and not runs(spacings == 1, shortest=2)


def _flat_top(side: Array) -> Glitch | None:
    top = float(side.max())
    if top < QUIETEST_TOP or np.count_nonzero(side >= top * (1 - max(FLAT_DEPTHS))) <= CHANCE_COUNT:
        return None
    places = np.flatnonzero(side > top / 2)
    depths = 1 - side[places] / top
    step = float(np.diff(np.unique(depths[:4096])).min(initial=COARSEST_STEP))

    def pile_up(depth: float) -> float:
        flat = np.count_nonzero(depths <= depth)
        return flat / (np.count_nonzero(depths <= 10 * depth) - flat + CHANCE_COUNT)

    depth = max((max(depth, 0.6 * step) for depth in FLAT_DEPTHS), key=pile_up)
    if (strength_db := power_db(pile_up(depth))) <= WEAKEST_TOP_DB:
        return None
    flat = places[depths <= depth]
    if are_crests(flat, FEWEST_SPACINGS):
        return None
    return Glitch("clipping", int(flat[0]), int(flat[-1]) + 1, strength_db, height_db=amplitude_db(top))
