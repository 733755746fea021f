"""The local faults that a new output has and its golden did not."""

from __future__ import annotations

from .. import finding_of, wording
from ..clock import Clock
from ..findings import Finding, rank
from ..glitches.glitch import SUSPECTS, Glitch, is_plain
from ..glitches.scan import BLOCK_CELLS
from ..glitches.whitening import cell_size
from .envelope import OLD_PAUSE_DB, Contours
from .record import Fingerprint

SAME_PLACE_SECONDS, SAME_EDGE_SECONDS = 0.02, 0.002
HELD_SECONDS = 0.04  # A streaming model holds back about this much.
DEEPER_CLIPPING_DB = 1.5
PADDING_DB = 40.0  # Padding lies this far under the sound before it.
PLOSIVE_DB, PLOSIVE_HEIGHT_DB = 26.0, -8.0  # A synthetic voice's plosives reach 22 dB, at a height of −16 dB.
MOST_NEW_GLITCHES = 5


def new_glitches(
    old: Fingerprint, new: Fingerprint, sr: int | None, same_timing: bool = True, origin: int = 0
) -> list[Finding]:
    """Without `same_timing`, unless the two line up anyway, a fault is new only if the golden has none as strong.

    `origin` is the sample of a longer clip at which the output starts.
    """
    if old.rate != new.rate:
        return []
    pair, within = Contours(old, new), SAME_PLACE_SECONDS * new.rate
    same_timing = same_timing or pair.line_up
    suspects = [glitch for glitch in new.glitches if is_plain(glitch)]
    excused = [*new.inherited, *(glitch for glitch in suspects if _is_early_stop(glitch, pair, same_timing))]
    if same_timing:
        found = [glitch for glitch in suspects if _is_new(glitch, pair)] + pair.bursts()
    else:
        found = [glitch for glitch in suspects if _outdoes(glitch, old.strongest(glitch.kind))]
        found = [glitch for glitch in found if _is_plain_by_itself(glitch)]
    found = [
        glitch
        for glitch in found
        if not any(_is_part_of(glitch, other, SAME_EDGE_SECONDS * new.rate) for other in excused)
    ]
    if same_timing:
        found += pair.level_changes()
    return [_finding(glitch, new, Clock(sr, origin)) for glitch in _named_once(found, new, within)]


def _is_plain_by_itself(glitch: Glitch) -> bool:
    is_faint = glitch.kind == "click" and glitch.height_db < PLOSIVE_HEIGHT_DB
    return glitch.strength_db >= (PLOSIVE_DB if is_faint else SUSPECTS[glitch.kind].untimed)


def _is_early_stop(stop: Glitch, pair: Contours, same_timing: bool) -> bool:
    """Many models lose the frames that they hold when their input ends or falls silent."""
    new, resumed = pair.new, stop.start + round(HELD_SECONDS * pair.new.rate)
    if stop.kind == "click" and resumed >= new.length:  # Where only rumble stops, there is a step and no gap.
        before_db = new.cells_db[max(stop.start // new.grid.level_cell - 1, 0)]
        return new.may_end_below(before_db - PADDING_DB)
    if stop.kind != "dropout":
        return False
    if resumed >= new.length:
        return True
    return same_timing and pair.had_a_pause(resumed, stop.stop) and not pair.had_a_pause(stop.start, resumed)


def _is_part_of(glitch: Glitch, other: Glitch, within: float) -> bool:
    if glitch.kind != "click":
        return glitch == other
    return any(glitch.start - within <= edge <= glitch.stop + within for edge in (other.start, other.stop))


def _outdoes(glitch: Glitch, rivals: list[Glitch]) -> bool:
    return all(glitch.strength_db > rival.strength_db + SUSPECTS[glitch.kind].growth for rival in rivals)


def _is_new(glitch: Glitch, pair: Contours) -> bool:
    if glitch.kind == "click":
        return pair.growth_db(glitch) > SUSPECTS["click"].growth
    if glitch.kind == "dropout" and pair.fell_too(glitch):
        return False
    old, moved = pair.old, glitch.later(-pair.lag)
    stored = old.strongest(glitch.kind)
    if glitch.kind in ("dropout", "repeat"):
        if _had_its_edges(moved, old, SAME_EDGE_SECONDS * old.rate + old.grid.level_cell * bool(pair.lag)):
            return False
        within = SAME_PLACE_SECONDS * old.rate
    else:
        within = BLOCK_CELLS * cell_size(old.rate)
    rivals = [rival for rival in stored if rival.is_near(moved, within)]
    if glitch.kind == "clipping":  # Noise blurs flat tops, but leaves their height.
        return all(glitch.height_db < rival.height_db - DEEPER_CLIPPING_DB for rival in rivals)
    if len(stored) == old.most_stored:
        rivals.append(stored[-1])  # It may have had one here that was too weak to store.
    return _outdoes(glitch, rivals)


def _had_its_edges(glitch: Glitch, old: Fingerprint, within: float) -> bool:
    """Noise that half hid a gap or a repeat leaves its ends where they were, if only as clicks."""
    edges = [edge for rival in old.glitches for edge in (rival.start, rival.stop)]
    return all(any(abs(end - edge) <= within for edge in edges) for end in (glitch.start, glitch.stop))


def _named_once(glitches: list[Glitch], new: Fingerprint, within: float) -> list[Glitch]:
    """A gap or a repeat has clicks at its ends and changes the level, so each place gets its most telling name."""
    kept: list[Glitch] = []
    for glitch in sorted(glitches, key=lambda glitch: (rank(glitch.kind), -glitch.strength_db)):
        # Flat tops reach from the first to the last, and can pass for gaps, but not for silent ones.
        rivals = [other for other in kept if other.kind != "clipping" or not _is_silent_gap(glitch, new)]
        if not any(glitch.is_near(other, within) for other in rivals):
            kept.append(glitch)
        if len(kept) == MOST_NEW_GLITCHES:
            break
    return sorted(kept, key=lambda glitch: glitch.start)


def _is_silent_gap(glitch: Glitch, new: Fingerprint) -> bool:
    middle = min((glitch.start + glitch.stop) // 2 // new.grid.level_cell, len(new.cells_db) - 1)
    return glitch.kind == "dropout" and bool(new.cells_db[middle] < new.rms_db + OLD_PAUSE_DB)


def _finding(glitch: Glitch, new: Fingerprint, clock: Clock) -> Finding:
    place = clock.place(glitch.start, glitch.stop)
    if glitch.kind == "click":
        return finding_of.click(place)
    if glitch.kind == "dropout":
        return finding_of.dropout(place, is_rough=True)
    if glitch.kind == "noise":
        return finding_of.noise_burst(place)
    if glitch.kind == "repeat":
        return finding_of.repeat(glitch.period, place)
    if glitch.kind == "clipping":
        return finding_of.clipping(10 ** ((glitch.height_db + new.rms_db) / 20), place)
    if glitch.kind == "block_edges":
        return finding_of.block_edges(glitch.period, clock.sr, place=place)
    size = wording.duration(place.samples, clock.sr)
    what = f"the level is {glitch.height_db:+.1f} dB off for {size} at {place.moment}"
    return finding_of.unexplained(what, glitch.height_db, place)
