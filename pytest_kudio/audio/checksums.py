"""Checksums of a waveform, which tell whether and about where it differs. See docs/internals/golden-format.md."""

from __future__ import annotations

import base64
import zlib

import numpy as np

from ..dsp.arrays import Span, spans
from .track import Track

MOST_PARTS = 48  # Their checksums take 256 characters.


def checksums(track: Track) -> str:
    # Adding zero turns −0 into 0.
    parts = ((track.read(*span) + 0.0).astype("<f8", copy=False) for span in _parts(len(track)))
    return base64.b64encode(np.array([zlib.crc32(part.data) for part in parts], "<u4").tobytes()).decode()


def changed_parts(before: str, now: str, frames: int) -> list[Span]:
    """For the checksums of two tracks of this length."""
    old, new = (base64.b64decode(text) for text in (before, now))
    return [span for at, span in enumerate(_parts(frames)) if old[4 * at : 4 * at + 4] != new[4 * at : 4 * at + 4]]


def _parts(frames: int) -> list[Span]:
    return list(spans(frames, -(-frames // MOST_PARTS)))
