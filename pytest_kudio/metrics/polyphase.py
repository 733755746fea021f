"""Rational resampling as matrix products, with the filter that Octave's `resample` and pystoi use."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import ArrayLibrary, Reader

REJECTION_DB = 60
OUTPUTS_PER_MATRIX = 40  # wider matrices multiply more zeros; narrower ones waste BLAS's kernels


class Resampler:
    """Input is cut into rows that each start on a whole output sample, so all rows share their matrices."""

    def __init__(self, source_rate: int, target_rate: int) -> None:
        common = math.gcd(source_rate, target_rate)
        self.up, self.down = up, down = target_rate // common, source_rate // common
        cutoff = 1 / (2 * max(up, down))
        # Kaiser's estimates of length and shape, for a transition a tenth as wide as the passband.
        half = math.ceil((REJECTION_DB - 8) / (28.714 * (cutoff / 10)))
        kernel = np.sinc(2 * cutoff * np.arange(-half, half + 1))
        kernel *= np.kaiser(len(kernel), 0.1102 * (REJECTION_DB - 8.7))
        kernel *= up / kernel.sum()
        periods = max(1, OUTPUTS_PER_MATRIX // up)
        self.inputs_per_row, self.outputs_per_row = periods * down, periods * up
        self.reach = half // up + 1
        self.matrices = []
        for outputs in np.array_split(np.arange(self.outputs_per_row), -(-self.outputs_per_row // OUTPUTS_PER_MATRIX)):
            inputs = np.arange(outputs[0] * down // up - self.reach, outputs[-1] * down // up + self.reach + 1)
            taps = outputs * down - inputs[:, None] * up + half
            inside = (taps >= 0) & (taps < len(kernel))
            self.matrices.append((int(inputs[0]) + self.reach, np.where(inside, kernel[taps * inside], 0)))

    def length(self, source_length: int) -> int:
        return -(-source_length * self.up // self.down)

    def read(self, source: Reader, start: int, stop: int, library: ArrayLibrary) -> Any:
        first, last = start // self.outputs_per_row, -(-stop // self.outputs_per_row)
        samples = source(first * self.inputs_per_row - self.reach, last * self.inputs_per_row + self.reach + 1)
        rows = library.windows(samples, self.inputs_per_row + 2 * self.reach + 1, self.inputs_per_row)
        rows = rows.reshape(-1, rows.shape[-1]) * 1  # BLAS cannot take rows that overlap in memory
        parts = [rows[:, at : at + len(matrix)] @ library.constant(matrix) for at, matrix in self.matrices]
        resampled = library.xp.concatenate(parts, axis=-1).reshape(len(samples), -1)
        return resampled[:, start - first * self.outputs_per_row :][:, : stop - start]


resampler = lru_cache(maxsize=4)(Resampler)
