"""STOI (Taal et al., IEEE TASLP 2011) and ESTOI (Jensen and Taal, IEEE/ACM TASLP 2016).

Written for numpy and torch alike. The audio streams through in blocks: resample, drop the frames
that the reference leaves silent, take third-octave envelopes, and correlate them over 384 ms.
Framing and resampling follow the authors' MATLAB code, as pystoi's do.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..audio.container import needed_rate
from ..audio.track import Track
from ..dsp.arrays import Array, Floats, spans
from .arrays import NUMPY, ArrayLibrary, Reader
from .polyphase import resampler
from .record import Channel, Unmeasurable

# These are the papers' values.
_STOI_RATE = 10000
_HOP_SAMPLES = 128
_THIRD_OCTAVES = 15
_LOWEST_CENTRE_HZ = 150
_SEGMENT_FRAMES = 30
_SPEECH_RANGE_DB = 40
_CLIP_FACTOR = 1 + 10 ** (15 / 20)  # It holds each cell's signal-to-distortion ratio above -15 dB.

SHORTEST_STOI_SECONDS = 0.39  # A shorter clip cannot hold a segment, and can crash pystoi.
TOO_SHORT_FOR_STOI = "the clip is too short: pass at least 0.41 s of speech, not counting pauses"
_MOST_KEPT_FRAMES = 1 << 13  # Finding the pauses takes a pass of its own. A longer clip is resampled twice for that.
_global_random_state = threading.Lock()


@dataclass(frozen=True)
class BandSegments:
    """One side's band envelopes, in blocks of (frames of a segment, bands, segments). They take 11 kB a second."""

    blocks: list[Any]
    has_speech: list[Any] | None  # These mark the frames that were kept. With None, all were.


def stoi(channel: Channel, extended: bool, use_vad: bool = True, do_resample: bool = True) -> float:
    options = needed_rate(channel.sr, "STOI"), use_vad, do_resample
    channel.require_sound()
    if (key := ("stoi", *options)) not in channel.memo:  # STOI and ESTOI share both sides.
        clean = channel.reference.derived(_segments_of, *options)
        channel.memo[key] = clean, _segments_of(channel.processed, *options, clean)
    clean, degraded = channel.memo[key]
    if not clean.blocks:
        raise Unmeasurable(TOO_SHORT_FOR_STOI)
    return float(mean_correlation(clean, degraded, extended, NUMPY))


def _segments_of(
    track: Track, sr: int, use_vad: bool, do_resample: bool, clean: BandSegments | None = None
) -> BandSegments:
    # At unit power, the floor under which an energy counts as zero suits any level.
    return segments(track.scaled(track.power**-0.5).read, len(track), sr, NUMPY, use_vad, do_resample, clean)


def reference_stoi(channel: Channel, extended: bool) -> float:
    import pystoi

    sr = needed_rate(channel.sr, "STOI")
    channel.require_sound()
    if len(channel) < SHORTEST_STOI_SECONDS * sr:
        raise Unmeasurable(TOO_SHORT_FOR_STOI)
    with _global_random_state, warnings.catch_warnings():
        # The warning is the only sure sign of pystoi's placeholder: a real ESTOI can be 1e-5 too.
        warnings.filterwarnings("error", "Not enough STFT frames")
        state = np.random.get_state()
        np.random.seed(0)  # pystoi's ESTOI draws from numpy's global generator.
        try:
            return float(pystoi.stoi(channel.reference.read(), channel.processed.read(), sr, extended))
        except RuntimeWarning:
            raise Unmeasurable(TOO_SHORT_FOR_STOI) from None
        finally:
            np.random.set_state(state)


def segments(
    read: Reader,
    length: int,
    sr: int,
    library: ArrayLibrary,
    use_vad: bool,
    do_resample: bool,
    clean: BandSegments | None = None,
) -> BandSegments:
    """The reference finds its own pauses. The degraded side is given the reference's result as `clean`."""
    if do_resample and sr != _STOI_RATE:
        source, converter = read, resampler(sr, _STOI_RATE)
        length, sr = converter.length(length), _STOI_RATE

        def read(start: int, stop: int) -> Any:
            return converter.read(source, start, stop, library)

    xp, hop = library.xp, max(_HOP_SAMPLES * sr // _STOI_RATE, 1)
    window, edges = library.constant(_window(hop)), _band_edges(sr, hop)
    frames = max(-(-length // hop) - 2, 0)

    def stretches() -> Iterator[Any]:
        """Each holds whole frames, so it overlaps the next by one hop."""
        return (read(first * hop, (last + 1) * hop) for first, last in spans(frames, library.frames_at_once))

    audio: Iterable[Any] = stretches()
    has_speech = clean.has_speech if clean else None
    if use_vad and frames and not clean:
        kept = list(audio) if frames <= _MOST_KEPT_FRAMES else None
        energies = [_frame_energies(stretch, window) for stretch in kept or audio]
        least = max(own.max() for own in energies) * 10 ** (-_SPEECH_RANGE_DB / 10)
        audio, has_speech = kept or stretches(), [own > least for own in energies]
    blocks, history = [], None
    for stretch in _without_pauses(audio, has_speech, window, xp) if has_speech else audio:
        envelopes = library.root(library.band_powers(library.windows(stretch, 2 * hop, hop), window, edges))
        history = envelopes if history is None else xp.concatenate([history, envelopes], axis=-1)
        count = history.shape[-1] - _SEGMENT_FRAMES + 1
        if count > 0:
            blocks.append(library.windows(history, count, 1).swapaxes(0, 1))
            history = history[:, count:]
    return BandSegments(blocks, has_speech)


def _frame_energies(samples: Any, window: Any) -> Any:
    hop = len(window) // 2
    by_half = (samples**2).reshape(-1, hop) @ (window**2).reshape(2, hop).T
    return by_half[:-1, 0] + by_half[1:, 1]


def _without_pauses(stretches: Iterable[Any], has_speech: list[Any], window: Any, xp: Any) -> Iterator[Any]:
    """The frames that hold speech, windowed and overlap-added into stretches of whole frames."""
    hop = len(window) // 2
    tail = last_hop = None
    for stretch, is_kept in zip(stretches, has_speech, strict=True):
        if not is_kept.any():
            continue
        hops = stretch.reshape(-1, hop)
        joined, tails = hops[:-1][is_kept] * window[:hop], hops[1:][is_kept] * window[hop:]
        joined[1:] += tails[:-1]
        if tail is not None:
            joined[0] += tail
            joined = xp.concatenate([last_hop, joined])
        tail, last_hop = tails[-1], joined[-1:]
        if len(joined) > 1:
            yield joined.reshape(-1)


@lru_cache(maxsize=8)
def _window(hop: int) -> Floats:
    return np.hanning(2 * hop + 2)[1:-1]


@lru_cache(maxsize=8)
def _band_edges(sr: int, hop: int) -> Array:
    """The bin at which each third octave starts, and the one after the last."""
    edges_hz = _LOWEST_CENTRE_HZ * 2 ** ((2 * np.arange(_THIRD_OCTAVES + 1) - 1) / 6)
    return np.minimum(np.round(edges_hz * 4 * hop / sr), 2 * hop).astype(int)


def mean_correlation(clean: BandSegments, degraded: BandSegments, extended: bool, library: ArrayLibrary) -> Any:
    """STOI, or ESTOI if `extended`. There must be a block."""
    sum_of = _estoi_sum if extended else _stoi_sum
    total = sum(sum_of(*blocks, library) for blocks in zip(clean.blocks, degraded.blocks, strict=True))
    return total / sum(block.shape[-1] for block in clean.blocks)


def _stoi_sum(clean: Any, degraded: Any, library: ArrayLibrary) -> Any:
    """The sum over a block's segments of their mean correlation."""
    xp = library.xp
    scale = library.root(_sum_of_products(clean, clean, xp)) * library.root(
        _sum_of_products(degraded, degraded, xp), inverse=True
    )
    clipped = xp.minimum(degraded * (scale / _CLIP_FACTOR), clean)  # A correlation does not depend on the scale.
    return _correlations(_centred(clean, xp), _centred(clipped, xp), library).sum() / _THIRD_OCTAVES


def _estoi_sum(clean: Any, degraded: Any, library: ArrayLibrary) -> Any:
    sides = []
    for side in (clean, degraded):
        rows = _centred(side, library.xp)
        rows = (rows * library.root(_sum_of_products(rows, rows, library.xp), inverse=True)).swapaxes(0, 1)
        sides.append(_centred(rows, library.xp))
    return _correlations(sides[0], sides[1], library).sum() / _SEGMENT_FRAMES


def _centred(values: Any, xp: Any) -> Any:
    return values - xp.einsum("ijk->jk", values) / len(values)  # einsum sums faster than `mean` does.


def _sum_of_products(a: Any, b: Any, xp: Any) -> Any:
    return xp.einsum("ijk,ijk->jk", a, b)


def _correlations(a: Any, b: Any, library: ArrayLibrary) -> Any:
    ab, aa, bb = (_sum_of_products(x, y, library.xp) for x, y in ((a, b), (a, a), (b, b)))
    return ab * library.root(aa, inverse=True) * library.root(bb, inverse=True)
