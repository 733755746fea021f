"""STOI (Taal et al., IEEE TASLP 2011) and ESTOI (Jensen and Taal, IEEE/ACM TASLP 2016).

Written for numpy and torch alike. The audio streams through in blocks: resample, drop the frames
that the reference leaves silent, take third-octave envelopes, and correlate them over 384 ms.
Framing and resampling follow the authors' MATLAB code, as pystoi's do.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ..dsp.arrays import Floats, spans
from .arrays import ArrayLibrary, Reader
from .polyphase import resampler

RATE = 10000
HOP = 128
BANDS = 15
LOWEST_CENTRE_HZ = 150
SEGMENT_FRAMES = 30
SPEECH_RANGE_DB = 40
CLIP_FACTOR = 1 + 10 ** (15 / 20)  # bounds each cell's signal-to-distortion ratio at -15 dB
KEPT_FRAMES = 1 << 13  # up to this many, the resampled audio is kept between the two passes


def segments(
    read: Reader, length: int, sr: int, library: ArrayLibrary, use_vad: bool, do_resample: bool
) -> Iterator[Any]:
    """Band envelopes as (2, frames of a segment, bands, segments), a block at a time."""
    if do_resample and sr != RATE:
        source, converter = read, resampler(sr, RATE)
        length, sr = converter.length(length), RATE

        def read(start: int, stop: int) -> Any:
            return converter.read(source, start, stop, library)

    xp, hop = library.xp, max(HOP * sr // RATE, 1)
    window, bands = (library.constant(table) for table in _tables(sr, hop))
    frames = max(-(-length // hop) - 2, 0)

    def framed() -> Iterator[Any]:
        for first, last in spans(frames, library.frames_at_once):
            yield library.windows(read(first * hop, (last + 1) * hop), 2 * hop, hop) * window

    blocks: Iterable[Any] = framed()
    if use_vad and frames:
        kept = list(blocks) if frames <= KEPT_FRAMES else None
        loudest = max(_energies(block, xp).max() for block in kept or blocks)
        blocks = (block * window for block in _rejoined(kept or framed(), loudest, xp))
    history = None
    for block in blocks:
        spectrum = xp.fft.rfft(block, 4 * hop)[..., : len(bands)]
        envelopes = library.root((spectrum.real**2 + spectrum.imag**2) @ bands).swapaxes(1, 2)
        history = envelopes if history is None else xp.concatenate([history, envelopes], axis=-1)
        count = history.shape[-1] - SEGMENT_FRAMES + 1
        if count > 0:
            yield library.windows(history, count, 1).swapaxes(1, 2)
            history = history[..., count:]


def _energies(frames: Any, xp: Any) -> Any:
    return xp.einsum("ft,ft->f", frames[0], frames[0])


def _rejoined(blocks: Iterable[Any], loudest: Any, xp: Any) -> Iterator[Any]:
    """Overlap-add the frames that hold speech, and cut the result into frames again."""
    tail = pending = None
    for block in blocks:
        speech = block[:, _energies(block, xp) > loudest * 10 ** (-SPEECH_RANGE_DB / 10)]
        if speech.shape[1] == 0:
            continue
        hop = speech.shape[-1] // 2
        tail = speech[:, :1, hop:] * 0 if tail is None else tail
        hops = speech[..., :hop] + xp.concatenate([tail, speech[:, :-1, hop:]], axis=1)
        hops = hops if pending is None else xp.concatenate([pending, hops], axis=1)
        tail, pending = speech[:, -1:, hop:], hops[:, -1:]
        if hops.shape[1] > 1:
            yield xp.concatenate([hops[:, :-1], hops[:, 1:]], axis=-1)


@lru_cache(maxsize=8)
def _tables(sr: int, hop: int) -> tuple[Floats, Floats]:
    """The window, and the (bins, bands) matrix that sums third octaves."""
    edges_hz = LOWEST_CENTRE_HZ * 2 ** ((2 * np.arange(BANDS + 1) - 1) / 6)
    edges = np.minimum(np.round(edges_hz * 4 * hop / sr), 2 * hop)
    bins = np.arange(edges[-1])[:, None]
    return np.hanning(2 * hop + 2)[1:-1], ((bins >= edges[:-1]) & (bins < edges[1:])).astype(float)


def stoi_sum(block: Any, library: ArrayLibrary) -> Any:
    """The sum over a block's segments of their mean correlation."""
    xp = library.xp
    clean, degraded = block[0], block[1]
    scale = library.root(_sum_of_products(clean, clean, xp)) * library.root(
        _sum_of_products(degraded, degraded, xp), inverse=True
    )
    clipped = xp.minimum(degraded * scale, clean * CLIP_FACTOR)
    clean, clipped = clean - clean.mean(0), clipped - clipped.mean(0)
    return _correlations(clean, clipped, library).sum() / BANDS


def estoi_sum(block: Any, library: ArrayLibrary) -> Any:
    sides = []
    for side in (block[0], block[1]):
        rows = side - side.mean(0)
        rows = (rows * library.root(_sum_of_products(rows, rows, library.xp), inverse=True)).swapaxes(0, 1)
        sides.append(rows - rows.mean(0))
    return _correlations(sides[0], sides[1], library).sum() / SEGMENT_FRAMES


def _sum_of_products(a: Any, b: Any, xp: Any) -> Any:
    return xp.einsum("ijk,ijk->jk", a, b)


def _correlations(a: Any, b: Any, library: ArrayLibrary) -> Any:
    ab, aa, bb = (_sum_of_products(x, y, library.xp) for x, y in ((a, b), (a, a), (b, b)))
    return ab * library.root(aa, inverse=True) * library.root(bb, inverse=True)
