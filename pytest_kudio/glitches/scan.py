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
from .repeats import LONGEST_FRAME_SECONDS, find_repeats, likely_splices
from .whitening import Whitened, cell_size

BLOCK_CELLS = 6000  # A block lasts six seconds.
FAINTEST_POWER = 1e-20  # Nothing is looked for in audio under −200 dBFS.


@dataclass(frozen=True)
class Scan:
    """The suspects, and the height of each cell of the whitened audio against the clip's RMS."""

    glitches: tuple[Glitch, ...]
    peaks: Array


@dataclass(frozen=True)
class ScanBlock:
    """The samples from `start` to `stop` of a track, with a margin on each side. The margin begins at `first`."""

    first: int
    start: int
    stop: int
    samples: Array
    whitened: Whitened


def scaled_block(track: Track, start: int, stop: int) -> Array:
    """The samples as the detectors take them: in float32, divided by the RMS of the whole clip."""
    samples = track.read(max(start, 0), min(stop, len(track)))
    return (samples * (1 / math.sqrt(track.power))).astype(np.float32)


def scan_blocks(track: Track, sr: int) -> Iterator[ScanBlock]:
    cell = cell_size(sr)
    margin = cell * math.ceil(2 * LONGEST_FRAME_SECONDS * sr / cell)
    for start, stop in spans(len(track), BLOCK_CELLS * cell):
        first = max(start - margin, 0)
        samples = scaled_block(track, first, stop + margin)
        yield ScanBlock(first, start, stop, samples, Whitened.of(samples, sr))


def scan(track: Track, sr: int) -> Scan:
    """The track must be finite."""
    cell = cell_size(sr)
    if len(track) == 0 or track.silent or track.power < FAINTEST_POWER:
        return Scan((), np.zeros(-(-len(track) // cell), np.float32))
    glitches, peaks = [], []
    for block in scan_blocks(track, sr):
        peaks.append(block.whitened.peaks[(block.start - block.first) // cell :][:BLOCK_CELLS])
        found = (glitch.later(block.first) for glitch in _suspects(block.samples, block.whitened, sr))
        glitches += [glitch for glitch in found if glitch.stop > block.start and glitch.start < block.stop]
    return Scan(tuple(glitches), np.concatenate(peaks))


def _suspects(samples: Array, whitened: Whitened, sr: int) -> list[Glitch]:
    clicks = find_clicks(whitened)
    repeats = find_repeats(samples, whitened, filter(is_plain, likely_splices(clicks)), sr)
    return [*clicks, *repeats, *find_gaps(samples, sr), *find_flat_tops(samples), *find_block_edges(whitened)]
