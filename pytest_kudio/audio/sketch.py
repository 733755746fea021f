"""A few sums that stand in for a waveform. docs/internals/golden-format.md specifies them.

Each sample gets a fixed sign, and each cell is summed. The squared difference of two sketches then
estimates the energy of the waveforms' difference, cell by cell (Alon, Matias and Szegedy 1996).
A cell has three sums, each of every third sample: in one sum, a click of two samples would cancel
half the time.
"""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..dsp.arrays import Floats, spans
from .track import Track

PHASES = 3
SIGN_BLOCK = PHASES << 16
CELL_SECONDS = 0.03
WIDE_CELL_SECONDS = 0.06  # Several channels, or the files of a corpus, get wider cells to keep the golden small.
MAX_CELLS = 1365  # These take 11 kB of text. Past 41 s the cells grow instead.
COARSE_CELLS = 8  # These tell whether the audio changed, but not where.


@lru_cache(maxsize=4)
def _signs(block: int) -> Floats:
    digest = hashlib.shake_128(b"pytest-kudio" + block.to_bytes(8, "little")).digest(SIGN_BLOCK // 8)
    return 1.0 - 2.0 * np.unpackbits(np.frombuffer(digest, np.uint8))


def signed_sums(track: Track, cell: int, frames: int, offset: int = 0) -> Floats:
    """(cells, PHASES), over `frames` samples from `offset` on."""
    sums = np.zeros((-(-frames // cell), PHASES))
    track = track.cut(0, offset + frames)
    for start, stop in spans(frames, SIGN_BLOCK):
        length = -(-(stop - start) // PHASES) * PHASES
        signed = track.read(offset + start, offset + start + length) * _signs(start // SIGN_BLOCK)[:length]
        cells = np.arange(start // cell, -(-stop // cell))
        sums[cells] += np.add.reduceat(signed.reshape(-1, PHASES), np.maximum(cells * cell - start, 0) // PHASES)
    return sums


def cell_size(frames: int, samples: float, most_cells: int) -> int:
    return PHASES * max(1, round(samples / PHASES), -(-frames // (PHASES * most_cells)))


@dataclass(frozen=True)
class Sketch:
    cell: int
    bits: int
    step: float
    sums: Floats

    @classmethod
    def of(cls, track: Track, cell: int) -> Sketch:
        return cls(cell, 64, 0.0, signed_sums(track, cell, len(track)))

    @property
    def is_rounded(self) -> bool:
        return self.bits < 64

    def rounded(self, bits: int) -> Sketch:
        """The sketch as it is stored. The step has room for being rounded to two digits, which costs up to 5%."""
        step = float(f"{1.06 * np.abs(self.sums).max() / 2 ** (bits - 1):.1e}")
        return Sketch(self.cell, bits, step, np.round(self.sums / (step or 1)) * step)

    @classmethod
    def parse(cls, text: str) -> Sketch:
        cell, bits, step, data = text.split()
        steps = np.frombuffer(base64.b64decode(data, validate=True), f"<i{int(bits) // 8}")
        return cls(int(cell), int(bits), float(step), steps.reshape(-1, PHASES) * float(step))

    def __str__(self) -> str:
        steps = np.round(self.sums / (self.step or 1)).astype(f"<i{self.bits // 8}")
        return f"{self.cell} {self.bits} {self.step:.1e} {base64.b64encode(steps.tobytes()).decode()}"

    def error_energies(self, other: Sketch) -> Floats:
        """The energy of the difference in each cell, less what the rounding of the two sketches can account for."""
        return (np.maximum(np.abs(self.sums - other.sums) - (self.step + other.step) / 2, 0) ** 2).sum(axis=1)
