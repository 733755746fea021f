"""The few array operations that differ between numpy and torch, so that one STOI serves both."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dsp.arrays import Array, Floats
from ..dsp.frames import frames_of

# A reader gives the samples from `start` to `stop` of one signal, with zeros past its ends.
Reader = Callable[[int, int], Any]


@dataclass(frozen=True)
class ArrayLibrary:
    xp: Any  # This is the numpy or the torch module.
    constant: Callable[[Floats], Any]  # It brings a table to the signals' type and device.
    windows: Callable[[Any, int, int], Any]  # Given (values, size, hop), it cuts the last axis into frames.
    # Given (frames, window, edges), it transforms each frame at twice its length, and sums the power between the bins
    # at `edges`. The result is (bands, frames), since with time last in memory later sums are faster.
    band_powers: Callable[[Any, Any, Array], Any]
    tiny: float  # Smaller energies count as zero.
    frames_at_once: int

    def root(self, energy: Any, inverse: bool = False) -> Any:
        """The square root or its inverse: zero at zero, with a finite gradient there."""
        positive = energy > self.tiny
        root = self.xp.sqrt(self.xp.where(positive, energy, 1.0))  # A general power takes ten times as long.
        return positive / root if inverse else root * positive


def _band_powers(frames: Floats, window: Floats, edges: Array) -> Floats:
    padded = np.zeros((len(frames), 2 * len(window)))  # numpy is slower where it has to pad the frames itself.
    np.multiply(frames, window, out=padded[:, : len(window)])
    squares = np.ascontiguousarray(np.fft.rfft(padded)).view(np.float64)[:, : 2 * edges[-1] + 1] ** 2
    sums = np.add.reduceat(squares, 2 * edges, axis=1)[:, :-1]
    return np.ascontiguousarray((sums * (np.diff(edges) > 0)).T)  # `reduceat` gives an empty band its first item.


NUMPY = ArrayLibrary(
    xp=np,
    constant=lambda table: table,
    windows=frames_of,
    band_powers=_band_powers,
    tiny=1e-60,
    frames_at_once=256,  # This many fit into the processor's cache.
)
