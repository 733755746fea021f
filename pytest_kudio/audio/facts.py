"""What scores cannot see of a signal."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import spans, squared
from ..dsp.decibels import power_db
from ..dsp.frames import NOMINAL_RATE, frame_spectra, hann, power_of_two
from .container import Audio
from .rounding import grid_of
from .sketch import CELL_SECONDS, COARSE_CELLS, Sketch, cell_size
from .track import Track

SILENT_DB = -999.0
LOWEST_OCTAVE_HZ = 62.5  # Its band reaches down to 0 Hz.
OCTAVE_RANGE_DB = 160  # Further below the level, a band holds only the noise of the arithmetic.


def level_db(track: Track) -> float:
    """The RMS level without DC."""
    return SILENT_DB if track.silent else round(power_db(track.variance), 4) + 0.0


@dataclass(frozen=True)
class Outline:
    """Enough of a signal to tell whether it changed. Each tuple has one item for each channel."""

    frames: int
    levels_db: tuple[float, ...]
    grids: tuple[str, ...]
    sketches: tuple[Sketch, ...]
    peak: float = 0.0  # It is never stored.

    @classmethod
    def of(cls, audio: Audio, most_cells: int = COARSE_CELLS, cell_seconds: float = CELL_SECONDS) -> Outline:
        cell, tracks = cell_size(audio.frames, cell_seconds * (audio.sr or NOMINAL_RATE), most_cells), audio.tracks
        sketches = tuple(Sketch.of(track, cell) for track in tracks)
        peak = max(track.peak for track in tracks)
        grids = tuple(track.derived(grid_of) for track in tracks)
        return cls(audio.frames, tuple(map(level_db, tracks)), grids, sketches, peak)

    def has_shape_of(self, other: Outline) -> bool:
        cells = [[sketch.cell for sketch in outline.sketches] for outline in (self, other)]
        return self.frames == other.frames and cells[0] == cells[1]


def dc_offset(track: Track) -> float:
    """The mean, rounded to six digits of the level so that another machine writes the same bytes."""
    return round(track.mean, 6 - math.floor(power_db(track.power) / 20)) + 0.0


def octave_centres(sr: int) -> list[float]:
    """The centres go up to 0.55 of the rate, so that the top band is never much narrower than half an octave."""
    return [LOWEST_OCTAVE_HZ * 2**k for k in range(max(1, math.floor(math.log2(0.55 * sr / LOWEST_OCTAVE_HZ)) + 1))]


def octave_levels(track: Track, sr: int) -> tuple[float, ...]:
    """Welch's estimate in dBFS. The last band reaches up to half the rate."""
    centres = np.array(octave_centres(sr))
    if track.silent:
        return (SILENT_DB,) * len(centres)
    size = max(8, power_of_two(0.064 * sr))
    hop, power = size // 2, np.zeros(size // 2 + 1)
    centred = track.centred()
    for first, last in spans(-(-len(track) // hop) + 1, max(1, (1 << 16) // size)):
        power += squared(frame_spectra(centred.read((first - 1) * hop, last * hop), hann(size), hop)).sum(axis=0)
    power[1:-1] *= 2
    bands = np.searchsorted(centres[1:] / 2**0.5, np.fft.rfftfreq(size, 1 / sr))
    # The squares of Hann windows at half overlap add up to 0.75 on average.
    powers = np.bincount(bands, power, len(centres)) / (0.75 * size * len(track))
    floor_db = level_db(track) - OCTAVE_RANGE_DB
    return tuple(round(max(power_db(band), floor_db), 3) + 0.0 for band in powers.tolist())
