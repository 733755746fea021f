"""Every detector over one channel, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..audio.track import Array, Track, spans
from .clicks import find_clicks
from .edges import find_block_edges
from .flat_tops import find_flat_tops
from .gaps import find_gaps
from .glitch import Glitch
from .repeats import LONGEST_SECONDS, exact_repeats, near_repeat
from .whitening import Whitened, cell_size

BLOCK_CELLS = 6000  # 6 s
SPLICE_DB = 12.0  # a weaker click is not worth the search for a repeat
MOST_SPLICES = 3


@dataclass(frozen=True)
class Scan:
    """The suspects, and the height of each cell of the whitened audio against the clip's RMS."""

    glitches: tuple[Glitch, ...]
    peaks: Array


def scaled_block(track: Track, start: int, stop: int) -> Array:
    """As the detectors take it: without the clip's mean, and over its RMS."""
    samples = track.read(max(start, 0), min(stop, len(track)))
    return ((samples - track.mean) * (1 / math.sqrt(track.variance))).astype(np.float32)


def scan(track: Track, sr: int) -> Scan:
    """The track must be finite."""
    cell = cell_size(sr)
    if len(track) == 0 or track.silent:
        return Scan((), np.zeros(-(-len(track) // cell), np.float32))
    margin = cell * math.ceil(2 * LONGEST_SECONDS * sr / cell)
    glitches, peaks = [], []
    for start, stop in spans(len(track), BLOCK_CELLS * cell):
        first = max(start - margin, 0)
        samples = scaled_block(track, first, stop + margin)
        whitened = Whitened.of(samples, sr)
        peaks.append(whitened.peaks[(start - first) // cell :][:BLOCK_CELLS])
        for found in _suspects(samples, whitened, sr):
            moved = replace(found, start=found.start + first, stop=found.stop + first)
            if moved.stop > start and moved.start < stop and not (moved.start < start and moved in glitches):
                glitches.append(moved)
    return Scan(tuple(glitches), np.concatenate(peaks))


def _suspects(samples: Array, whitened: Whitened, sr: int) -> Iterator[Glitch]:
    clicks, repeats = find_clicks(whitened), exact_repeats(samples, whitened, sr)
    for click in sorted(clicks, key=lambda click: -click.strength_db)[:MOST_SPLICES]:
        is_known = any(click.is_near(repeat, whitened.cell) for repeat in repeats)
        if click.strength_db > SPLICE_DB and not is_known and (repeat := near_repeat(samples, click.start, sr)):
            repeats.append(repeat)
    yield from (*clicks, *repeats, *find_gaps(samples, sr), *find_flat_tops(samples), *find_block_edges(whitened))
