"""Cutting a signal into frames, and the spectra of those frames."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from .arrays import TINY, Array, Floats, spans, squared

NOMINAL_RATE = 16000  # This rate sizes frames and bands when the caller gave none.
SWEEP_SAMPLES = 1 << 20  # `is_sweep` looks no further than this, which bounds its memory.


@lru_cache(maxsize=256)
def fast_length(at_least: int) -> int:
    """The smallest FFT size from `at_least` on whose only factors are 2, 3 and 5."""
    odd_parts = (3**threes * 5**fives for threes in range(5) for fives in range(4))
    return min(odd << max(1, (-(-at_least // odd) - 1).bit_length()) for odd in odd_parts)


def power_of_two(near: float) -> int:
    return 1 << max(0, round(float(np.log2(max(near, 1)))))


@lru_cache(maxsize=32)
def hann(size: int) -> Floats:
    return np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2


def faded(samples: Floats, width: float) -> Floats:
    """Without its mean, and with soft ends: a cut would fill the empty bands of all signals alike."""
    return (samples - samples.mean()) * fade(len(samples), width)


def fade(length: int, width: float) -> Floats:
    ramp = np.sin(np.pi / 2 * np.arange(min(int(width), length // 2)) / width) ** 2
    return np.concatenate([ramp, np.ones(length - 2 * len(ramp)), ramp[::-1]])


def frames_of(samples: Array, size: int, hop: int) -> Array:
    """Every whole frame along the last axis, as a read-only view."""
    samples = np.ascontiguousarray(samples)
    count, step = max((samples.shape[-1] - size) // hop + 1, 0), samples.itemsize
    shape, strides = (*samples.shape[:-1], count, size), (*samples.strides[:-1], hop * step, step)
    # This does what `as_strided` does in a fifth of the time, and it checks the bounds.
    return np.ndarray(shape, samples.dtype, samples.data.toreadonly(), strides=strides)


def padded_frames(samples: Array, size: int, hop: int) -> Array:
    """Frames centred on 0, hop, 2·hop and so on, until the last sample is covered."""
    count = -(-len(samples) // hop) + 1
    padded = np.zeros((count - 1) * hop + size, dtype=samples.dtype)
    padded[size // 2 :][: len(samples)] = samples
    return frames_of(padded, size, hop)


def frame_spectra(samples: Array, window: Array, hop: int) -> Array:
    """(frames, bins) of every whole frame under `window`. float32 samples need a float32 window to stay float32."""
    # With its default norm numpy transforms float32 in double precision, which takes twice as long.
    return np.fft.rfft(frames_of(samples, len(window), hop) * (window * len(window)), norm="forward")


def stft(samples: Array, size: int) -> Array:
    """(frames, bins), with a Hann window at half overlap."""
    return np.fft.rfft(padded_frames(samples, size, size // 2) * hann(size))


def spectral_matrix(signals: list[Floats], size: int) -> Array:
    """Welch's cross-spectra of signals of one length: [i, j, bin] sums signal i times the conjugate of j."""
    frames = [padded_frames(signal, size, size // 2) for signal in signals]
    total = np.zeros((len(signals), len(signals), size // 2 + 1), dtype=complex)
    for start, stop in spans(len(frames[0]), max(1, (1 << 16) // size)):
        spectra = np.stack([np.fft.rfft(part[start:stop] * hann(size)) for part in frames])
        total += np.einsum("itf,jtf->ijf", spectra, spectra.conj())
    return total


def is_sweep(samples: Floats) -> bool:
    """Whether each frequency sounds only once, so that a filter and a change over time look alike."""
    part = samples[:SWEEP_SAMPLES]
    power = squared(stft(part, max(16, min(2048, power_of_two(len(part) / 32)))))
    times = np.arange(len(power))[:, None] / len(power)
    totals = power.sum(axis=0) + TINY
    spread = np.sqrt((power * (times - (power * times).sum(axis=0) / totals) ** 2).sum(axis=0) / totals)
    return bool(np.median(spread[totals > 1e-3 * totals.max()]) < 0.03)
