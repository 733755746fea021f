"""Every detector over one channel, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import Array, spans
from .clicks import find_clicks
from .edges import find_block_edges
from .flat_tops import find_flat_tops
from .gaps import find_gaps
from .glitch import Glitch, is_plain
from .repeats import LONGEST_SECONDS, exact_repeats, near_repeat
from .whitening import Whitened, cell_size

BLOCK_CELLS = 6000  # 6 s
FAINTEST_POWER = 1e-20  # −200 dBFS
MOST_SPLICES = 3


@dataclass(frozen=True)
class Scan:
    """The suspects, and the height of each cell of the whitened audio against the clip's RMS."""

    glitches: tuple[Glitch, ...]
    peaks: Array


def scaled_block(track: Track, start: int, stop: int) -> Array:
    """As the detectors take it: over the whole clip's RMS."""
    samples = track.read(max(start, 0), min(stop, len(track)))
    return (samples * (1 / math.sqrt(track.power))).astype(np.float32)


def scan(track: Track, sr: int) -> Scan:
    """The track must be finite."""
    cell = cell_size(sr)
    if len(track) == 0 or track.silent or track.power < FAINTEST_POWER:
        return Scan((), np.zeros(-(-len(track) // cell), np.float32))
    margin = cell * math.ceil(2 * LONGEST_SECONDS * sr / cell)
    glitches, peaks = [], []
    for start, stop in spans(len(track), BLOCK_CELLS * cell):
        first = max(start - margin, 0)
        samples = scaled_block(track, first, stop + margin)
        whitened = Whitened.of(samples, sr)
        peaks.append(whitened.peaks[(start - first) // cell :][:BLOCK_CELLS])
        for found in _suspects(samples, whitened, sr):
            if found.stop > start - first and found.start < stop - first:
                glitches.append(found.later(first))
    return Scan(tuple(glitches), np.concatenate(peaks))


def _suspects(samples: Array, whitened: Whitened, sr: int) -> Iterator[Glitch]:
    clicks, repeats = find_clicks(whitened), exact_repeats(samples, whitened, sr)
    for click in sorted(clicks, key=lambda click: -click.strength_db)[:MOST_SPLICES]:
        is_known = any(click.is_near(repeat, whitened.cell) for repeat in repeats)
        if is_plain(click) and not is_known and (repeat := near_repeat(samples, click.start, sr)):
            repeats.append(repeat)
    yield from (*clicks, *repeats, *find_gaps(samples, sr), *find_flat_tops(samples), *find_block_edges(whitened))
