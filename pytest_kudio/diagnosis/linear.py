"""Least squares, and the strongest line in a spectrum."""

from __future__ import annotations

import numpy as np

from ..dsp.arrays import Floats, squared
from ..dsp.frames import faded, fast_length


def least_squares(rows: Floats, target: Floats) -> Floats:
    """The weights of the rows whose sum is nearest to `target`."""
    gram = rows @ rows.T
    scale = np.sqrt(gram.diagonal()) + 1e-150
    return np.linalg.lstsq(gram / np.outer(scale, scale), rows @ target / scale, rcond=1e-11)[0] / scale


def strongest_line(samples: Floats, low: float, high: float) -> tuple[float, float]:
    """The frequency in this range, in cycles per sample, with most power; and that power against its neighbours'."""
    size = 2 * fast_length(len(samples) * 3 // 4)
    power = squared(np.fft.rfft(faded(samples, len(samples) / 4), size)) + 1e-300
    first = max(int(low * size), 1)
    peak = first + int(np.argmax(power[first : int(high * size) + 1]))
    before, at, after = np.log(np.r_[power[peak - 1 : peak + 2], power[peak - 1]][:3])
    between = np.clip((after - before) / (2 * max(2 * at - before - after, 1e-12)), -0.5, 0.5)
    return float(peak + between) / size, float(power[peak] / np.median(power[max(peak - 64, 0) : peak + 64]))
