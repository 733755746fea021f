"""Whether the level, the DC or an octave band has moved since the golden."""

from __future__ import annotations

from ... import wording
from ...audio.facts import SILENT_DB, octave_centres
from ...compare.snapshot import Snapshot
from ...diagnosis.amplitude.level import gain_finding
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding, merged
from ..settings import Settings
from .allowance import Allowance

RISE_SHARE, FALL_SHARE = 0.1, 0.01  # of the waveform tolerance: noise can fill an empty band, but not empty one
LOSSY_SHARE = 1e-5  # a codec drops and restores bands this faint at random
LOSSY_DC = 0.04  # of the RMS: Griffin-Lim turns rumble into this much
MOST_BANDS = 4


def level_changes(old: Snapshot, new: Snapshot, settings: Settings) -> list[Finding]:
    """For comparable snapshots. DC and bands are judged where the golden has them."""
    by_channel = []
    for index, (before, after) in enumerate(zip(old.output.levels_db, new.output.levels_db, strict=True)):
        allowance, findings = Allowance.of(old.output, new.output, index, settings), []
        rounding = allowance.rounding_power(2) ** 0.5
        if moved := _moved(before, after, settings.of_fact("level"), rounding):
            findings.append(_level_finding(before, after))
        gain_db = after - before if moved and before > SILENT_DB else 0.0
        if old.dc and not settings.is_ratchet:
            change = new.dc[index] - old.dc[index] * 10 ** (gain_db / 20)
            allowed = (allowance.share * allowance.power) ** 0.5
            if settings.mode == "lossy":
                # A rebuilt phase scrambles the DC that the golden has, and a denoiser passes a varying part of it.
                change = max(abs(new.dc[index]) - 2 * abs(old.dc[index]), 0)
                allowed = LOSSY_DC * allowance.power**0.5
            if abs(change) > allowed + rounding:
                message = f"the DC offset is {new.dc[index]:+.3g}, and was {old.dc[index]:+.3g}"
                findings.append(Finding("dc_offset", message, value=new.dc[index] - old.dc[index]))
        if old.octaves_db and settings.judges("bands") and min(before, after) > SILENT_DB:
            findings += _band_changes(old, new, index, allowance, gain_db)
        by_channel.append(findings)
    return merged(by_channel)


def _moved(before_db: float, after_db: float, tolerance_db: float, slack: float) -> bool:
    """Amplitudes differ by no more than the amplitude of what is added, so `slack` is a true bound."""
    low, high = sorted((10 ** (before_db / 20), 10 ** (after_db / 20)))
    return high > low * 10 ** (min(tolerance_db, -2 * SILENT_DB) / 20) + slack


def _level_finding(before: float, after: float) -> Finding:
    if min(before, after) > SILENT_DB:
        return gain_finding(10 ** ((after - before) / 20))
    return Finding("silence", "it is silent, and had sound" if after < before else "it has sound, and was silent")


def _band_changes(old: Snapshot, new: Snapshot, index: int, allowance: Allowance, gain_db: float) -> list[Finding]:
    sr, changes = new.sr or NOMINAL_RATE, {}
    for centre, before, after in zip(octave_centres(sr), old.octaves_db[index], new.octaves_db[index], strict=False):
        share = allowance.share * (RISE_SHARE if after > before else FALL_SHARE)
        share = max(share, LOSSY_SHARE) if allowance.settings.mode == "lossy" else share
        slack = (share * allowance.power + allowance.rounding_power(2)) ** 0.5
        # A band that only follows the level is no second change, and neither is one that stayed put.
        if all(_moved(before, level, allowance.settings.of_fact("bands"), slack) for level in (after, after - gain_db)):
            changes[centre] = after - before
    if not changes:
        return []
    largest = sorted(sorted(changes, key=lambda centre: -abs(changes[centre]))[:MOST_BANDS])
    parts = [f"{changes[centre]:+.2f} dB at {wording.frequency(centre / sr, new.sr)}" for centre in largest]
    more = f", and {len(changes) - len(largest)} more" if len(changes) > len(largest) else ""
    return [Finding("bands", f"octave bands moved: {', '.join(parts)}{more}", value=tuple(changes.items()))]
