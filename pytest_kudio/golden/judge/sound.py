"""Whether an output whose waveform may differ still has the golden's sound, by their fingerprints."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from ... import finding_of, wording
from ...clock import Clock
from ...compare.snapshot import Snapshot
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding, merged
from ...fingerprint.distances import DISTANCES, Reading, readings, region_of, views_of
from ...fingerprint.envelope import Contours
from ...fingerprint.glitches import new_glitches
from ...fingerprint.spectral_faults import is_inverted, lost_bands, moved, new_tones, spectral_causes, where
from ...fingerprint.views import Views
from ..settings import Settings

MOST_DISTANCES = 3
PLAIN_GAIN_DB = 0.5  # A change of level is a gain if the loud cells moved by as much, to within this.
ALIKE_SHARE = 0.1
SPECTRAL = ("spectrum", "worst_spectrum", "worst_detail", "background", "worst_background")


def sound_changes(old: Snapshot, new: Snapshot, settings: Settings, timed: bool, in_step: bool) -> list[Finding]:
    """Without `timed` the two may be other takes. Without `in_step` their length or delay has changed."""
    channels = views_of(old.fingerprints, new.fingerprints)
    faults = local_faults(old, new, timed and in_step)
    if settings.mode.reruns_differ:
        counts = Counter(finding.kind for finding in faults)
        faults = [finding for finding in faults if counts[finding.kind] > old.limits.get(finding.kind, 0)]
        causes, distances = _distance_changes(old, new, channels, settings)
        return faults + causes + ([] if _lie_at(distances, faults) else distances[:MOST_DISTANCES])
    by_channel = []
    for views in channels:
        own = lost_bands(views, new.sr) + new_tones(views, new.sr) if settings.mode.has_bar else []
        by_channel.append(own)
        # Two takes of a voice may differ in pitch.
        if abs(views.cents) > settings.of_fact("pitch") and (timed or _is_one_take(views)):
            own.append(finding_of.pitch(views.cents))
    return faults + _merged(by_channel)


def local_faults(old: Snapshot, new: Snapshot, same_timing: bool = True) -> list[Finding]:
    sides = zip(old.fingerprints, new.fingerprints, strict=True)
    return merged([new_glitches(before, now, new.sr, same_timing, new.origin) for before, now in sides])


def _is_one_take(views: Views) -> bool:
    return views.old.length == views.new.length or Contours(views.old, views.new).line_up


def _limit(name: str, old: Snapshot, settings: Settings) -> float:
    """A tolerance for `level` or `pitch` takes the place of that limit, and one for `bands` scales the others."""
    limit = old.limits.get(name, DISTANCES[name].limit)
    if name == "delay":
        return max(limit, 1000 * settings.of_fact("delay") / (old.sr or NOMINAL_RATE))
    if name in ("level", "pitch"):
        return settings.tolerance.get(name, limit)
    return limit * settings.of_fact("bands")


def _distance_changes(
    old: Snapshot, new: Snapshot, channels: Sequence[Views], settings: Settings
) -> tuple[list[Finding], list[Finding]]:
    """The causes that can be named, and each distance that is past its limit: first those that say where."""
    limits = {name: _limit(name, old, settings) for name in DISTANCES}
    passed = [reading for reading in readings(channels) if reading.size > limits[reading.name]]
    causes = [
        _causes(views, {reading.name for reading in passed if reading.channel == index}, new.sr)
        for index, views in enumerate(channels)
    ]
    routing = [finding_of.channel_swap((1, 0)) for own in passed if own.name == "order" and new.channels == 2]
    for index in sorted({own.channel for own in passed if own.name in ("width", "worst_width")}):
        if is_inverted(channels[index]):
            routing.append(finding_of.polarity([index], new.channels).adding("or the channel beside it is"))
    furthest: dict[str, Reading] = {}
    for reading in sorted(passed, key=lambda own: (-own.axes, limits[own.name] / own.size)):
        furthest.setdefault(reading.name, reading)
    distances = [_finding(own, limits[own.name], own.name in old.limits, new) for own in furthest.values()]
    return routing + _merged(causes), distances


def _lie_at(distances: list[Finding], faults: list[Finding]) -> bool:
    """Whether the distances only follow from local faults, because each one that has a place overlaps one."""
    placed, places = (
        [(own.start, own.end) for own in side if own.start is not None and own.end is not None]
        for side in (distances, faults)
    )
    return bool(placed) and all(any(start <= last and first <= end for first, last in places) for start, end in placed)


def _causes(views: Views, passed: set[str], sr: int | None) -> list[Finding]:
    """These only name what the distances have decided."""
    causes = []
    if "delay" in passed:
        causes.append(finding_of.delay(round(views.delay), sr, "the golden").adding("roughly"))
    if "pitch" in passed:
        causes.append(finding_of.pitch(views.cents))
    elif passed.intersection(SPECTRAL):
        causes += spectral_causes(views, sr)
    if "level" in passed and abs(views.gain_db - Contours(views.old, views.new).gain_db) < PLAIN_GAIN_DB:
        causes.append(finding_of.gain(views.gain_db))
    return causes


def _merged(by_channel: list[list[Finding]]) -> list[Finding]:
    """Figures differ a little between channels, so the first channel's finding stands for those that are like it."""

    def shared(finding: Finding) -> Finding:
        alike = (own for own in by_channel[0] if own.kind == finding.kind and isinstance(own.value, (int, float)))
        return next((own for own in alike if math.isclose(own.value, finding.value, rel_tol=ALIKE_SHARE)), finding)

    return merged([list(map(shared, findings)) for findings in by_channel])


def _finding(reading: Reading, limit: float, is_from_reruns: bool, new: Snapshot) -> Finding:
    distance, place, most = DISTANCES[reading.name], None, ""
    if reading.view and reading.axes:
        region, frames = region_of(reading.view, new.sr or NOMINAL_RATE), new.output.frames
        if region.span:
            place = Clock(new.sr, new.origin).place(max(region.span[0], 0), min(region.span[1], frames), frames)
        parts = [moved(region.change_db), region.band and where(region.band, new.sr), place.during if place else None]
        most = " ".join(filter(None, parts))
    found = finding_of.distance(distance.title, reading.size, limit, distance.unit, is_from_reruns, place)
    found = found.adding(f"and is {most}") if most else found
    if not distance.is_between_channels:
        return found.on_channel(reading.channel, new.channels)
    pair = wording.listed([wording.channel(reading.channel + step, new.channels) for step in (-1, 0)])
    return found.adding(f"for {pair}") if new.channels > 2 else found
