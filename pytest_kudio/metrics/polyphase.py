"""Rational resampling as matrix products, with the filter that Octave's `resample` and pystoi use."""

from __future__ import annotations

import math
import operator
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ..dsp.arrays import spans
from .arrays import ArrayLibrary, Reader

REJECTION_DB = 60
OUTPUTS_PER_MATRIX = 40  # Wider matrices multiply more zeros, and narrower ones are too small for BLAS to be fast.


class Resampler:
    """The output is made in rows, each of which starts on an input sample. So all rows share their matrices."""

    def __init__(self, source_rate: int, target_rate: int) -> None:
        common = math.gcd(source_rate, target_rate)
        self.up, self.down = up, down = target_rate // common, source_rate // common
        cutoff = 1 / (2 * max(up, down))
        # These are Kaiser's estimates of length and shape, for a transition a tenth as wide as the passband.
        half = math.ceil((REJECTION_DB - 8) / (28.714 * (cutoff / 10)))
        kernel = np.sinc(2 * cutoff * np.arange(-half, half + 1))
        kernel *= np.kaiser(len(kernel), 0.1102 * (REJECTION_DB - 8.7))
        kernel *= up / kernel.sum()
        periods = max(1, OUTPUTS_PER_MATRIX // up)
        self.inputs_per_row, self.outputs_per_row = periods * down, periods * up
        self.reach = half // up + 1
        self.matrices = []  # Each comes with the place of its first input in the row.
        for outputs in np.array_split(np.arange(self.outputs_per_row), -(-self.outputs_per_row // OUTPUTS_PER_MATRIX)):
            inputs = np.arange(outputs[0] * down // up - self.reach, outputs[-1] * down // up + self.reach + 1)
            taps = outputs * down - inputs[:, None] * up + half
            inside = (taps >= 0) & (taps < len(kernel))
            self.matrices.append((int(inputs[0]) + self.reach, np.where(inside, kernel[taps * inside], 0)))

    def length(self, source_length: int) -> int:
        return -(-source_length * self.up // self.down)

    def read(self, source: Reader, start: int, stop: int, library: ArrayLibrary) -> Any:
        first, last = start // self.outputs_per_row, -(-stop // self.outputs_per_row)
        step = self.inputs_per_row
        samples = source(first * step - self.reach, last * step + self.reach + 1)
        rows = library.windows(samples, step + 2 * self.reach + 1, step)
        parts = []
        for at, matrix in self.matrices:
            # BLAS cannot take rows that overlap in memory. Strips no wider than the step need no copy.
            strips = (rows[:, at + a : at + b] @ library.constant(matrix[a:b]) for a, b in spans(len(matrix), step))
            parts.append(reduce(operator.add, strips))
        resampled = library.xp.concatenate(parts, axis=-1).reshape(-1)
        return resampled[start - first * self.outputs_per_row :][: stop - start]


resampler = lru_cache(maxsize=4)(Resampler)
