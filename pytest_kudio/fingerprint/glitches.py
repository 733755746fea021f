"""The local faults that a new output has and its golden did not."""

from __future__ import annotations

from dataclasses import replace

from .. import wording
from ..findings import Finding
from ..glitches.glitch import Glitch
from .envelope import lag_samples, level_changes
from .record import Fingerprint

# How strong a suspect must be to count, where the golden shows what was there before, and where it cannot.
LEAST_DB = {"click": 14.0, "dropout": 22.0, "repeat": 15.0, "clipping": 5.0, "block_edges": 15.0}
LEAST_UNTIMED_DB = {"click": 24.0, "dropout": 30.0, "repeat": 25.0, "clipping": 6.0, "block_edges": 16.0}
GROWTH_DB = {"click": 8.0, "dropout": 10.0, "repeat": 10.0, "clipping": 5.0, "block_edges": 4.0}
SAME_PLACE_SECONDS = 0.02
PADDING_SECONDS = 0.04
MOST_LISTED = 5


def new_glitches(old: Fingerprint, new: Fingerprint, sr: int | None, same_timing: bool = True) -> list[Finding]:
    """Without `same_timing` the two share no clock, and a fault is new if the golden has none as strong."""
    if old.rate != new.rate:
        return []
    lag = lag_samples(old, new) if same_timing else 0
    own = [glitch for glitch in new.glitches if glitch not in new.inherited and not _is_padding(glitch, new)]
    if same_timing:
        found = [glitch for glitch in own if _is_new(glitch, old, new, lag)] + level_changes(old, new, lag)
    else:
        found = [glitch for glitch in own if _outdoes(glitch, old)]
    return [_finding(glitch, new, sr) for glitch in _named_once(found, SAME_PLACE_SECONDS * new.rate)[:MOST_LISTED]]


def _is_padding(glitch: Glitch, new: Fingerprint) -> bool:
    """Many models lose their last frames, and their callers fill up with zeros."""
    return glitch.kind in ("dropout", "click") and glitch.start > new.length - PADDING_SECONDS * new.rate


def _outdoes(glitch: Glitch, old: Fingerprint) -> bool:
    bars = [before.strength_db + GROWTH_DB[glitch.kind] for before in old.strongest(glitch.kind)]
    return glitch.strength_db >= max([LEAST_UNTIMED_DB[glitch.kind], *bars])


def _is_new(glitch: Glitch, old: Fingerprint, new: Fingerprint, lag: int) -> bool:
    if glitch.strength_db < LEAST_DB[glitch.kind]:
        return False
    if glitch.kind == "click":
        cell, reach = old.grid.peak_cell, old.grid.peak_cell // 4
        before = old.peaks_db[max(glitch.start - lag - reach, 0) // cell : (glitch.start - lag + reach) // cell + 1]
        return len(before) > 0 and glitch.height_db + old.rms_db > before.max() + GROWTH_DB["click"]
    stored = old.strongest(glitch.kind)
    moved = replace(glitch, start=glitch.start - lag, stop=glitch.stop - lag)
    everywhere = glitch.kind in ("clipping", "block_edges")
    rivals = [before for before in stored if everywhere or before.is_near(moved, SAME_PLACE_SECONDS * old.rate)]
    if len(stored) == old.most_stored:
        rivals.append(stored[-1])  # it may have had one here that was too weak to store
    return all(glitch.strength_db > before.strength_db + GROWTH_DB[glitch.kind] for before in rivals)


def _named_once(glitches: list[Glitch], within: float) -> list[Glitch]:
    """A gap or a repeat has clicks at its ends and changes the level, so each place gets its most telling name."""
    order = ["clipping", "block_edges", "repeat", "dropout", "click", "unexplained"]
    kept: list[Glitch] = []
    for glitch in sorted(glitches, key=lambda glitch: (order.index(glitch.kind), -glitch.strength_db)):
        if not any(glitch.is_near(other, within) for other in kept):
            kept.append(glitch)
        if len(kept) == MOST_LISTED:
            break
    return sorted(kept, key=lambda glitch: glitch.start)


def _finding(glitch: Glitch, new: Fingerprint, sr: int | None) -> Finding:
    at, size = wording.moment(glitch.start, sr), wording.duration(glitch.stop - glitch.start, sr)
    level_db = glitch.height_db + new.rms_db
    value: float = (glitch.stop - glitch.start) / (sr or 1)
    if glitch.kind == "click":
        message = f"click at {at}"
    elif glitch.kind == "dropout":
        message = f"{size} dropout at {at}"
    elif glitch.kind == "repeat":
        message = f"{size} at {at} repeats the audio before it"
    elif glitch.kind == "clipping":
        message, value = f"clipping at {level_db:.1f} dBFS, from {at}", 10 ** (level_db / 20)
    elif glitch.kind == "block_edges":
        period = wording.samples_and_time(glitch.period, sr)
        message, value = f"a discontinuity every {period}, as at block edges, from {at}", glitch.period
    else:
        message, value = f"the level is {glitch.height_db:+.1f} dB off for {size} at {at}", glitch.height_db
    start, end = (glitch.start / sr, glitch.stop / sr) if sr else (None, None)
    return Finding(glitch.kind, message, None, start, end, value)
