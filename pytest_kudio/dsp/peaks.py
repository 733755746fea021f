"""Where a peak lies between two samples, and how far it stands out."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .arrays import TINY, TINY_FLOAT32, Floats, squared
from .frames import faded, fast_length, frames_of


class Vertex(NamedTuple):
    """The top of a parabola. The fields are numbers or arrays, as the heights were."""

    offset: Any  # It counts samples from the middle point, and lies within half a sample of it.
    height: Any
    curvature: Any  # It is positive at a peak.


def parabolic_peak(before: Any, at: Any, after: Any) -> Vertex:
    """The top of the parabola through three heights at equal steps. Arrays are taken item by item."""
    curvature = 2 * at - before - after
    offset = np.clip((after - before) / (2 * np.maximum(np.abs(curvature), TINY_FLOAT32)), -0.5, 0.5)
    return Vertex(offset, at + offset * (after - before) / 4, curvature)


def prominence(power: Floats, width: int, hop: int = 1) -> Floats:
    """Each bin's power over the median of the `width` bins around it. A steady tone stands out by this measure.

    `hop` neighbouring bins share one median, which saves time on a long spectrum.
    """
    padded = np.pad(power, ((width - hop) // 2, width), mode="reflect")
    medians = np.repeat(np.median(frames_of(padded, width, hop), axis=-1), hop)
    return power / (medians[: len(power)] + TINY)


def strongest_line(samples: Floats, low: float, high: float) -> tuple[float, float]:
    """The frequency in this range, in cycles per sample, with most power; and that power against its neighbours'."""
    size = 2 * fast_length(len(samples) * 3 // 4)
    power = squared(np.fft.rfft(faded(samples, len(samples) / 4), size)) + TINY
    first = max(int(low * size), 1)
    peak = first + int(np.argmax(power[first : int(high * size) + 1]))
    offset = parabolic_peak(*np.log(np.r_[power[peak - 1 : peak + 2], power[peak - 1]][:3])).offset
    return float(peak + offset) / size, float(power[peak] / np.median(power[max(peak - 64, 0) : peak + 64]))
