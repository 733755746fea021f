"""Whether the level, the DC or an octave band has moved since the golden."""

from __future__ import annotations

from ... import finding_of, wording
from ...audio.facts import LOWEST_OCTAVE_HZ, SILENT_DB, octave_centres
from ...clock import Clock
from ...compare.snapshot import Snapshot
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding, merged
from ..settings import Settings
from .allowance import Allowance
from .improvements import explains_level, is_leftover, other_sound_db

# A band may gain or lose these shares of the waveform tolerance. Noise can fill an empty band, but not empty one.
RISE_SHARE, FALL_SHARE = 0.1, 0.01
FLICKER_SHARE = 1e-5  # A codec drops and restores, at random, bands that hold this share of the power.
RERUN_DC_SHARE = 0.04  # Griffin-Lim turns rumble into a DC offset of this share of the RMS, and more in under 1 s.
MOST_BANDS = 4


def level_changes(old: Snapshot, new: Snapshot, settings: Settings) -> list[Finding]:
    """For comparable snapshots. DC and bands are judged where the golden has them."""
    by_channel = []
    for index, (before, after) in enumerate(zip(old.output.levels_db, new.output.levels_db, strict=True)):
        allowance, findings = Allowance.of(old.output, new.output, index, settings), []
        moved = _moved(before, after, settings.of_fact("level"), allowance.slack("level"))
        if moved and not explains_level(old, new, index, settings):
            is_noisier = after > before and other_sound_db(old, new, index, settings) > 0
            findings.append(finding_of.more_noise(after - before) if is_noisier else _level_finding(before, after, new))
        gain_db = after - before if moved and before > SILENT_DB else 0.0
        if old.dc and not (settings.mode.has_bar and is_leftover(old, new, index)):
            if settings.mode.reruns_differ or settings.mode.has_bar:
                # A rebuilt phase scrambles the DC that the golden has, and a denoiser passes a varying part of it.
                # Another model may also let the offset of its input through, which is not its own fault.
                known = max(abs(old.dc[index]), new.input_dc if settings.mode.has_bar else 0)
                change = max(abs(new.dc[index]) - 2 * known, 0)
                shortness = max((new.sr or NOMINAL_RATE) / new.output.frames, 1)
                allowed = max(RERUN_DC_SHARE * (shortness * allowance.power) ** 0.5, old.limits.get("dc", 0))
            else:
                # An offset that only follows the level is no second change, and neither is one that stayed put.
                change = min(abs(new.dc[index] - old.dc[index] * gain) for gain in (1, 10 ** (gain_db / 20)))
                allowed = (allowance.share * allowance.power) ** 0.5
            if change > allowed + allowance.slack("dc"):
                findings.append(finding_of.dc_offset(new.dc[index], old.dc[index]))
        if old.octaves_db and settings.judges("bands") and min(before, after) > SILENT_DB:
            findings += _band_changes(old, new, index, allowance, gain_db)
        by_channel.append(findings)
    return merged(by_channel)


def _moved(before_db: float, after_db: float, tolerance_db: float, slack: float) -> bool:
    """Amplitudes differ by no more than the amplitude of what is added, so `slack` is a true bound."""
    low, high = sorted((10 ** (before_db / 20), 10 ** (after_db / 20)))
    return high > low * 10 ** (min(tolerance_db, -2 * SILENT_DB) / 20) + slack


def _level_finding(before_db: float, after_db: float, new: Snapshot) -> Finding:
    if min(before_db, after_db) > SILENT_DB:
        return finding_of.gain(after_db - before_db)
    whole = Clock(new.sr, new.origin).place(0, new.output.frames, new.output.frames)
    return finding_of.silence(whole, "silent, and had sound" if after_db < before_db else "no longer silent")


def band_slack(allowance: Allowance, is_rise: bool) -> float:
    """The amplitude by which an octave band may rise or fall, on top of its tolerance."""
    share = allowance.share * (RISE_SHARE if is_rise else FALL_SHARE)
    share = max(share, FLICKER_SHARE) if allowance.settings.mode.reruns_differ else share
    return float((share * allowance.power + allowance.slack("bands") ** 2) ** 0.5)


def _band_changes(old: Snapshot, new: Snapshot, index: int, allowance: Allowance, gain_db: float) -> list[Finding]:
    sr, changes = new.sr or NOMINAL_RATE, {}
    for centre, before, after in zip(octave_centres(sr), old.octaves_db[index], new.octaves_db[index], strict=False):
        slack = band_slack(allowance, after > before)
        # A band that only follows the level is no second change, and neither is one that stayed put.
        if all(_moved(before, level, allowance.settings.of_fact("bands"), slack) for level in (after, after - gain_db)):
            changes[centre] = after - before
    if not changes:
        return []
    largest = sorted(sorted(changes, key=lambda centre: -abs(changes[centre]))[:MOST_BANDS])
    parts = [f"{changes[centre]:+.2f} dB at {wording.frequency(centre / sr, new.sr)}" for centre in largest]
    more = f", and {len(changes) - len(largest)} more" if len(changes) > len(largest) else ""
    unit = 1 if new.sr else 1 / sr  # Without a rate, findings count in cycles per sample.
    low_edges = {centre: centre / 2**0.5 if centre > LOWEST_OCTAVE_HZ else 0 for centre in changes}
    moved = tuple((unit * low_edges[centre], unit * centre * 2**0.5, changes[centre]) for centre in changes)
    return [finding_of.bands(f"octave bands moved: {', '.join(parts)}{more}", moved)]
