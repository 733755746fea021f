"""Peak, true peak and RMS level."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.container import AudioLike
from ..audio.track import Track
from ..errors import AudioError
from .figures import FLOOR_DB, Figures, Value, by_channel, floored_db, measurable
from .loudness import true_peak
from .settling import Cells, middle_half, settled

LEAST_RMS_SECONDS = 0.01  # a cycle of 100 Hz
CELL_SECONDS = 0.025
LEAST_CELLS = 8  # to tell the ends from the middle
STEADY_SHARE = 0.2  # by how much the RMS of a steady tone or noise varies from cell to cell
SETTLED_SHARE = 0.005  # of the RMS: 0.04 dB


@dataclass(frozen=True, eq=False)
class Level(Figures):
    """In dBFS, where a full-scale sine reads 0 on all three (AES17).

    `settling` is the seconds that `rms` leaves out at the start and the end. The peaks see the whole clip.
    """

    peak: Value
    true_peak: Value
    rms: Value
    settling: tuple[Value, Value]


def peak_db(track: Track) -> float:
    return float(floored_db(track.peak**2))


def true_peak_db(track: Track) -> float:
    return max(true_peak(track.read()), FLOOR_DB)


def rms_db(track: Track) -> float:
    return float(floored_db(2 * track.power))


def steady_part(track: Track, sr: int) -> tuple[int, int]:
    """Without the settling of a steady sound. Speech, music and a decay have none, and are measured whole."""
    if len(track) < LEAST_RMS_SECONDS * sr:
        raise AudioError(
            f"the clip is too short for an RMS level ({wording.duration(len(track), sr)}): "
            f"pass at least {1000 * LEAST_RMS_SECONDS:g} ms"
        )
    size = max(round(CELL_SECONDS * sr), 1)
    cells = Cells(np.r_[np.arange(0, len(track), size), len(track)])
    energy = track.cell_energies(size)
    power = energy / np.diff(cells.edges)
    typical = np.median(middle_half(power))
    error = (np.sqrt(power) - np.sqrt(typical)) ** 2
    if len(power) < LEAST_CELLS or np.quantile(middle_half(error), 0.9) >= STEADY_SHARE**2 * typical:
        return 0, len(track)
    start, stop = settled(cells, power, error, SETTLED_SHARE**2 * typical, sr)
    if track.cut(start, stop).power * (stop - start) < energy.sum() / 2:  # a hit, and the noise floor after it
        return 0, len(track)
    return start, stop


def level(audio: AudioLike, sr: float | None = None) -> Level:
    """Measure each channel's peak, true peak and RMS level."""
    converted, rate = measurable(audio, sr, "level")
    tracks = converted.tracks
    parts = [steady_part(track, rate) for track in tracks]
    return Level(
        peak=by_channel([peak_db(track) for track in tracks]),
        true_peak=by_channel([true_peak_db(track) for track in tracks]),
        rms=by_channel([rms_db(track.cut(*part)) for track, part in zip(tracks, parts, strict=True)]),
        settling=(
            by_channel([start / rate for start, _ in parts]),
            by_channel([(converted.frames - stop) / rate for _, stop in parts]),
        ),
    )
