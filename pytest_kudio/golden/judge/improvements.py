"""What another model changes besides its scores. Where scores are a bar, an improvement must not fail on any of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...audio.facts import SILENT_DB
from ...compare.snapshot import Snapshot
from ...dsp.decibels import power_db
from ...findings import Finding, merged
from ...fingerprint.envelope import LEAST_BURST_DB, Contours
from ...fingerprint.glitches import new_glitches
from ...glitches.glitch import SUSPECTS, Glitch
from ...glitches.periods import FEWEST_BLOCKS
from ...metrics.energy import SUPPRESSION
from ..settings import Settings
from .scores import ChannelChange
from .sound import sound_changes

OTHER_SOUND_DB = 1.0  # An output is cleaner or noisier if the rest moved this far against the reference in it.
ROUNDED_SHARE = 0.005  # A golden's correlation has three digits, and cannot tell smaller shares apart.
# A plosive's height over its surroundings and its height over the clip's RMS seldom add up to this.
BARED_CLICK_DB = 8.0
CLEAN_CORRELATION = 0.995  # This is an SI-SDR of 20 dB.
IN_TUNE_CORRELATION = 0.2  # A pitch that is off by a few cents leaves no waveform this like its reference.


def model_changes(
    old: Snapshot, new: Snapshot, scores: Sequence[ChannelChange], settings: Settings, timed: bool, in_step: bool
) -> list[Finding]:
    """`sound_changes`, less those that come with any other model."""
    fingerprints, clicks = list(new.fingerprints), []
    for index, (before, now) in enumerate(zip(old.fingerprints, new.fingerprints, strict=True)):
        own: list[Finding] = []
        if _is_leftover(old, new, index):
            # What is left may sound like anything. Only a click is too short to show in the suppression.
            fingerprints[index] = before
            if (
                now.peaks_db.max()
                > before.peaks_db.max() + max(now.rms_db - before.rms_db, 0) + SUSPECTS["click"].growth
            ):
                own = [finding for finding in new_glitches(before, now, new.sr) if finding.kind == "click"]
        elif _is_another_model(old, index, scores):
            contours = Contours(before, now)
            bared = {glitch for glitch in now.glitches if _is_bared(glitch, contours)}
            fingerprints[index] = replace(now, inherited=now.inherited | bared)
        clicks.append(own)
    found = sound_changes(old, replace(new, fingerprints=tuple(fingerprints)), settings, timed, in_step)
    correlations = [value for value in old.correlations + new.correlations if value is not None]
    is_in_tune = bool(old.correlations and new.correlations) and min(correlations) >= IN_TUNE_CORRELATION
    if is_in_tune and "pitch" not in settings.tolerance:
        found = [finding for finding in found if finding.kind != "pitch"]
    return found + merged(clicks)


def _is_leftover(old: Snapshot, new: Snapshot, index: int) -> bool:
    """Whether a channel should be silent. One that is merely unused has no score, and must stay as it is."""
    if not (old.reference and new.reference):
        return False
    is_silent = all(side.levels_db[index : index + 1] == (SILENT_DB,) for side in (old.reference, new.reference))
    return is_silent and any(values[index] is not None for values in new.scores.values())


def _is_another_model(old: Snapshot, index: int, scores: Sequence[ChannelChange]) -> bool:
    """Whether a score moved further than a faint glitch can move it, which is far only in a nearly clean output."""
    moved = [own for own in scores if own.channel == index and abs(own.gain) > own.metric.lossy_tolerance]
    is_clean = not old.correlations or (old.correlations[index] or 0) > CLEAN_CORRELATION
    return bool(old.reference and moved) and (not is_clean or all(own.gain > 0 for own in moved))


def _is_bared(glitch: Glitch, contours: Contours) -> bool:
    """Another model bares other plosives and pauses, and less noise bares a grid that is no higher than the noise."""
    if glitch.kind == "block_edges":
        before, now = contours.peaks_db
        return int(np.count_nonzero(now > before + LEAST_BURST_DB)) < FEWEST_BLOCKS
    if glitch.kind == "click" and not contours.is_filtered(1):  # A golden cannot show the plosives of a band it lacks.
        return glitch.strength_db + glitch.height_db < BARED_CLICK_DB
    return glitch.kind in ("click", "dropout") and glitch.strength_db < SUSPECTS[glitch.kind].untimed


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
    if settings.mode.has_bar and _is_leftover(old, new, index):
        return new.output.levels_db[index] < old.output.levels_db[index] or SUPPRESSION.name in new.scores
    return other_sound_db(old, new, index, settings) < 0
