"""Whether a stored fact has changed: shape, level, DC, bands, or the reference."""

from __future__ import annotations

from .. import wording
from ..audio.facts import SILENT_DB, octave_centres
from ..audio.spectra import NOMINAL_RATE
from ..diagnosis.level import gain_finding
from ..diagnosis.merging import merged
from ..findings import Finding
from .allowance import Allowance, changed_cells, same_shape
from .format import Entry
from .settings import Settings

RISE_SHARE, FALL_SHARE = (
    0.1,
    0.01,
)  # of the waveform tolerance: noise can fill an empty band, but not empty one
LOSSY_SHARE = 1e-5  # a codec drops and restores bands this faint at random
LOSSY_DC = 0.02  # of the RMS


def shape_changes(old: Entry, new: Entry) -> list[Finding]:
    findings = []
    if old["sr"] != new["sr"]:
        rates = [f"{entry['sr']} Hz" if entry["sr"] else "not given" for entry in (old, new)]
        findings.append(Finding("sample_rate", f"the sample rate is {rates[1]}, and was {rates[0]}", value=new["sr"]))
    if (before := len(old["level_db"])) != (after := len(new["level_db"])):
        findings.append(
            Finding(
                "channel_count",
                f"processed has {wording.count(after, 'channel')}, and had {before}",
                value=after,
            )
        )
    if change := new["frames"] - old["frames"]:
        size = f"{wording.samples_and_time(abs(change), new['sr'])} {'longer' if change > 0 else 'shorter'}"
        findings.append(
            Finding(
                "length",
                f"the length is {new['frames']} samples, and was {old['frames']}: {size}",
                value=change,
            )
        )
    return findings


def is_comparable(old: Entry, new: Entry) -> bool:
    return bool(old["sr"] == new["sr"] and len(old["level_db"]) == len(new["level_db"]))


def level_changes(old: Entry, new: Entry, settings: Settings) -> list[Finding]:
    """For comparable entries. DC and bands are judged where they are stored and the mode asks for them."""
    by_channel = []
    for index, (before, after) in enumerate(zip(old["level_db"], new["level_db"], strict=True)):
        allowance, findings = Allowance.of(old, new, index, settings), []
        rounding = allowance.rounding_power(2) ** 0.5
        if moved := _moved(before, after, settings.of_fact("level"), rounding):
            findings.append(_level_finding(before, after))
        if settings.mode != "no_worse" and "dc" in old:
            change = new["dc"][index] - old["dc"][index] * (
                10 ** ((after - before) / 20) if moved and before > SILENT_DB else 1
            )
            share = LOSSY_DC if settings.mode == "lossy" else allowance.share**0.5
            if abs(change) > share * allowance.power**0.5 + rounding:
                message = f"the DC offset is {new['dc'][index]:+.3g}, and was {old['dc'][index]:+.3g}"
                findings.append(Finding("dc_offset", message, value=change))
            if min(before, after) > SILENT_DB:
                findings += _band_changes(old, new, index, allowance, after - before if moved else 0.0)
        by_channel.append(findings)
    return merged(by_channel)


def _moved(before_db: float, after_db: float, tolerance_db: float, slack: float) -> bool:
    """Amplitudes differ by no more than the amplitude of what is added, so `slack` is a true bound."""
    low, high = sorted((10 ** (before_db / 20), 10 ** (after_db / 20)))
    return high > low * 10 ** (min(tolerance_db, 2000) / 20) + slack


def _level_finding(before: float, after: float) -> Finding:
    if min(before, after) > SILENT_DB:
        return gain_finding(10 ** ((after - before) / 20))
    return Finding("silence", "it is silent, and had sound" if after < before else "it has sound, and was silent")


def _band_changes(old: Entry, new: Entry, index: int, allowance: Allowance, gain_db: float) -> list[Finding]:
    sr, changes = new["sr"] or NOMINAL_RATE, {}
    for centre, before, after in zip(
        octave_centres(sr), old["octaves_db"][index], new["octaves_db"][index], strict=False
    ):
        share = allowance.share * (RISE_SHARE if after > before else FALL_SHARE)
        share = max(share, LOSSY_SHARE) if allowance.settings.mode == "lossy" else share
        slack = (share * allowance.power + allowance.rounding_power(2)) ** 0.5
        # A band that only follows the level is no second change, and neither is one that stayed put.
        if all(_moved(before, level, allowance.settings.of_fact("bands"), slack) for level in (after, after - gain_db)):
            changes[centre] = after - before
    if not changes:
        return []
    largest = sorted(sorted(changes, key=lambda centre: -abs(changes[centre]))[:4])
    parts = [f"{changes[centre]:+.2f} dB at {wording.frequency(centre / sr, new['sr'])}" for centre in largest]
    more = f", and {len(changes) - len(largest)} more" if len(changes) > len(largest) else ""
    return [Finding("bands", f"octave bands moved: {', '.join(parts)}{more}", value=tuple(changes.items()))]


def reference_changes(old: Entry, new: Entry) -> list[Finding]:
    """Of two outlines, always at the default tolerance."""
    if not same_shape(old, new):
        shapes = [f"{e['frames']} samples in {wording.count(len(e['level_db']), 'channel')}" for e in (old, new)]
        how = f"it has {shapes[1]}, and had {shapes[0]}" if shapes[0] != shapes[1] else "it has another rate"
    elif changed := [i for i in range(len(old["level_db"])) if changed_cells(old, new, i, Settings()).any()]:
        level_db = new["level_db"][changed[0]] - old["level_db"][changed[0]]
        where = wording.on_channel(changed[0], len(old["level_db"]))
        how = f"its samples differ{where}, and its level by {level_db:+.2f} dB"
    else:
        return []
    return [Finding("reference", f"the reference is not the one that was recorded: {how}")]
