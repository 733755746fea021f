"""Repeats: a frame that is played again straight away, exactly or under a little noise."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..dsp.arrays import Array, dot, runs
from ..dsp.decibels import power_db
from .glitch import Glitch
from .whitening import SPLICE_SAMPLES, Whitened

SHORTEST_FRAME_SECONDS, LONGEST_FRAME_SECONDS = 0.002, 0.26
WEAKEST_REPEAT_DB, EXACT_REPEAT_DB = 10.0, 60.0
QUIETEST_REPEAT_POWER = 1e-4  # Under this share of the clip's power, one pause is like another.
SPLICE_HEIGHT = 3.0  # A splice stands this many times over the RMS of the whitened frame.
QUIETEST_SPLICE = 0.005  # Rounding to bfloat16 stays under this share of the clip's RMS.
SINGLE_COPY_FRAMES = 1.1  # A shorter stretch is one copy of its frame, which no steady tone is.
ROUNDED_COPY_SHARE = 0.02  # A copy that was rounded differs by less than this share of its level.
NEAR_COPY_SHARE = 0.03  # A copy under noise differs by less than this share of its power.
FLOAT32_ERROR_POWER = 1e-12  # No two stretches of float32 samples are taken to agree better than this.
REPEAT_PROBE_SECONDS = 0.004  # This much of the audio after a splice is looked for in the past.
MOST_REPEAT_LAGS, MOST_SPLICES = 8, 3  # Trying more in each block costs time, and finds nothing.


def likely_splices(clicks: list[Glitch]) -> list[Glitch]:
    return sorted(clicks, key=lambda click: -click.strength_db)[:MOST_SPLICES]


def find_repeats(samples: Array, whitened: Whitened, splices: Iterable[Glitch], sr: int) -> list[Glitch]:
    """Exact copies are found anywhere, and copies under noise only where they start at one of the `splices`."""
    repeats = _exact_repeats(samples, whitened, sr)
    for splice in splices:
        is_known = any(splice.is_near(repeat, whitened.cell) for repeat in repeats)
        if not is_known and (repeat := _near_repeat(samples, splice.start, sr)):
            repeats.append(repeat)
    return repeats


def repeat_between(samples: Array, start: int, stop: int) -> Glitch | None:
    """The repeat that lies between two splices. In a tone that divides the rate, too many lags match to find it."""
    inner = samples[start + SPLICE_SAMPLES : stop - SPLICE_SAMPLES]
    for lag in range(stop - start - SPLICE_SAMPLES, min(stop - start + SPLICE_SAMPLES, start) + 1):
        if np.array_equal(inner, samples[start + SPLICE_SAMPLES - lag :][: len(inner)]):
            return Glitch("repeat", start, start + lag, EXACT_REPEAT_DB, lag)
    return None


def _exact_repeats(samples: Array, whitened: Whitened, sr: int) -> list[Glitch]:
    """Stretches that equal the frame before them, sample for sample."""
    repeats = []
    for lag in _lags_of_copies(samples, sr):
        same = samples[lag:] == samples[:-lag]
        for first, last in runs(same, shortest=max(lag // 2, round(SHORTEST_FRAME_SECONDS * sr), 16)):
            start, stop = first + lag, last + lag
            sounds = np.count_nonzero(np.diff(samples[start:stop][:lag])) > lag / 8
            if sounds and _begins_at(samples, start, lag) and _is_spliced(whitened, start, stop, lag):
                repeats.append(Glitch("repeat", start, stop, EXACT_REPEAT_DB, lag))
    return repeats


def _lags_of_copies(samples: Array, sr: int) -> list[int]:
    """The commonest distances between equal runs of three samples. An eighth of the runs, chosen by hash, is enough."""
    bits: Array = samples.view(np.uint32)
    bits = bits ^ (bits >> 15)
    hashes = bits[:-2] * np.uint32(0x9E3779B1) + bits[1:-1] * np.uint32(0x85EBCA77) + bits[2:] * np.uint32(0xC2B2AE3D)
    places = np.flatnonzero((hashes < 1 << 29) & (bits[1:-1] != bits[2:]))
    lags: Array = np.diff(np.sort(hashes[places].astype(np.int64) << 32 | places))
    lags, counts = np.unique(
        lags[(lags >= SHORTEST_FRAME_SECONDS * sr) & (lags <= LONGEST_FRAME_SECONDS * sr)], return_counts=True
    )
    shares = counts / lags
    return [
        int(lags[best]) for best in np.argsort(-shares)[:MOST_REPEAT_LAGS] if counts[best] > 1 and shares[best] > 1 / 40
    ]


def _begins_at(samples: Array, start: int, lag: int) -> bool:
    """Whether most of the frame before is no copy, not even a rounded one."""
    first = max(start - lag, lag)
    if start - first < lag / 2:
        return False
    misfit = np.median(np.abs(samples[first:start] - samples[first - lag : start - lag]))
    return bool(misfit > ROUNDED_COPY_SHARE * samples[first:start].std())


def _is_spliced(whitened: Whitened, start: int, stop: int, lag: int) -> bool:
    """A steady tone repeats too, but runs smoothly into each next period."""
    first, second = whitened.height_at(start), whitened.height_at(min(start + lag, stop))
    if stop - start < SINGLE_COPY_FRAMES * lag:
        return max(first, second) > QUIETEST_SPLICE
    return min(first, second) > max(QUIETEST_SPLICE, SPLICE_HEIGHT * float(whitened.samples[start : start + lag].std()))


def _near_repeat(samples: Array, splice: int, sr: int) -> Glitch | None:
    """The repeat that starts at a click. Its strength is how much better it fits than the frame before it does."""
    size, start = max(16, round(REPEAT_PROBE_SECONDS * sr)), splice + 2
    probe, past = samples[start : start + size], samples[max(start - round(LONGEST_FRAME_SECONDS * sr), 0) : start]
    if len(probe) < size or len(past) < 2 * size:
        return None
    energies = np.cumsum(np.r_[0, past.astype(np.float64) ** 2])
    errors = energies[size:] - energies[:-size] - 2 * np.correlate(past, probe, "valid")
    lag = len(past) - int(errors.argmin())

    def misfit(first: int, last: int) -> float:
        difference = samples[first:last] - samples[first - lag : last - lag]
        return dot(difference, difference) / len(difference) + FLOAT32_ERROR_POWER

    stop = min(splice + lag - 2, len(samples))
    power, inside = float(samples[start:stop].var()), misfit(start, stop)
    if power < QUIETEST_REPEAT_POWER or inside > NEAR_COPY_SHARE * power or stop + 4 >= len(samples):
        return None
    if not _begins_at(samples, splice, lag):
        return None
    strength_db = power_db(misfit(max(splice - lag, lag), splice - 2) / inside)
    return (
        Glitch("repeat", splice, splice + lag, min(strength_db, EXACT_REPEAT_DB), lag)
        if strength_db > WEAKEST_REPEAT_DB
        else None
    )
