"""The distinct arrivals in an impulse response."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Floats, cell_means
from ..dsp.frames import frames_of

ARRIVAL_CELL_SECONDS = 0.00025
RISE_CELLS, QUIET_CELLS = 2, 4  # An arrival rises within half a millisecond, after a quiet millisecond.
ARRIVAL_CELLS = 20  # Its level is that of its first 5 ms, which hold an echo that is low-passed down to 300 Hz.
RISE_TIMES = 30  # Its power is this many times that of the quiet before it. Noise and ringing rise less.
FAINTEST_SHARE = 1e-6  # An arrival has this share of the strongest one's power, or -60 dB.
SPARSE_SHARE = 0.8  # Echoes are distinct if they hold this share of all that follows the first arrival.
MOST_ARRIVALS = 200  # More than these are a reverb.


@dataclass(frozen=True)
class Arrival:
    sample: int  # Its peak is here.
    energy: float


def read_arrivals(impulse_response: Floats, sr: int) -> tuple[list[Arrival], bool]:
    """The arrivals, and whether they are nearly all that there is. In a reverb they are only its first reflections."""
    cell, power = max(round(ARRIVAL_CELL_SECONDS * sr), 2), impulse_response**2
    cells = cell_means(power, cell)
    before = frames_of(np.pad(cells, (RISE_CELLS + QUIET_CELLS, 0)), QUIET_CELLS, 1)[: len(cells)].max(axis=1)
    noise = np.median(cells)
    rises = (cells > RISE_TIMES * np.maximum(before, noise)) & (cells > FAINTEST_SHARE * cells.max())
    starts = np.flatnonzero(rises & ~np.r_[False, rises[:-1]])[: MOST_ARRIVALS + 1] * cell
    stops = np.minimum(np.r_[starts[1:], len(power)], starts + ARRIVAL_CELLS * cell)[: len(starts)]
    arrivals = [
        Arrival(int(start + np.argmax(power[start:stop])), float(power[max(start - cell, 0) : stop].sum()))
        for start, stop in zip(starts, stops, strict=True)
    ]
    if not 1 < len(arrivals) <= MOST_ARRIVALS:
        return arrivals, False
    later = power[starts[1] :].sum() - noise * (len(power) - starts[1])
    return arrivals, bool(sum(arrival.energy for arrival in arrivals[1:]) > SPARSE_SHARE * later)
