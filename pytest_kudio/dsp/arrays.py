"""Sums, means and runs along an array."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Array = NDArray[Any]
Span = tuple[int, int]  # A span is the index of its first item, and the index after its last.

BLOCK_SAMPLES = 1 << 18  # 2 MB of float64 is large enough to hide Python's overhead.

# A floor that only keeps a division or a logarithm away from zero. Each lies near the bottom of its number type,
# so it changes no other result. A floor that is meant to change results is a named threshold of its own.
TINY = 1e-300
TINY_FLOAT32 = 1e-30


def dot(a: Array, b: Array) -> float:
    # BLAS wakes its threads for a dot product, which costs more than it gains. einsum does not use BLAS.
    return float(np.einsum("i,i->", a, b))


def rms_of(samples: Floats) -> float:
    return float(np.sqrt(np.mean(samples**2))) if len(samples) else 0.0


def squared(spectrum: Array) -> Array:
    """The power of complex values."""
    return spectrum.real**2 + spectrum.imag**2


def spans(length: int, size: int = BLOCK_SAMPLES) -> Iterator[tuple[int, int]]:
    """The (start, stop) of each block of `size` items. The last may be shorter."""
    return ((start, min(start + size, length)) for start in range(0, length, size))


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


def covered(length: int, stretches: Iterable[Span], margin: int = 0) -> Array:
    """The mask that is True in these stretches, and for `margin` items on both sides of each."""
    inside = np.zeros(length, dtype=bool)
    for start, stop in stretches:
        inside[max(start - margin, 0) : max(stop + margin, 0)] = True
    return inside


def cell_means(values: Array, cell: int) -> Floats:
    starts = np.arange(0, len(values), cell)
    return np.add.reduceat(values, starts, dtype=np.float64) / np.diff(starts, append=len(values))


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2 * (1 - 1e-12))])


def best_stretch(evidence: Floats) -> Span:
    """The stretch over which `evidence` has the largest sum."""
    sums = np.zeros(len(evidence) + 1)
    np.cumsum(evidence, out=sums[1:])
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return stop - int(np.argmin(sums[stop::-1])), stop


def least_squares(rows: Floats, target: Floats) -> Floats:
    """The weights of the rows whose sum is nearest to `target`."""
    gram = rows @ rows.T
    scale = np.sqrt(gram.diagonal() + TINY)
    return np.linalg.lstsq(gram / np.outer(scale, scale), rows @ target / scale, rcond=1e-11)[0] / scale
