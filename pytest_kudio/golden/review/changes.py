"""What changed between two stored entries. No test runs, so its tolerances are not known."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ... import finding_of, wording
from ...audio.container import Audio
from ...compare.snapshot import Snapshot
from ...corpus.rows import BASELINE
from ...dsp.decibels import power_db
from ...findings import Finding, causes_first
from ...processors.figures import figure_findings
from ..checks.audio import check_audio
from ..explain.change import ALONE, Change, Key, metric_changes
from ..judge.diff import Diff, diff_files
from ..judge.exact import first_difference, sample_changes
from ..judge.scores import backend_notes
from ..judge.speech import with_speech
from ..modes import MODES
from ..record.entries import Snapshots, corpus_snapshots, pair_snapshot, probe_snapshots
from ..record.reruns import Limits, Reruns, described
from ..settings import Settings
from ..store.format import Entry, records

FINEST_CHANGE_DB = -200  # No sketch resolves less, so a smaller difference comes from reading its numbers.


def snapshots_of(entry: Entry) -> Snapshots:
    if entry["kind"] == "corpus":
        return corpus_snapshots(entry)
    if entry["kind"] == "processor":
        return {("", name): snapshot for name, snapshot in probe_snapshots(entry).items()}
    return {ALONE: pair_snapshot(entry)} if entry["kind"] == "scores" else {}


def with_methods_of(new: Entry, old: Entry) -> Entry:
    """The old entry. If one method of a corpus went and one came, as in a swap of models, it has the new name."""
    before, after = (side.get("methods", {}).keys() - {BASELINE} for side in (old, new))
    if not len(before - after) == len(after - before) == 1:
        return old
    names = dict(zip(before - after, after - before, strict=True))
    return old | {"methods": {names.get(method, method): clips for method, clips in old["methods"].items()}}


def entry_change(old: Entry, new: Entry) -> Change:
    """For entries of one kind. Waveforms are left to `waveform_change`."""
    methods, old = old.get("methods", {}).keys(), with_methods_of(new, old)
    swapped = zip(methods, old.get("methods", ()), strict=True)
    general = [finding_of.new(f"{now} takes the place of {was}") for was, now in swapped if was != now]
    before, after = snapshots_of(old), snapshots_of(new)
    shared = before.keys() & after.keys()
    rescored = {key[0] for key in shared if _differs_by_fraction(before[key], after[key])}
    scores = [replace(own, direction="") if own.method in rescored else own for own in metric_changes(old, new)]
    metrics = list({own.name: own.metric for own in scores if own.metric}.values())
    # A golden with a bar is judged as its test judges it, so that what any other model changes is no fault.
    settings = Settings(MODES["no_worse"]) if any("bar" in own for own in records(new).values()) else Settings()
    pairs = {key: _in_common(before[key], after[key]) for key in shared}
    diffs = with_speech(before, after, diff_files(pairs, metrics, settings), settings)
    by_file = {key: list(_facts(before[key], after[key], found)) for key, found in diffs.items()}
    by_file |= {key: [finding_of.vanished("removed")] for key in before.keys() - after.keys()}
    by_file |= {key: [finding_of.new("added")] for key in after.keys() - before.keys()}
    if new["kind"] == "processor" and (figures := figure_findings(old["figures"], new["figures"])):
        # The figures name the change. To the detectors, a new echo of the impulse would be a click.
        general, by_file = list(figures), {key: [finding_of.waveform()] * bool(own) for key, own in by_file.items()}
    limits = ({key: side[key].limits for key in shared} for side in (before, after))
    return Change(scores, by_file, [*general, *_limit_changes(*limits)])


def waveform_change(old: Entry, new: Entry, before: Audio | None, now: Audio | None) -> Change:
    """For two entries of waveforms. A waveform is None if it cannot be read."""
    findings = [] if old["file"] == new["file"] else [finding_of.waveform()]
    if findings and before is not None and now is not None:
        verdict = check_audio(before, {}, now, True, Settings(), Reruns()).verdict()
        findings = list(verdict.result.findings) or first_difference(before, now)
    return Change((), {ALONE: findings}, _limit_changes(*({ALONE: side.get("limits", {})} for side in (old, new))))


def _limit_changes(old: Mapping[Key, Limits], new: Mapping[Key, Limits]) -> list[Finding]:
    return [] if old == new else [finding_of.metric(f"it is recorded again, {described(new.values())}")]


def _in_common(old: Snapshot, new: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Only what both sides hold is compared."""
    if _differs_by_fraction(old, new):
        new = replace(new, delays=old.delays, measured_delays=old.delays)
    if not (old.dc and new.dc and old.octaves_db and new.octaves_db):
        old, new = (replace(side, dc=(), octaves_db=(), measured_delays=side.delays) for side in (old, new))
    # The peak is not stored, and no clip's is below its RMS.
    output = replace(new.output, peak=10 ** (max(new.output.levels_db) / 20))
    shared = {name: definition for name, definition in new.metrics.items() if name in old.metrics}
    return old, replace(new, output=output, metrics=shared)


def _facts(old: Snapshot, new: Snapshot, found: Diff) -> Iterator[Finding]:
    if _differs_by_fraction(old, new):
        yield finding_of.metric("the scores are not comparable: format 1 did not undo a fraction of a sample's delay")
    changes = causes_first(found.changes)
    yield from [finding for finding in changes if finding.kind != "waveform"] or _waveform_changes(old, new) or changes
    yield from map(finding_of.metric, backend_notes(old.metrics, new.metrics, new.metrics))


def _waveform_changes(old: Snapshot, new: Snapshot) -> list[Finding]:
    """Any change that the goldens can show, since their test may hold it to far less than `strict` does."""
    if old.output.frames != new.output.frames:
        return [finding_of.waveform()]
    if not (old.is_comparable(new) and old.output.has_shape_of(new.output)):  # Format 1 has a coarser sketch.
        return []
    sketches = zip(old.output.sketches, new.output.sketches, strict=True)
    error = max(float(was.error_energies(now).sum()) for was, now in sketches) / old.output.frames
    level_db = power_db(error) - max(old.output.levels_db)
    if error and level_db > FINEST_CHANGE_DB:
        what = f"the waveform changed, and the difference lies about {wording.against_signal(-level_db)}"
        return [finding_of.waveform(what, level_db)]
    return sample_changes(old, new) if old.checksums and new.checksums else []


def _differs_by_fraction(old: Snapshot, new: Snapshot) -> bool:
    """A corpus of format 1, which has no DC, was scored at whole delays. That alone can move a score by 50 dB."""
    if bool(old.dc) == bool(new.dc) or old.channels != new.channels:
        return False
    return 0 < max(abs((a or 0) - (b or 0)) for a, b in zip(old.delays, new.delays, strict=True)) < 1
