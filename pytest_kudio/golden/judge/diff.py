"""`diff`: a snapshot against its golden. It serves one pair, a stored waveform, and each file of a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import wording
from ...audio.facts import Outline
from ...audio.track import Track
from ...compare.snapshot import Snapshot
from ...dsp.arrays import spans
from ...findings import Finding, merged
from ...fingerprint.glitches import new_glitches
from ...fingerprint.spectral_change import spectral_changes
from ...metrics.record import Metric
from ..settings import Settings
from .allowance import Allowance, changed_cells, have_same_waveform
from .levels import level_changes
from .scores import Move, definition_changes, moves

CELLS_AT_ONCE = 64


@dataclass(frozen=True)
class Diff:
    """`changes` fail the check under its settings. `moves` has every comparable score, moved or not."""

    changes: tuple[Finding, ...]
    moves: tuple[Move, ...]
    is_rerun: bool  # the output is the golden's: its waveform, or under `lossy` its sound


def diff(old: Snapshot, new: Snapshot, metrics: Sequence[Metric], settings: Settings) -> Diff:
    redefined = definition_changes(old.metrics, new.metrics)
    setup = [*_reference_changes(old, new), *redefined]
    # Without a reference, a better model may as well have another length or latency.
    timed = not (settings.is_ratchet and new.reference is None)
    changes = _shape_changes(old, new, timed)
    same = old.is_comparable(new) and _is_same(old, new, settings)
    if old.is_comparable(new):
        # The same waveforms have the same delay, whatever a near tie says.
        changes += _delay_changes(old, new, settings) if setup or not same else []
        if old.fingerprints and new.fingerprints and not changes and (not same or "waveform" in settings.tolerance):
            changes += _fingerprint_changes(old, new, settings, timed)
        if old.inverted != new.inverted:
            changes.append(Finding("polarity", "the polarity is inverted against the golden"))
        # A fingerprint has the level and the spectrum along time, and judges them by the scatter that it sees.
        judged = {finding.kind for finding in changes}
        if settings.mode == "lossy" and old.fingerprints:
            judged |= {"gain", "bands"}
        changes += [finding for finding in level_changes(old, new, settings) if finding.kind not in judged]
        if settings.judges("waveform") and old.output.has_shape_of(new.output) and not same:
            changes.append(Finding("waveform", "the waveform changed"))
        elif settings.judges("waveform") and old.output.sketches[0].bits < settings.sketch_bits:
            setup.append(Finding("metric", "the golden's sketch is too coarse for this waveform tolerance"))
    comparable = [metric for metric in metrics if metric.name not in {finding.value for finding in redefined}]
    is_rerun = same or (settings.mode == "lossy" and not changes)
    return Diff((*setup, *changes), tuple(moves(old, new, comparable, settings)), is_rerun)


def _fingerprint_changes(old: Snapshot, new: Snapshot, settings: Settings, timed: bool) -> list[Finding]:
    by_channel = []
    for before, after in zip(old.fingerprints, new.fingerprints, strict=True):
        by_channel.append(findings := new_glitches(before, after, new.sr, timed, new.origin))
        if settings.mode == "lossy" and not findings:
            findings += spectral_changes(
                before, after, new.sr, settings.tolerance.get("bands"), new.origin, settings.of_fact("level")
            )
    return merged(by_channel)


def _is_same(old: Snapshot, new: Snapshot, settings: Settings) -> bool:
    if old.waveform is None or new.waveform is None or not old.output.has_shape_of(new.output):
        return have_same_waveform(old.output, new.output, settings)
    cell = min(old.output.sketches[0].cell, old.output.frames)
    for index, (before, after) in enumerate(zip(old.waveform.tracks, new.waveform.tracks, strict=True)):
        pieces = (Track(after.read(*span) - before.read(*span)) for span in spans(len(after), CELLS_AT_ONCE * cell))
        errors = np.concatenate([piece.cell_energies(cell) for piece in pieces])
        if (
            Allowance.of(old.output, new.output, index, settings)
            .exceeded(errors, before.cell_energies(cell), cell)
            .any()
        ):
            return False
    return True


def _reference_changes(old: Snapshot, new: Snapshot) -> list[Finding]:
    if old.match != new.match:
        return [Finding("metric", f"match is {new.match!r}, and was {old.match!r}")]
    if old.resampled_from != new.resampled_from:
        rates = [side.resampled_from or side.sr for side in (old, new)]
        how = f"it is at {rates[1]} Hz, and was at {rates[0]} Hz" if rates[0] != rates[1] else None
    elif old.reference and new.reference:
        how = _how_it_differs(old.reference, new.reference)
    else:
        how = "the golden has none" if new.reference else "the test passes none" if old.reference else None
    return [Finding("reference", f"the reference is not the one that was recorded: {how}")] if how else []


def _how_it_differs(old: Outline, new: Outline) -> str | None:
    """Always at the default tolerance."""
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
        rates = [f"{side.sr} Hz" if side.sr else "not given" for side in (old, new)]
        findings.append(Finding("sample_rate", f"the sample rate is {rates[1]}, and was {rates[0]}", value=new.sr))
    if old.channels != new.channels:
        message = f"processed has {wording.count(new.channels, 'channel')}, and had {old.channels}"
        findings.append(Finding("channel_count", message, value=new.channels))
    if timed and (change := new.output.frames - old.output.frames):
        size = f"{wording.samples_and_time(abs(change), new.sr)} {'longer' if change > 0 else 'shorter'}"
        message = f"the length is {new.output.frames} samples, and was {old.output.frames}: {size}"
        findings.append(Finding("length", message, value=change))
    return findings


def moved_delays(old: Snapshot, new: Snapshot, tolerance: float) -> dict[int, tuple[float, float]]:
    """The old and the new delay of each channel on which another one clearly wins."""
    if "content" in (old.match, new.match):
        return {}
    doubt = new.delay_doubt * (1 if new.match == "waveform" else 2)  # an envelope's delay was as rough before
    delays = enumerate(zip(old.measured_delays, new.measured_delays, strict=False))
    return {
        index: (before, after)
        for index, (before, after) in delays
        if before is not None and after is not None and abs(after - before) > tolerance + doubt
    }


def _delay_changes(old: Snapshot, new: Snapshot, settings: Settings) -> list[Finding]:
    moved = moved_delays(old, new, settings.of_fact("delay"))
    together = len(moved) == sum(d is not None for d in new.measured_delays) and len(set(moved.values())) == 1
    findings = []
    for index, (before, after) in list(moved.items())[: 1 if together else None]:
        subject = "processed" if together else wording.channel(index, new.channels)
        was = f"had a delay of {before:g}, so it {wording.lag(after - before, new.sr)} against that"
        message = f"{subject} {wording.lag(after, new.sr)}; the golden {was if before else 'was on time'}"
        findings.append(Finding("delay", message, None if together else index, value=after - before))
    return findings
