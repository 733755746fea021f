"""Correlation and convolution by FFT.

A correlation of `size` points is circular: lag k lies at index k, and lag −k at index −k. No lag wraps onto another
if `size` is at least the sum of both lengths. All functions work along the last axis.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from .arrays import TINY, TINY_FLOAT32, Array, Floats, dot, moving_mean, runs, squared
from .frames import fast_length, frames_of
from .peaks import parabolic_peak

SHIFT_STEPS = 8  # A correlation is interpolated this finely before a parabola is fitted to its peak.
SHIFT_MISFIT_SHARE = 0.7  # Chance seldom cuts the misfit of two curves to this share.
CYCLE_SHARE = 0.7  # A tone with block edges reaches this share of its best likeness after one cycle.


class Cycle(NamedTuple):
    samples: int
    likeness: float  # This is the highest correlation of the sound with itself, at any lag.


def cross_spectrum(x: Array, y: Array, size: int) -> Array:
    """The spectrum whose inverse transform peaks at the lag by which `y` is later than `x`.

    For float32 it is divided by `size`, because the plain products would overflow in a long clip.
    """
    norm: Literal["ortho", "backward"] = "ortho" if x.dtype == np.float32 else "backward"
    return np.fft.rfft(y, size, norm=norm) * np.fft.rfft(x, size, norm=norm).conj()


def cross_correlation(x: Array, y: Array, size: int) -> Array:
    """The sum of `x[n] * y[n + lag]` for each lag. For float32 it is divided by `size`."""
    return np.fft.irfft(cross_spectrum(x, y, size), size)


def autocorrelation(samples: Array, size: int) -> Array:
    return np.fft.irfft(squared(np.fft.rfft(samples, size)), size)


def whitened(cross: Array, floor: float) -> Array:
    """A cross-spectrum with every bin at about one magnitude (PHAT, Knapp and Carter 1976).

    Bins under `floor` times the mean magnitude hold only noise, and stay small.
    """
    magnitude = np.abs(cross)
    tiny = TINY_FLOAT32 if magnitude.dtype == np.float32 else TINY
    return cross / (magnitude + (floor * magnitude.mean() + tiny))


def cycle_of(samples: Array, longest: int) -> Cycle:
    """The shortest lag, up to `longest`, at which the sound is about as like itself as at any."""
    longest = min(longest, 2 * len(samples) // 3)
    centred = samples - moving_mean(samples, 2 * longest + 1)
    products = autocorrelation(centred, fast_length(len(samples) + longest))[: longest + 1]
    heads, tails = (np.cumsum(part**2, dtype=float)[::-1][: longest + 1] for part in (centred, centred[::-1]))
    likeness = products / (np.sqrt(heads * tails) + TINY)
    likeness[: np.argmax(likeness < 0) or len(likeness)] = 0  # Any sound is like itself at the smallest lags.
    if not (peaks := runs(likeness > CYCLE_SHARE * likeness.max())):
        return Cycle(0, 0.0)
    start, stop = peaks[0]
    return Cycle(start + int(likeness[start:stop].argmax()), float(likeness.max()))


def signed_lags(size: int) -> Array:
    """The lag at each index of a circular correlation."""
    return np.fft.fftfreq(size, 1 / size)


def best_shift(before: Floats, now: Floats, reach: int) -> tuple[float, float]:
    """By how many items, to a fraction, the curve `now` lies later than `before`; and their correlation there.

    Both must have a mean of about zero. A shift that leaves most of their misfit is chance, and is given as 0.
    """
    size = fast_length(max(len(before), len(now)) + reach)
    scale = SHIFT_STEPS / np.sqrt(dot(before, before) * dot(now, now) + TINY)
    fits = scale * np.fft.irfft(cross_spectrum(before, now, size), SHIFT_STEPS * size)
    lags = np.arange(-reach * SHIFT_STEPS, reach * SHIFT_STEPS + 1)
    best = int(lags[fits[lags].argmax()])
    if 1 - fits[best] >= SHIFT_MISFIT_SHARE * (1 - fits[0]):
        return 0.0, float(fits[0])
    return float(best + parabolic_peak(*fits[best + np.arange(-1, 2)]).offset) / SHIFT_STEPS, float(fits[best])


def kernel_of(response: Array) -> Floats:
    """The filter with this frequency response, for `convolve_centred`."""
    return np.fft.fftshift(np.fft.irfft(response))


def convolve_centred(samples: Floats, kernel: Floats) -> Floats:
    """Filter by a kernel whose middle tap is time zero, keeping the length. Overlap-save."""
    size = fast_length(8 * len(kernel))
    hop = size - len(kernel)
    padded = np.zeros(-(-len(samples) // hop) * hop + len(kernel))
    padded[len(kernel) - len(kernel) // 2 :][: len(samples)] = samples
    response = np.fft.rfft(kernel, size)
    blocks = [
        np.fft.irfft(np.fft.rfft(frame) * response, size)[len(kernel) :] for frame in frames_of(padded, size, hop)
    ]
    return np.concatenate(blocks)[: len(samples)]
