"""Which of an output's glitches were in its input already, such as a crackle that a denoiser lets through."""

from __future__ import annotations

from collections.abc import Sequence

from ..audio.track import Track
from ..glitches.clicks import find_clicks
from ..glitches.flat_tops import find_flat_tops
from ..glitches.gaps import find_gaps
from ..glitches.glitch import Glitch, is_plain
from ..glitches.scan import scaled_block, scan
from ..glitches.whitening import Whitened

INPUT_CONTEXT_SECONDS = 0.04
SAME_START_SECONDS = 0.002
SAME_HEIGHT_DB = 0.3
HIGHER_DB = 9.0  # A click that has grown by this much is not the input's own.


def inherited(glitches: Sequence[Glitch], inputs: Sequence[Track], delay: int, sr: int) -> frozenset[Glitch]:
    suspects = [glitch for glitch in glitches if is_plain(glitch)]
    return frozenset(glitch for glitch in suspects if any(_has(track, glitch, delay, sr) for track in inputs))


def _has(track: Track, glitch: Glitch, delay: int, sr: int) -> bool:
    context = round(INPUT_CONTEXT_SECONDS * sr) + 2 * glitch.period
    first, last = max(glitch.start - delay - context, 0), min(glitch.stop - delay + context, len(track))
    if last <= first or track.silent:
        return False
    if glitch.kind == "click":
        found = find_clicks(Whitened.of(scaled_block(track, first, last), sr))
        found = [click for click in found if click.height_db > glitch.height_db - HIGHER_DB]
    elif glitch.kind == "dropout":
        found = find_gaps(scaled_block(track, first, last), sr)
    elif glitch.kind == "clipping":
        tops = find_flat_tops(scaled_block(track, first, last))
        return any(is_plain(top) and abs(top.height_db - glitch.height_db) < SAME_HEIGHT_DB for top in tops)
    else:
        found = list(scan(track.cut(first, last), sr).glitches)
        return any(own.kind == glitch.kind and own.period == glitch.period for own in found)
    return any(abs(own.start + first + delay - glitch.start) <= SAME_START_SECONDS * sr for own in found)
