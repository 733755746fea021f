"""What another model changes besides its scores. Where scores are a bar, an improvement must not fail on any of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...audio.facts import SILENT_DB
from ...compare.snapshot import Snapshot
from ...dsp.decibels import power_db
from ...findings import Finding, merged
from ...fingerprint.envelope import LEAST_BURST_DB, Contours
from ...fingerprint.glitches import new_glitches
from ...glitches.glitch import SUSPECTS, Glitch, is_plain
from ...glitches.periods import FEWEST_BLOCKS
from ...metrics.energy import SUPPRESSION
from ..settings import Settings
from .sound import sound_changes

OTHER_SOUND_DB = 1.0  # An output is cleaner or noisier if the rest moved this far against the reference in it.
ROUNDED_SHARE = 0.005  # A golden's correlation has three digits, and cannot tell smaller shares apart.
OTHER_MODEL_DB = 1.5  # Another model moves a fifth of the peaks this far. A local fault or rounding does not.
# A bared plosive seldom stands this far over its surroundings, and seldom reaches the second figure once its height
# over the clip's RMS is added.
BARED_CLICK_DB, BARED_CLICK_SUM_DB = 12.0, 8.0
BARED_GRID_DB = -12.0  # An adaptive filter's updates stay this far under the RMS, and a lost sample or state does not.
IN_TUNE_CORRELATION = 0.2  # A pitch that is off by a few cents leaves no waveform this like its reference.


def model_changes(
    old: Snapshot, new: Snapshot, replaced: set[int], settings: Settings, timed: bool, in_step: bool
) -> list[Finding]:
    """`sound_changes`, less those that come with any other model. The scores show one on the `replaced` channels."""
    fingerprints, clicks = list(new.fingerprints), []
    for index, (before, now) in enumerate(zip(old.fingerprints, new.fingerprints, strict=True)):
        own: list[Finding] = []
        if is_leftover(old, new, index):
            # What is left may sound like anything. Only a click is too short to show in the suppression.
            fingerprints[index] = before
            allowed_db = max(now.rms_db - before.rms_db, 0) + SUSPECTS["click"].growth
            if now.peaks_db.max() > before.peaks_db.max() + allowed_db:
                own = [finding for finding in new_glitches(before, now, new.sr) if finding.kind == "click"]
        elif (
            old.reference and index in replaced and (contours := Contours(before, now)).peak_scatter_db > OTHER_MODEL_DB
        ):
            bared = {glitch for glitch in now.glitches if is_plain(glitch) and _is_bared(glitch, contours)}
            fingerprints[index] = replace(now, inherited=now.inherited | bared)
        clicks.append(own)
    found = sound_changes(old, replace(new, fingerprints=tuple(fingerprints)), settings, timed, in_step)
    correlations = [value for value in old.correlations + new.correlations if value is not None]
    is_in_tune = bool(old.correlations and new.correlations) and min(correlations) >= IN_TUNE_CORRELATION
    if is_in_tune and "pitch" not in settings.tolerance:
        found = [finding for finding in found if finding.kind != "pitch"]
    return found + merged(clicks)


def is_leftover(old: Snapshot, new: Snapshot, index: int) -> bool:
    """Whether a channel should be silent. One that is merely unused has no score, and must stay as it is."""
    if not (old.reference and new.reference):
        return False
    is_silent = all(side.levels_db[index : index + 1] == (SILENT_DB,) for side in (old.reference, new.reference))
    return is_silent and any(values[index] is not None for values in new.scores.values())


def _is_bared(glitch: Glitch, contours: Contours) -> bool:
    """Whether it is as faint as the plosives, pauses and held vowels that one model bares and another hides."""
    if glitch.kind == "block_edges":
        before, now = contours.peaks_db
        return int(np.count_nonzero(now > np.maximum(before + LEAST_BURST_DB, BARED_GRID_DB))) < FEWEST_BLOCKS
    if glitch.kind == "click" and not contours.is_filtered(1):  # A golden cannot show the plosives of a band it lacks.
        return glitch.strength_db < max(BARED_CLICK_DB, BARED_CLICK_SUM_DB - glitch.height_db)
    return glitch.kind != "clipping" and glitch.strength_db < SUSPECTS[glitch.kind].untimed


def other_sound_db(old: Snapshot, new: Snapshot, index: int, settings: Settings) -> float:
    """How far other sound rose against the reference's own, where that explains a channel's level; or else 0.

    The part of the output that is the reference must have kept its level, or have risen towards the reference's.
    """
    if not (settings.mode.has_bar and old.correlations and new.correlations and new.reference):
        return 0.0
    (was_db, other_was_db), (now_db, other_now_db) = _parts_db(old, index), _parts_db(new, index)
    change_db, tolerance_db = (other_now_db - now_db) - (other_was_db - was_db), settings.of_fact("level")
    is_kept = was_db - tolerance_db <= now_db <= max(was_db, new.reference.levels_db[index]) + tolerance_db
    return change_db if is_kept and abs(change_db) > OTHER_SOUND_DB else 0.0


def _parts_db(snapshot: Snapshot, index: int) -> tuple[float, float]:
    """The level of the reference in a channel, and that of all else."""
    share, level_db = (snapshot.correlations[index] or 0) ** 2, snapshot.output.levels_db[index]
    return level_db + power_db(share), level_db + power_db(1 - share + ROUNDED_SHARE)


def explains_level(old: Snapshot, new: Snapshot, index: int, settings: Settings) -> bool:
    """Whether a change of level only follows from an improvement, or is what the suppression judges."""
    if settings.mode.has_bar and is_leftover(old, new, index):
        return new.output.levels_db[index] < old.output.levels_db[index] or SUPPRESSION.name in new.scores
    return other_sound_db(old, new, index, settings) < 0
