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
    # Given (frames, window, count), it transforms each frame at twice its length. It returns the squares of the first
    # `count` numbers of each spectrum, where a bin's real and imaginary parts come in turn.
    power_parts: Callable[[Any, Any, int], Any]
    tiny: float  # Smaller energies count as zero.
    frames_at_once: int

    def root(self, energy: Any, inverse: bool = False) -> Any:
        """The square root or its inverse: zero at zero, with a finite gradient there."""
        positive = energy > self.tiny
        root = self.xp.sqrt(self.xp.where(positive, energy, 1.0))  # A general power takes ten times as long.
        return positive / root if inverse else root * positive


def _power_parts(frames: Floats, window: Floats, count: int) -> Floats:
    padded = np.zeros((len(frames), 2 * len(window)))  # numpy is slower where it has to pad the frames itself.
    np.multiply(frames, window, out=padded[:, : len(window)])
    return np.ascontiguousarray(np.fft.rfft(padded)).view(np.float64)[:, :count] ** 2


NUMPY = ArrayLibrary(
    xp=np,
    constant=lambda table: table,
    windows=frames_of,
    power_parts=_power_parts,
    tiny=1e-60,
    frames_at_once=256,  # This many fit into the processor's cache.
)
