"""Frequency scales, and smoothing across bands."""

from __future__ import annotations

import numpy as np

from .arrays import Array, Floats, moving_mean


def mel(hz: Floats | float) -> Floats:
    """The mel scale of O'Shaughnessy (1987)."""
    return 2595 * np.log10(1 + np.asarray(hz) / 700)


def hertz(mels: Floats) -> Floats:
    return 700 * (10 ** (mels / 2595) - 1)


def triangles(corners_hz: Floats, hz: Array) -> Floats:
    """Weights as (frequencies, bands). Each band rises from one corner to 1 at the next, and falls to the third."""
    return np.stack([np.interp(hz, corners_hz[band : band + 3], (0, 1, 0)) for band in range(len(corners_hz) - 2)], 1)


def across_bands(values: Array, width: int) -> Floats:
    """The moving mean along the first axis of (bands, frames)."""
    return moving_mean(values.T, width).T
