"""What a better model changes besides its scores. Where scores are a bar, none of that is a fault."""

from __future__ import annotations

from dataclasses import replace

from ...audio.facts import SILENT_DB
from ...compare.snapshot import Snapshot
from ...dsp.decibels import power_db
from ...findings import Finding, merged
from ...fingerprint.glitches import GROWTH_DB, new_glitches
from ...metrics.energy import SUPPRESSION
from ..settings import Settings

CLOSER_DB = 1.0  # An output is closer to its reference if the share of everything else in it fell by this much.


def leftovers(old: Snapshot, new: Snapshot, settings: Settings) -> list[int]:
    """The channels that should be silent. What is left in them may sound like anything, as long as it is quiet."""
    if not (settings.mode.has_bar and old.reference and new.reference):
        return []
    levels_db = zip(old.reference.levels_db, new.reference.levels_db, strict=False)
    silent = [index for index, both in enumerate(levels_db) if max(both) == SILENT_DB]
    # A channel that is merely unused has no score, and must stay as it is.
    return [index for index in silent if any(own[index] is not None for own in new.scores.values())]


def without_leftovers(old: Snapshot, new: Snapshot, settings: Settings) -> Snapshot:
    """With the golden's own fingerprint in each channel that should be silent."""
    silent, sides = leftovers(old, new, settings), zip(old.fingerprints, new.fingerprints, strict=True)
    return replace(new, fingerprints=tuple(both[index not in silent] for index, both in enumerate(sides)))


def clicks_in_leftovers(old: Snapshot, new: Snapshot, settings: Settings) -> list[Finding]:
    """A click holds too little energy to move a score. It counts where it stands over all that the golden left."""
    by_channel: list[list[Finding]] = [[] for _ in range(new.channels)]
    for index in leftovers(old, new, settings):
        before, now = old.fingerprints[index], new.fingerprints[index]
        if now.peaks_db.max() > before.peaks_db.max() + GROWTH_DB["click"]:
            by_channel[index] = [own for own in new_glitches(before, now, new.sr) if own.kind == "click"]
    return merged(by_channel)


def explains_level(old: Snapshot, new: Snapshot, index: int, settings: Settings) -> bool:
    """Whether a channel's level only follows from more noise being removed, or less of the wanted sound."""
    before_db, after_db = old.output.levels_db[index], new.output.levels_db[index]
    if index in leftovers(old, new, settings):
        return after_db < before_db or SUPPRESSION.name in new.scores
    if not (settings.mode.has_bar and old.correlations and new.correlations and new.reference):
        return False
    old_share, new_share = ((side.correlations[index] or 0) ** 2 for side in (old, new))
    if power_db(1 - new_share) > power_db(1 - old_share) - CLOSER_DB:
        return False
    # The part of the output that is the reference must keep its level, or rise towards the reference's own.
    was_db, now_db, tolerance_db = (
        before_db + power_db(old_share),
        after_db + power_db(new_share),
        settings.of_fact("level"),
    )
    return was_db - tolerance_db <= now_db <= max(was_db, new.reference.levels_db[index]) + tolerance_db
