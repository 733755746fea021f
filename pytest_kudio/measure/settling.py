"""How much of each end of a steady signal is latency, a transient or padding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Array, Floats
from ..dsp.frames import frames_of

# Settling takes at most this share of the clip, and this long, at each end. What lasts longer is part of the signal.
MOST_SETTLING_SHARE, MOST_SETTLING_SECONDS = 0.25, 1.0
FILTER_EDGE_SECONDS = 0.05  # Settling this short may have any shape. Longer settling has to die away, or it is a fault.
CALM_CELLS = 3  # Settling ends with this many calm cells in a row, since ringing passes through zero.
UNSETTLED_SHARE = 0.25  # An error of this share of the steady power is unsettled, however rough the middle is.
OVERSHOOT_TIMES = 1.5  # A sound may start with this many times its steady power, but a healthy one never ends so.
PADDING_POWER_SHARE = 1e-4  # A cell with less of the steady power is latency or padding, with room for dither.


@dataclass(frozen=True)
class Cells:
    """A clip in nearly equal parts."""

    edges: Array

    @classmethod
    def of(cls, length: int, size: float) -> Cells:
        return cls(np.linspace(0, length, max(int(length / size), 1) + 1).round().astype(int))

    def means(self, values: Array) -> Array:
        return np.add.reduceat(values, self.edges[:-1]) / np.diff(self.edges)


def middle_half(values: Floats) -> Floats:
    return values[len(values) // 4 : len(values) - len(values) // 4]


def settled(cells: Cells, power: Floats, error: Floats, least_error: float, sr: int) -> tuple[int, int]:
    """The start and stop of what to measure, from each cell's power and its squared distance from the steady state.

    Only a stretch that is unbroken from an end is left out, so a click after the signal has settled stays in.
    """
    seconds = cells.edges[-1] / len(error) / sr
    most = int(min(MOST_SETTLING_SHARE * len(error), MOST_SETTLING_SECONDS / seconds)) + 1
    steady = np.median(middle_half(power))
    unsettled = error > min(max(2 * np.quantile(middle_half(error), 0.9), least_error), UNSETTLED_SHARE * steady)
    silent = power < PADDING_POWER_SHARE * steady
    brief = int(FILTER_EDGE_SECONDS / seconds) + 2
    lead, tail = (min(_leading(error[::way], unsettled[::way], silent[::way], brief), most) for way in (1, -1))
    tail = int(np.argmax(np.r_[power[::-1][:tail] > OVERSHOOT_TIMES * steady, True]))
    return int(cells.edges[lead]), int(cells.edges[-1 - tail])


def _leading(error: Floats, unsettled: Array, silent: Array, brief: int) -> int:
    """How many cells at the start are silent or still settling."""
    start = int(np.argmin(silent))
    length = int(np.argmin(frames_of(np.r_[unsettled[start:], [False] * CALM_CELLS], CALM_CELLS, 1).any(axis=1)))
    if length > brief:
        _, middle, inner = np.array_split(error[start : start + length], 3)
        if inner.mean() > middle.mean() / 2:
            return start + brief
    return start + length + length // 4  # A transient goes on for a while under the noise.
