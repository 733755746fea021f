"""`diff`: a snapshot against its golden. It serves one pair, a stored waveform, and each file of a corpus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from ... import finding_of, wording
from ...audio.facts import Outline
from ...compare.snapshot import Snapshot
from ...corpus.rows import BASELINE
from ...dsp.arrays import Span
from ...findings import Finding, merged
from ...metrics.record import Metric
from ..settings import Settings
from .allowance import changed_cells, changed_spans
from .exact import sample_changes
from .improvements import model_changes
from .levels import level_changes
from .scores import ChannelChange, channel_changes, definition_changes
from .sound import sound_changes

GOLDEN = "the golden"


@dataclass(frozen=True)
class Diff:
    changes: tuple[Finding, ...]  # Each of these fails the check.
    scores: tuple[ChannelChange, ...]  # Every score that can be compared is here, moved or not.
    is_rerun: bool  # The output is the golden's: it has its waveform or, where reruns differ, its sound.
    spans: tuple[Span, ...] | None  # The waveform changed here. It is None if the two have other shapes.


def diff_files(
    pairs: Mapping[tuple[str, str], tuple[Snapshot, Snapshot]], metrics: Sequence[Metric], settings: Settings
) -> dict[tuple[str, str], Diff]:
    """The `diff` of each method and file. Whether a method has another model shows in all its files together."""
    diffs = {
        key: diff(*pair, metrics, settings.for_inputs() if key[0] == BASELINE else settings)
        for key, pair in pairs.items()
    }
    if not settings.mode.has_bar:
        return diffs
    changes = scores_by_metric(diffs)
    replaced = {method for (method, _), own in changes.items() if method != BASELINE and _shows_another_model(own)}
    for key, found in diffs.items():
        if key[0] in replaced and found.changes:
            diffs[key] = diff(*pairs[key], metrics, settings, is_another_model=True)
    return diffs


def scores_by_metric(diffs: Mapping[tuple[str, str], Diff]) -> dict[tuple[str, str], dict[str, list[ChannelChange]]]:
    """For each method and metric, the changes of score by clip."""
    changes: dict[tuple[str, str], dict[str, list[ChannelChange]]] = defaultdict(lambda: defaultdict(list))
    for (method, clip), found in diffs.items():
        for change in found.scores:
            changes[method, change.metric.name][clip].append(change)
    return changes


def _shows_another_model(by_clip: Mapping[str, list[ChannelChange]]) -> bool:
    """Whether one metric's mean rose, or most files lost more than a faint glitch costs."""
    changes = [change for own in by_clip.values() for change in own]
    metric, gains = changes[0].metric, [own.gain for own in changes]
    return fmean(gains) > metric.tolerance or median(gains) < -metric.lossy_tolerance


def diff(
    old: Snapshot, new: Snapshot, metrics: Sequence[Metric], settings: Settings, is_another_model: bool = False
) -> Diff:
    redefined = definition_changes(old.metrics, new.metrics)
    setup = [*_reference_changes(old, new), *redefined]
    # Without a reference, a better model may as well have another length or latency.
    timed = not (settings.mode.has_bar and new.reference is None)
    changes, spans = _shape_changes(old, new, timed), None
    if old.is_comparable(new) and old.output.has_shape_of(new.output):
        spans = tuple(changed_spans(old, new, settings))
    same = spans == ()
    comparable = [metric for metric in metrics if metric.name not in {finding.value for finding in redefined}]
    scores = tuple(channel_changes(old, new, comparable, settings, same))
    if old.is_comparable(new):
        # Equal waveforms have one delay, even where a near tie between two lags was settled differently.
        changes += _delay_changes(old, new, settings) if setup or not same else []
        if old.fingerprints and new.fingerprints and (not same or "waveform" in settings.tolerance):
            if settings.mode.has_bar:
                # No fault raises a score, so a file's own gain shows another model too.
                replaced = {own.channel for own in scores if is_another_model or own.gain > 0}
                found = model_changes(old, new, replaced, settings, timed, in_step=not changes)
            else:
                found = sound_changes(old, new, settings, timed, in_step=not changes)
            # A delay that was measured against the reference is the more exact one.
            said = {finding.kind for finding in changes}
            changes += [finding for finding in found if finding.kind not in said]
        if old.inverted != new.inverted:
            changes.append(finding_of.polarity(range(new.channels), new.channels).adding(f"against {GOLDEN}"))
        # Where reruns differ, the distances judge the level and the spectrum.
        judged = {finding.kind for finding in changes}
        if settings.mode.reruns_differ and old.fingerprints:
            judged |= {"gain", "bands"}
        changes += [finding for finding in level_changes(old, new, settings) if finding.kind not in judged]
        if settings.judges("waveform") and spans:
            changes.append(finding_of.waveform())
        elif settings.judges("waveform") and old.output.sketches[0].bits < settings.sketch_bits:
            setup.append(finding_of.metric("the golden's sketch is too coarse for this waveform tolerance"))
    if settings.mode.is_exact and spans is not None:
        changes += sample_changes(old, new)
    is_rerun = not changes if settings.mode.is_exact else same or (settings.mode.reruns_differ and not changes)
    return Diff((*setup, *changes), scores, is_rerun, spans)


def _reference_changes(old: Snapshot, new: Snapshot) -> list[Finding]:
    if old.match != new.match:
        return [finding_of.metric(f"match is {new.match!r}, and was {old.match!r}")]
    if old.resampled_from != new.resampled_from:
        rates = [side.resampled_from or side.sr for side in (old, new)]
        how = f"it is at {rates[1]} Hz, and was at {rates[0]} Hz" if rates[0] != rates[1] else None
    elif old.reference and new.reference:
        how = _how_it_differs(old.reference, new.reference)
    else:
        how = "the golden has none" if new.reference else "the test passes none" if old.reference else None
    return [finding_of.reference(how)] if how else []


def _how_it_differs(old: Outline, new: Outline) -> str | None:
    """A reference is held to the default tolerance, whatever the test allows its output."""
    channels = len(old.levels_db)
    if not old.has_shape_of(new):
        shapes = [f"{side.frames} samples in {wording.count(len(side.levels_db), 'channel')}" for side in (old, new)]
        return f"it has {shapes[1]}, and had {shapes[0]}" if shapes[0] != shapes[1] else "it has another rate"
    for index in range(channels):
        if changed_cells(old, new, index, Settings()).any():
            level_db = new.levels_db[index] - old.levels_db[index]
            return f"its samples differ{wording.on_channel(index, channels)}, and its level by {level_db:+.2f} dB"
    return None


def _shape_changes(old: Snapshot, new: Snapshot, timed: bool) -> list[Finding]:
    findings = []
    if old.sr != new.sr:
        findings.append(finding_of.stated_rate(new.sr, old.sr, GOLDEN))
    if old.channels != new.channels:
        findings.append(finding_of.channel_count(new.channels, old.channels, GOLDEN))
    if timed and (change := new.output.frames - old.output.frames):
        size = f"{wording.samples_and_time(abs(change), new.sr)} {'longer' if change > 0 else 'shorter'}"
        findings.append(finding_of.length(new.output.frames, old.output.frames, size, GOLDEN))
    return findings


def moved_delays(old: Snapshot, new: Snapshot, tolerance: float) -> dict[int, tuple[float, float]]:
    """The old and the new delay of each channel on which another one clearly wins."""
    if "content" in (old.match, new.match):
        return {}
    # A delay that is read from envelopes is rough, and the stored one was just as rough.
    doubt = new.delay_doubt * (1 if new.match == "waveform" else 2)
    delays = enumerate(zip(old.measured_delays, new.measured_delays, strict=False))
    return {
        index: (before, after)
        for index, (before, after) in delays
        if before is not None and after is not None and abs(after - before) > tolerance + doubt
    }


def _delay_changes(old: Snapshot, new: Snapshot, settings: Settings) -> list[Finding]:
    # Two models that both fit one declared delay may still read a sample apart, since each filters in its own way.
    if settings.mode.has_bar and old.delays == new.delays and "delay" not in settings.tolerance:
        return []
    by_channel: list[list[Finding]] = [[] for _ in range(new.channels)]
    for index, (before, after) in moved_delays(old, new, settings.of_fact("delay")).items():
        was = f"which had a delay of {before:g}" if before else "which was on time"
        by_channel[index].append(finding_of.delay(after - before, new.sr, GOLDEN).adding(was))
    return merged(by_channel)
