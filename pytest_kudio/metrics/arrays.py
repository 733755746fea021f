"""The few array operations that differ between numpy and torch, so that one STOI serves both."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dsp.arrays import Array, Floats, spans
from ..dsp.frames import frames_of

FRAMES_IN_CACHE = 64  # The spectra of this many frames fit into the processor's cache.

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
    # numpy is slower where it has to pad the frames itself.
    padded, sums = np.zeros((FRAMES_IN_CACHE, 2 * len(window))), np.empty((len(edges), len(frames)))
    for start, stop in spans(len(frames), FRAMES_IN_CACHE):
        np.multiply(frames[start:stop], window, out=padded[: stop - start, : len(window)])
        parts = np.ascontiguousarray(np.fft.rfft(padded[: stop - start])).view(np.float64)
        parts *= parts
        sums[:, start:stop] = np.add.reduceat(parts, 2 * edges, axis=1).T
    return sums[:-1] * (np.diff(edges) > 0)[:, None]  # `reduceat` gives an empty band its first item.


NUMPY = ArrayLibrary(
    xp=np,
    constant=lambda table: table,
    windows=frames_of,
    band_powers=_band_powers,
    tiny=1e-60,
    frames_at_once=256,
)
