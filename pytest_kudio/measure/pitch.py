"""A shift of pitch between two clips, from the fine spectra that docs/internals/fingerprint.md specifies.

On a scale of cents a shift moves every partial by the same amount, so it needs no pitch tracker, and works for chords.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from ..audio.track import FAINTEST_SAMPLE, Track
from ..dsp.arrays import TINY_FLOAT32, Array, Floats, moving_mean, spans, squared
from ..dsp.correlation import best_shift
from ..dsp.decibels import powers_db, powers_of
from ..dsp.frames import fade, fast_length, hann

LOWEST_HZ, HIGHEST_HZ, HIGHEST_RATE_SHARE = 62.5, 8000.0, 0.45
POINTS_PER_OCTAVE = 72
# Frames of 0.3 s part the harmonics of the lowest notes. At three hops to a frame, every sample has the same weight.
HOP_SECONDS, FRAME_HOPS = 0.1, 3
HANN_POWER = 0.375  # This is the window's mean square.
MOST_FRAMES = 128  # A longer clip is sampled evenly, since more frames add cost and no precision.
# A point takes in this many bins and steps each way, so that a peak between two points keeps its shape.
SMOOTHING = 0.8
FRAMES_AT_ONCE = 8  # numpy transforms several frames in one call faster than one by one.
PARTIAL_RANGE_DB = 45.0  # Further under the strongest partial, noise and rounding decide the levels.
TREND_POINTS = 13  # A filter or a formant moves the spectrum over a sixth of an octave or more, and is taken out.
LEAST_RIPPLE_DB = 0.3  # A smoother spectrum, such as that of a click or a sweep, has no pitch.
WIDEST_SHIFT_CENTS = 1250
LEAST_LIKENESS = 0.7  # Two takes of one voice, and two noises, correlate less than this.


def pitch_shift(before: Track, now: Track, sr: int) -> float | None:
    """By how many cents `now` is higher. It is None if the two share no partials at any shift."""
    return shift_cents(fine_spectrum(before, sr), fine_spectrum(now, sr))


def shift_cents(before_db: Array, now_db: Array) -> float | None:
    """The same from two results of `fine_spectrum` at one rate. A shift that explains little is 0."""
    if len(before_db) < TREND_POINTS:
        return None
    before, now = _partials(before_db), _partials(now_db)
    if min(before.std(), now.std()) < LEAST_RIPPLE_DB:
        return None
    points, likeness = best_shift(before, now, WIDEST_SHIFT_CENTS * POINTS_PER_OCTAVE // 1200)
    return points * 1200 / POINTS_PER_OCTAVE if likeness >= LEAST_LIKENESS else None


def fine_frequencies(sr: int) -> Floats:
    octaves = math.log2(min(HIGHEST_HZ, HIGHEST_RATE_SHARE * sr) / LOWEST_HZ)
    return LOWEST_HZ * 2 ** (np.arange(max(math.floor(POINTS_PER_OCTAVE * octaves), 1)) / POINTS_PER_OCTAVE)


def fine_spectrum(track: Track, sr: int) -> Floats:
    """The level in dBFS around each of `fine_frequencies`. A steady sine reads about its own level."""
    hop = fast_length(max(round(HOP_SECONDS * sr), 2))
    size, frames = FRAME_HOPS * hop, -(-len(track) // hop) + FRAME_HOPS - 1
    stops = range(hop, (frames + 1) * hop, hop * -(-frames // MOST_FRAMES))
    scale, (bins, weights, starts) = max(track.peak, FAINTEST_SAMPLE), _smoothing(sr, size)
    scaled = track.scaled(1 / scale)
    window, power = hann(size).astype(np.float32), np.zeros(size // 2 + 1)
    for first, last in spans(len(stops), FRAMES_AT_ONCE):
        parts = np.array([scaled.read(stop - size, stop) for stop in stops[first:last]], np.float32)
        power += squared(np.fft.rfft(parts * window, norm="ortho")).sum(axis=0)
    power *= 2 * scale**2 * frames / (HANN_POWER * FRAME_HOPS * len(track) * len(stops))
    return powers_db(np.add.reduceat(power[bins] * weights, starts) + TINY_FLOAT32)


@lru_cache(maxsize=16)
def _smoothing(sr: int, size: int) -> tuple[Array, Floats, Array]:
    """The bins of all points in a row, their Gaussian weights, and where each point's bins start."""
    bins, weights = [], []
    for centre in np.minimum(fine_frequencies(sr) / sr, 0.5) * size:
        width = SMOOTHING * math.hypot(1, centre * math.log(2) / POINTS_PER_OCTAVE)
        bins.append(
            np.arange(max(math.floor(centre - 5 * width), 0), min(math.ceil(centre + 5 * width), size // 2) + 1)
        )
        weights.append(np.exp(-0.5 * ((bins[-1] - centre) / width) ** 2))
    return np.concatenate(bins), np.concatenate(weights), np.cumsum([0, *map(len, bins[:-1])])


def _partials(levels_db: Array) -> Floats:
    floored_db = powers_db(powers_of(levels_db - levels_db.max()) + 10 ** (-PARTIAL_RANGE_DB / 10))
    # The trend is taken out twice, which leaves little of a filter's steep edge.
    ripple_db = floored_db - moving_mean(floored_db, TREND_POINTS)
    return (ripple_db - moving_mean(ripple_db, TREND_POINTS)) * fade(len(ripple_db), TREND_POINTS)
