"""How well one signal explains another when any short filter is allowed."""

from __future__ import annotations

import numpy as np

from ..audio.spectra import power_of_two, spectral_matrix, squared
from ..audio.track import Array, Floats, Track, shared_part


def faded(samples: Floats, width: float) -> Floats:
    """Without its mean, and with soft ends: a cut would fill the empty bands of all signals alike."""
    return (samples - samples.mean()) * fade(len(samples), width)


def fade(length: int, width: float) -> Floats:
    ramp = np.sin(np.pi / 2 * np.arange(min(int(width), length // 2)) / width) ** 2
    return np.concatenate([ramp, np.ones(length - 2 * len(ramp)), ramp[::-1]])


def kernel_of(response: Array) -> Floats:
    """The filter with this frequency response, for `convolve_centred`."""
    return np.fft.fftshift(np.fft.irfft(response))


def unexplained_share(x: Floats, y: Floats, lag: int) -> float:
    """The share of `y` that no filter of `x` accounts for, as a geometric mean over log frequency."""
    a, b = (track.read() for track in shared_part(Track(x), Track(y), lag))
    if 3 * len(a) < min(len(x), len(y)):
        return 1.0
    size = max(8, min(2048, power_of_two(len(a) / 32)))
    matrix = spectral_matrix([faded(a, size), faded(b, size)], size)[..., 1:]
    powers = matrix[0, 0].real + 1e-200, matrix[1, 1].real + 1e-200
    weights = np.minimum(*(power / (power + 1e-6 * power.max()) for power in powers)) / (8 + np.arange(size // 2))
    left = np.maximum(1 - squared(matrix[1, 0]) / powers[0] / powers[1], 1e-7)
    return float(np.exp(weights @ np.log(left) / weights.sum()))
