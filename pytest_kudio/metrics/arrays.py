"""The few array operations that differ between numpy and torch, so that one STOI serves both."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dsp.arrays import Floats
from ..dsp.frames import frames_of

# A reader gives the samples from `start` to `stop` of one signal, with zeros past its ends.
Reader = Callable[[int, int], Any]


@dataclass(frozen=True)
class ArrayLibrary:
    xp: Any  # This is the numpy or the torch module.
    constant: Callable[[Floats], Any]  # It brings a table to the signals' type and device.
    windows: Callable[[Any, int, int], Any]  # Given (values, size, hop), it cuts the last axis into frames.
    interleaved: Callable[[Any], Any]  # It views complex values as their real and imaginary parts in turn.
    tiny: float  # Smaller energies count as zero.
    frames_at_once: int

    def root(self, energy: Any, inverse: bool = False) -> Any:
        """The square root or its inverse: zero at zero, with a finite gradient there."""
        positive = energy > self.tiny
        root = self.xp.sqrt(self.xp.where(positive, energy, 1.0))  # A general power takes ten times as long.
        return positive / root if inverse else root * positive


NUMPY = ArrayLibrary(
    xp=np,
    constant=lambda table: table,
    windows=frames_of,
    interleaved=lambda values: np.ascontiguousarray(values).view(np.float64),
    tiny=1e-60,
    frames_at_once=256,  # This many fit into the processor's cache.
)
