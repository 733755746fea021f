"""Audio for the report's player. Nothing plays above full scale, and every gain is stated."""

from __future__ import annotations

import math

import numpy as np

from ..audio.wav import flac_bytes
from ..dsp.arrays import Floats, rms_of

HIGHEST_PEAK = 0.98
DIFFERENCE_PEAK = 0.5
LEAST_GAIN_DB, MOST_GAIN_DB = 6, 120  # of the difference: less is not worth saying, and more is only rounding
QUIETEST_RMS = 1e-3  # what a difference is raised to beside silence
BURYING_GAIN_DB = -20
QUIET_PEAK = 0.03  # below this, 16 bits would show as steps when zoomed in
BROWSER_RATES = 8000, 192000


def finite(samples: Floats) -> Floats:
    return np.nan_to_num(samples, nan=0.0, posinf=0.0, neginf=0.0)


def gains_db(signals: dict[str, Floats]) -> dict[str, int]:
    """For finite samples. A faint difference is raised until it is as loud as the output."""
    peaks = {name: float(np.abs(samples).max()) for name, samples in signals.items()}
    gains = {name: math.floor(20 * math.log10(HIGHEST_PEAK / peak)) if peak > 1 else 0 for name, peak in peaks.items()}
    # One gain for all sides keeps a change of level audible, unless it would bury one of them.
    sides = [name for name in gains if name != "difference"]
    if (shared := min(gains[name] for name in sides)) > BURYING_GAIN_DB:
        gains.update(dict.fromkeys(sides, shared))
    if peak := peaks.get("difference"):
        heard_rms = max(rms_of(signals["processed"] * 10 ** (gains["processed"] / 20)), QUIETEST_RMS)
        wanted_peak = min(DIFFERENCE_PEAK, heard_rms / rms_of(signals["difference"] / peak))
        room_db = min(20 * (math.log10(wanted_peak) - math.log10(peak)), MOST_GAIN_DB)
        if room_db >= LEAST_GAIN_DB or min(gains.values()) < 0:
            gains["difference"] = math.floor(room_db)
    return gains


def file_rate(sr: int) -> int:
    """The nearest rate that both FLAC and browsers take. The player makes up for the rest."""
    rate = min(max(sr, BROWSER_RATES[0]), BROWSER_RATES[1])
    return rate if rate < 65536 else round(rate, -1)


def playable(samples: Floats, sr: int, gain_db: int) -> tuple[bytes, ...]:
    """One FLAC file for mono or stereo, and else one for each channel."""
    samples = samples * 10 ** (gain_db / 20)
    parts = [samples] if samples.shape[1] <= 2 else np.hsplit(samples, samples.shape[1])
    return tuple(flac_bytes(part, file_rate(sr), 24 if np.abs(part).max() < QUIET_PEAK else 16) for part in parts)
