"""What scores cannot see of a signal, as plain JSON with one value for each channel."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .container import Audio
from .rounding import grid_of
from .sketch import COARSE_CELLS, Sketch, cell_size
from .spectra import NOMINAL_RATE, hann, power_of_two, squared
from .track import Track, frames_of, power_db, spans

SILENT_DB = -999.0
LOWEST_OCTAVE_HZ = 62.5  # its band reaches down to 0 Hz
OCTAVE_RANGE_DB = 160  # below this, a band holds only the arithmetic's own noise


def level_db(track: Track) -> float:
    """The RMS level without DC."""
    return SILENT_DB if track.silent else round(power_db(track.variance), 4) + 0.0


def outline(audio: Audio, most_cells: int = COARSE_CELLS, bits: int = 16) -> dict[str, Any]:
    cell = cell_size(audio.frames, audio.sr or NOMINAL_RATE, most_cells)
    return {
        "frames": audio.frames,
        "level_db": [level_db(track) for track in audio.tracks],
        "grid": [grid_of(track) for track in audio.tracks],
        "sketch": [str(Sketch.of(track, cell, bits)) for track in audio.tracks],
    }


def tone_facts(audio: Audio) -> dict[str, Any]:
    return {
        # To six digits of the level, so that another machine writes the same bytes.
        "dc": [round(t.mean, 6 - math.floor(power_db(t.power) / 20)) + 0.0 for t in audio.tracks],
        "octaves_db": [octave_levels(track, audio.sr or NOMINAL_RATE) for track in audio.tracks],
    }


def octave_centres(sr: int) -> list[float]:
    """Up to the last that is at most 0.55 of the rate, so the top band is never much under half an octave."""
    return [LOWEST_OCTAVE_HZ * 2**k for k in range(max(1, math.floor(math.log2(0.55 * sr / LOWEST_OCTAVE_HZ)) + 1))]


def octave_levels(track: Track, sr: int) -> list[float]:
    """Welch's estimate in dBFS. The last band reaches up to half the rate."""
    centres = np.array(octave_centres(sr))
    if track.silent:
        return [SILENT_DB] * len(centres)
    size = max(8, power_of_two(0.064 * sr))
    hop, power = size // 2, np.zeros(size // 2 + 1)
    centred = track.centred()
    for first, last in spans(-(-len(track) // hop) + 1, max(1, (1 << 16) // size)):
        frames = frames_of(centred.read((first - 1) * hop, last * hop), size, hop)
        power += squared(np.fft.rfft(frames * hann(size))).sum(axis=0)
    power[1:-1] *= 2
    bands = np.searchsorted(centres[1:] / 2**0.5, np.fft.rfftfreq(size, 1 / sr))
    powers = np.bincount(bands, power, len(centres)) / (0.75 * size * len(track))
    return [round(max(power_db(band), level_db(track) - OCTAVE_RANGE_DB), 3) + 0.0 for band in powers.tolist()]
