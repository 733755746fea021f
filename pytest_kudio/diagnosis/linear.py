"""How well one signal explains another when any short filter is allowed."""

from __future__ import annotations

import numpy as np

from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import Array, Floats, squared
from ..dsp.frames import faded, fast_length, power_of_two, spectral_matrix


def least_squares(rows: Floats, target: Floats) -> Floats:
    """The weights of the rows whose sum is nearest to `target`."""
    gram = rows @ rows.T
    scale = np.sqrt(gram.diagonal()) + 1e-150
    return np.linalg.lstsq(gram / np.outer(scale, scale), rows @ target / scale, rcond=1e-11)[0] / scale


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


def strongest_line(samples: Floats, low: float, high: float) -> tuple[float, float]:
    """The frequency in this range, in cycles per sample, with most power; and that power against its neighbours'."""
    size = 2 * fast_length(len(samples) * 3 // 4)
    power = squared(np.fft.rfft(faded(samples, len(samples) / 4), size)) + 1e-300
    first = max(int(low * size), 1)
    peak = first + int(np.argmax(power[first : int(high * size) + 1]))
    before, at, after = np.log(np.r_[power[peak - 1 : peak + 2], power[peak - 1]][:3])
    between = np.clip((after - before) / (2 * max(2 * at - before - after, 1e-12)), -0.5, 0.5)
    return float(peak + between) / size, float(power[peak] / np.median(power[max(peak - 64, 0) : peak + 64]))


def best_match(x: Floats, y: Floats) -> tuple[float, int]:
    """The correlation at the peak of the plain cross-correlation, and its lag; 0 unless half of `x` is shared there."""
    if min(len(x), len(y)) < 64 or Track(x).silent or Track(y).silent:
        return 0.0, 0
    size = fast_length(len(x) + len(y))
    a, b = (np.fft.rfft(((z - z.mean()) / z.std()).astype(np.float32), size, norm="ortho") for z in (x, y))
    peak = int(np.argmax(np.abs(np.fft.irfft(b * a.conj(), size))))
    shared = shared_part(Track(x), Track(y), lag := peak if peak < len(y) else peak - size)
    return abs(correlation(*shared)) if 2 * len(shared[0]) > len(x) else 0.0, lag
