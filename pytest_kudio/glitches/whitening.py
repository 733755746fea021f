"""Audio with its short-time spectrum flattened, in which a step or a kink stands out as a spike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Array
from ..dsp.frames import fast_length, frame_spectra, hann

WHITENING_HOP_SECONDS = 0.016
PEAK_CELL_SECONDS = 0.001
EMPTY_BAND_SHARE = 1e-4  # A band under this share of the mean power is not raised, or rounding would fill it.
SILENT_FRAME_POWER = 1e-7
FLATTENING = 0.75  # An exponent of 0.5 whitens, and 1 suits an impulse but misses clicks of other shapes.
SPLICE_SAMPLES = 2  # The spike of a step or a splice lies this near to it.


@dataclass(frozen=True)
class Whitened:
    """Scaled so that an impulse keeps its height. `peaks` and `places` give the largest sample of each cell."""

    samples: Array
    cell: int
    peaks: Array
    places: Array

    @classmethod
    def of(cls, samples: Array, sr: int) -> Whitened:
        cell = cell_size(sr)
        flat = _flattened(samples, fast_length(max(8, round(WHITENING_HOP_SECONDS * sr))))
        heights = np.zeros(-(-len(flat) // cell) * cell, np.float32)
        np.abs(flat, out=heights[: len(flat)])
        places = heights.reshape(-1, cell).argmax(axis=1) + np.arange(0, len(heights), cell)
        return cls(flat, cell, heights[places], places)

    def height_at(self, splice: int) -> float:
        return float(np.abs(self.samples[splice - SPLICE_SAMPLES : splice + SPLICE_SAMPLES]).max())


def cell_size(sr: int) -> int:
    return max(4, round(PEAK_CELL_SECONDS * sr))


def _flattened(samples: Array, hop: int) -> Array:
    mirrored = np.pad(samples, (hop, hop + -len(samples) % hop), "reflect")  # Zeros would make a step at each end.
    spectra = frame_spectra(mirrored, hann(2 * hop).astype(np.float32), hop)
    power = np.square(np.abs(spectra), dtype=np.float32)
    floor = EMPTY_BAND_SHARE * power.mean(axis=1, keepdims=True) + SILENT_FRAME_POWER * hop
    for reach in (1, 2):  # Smoothing the spectrum keeps the filter short.
        power[:, reach:-reach] += power[:, : -2 * reach] + power[:, 2 * reach :]
    weights = (power + 9 * floor) ** -FLATTENING
    frames = np.fft.irfft(spectra * (weights / weights.mean(axis=1, keepdims=True)))
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]
