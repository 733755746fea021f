"""Short-time spectra and other transforms that several measurements share."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from .track import Array, Floats, frames_of, spans

NOMINAL_RATE = 16000  # sizes frames and bands when the caller gave no rate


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


def padded_frames(samples: Array, size: int, hop: int) -> Array:
    """Frames centred on 0, hop, 2·hop and so on, until the last sample is covered."""
    count = -(-len(samples) // hop) + 1
    padded = np.zeros((count - 1) * hop + size, dtype=samples.dtype)
    padded[size // 2 :][: len(samples)] = samples
    return frames_of(padded, size, hop)


def stft(samples: Array, size: int) -> Array:
    """(frames, bins), with a Hann window at half overlap."""
    return np.fft.rfft(padded_frames(samples, size, size // 2) * hann(size))


def squared(spectrum: Array) -> Array:
    return spectrum.real**2 + spectrum.imag**2


def moving_mean(values: Array, width: int) -> Floats:
    """The centred mean of `width` values along the last axis, fewer at the ends."""
    length, before = values.shape[-1], width // 2
    sums = np.zeros((*values.shape[:-1], length + width))
    np.cumsum(values, axis=-1, out=sums[..., before + 1 : before + 1 + length])
    sums[..., before + 1 + length :] = sums[..., before + length, None]
    counts = np.minimum(np.arange(width - before, length + width - before), length)
    counts -= np.maximum(np.arange(-before, length - before), 0)
    return (sums[..., width:] - sums[..., :length]) / counts


def runs(mask: Array, bridge: int = 0, shortest: int = 1) -> list[tuple[int, int]]:
    """The (start, stop) of each run of True, joining runs at most `bridge` apart."""
    if not mask.any():
        return []
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    apart = starts[1:] - stops[:-1] > bridge
    starts, stops = starts[np.r_[True, apart]], stops[np.r_[apart, True]]
    kept = stops - starts >= shortest
    return list(zip(starts[kept].tolist(), stops[kept].tolist(), strict=True))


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


def spectral_matrix(signals: list[Floats], size: int) -> Array:
    """Welch's cross-spectra of signals of one length: [i, j, bin] sums signal i times the conjugate of j."""
    frames = [padded_frames(signal, size, size // 2) for signal in signals]
    total = np.zeros((len(signals), len(signals), size // 2 + 1), dtype=complex)
    for start, stop in spans(len(frames[0]), max(1, (1 << 16) // size)):
        spectra = np.stack([np.fft.rfft(part[start:stop] * hann(size)) for part in frames])
        total += np.einsum("itf,jtf->ijf", spectra, spectra.conj())
    return total


def cell_means(values: Array, cell: int) -> Floats:
    starts = np.arange(0, len(values), cell)
    return np.add.reduceat(values, starts, dtype=np.float64) / np.diff(starts, append=len(values))


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2 * (1 - 1e-12))])


def is_sweep(samples: Floats) -> bool:
    """Whether each frequency sounds only once, so that a filter and a change over time look alike."""
    part = samples[: 1 << 20]
    power = squared(stft(part, max(16, min(2048, power_of_two(len(part) / 32)))))
    times = np.arange(len(power))[:, None] / len(power)
    totals = power.sum(axis=0) + 1e-300
    spread = np.sqrt((power * (times - (power * times).sum(axis=0) / totals) ** 2).sum(axis=0) / totals)
    return bool(np.median(spread[totals > 1e-3 * totals.max()]) < 0.03)
