"""The local faults that a new output has and its golden did not."""

from __future__ import annotations

from dataclasses import replace

from .. import wording
from ..findings import Finding
from ..glitches.glitch import Glitch, is_plain
from .envelope import Envelopes
from .record import Fingerprint

# How strong a suspect must be where the golden cannot show what was in its place.
LEAST_UNTIMED_DB = {"click": 24.0, "dropout": 32.0, "repeat": 25.0, "clipping": 6.0, "block_edges": 16.0}
# By how much it must outdo the golden's own, which rounding or another seed moves by less.
GROWTH_DB = {"click": 6.0, "dropout": 10.0, "repeat": 10.0, "clipping": 5.0, "block_edges": 4.0}
SAME_PLACE_SECONDS = 0.02
HELD_SECONDS = 0.04  # about as much as a streaming model holds back
MOST_LISTED = 5


def new_glitches(old: Fingerprint, new: Fingerprint, sr: int | None, same_timing: bool = True) -> list[Finding]:
    """Without `same_timing` the two share no clock, and a fault is new if the golden has none as strong."""
    if old.rate != new.rate:
        return []
    pair, within = Envelopes(old, new), SAME_PLACE_SECONDS * new.rate
    suspects = [glitch for glitch in new.glitches if is_plain(glitch)]
    excused = [*new.inherited, *(gap for gap in new.glitches if _is_early_stop(gap, pair, same_timing))]
    if same_timing:
        found = [glitch for glitch in suspects if _is_new(glitch, pair)] + pair.bursts()
    else:
        found = [glitch for glitch in suspects if _outdoes(glitch, old.strongest(glitch.kind))]
        found = [glitch for glitch in found if glitch.strength_db >= LEAST_UNTIMED_DB[glitch.kind]]
    found = [glitch for glitch in found if not any(_is_part_of(glitch, other, within / 10) for other in excused)]
    if same_timing:
        found += pair.level_changes()
    return [_finding(glitch, new, sr) for glitch in _named_once(found, within)]


def _is_early_stop(gap: Glitch, pair: Envelopes, same_timing: bool) -> bool:
    """Many models lose the frames that they hold when their input ends or falls silent."""
    if gap.kind != "dropout":
        return False
    resumed = gap.start + round(HELD_SECONDS * pair.new.rate)
    return resumed >= pair.new.length or (same_timing and pair.had_a_pause(resumed, gap.stop))


def _is_part_of(glitch: Glitch, other: Glitch, within: float) -> bool:
    if glitch.kind != "click":
        return glitch == other
    return any(glitch.start - within <= edge <= glitch.stop + within for edge in (other.start, other.stop))


def _outdoes(glitch: Glitch, rivals: list[Glitch]) -> bool:
    return all(glitch.strength_db > rival.strength_db + GROWTH_DB[glitch.kind] for rival in rivals)


def _is_new(glitch: Glitch, pair: Envelopes) -> bool:
    if glitch.kind == "click":
        return pair.growth_db(glitch) > GROWTH_DB["click"]
    stored = pair.old.strongest(glitch.kind)
    if glitch.kind in ("clipping", "block_edges"):
        return _outdoes(glitch, stored)
    moved = replace(glitch, start=glitch.start - pair.lag, stop=glitch.stop - pair.lag)
    rivals = [rival for rival in stored if rival.is_near(moved, SAME_PLACE_SECONDS * pair.old.rate)]
    if len(stored) == pair.old.most_stored:
        rivals.append(stored[-1])  # it may have had one here that was too weak to store
    return _outdoes(glitch, rivals)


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
