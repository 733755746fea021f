"""Repeats: a frame that is played again straight away, exactly or under a little noise."""

from __future__ import annotations

import numpy as np

from ..dsp.arrays import Array, dot, runs
from ..dsp.decibels import power_db
from .glitch import Glitch
from .whitening import Whitened

SHORTEST_SECONDS, LONGEST_SECONDS = 0.002, 0.26
EXACT_DB = 60.0
QUIETEST_POWER = 1e-4  # of the clip's
SPLICE_HEIGHT = 3.0  # times the RMS of the whitened frame
QUIETEST_SPLICE = 0.005  # of the clip's RMS; rounding to bfloat16 stays below it
ONCE = 1.1  # frames
ROUNDING_SHARE = 0.02
MOST_LAGS = 8
PROBE_SECONDS = 0.004
NEAR_SHARE = 0.03  # of a frame's power, by which its copy may differ
WEAKEST_DB = 10.0


def exact_repeats(samples: Array, whitened: Whitened, sr: int) -> list[Glitch]:
    """Stretches that equal the frame before them, sample for sample."""
    repeats = []
    for lag in _lags_of_copies(samples, sr):
        same = samples[lag:] == samples[:-lag]
        for first, last in runs(same, shortest=max(lag // 2, round(SHORTEST_SECONDS * sr), 16)):
            start, stop = first + lag, last + lag
            sounds = np.count_nonzero(np.diff(samples[start:stop][:lag])) > lag / 8
            if sounds and _begins_at(samples, start, lag) and _is_spliced(whitened.samples, start, stop, lag):
                repeats.append(Glitch("repeat", start, stop, EXACT_DB, lag))
    return repeats


def _lags_of_copies(samples: Array, sr: int) -> list[int]:
    """Hashes each three samples, keeps an eighth by their hash, and sees how far apart equal ones lie."""
    bits: Array = samples.view(np.uint32)
    bits = bits ^ (bits >> 15)
    hashes = bits[:-2] * np.uint32(0x9E3779B1) + bits[1:-1] * np.uint32(0x85EBCA77) + bits[2:] * np.uint32(0xC2B2AE3D)
    places = np.flatnonzero((hashes < 1 << 29) & (bits[1:-1] != bits[2:]))
    lags: Array = np.diff(np.sort(hashes[places].astype(np.int64) << 32 | places))
    lags, counts = np.unique(lags[(lags >= SHORTEST_SECONDS * sr) & (lags <= LONGEST_SECONDS * sr)], return_counts=True)
    shares = counts / lags
    return [int(lags[best]) for best in np.argsort(-shares)[:MOST_LAGS] if counts[best] > 1 and shares[best] > 1 / 40]


def _begins_at(samples: Array, start: int, lag: int) -> bool:
    """Whether most of the frame before is no copy, not even a rounded one."""
    first = max(start - lag, lag)
    if start - first < lag / 2:
        return False
    misfit = np.median(np.abs(samples[first:start] - samples[first - lag : start - lag]))
    return bool(misfit > ROUNDING_SHARE * samples[first:start].std())


def _is_spliced(whitened: Array, start: int, stop: int, lag: int) -> bool:
    """A steady tone repeats too, but runs smoothly into each next period."""
    first, second = (float(np.abs(whitened[at - 2 : at + 2]).max()) for at in (start, min(start + lag, stop)))
    if stop - start < ONCE * lag:
        return max(first, second) > QUIETEST_SPLICE
    return min(first, second) > max(QUIETEST_SPLICE, SPLICE_HEIGHT * float(whitened[start : start + lag].std()))


def near_repeat(samples: Array, splice: int, sr: int) -> Glitch | None:
    """The repeat that starts at a click. Its strength is how much better it fits than the frame before it does."""
    size, start = max(16, round(PROBE_SECONDS * sr)), splice + 2
    probe, past = samples[start : start + size], samples[max(start - round(LONGEST_SECONDS * sr), 0) : start]
    if len(probe) < size or len(past) < 2 * size:
        return None
    energies = np.cumsum(np.r_[0, past.astype(np.float64) ** 2])
    errors = energies[size:] - energies[:-size] - 2 * np.correlate(past, probe, "valid")
    lag = len(past) - int(errors.argmin())

    def misfit(first: int, last: int) -> float:
        difference = samples[first:last] - samples[first - lag : last - lag]
        return dot(difference, difference) / len(difference) + 1e-12

    stop = min(splice + lag - 2, len(samples))
    power, inside = float(samples[start:stop].var()), misfit(start, stop)
    if power < QUIETEST_POWER or inside > NEAR_SHARE * power or stop + 4 >= len(samples):
        return None
    if not _begins_at(samples, splice, lag):
        return None
    strength_db = power_db(misfit(max(splice - lag, lag), splice - 2) / inside)
    return Glitch("repeat", splice, splice + lag, min(strength_db, EXACT_DB), lag) if strength_db > WEAKEST_DB else None
