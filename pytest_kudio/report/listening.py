"""Audio for the report's player. Nothing plays above full scale, and every gain is stated."""

from __future__ import annotations

import math

import numpy as np

from ..audio.track import Array, amplitude_db
from ..audio.wav import flac_bytes

HIGHEST_PEAK = 0.98
DIFFERENCE_PEAK = 0.5
MOST_GAIN_DB = 80


def finite(samples: Array) -> Array:
    return np.nan_to_num(samples.astype(float), nan=0.0, posinf=0.0, neginf=0.0)


def gains_db(signals: dict[str, Array]) -> dict[str, int]:
    peaks = {name: float(np.abs(finite(samples)).max(initial=0)) for name, samples in signals.items()}
    gains = {name: math.floor(amplitude_db(HIGHEST_PEAK / peak)) if peak > 1 else 0 for name, peak in peaks.items()}
    # One gain for both sides keeps a change of level audible, unless it would bury one of them.
    sides = [name for name in gains if name != "difference"]
    if min(gains[name] for name in sides) > -20:
        gains.update(dict.fromkeys(sides, min(gains[name] for name in sides)))
    if peaks.get("difference"):
        rms, loudest = (float(np.sqrt(np.mean(finite(signals[name]) ** 2))) for name in ("difference", sides[0]))
        room_db = min(
            amplitude_db(DIFFERENCE_PEAK / peaks["difference"]),
            amplitude_db(max(loudest, 1e-3) / rms),
            MOST_GAIN_DB,
        )
        gains["difference"] = math.floor(room_db) if room_db >= 6 else gains["difference"]
    return gains


def playable(samples: Array, sr: int, gain_db: int) -> bytes:
    samples = finite(samples) if len(samples) else np.zeros((1, 1))
    return flac_bytes(samples * 10 ** (gain_db / 20), sr if sr < 65536 else round(min(sr, 655350), -1), 16)
