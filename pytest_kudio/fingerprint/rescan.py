"""The peaks and suspects of an output. In a long clip, the golden's stand wherever the waveform is still the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import TINY_FLOAT32, Array, Span, covered, runs
from ..dsp.decibels import power_db
from ..glitches.glitch import Glitch
from ..glitches.scan import scan
from .grid import PEAK_CELLS, grid_at, stored_db

MARGIN_CELLS = 50  # The detectors need about a second on each side of a change, and as much again to settle.


@dataclass(frozen=True)
class Earlier:
    """What a golden of the same length holds, and the spans in which the waveform has changed since."""

    rms_db: float
    peaks_db: Array
    glitches: tuple[Glitch, ...]
    changed: Sequence[Span]


def peaks_and_suspects(track: Track, sr: int, earlier: Earlier | None = None) -> tuple[Array, tuple[Glitch, ...]]:
    if earlier is None:
        found = scan(track, sr)
        peaks = np.maximum.reduceat(found.peaks, np.arange(0, len(found.peaks), PEAK_CELLS))
        return stored_db(peaks.astype(np.float64) ** 2 * track.power), found.glitches
    cell, peaks_db = grid_at(sr).peak_cell, earlier.peaks_db.copy()
    is_new = covered(len(peaks_db), ((start // cell, stop // cell) for start, stop in earlier.changed), MARGIN_CELLS)
    lower_db = earlier.rms_db - power_db(track.power + TINY_FLOAT32)
    kept = (own for own in earlier.glitches if not is_new[min(own.start // cell, len(is_new) - 1)])
    glitches = [replace(own, height_db=own.height_db + lower_db * bool(own.height_db)) for own in kept]
    for first, last in runs(is_new):
        lead = min(first, MARGIN_CELLS)
        part = track.cut((first - lead) * cell, (last + MARGIN_CELLS) * cell)
        part.power = track.power  # The detectors measure against the whole clip.
        own_db, suspects = peaks_and_suspects(part, sr)
        peaks_db[first:last] = own_db[lead:][: last - first]
        moved = (own.later((first - lead) * cell) for own in suspects)
        glitches += [own for own in moved if own.stop > first * cell and own.start < last * cell]
    return peaks_db, tuple(glitches)
