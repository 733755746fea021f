"""Band-limited interpolation, to move the model onto the observed time line."""

from __future__ import annotations

import numpy as np

from ..audio.resampling import SINC_REACH
from ..audio.spectra import fast_length
from ..audio.track import Floats, Track, spans
from .linear import fade

_STRETCH_BLOCK = 1 << 15


def stretched(samples: Floats, ratio: float) -> Floats:
    """`samples` at positions n / ratio. Each block is a chirp z-transform (Bluestein 1970)."""
    size = fast_length(int(_STRETCH_BLOCK / ratio) + 2 * SINC_REACH + 2)
    bins = np.arange(int(size * min(ratio, 1) / 2))
    angle = np.pi / (ratio * size)
    padded = fast_length(len(bins) + _STRETCH_BLOCK)
    chirp = np.exp(1j * angle * np.arange(max(len(bins), _STRETCH_BLOCK), dtype=float) ** 2)
    kernel = np.zeros(padded, dtype=complex)
    kernel[:_STRETCH_BLOCK], kernel[-len(bins) + 1 :] = (
        chirp[:_STRETCH_BLOCK].conj(),
        chirp[len(bins) - 1 : 0 : -1].conj(),
    )
    kernel = np.fft.fft(kernel)
    window = fade(size, SINC_REACH / 2)
    blocks = []
    for start, stop in spans(round(len(samples) * ratio), _STRETCH_BLOCK):
        first = int(start / ratio) - SINC_REACH
        spectrum = np.fft.rfft(Track(samples).read(first, first + size) * window)[: len(bins)]
        spectrum[0] /= 2
        spectrum *= np.exp(2j * np.pi * bins * (start / ratio - first) / size) * chirp[: len(bins)]
        block = np.fft.ifft(np.fft.fft(spectrum, padded) * kernel)[: stop - start] * chirp[: stop - start]
        blocks.append(2 * block.real / size)
    return np.concatenate(blocks)
