"""What changed between two stored entries, and how bad it is. No test runs, so its mode is not known."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from ... import finding_of
from ...audio.container import Audio
from ...compare.snapshot import ByChannel, Snapshot
from ...corpus.rows import BASELINE
from ...findings import Finding, Trait, causes_first
from ...metrics.record import Metric
from ...metrics.registry import BUILTIN
from ...processors.figures import figure_findings
from ...results import channel_mean
from ..checks.audio import check_audio
from ..explain.corpus_files import grouped
from ..judge.diff import diff
from ..judge.scores import backend_notes
from ..record.entries import Snapshots, corpus_snapshots, pair_snapshot, probe_snapshots
from ..record.reruns import Reruns
from ..score_change import ScoreChange
from ..settings import Settings
from ..store.format import Entry, records

LAST_DIGIT_SHARE = 1e-6  # A score is stored to seven digits, and the last one differs between machines.
STEP_SHARE = 0.002  # Where no tolerance is stored, this share of the score stands in, as for the built-in metrics.


@dataclass(frozen=True)
class StoredScores:
    """One metric's scores in two entries, by clip. Outside a corpus the clip is "". A side without them is empty."""

    name: str
    metric: Metric | None  # It is None for the numbers of check_values.
    direction: str  # It is empty where it is not known, or neither way is better.
    old: Mapping[str, ByChannel]
    new: Mapping[str, ByChannel]
    method: str = ""

    @cached_property
    def files(self) -> dict[str, ScoreChange]:
        """The change of each clip that both sides have."""
        shared = sorted(self.old.keys() & self.new.keys())
        return {clip: self._change(channel_mean(self.old[clip]), channel_mean(self.new[clip])) for clip in shared}

    @cached_property
    def parts(self) -> list[ScoreChange]:
        """Each file's change in a corpus, and else each channel's."""
        if self.method or not self.files or len(self.old[""]) != len(self.new[""]):
            return list(self.files.values())
        return [self._change(*both) for both in zip(self.old[""], self.new[""], strict=True) if None not in both]

    @cached_property
    def overall(self) -> ScoreChange:
        """The change of a corpus's mean. Of channels, the one that lost most speaks for all, or else the best."""
        if self.method or not self.parts:
            mean = fmean([part.difference for part in self.parts] or [0])
            return ScoreChange(0, mean, self.direction, self._tolerance)
        lowest, highest = (pick(self.parts, key=lambda part: part.gain) for pick in (min, max))
        return lowest if lowest.steps < -1 else highest

    @property
    def has_moved(self) -> bool:
        shapes = [{clip: len(values) for clip, values in side.items()} for side in (self.old, self.new)]
        return any(part.difference for part in self.parts) or shapes[0] != shapes[1]

    @cached_property
    def _tolerance(self) -> float:
        values = (value for side in (self.old, self.new) for own in side.values() for value in own if value)
        return (self.metric and self.metric.tolerance) or STEP_SHARE * max(map(abs, values), default=1)

    def _change(self, old: float | None, new: float | None) -> ScoreChange:
        old, new, metric = old or 0.0, new or 0.0, self.metric
        is_rounding = metric is not None and (
            math.isclose(old, new, rel_tol=LAST_DIGIT_SHARE) or (metric.is_perfect(old) and metric.is_perfect(new))
        )
        return ScoreChange(old, new, self.direction, self._tolerance, is_rounding)


@dataclass(frozen=True)
class Change:
    scores: list[StoredScores] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.findings or any(score.has_moved for score in self.scores))

    @property
    def has_fault(self) -> bool:
        return any(finding.has(Trait.BUG) for finding in self.findings)

    @property
    def loss(self) -> float:
        """The largest, in tolerances."""
        return max((-score.overall.steps for score in self.scores if score.overall.has_slipped), default=0.0)

    @property
    def size(self) -> float:
        return max((abs(score.overall.steps) for score in self.scores), default=0.0)

    @property
    def is_worse(self) -> bool:
        return self.has_fault or any(score.overall.is_worse for score in self.scores)

    @property
    def is_better(self) -> bool:
        moved = [score.overall for score in self.scores if score.overall.is_notable]
        in_doubt = self.has_fault or any(finding.has(Trait.SETUP | Trait.TIMING) for finding in self.findings)
        return bool(moved) and all(change.is_better for change in moved) and not in_doubt


def snapshots_of(entry: Entry) -> Snapshots:
    if entry["kind"] == "corpus":
        return corpus_snapshots(entry)
    if entry["kind"] == "processor":
        return {("", name): snapshot for name, snapshot in probe_snapshots(entry).items()}
    return {("", ""): pair_snapshot(entry)} if entry["kind"] == "scores" else {}


def score_changes(old: Entry | None, new: Entry | None) -> list[StoredScores]:
    """Of two entries of one kind, or of one alone."""
    before, after = _scores(old), _scores(new)
    changes = []
    for method, name in sorted(before.keys() | after.keys()):
        metric, direction = _metric(name, [entry for entry in (old, new) if entry])
        direction = "" if method == BASELINE else direction  # Easier inputs are no gain.
        changes.append(StoredScores(name, metric, direction, before[method, name], after[method, name], method))
    return changes


def _scores(entry: Entry | None) -> dict[tuple[str, str], dict[str, ByChannel]]:
    """By method and metric, and then by clip."""
    scores: dict[tuple[str, str], dict[str, ByChannel]] = defaultdict(dict)
    for (method, clip), fields in records(entry or {}).items():
        for name, values in fields.get("scores", {}).items():
            scores[method, name][clip] = tuple(values)
    return scores


def _metric(name: str, entries: list[Entry]) -> tuple[Metric | None, str]:
    """The metric and its direction. Format 1 stores no direction, so the other entry may have to give it."""
    if entries[0]["kind"] == "values":
        return None, next((own["better"][name] for own in entries[::-1] if name in own.get("better", ())), "")
    stored = {key: value for own in entries for key, value in own.get("metrics", {}).get(name, {}).items()}
    if name in BUILTIN and stored.get("direction") in (None, BUILTIN[name].direction):
        return BUILTIN[name], BUILTIN[name].direction
    return Metric(name, float, stored.get("unit", ""), tolerance=0), stored.get("direction", "")


def entry_change(old: Entry, new: Entry) -> Change:
    """For entries of one kind. Waveforms are left to `waveform_change`."""
    before, after = snapshots_of(old), snapshots_of(new)
    by_file = {key: list(_facts(before[key], after[key])) for key in before.keys() & after.keys()}
    rescored = {key[0] for key in by_file if _differs_by_fraction(before[key], after[key])}
    scores = [replace(own, direction="") if own.method in rescored else own for own in score_changes(old, new)]
    by_file |= {key: [finding_of.vanished("removed")] for key in before.keys() - after.keys()}
    by_file |= {key: [finding_of.new("added")] for key in after.keys() - before.keys()}
    if new["kind"] == "processor":
        return Change([], list(figure_findings(old["figures"], new["figures"])) or grouped(by_file))
    return Change(scores, grouped(by_file) if new["kind"] == "corpus" else by_file.get(("", ""), []))


def waveform_change(old: Audio, new: Audio) -> Change:
    return Change([], list(check_audio(old, {}, new, True, Settings(), Reruns()).verdict().result.findings))


def _facts(old: Snapshot, new: Snapshot) -> Iterator[Finding]:
    if _differs_by_fraction(old, new):
        yield finding_of.metric("the scores are not comparable: format 1 did not undo a fraction of a sample's delay")
        new = replace(new, delays=old.delays, measured_delays=old.delays)
    if not (old.dc and new.dc and old.octaves_db and new.octaves_db):  # Only what both sides hold is compared.
        old, new = (replace(side, dc=(), octaves_db=(), measured_delays=side.delays) for side in (old, new))
    # The peak is not stored, and no clip's is below its RMS.
    new = replace(new, output=replace(new.output, peak=10 ** (max(new.output.levels_db) / 20)))
    shared = {name: definition for name, definition in new.metrics.items() if name in old.metrics}
    changes = causes_first(diff(old, replace(new, metrics=shared), (), Settings()).changes)
    yield from [finding for finding in changes if finding.kind != "waveform"] or changes
    yield from (finding_of.metric(note) for note in backend_notes(old.metrics, shared, shared))


def _differs_by_fraction(old: Snapshot, new: Snapshot) -> bool:
    """A corpus of format 1, which has no DC, was scored at whole delays. That alone can move a score by 50 dB."""
    if bool(old.dc) == bool(new.dc) or old.channels != new.channels:
        return False
    return 0 < max(abs((a or 0) - (b or 0)) for a, b in zip(old.delays, new.delays, strict=True)) < 1
