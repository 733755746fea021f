"""What changed between two stored entries, and how bad it is. No test runs, so its mode is not known."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from ...audio.container import Audio
from ...compare.snapshot import ByChannel, Snapshot
from ...corpus.rows import BASELINE
from ...findings import Finding, Trait, causes_first
from ...metrics.record import Metric
from ...metrics.registry import BUILTIN
from ...results import channel_mean
from ..checks.audio import check_audio
from ..explain.corpus_files import grouped
from ..judge.diff import diff
from ..judge.scores import backend_notes
from ..record.entries import Snapshots, corpus_snapshots, pair_snapshot
from ..settings import Settings
from ..store.format import Entry

ROUNDING_SHARE = 1e-6  # a score has seven digits, and the last differs between machines
STEP_SHARE = 0.002  # of a score whose tolerance is not stored: about what the built-in tolerances come to


@dataclass(frozen=True)
class ScoreChange:
    """By clip, which is "" outside a corpus. A side that lacks the score is empty."""

    name: str
    metric: Metric | None  # for its label, unit and tolerance; None for values
    direction: str  # "" where it is not known, or neither way is better
    old: Mapping[str, ByChannel]
    new: Mapping[str, ByChannel]
    method: str = ""

    @cached_property
    def differences(self) -> dict[str, float]:
        """Of each clip that both sides have."""
        shared = self.old.keys() & self.new.keys()
        return {clip: self._difference(_mean(self.old[clip]), _mean(self.new[clip])) for clip in sorted(shared)}

    @cached_property
    def steps(self) -> list[float]:
        """Each channel's change, or each file's, in tolerances. A gain is positive."""
        if self.method or not self.differences or len(self.old[""]) != len(self.new[""]):
            changes = list(self.differences.values())
        else:
            channels = zip(self.old[""], self.new[""], strict=True)
            changes = [self._difference(old, new) for old, new in channels if old is not None and new is not None]
        sign, step = -1 if self.direction == "lower" else 1, self._step
        return [change and sign * change / step for change in changes]

    @property
    def gain(self) -> float:
        """Of a corpus's mean, or of the worst channel."""
        if self.method and self.steps:
            return fmean(self.steps)
        return min(self.steps, default=0.0) if min(self.steps, default=0.0) < -1 else max(self.steps, default=0.0)

    @property
    def has_moved(self) -> bool:
        shapes = [{clip: len(values) for clip, values in side.items()} for side in (self.old, self.new)]
        return any(self.steps) or shapes[0] != shapes[1]

    @property
    def _step(self) -> float:
        values = (value for side in (self.old, self.new) for own in side.values() for value in own if value)
        return (self.metric and self.metric.tolerance) or STEP_SHARE * max(map(abs, values), default=1)

    def _difference(self, old: float, new: float) -> float:
        perfect = self.metric and self.metric.is_perfect(old) and self.metric.is_perfect(new)
        return 0.0 if perfect or math.isclose(old, new, rel_tol=ROUNDING_SHARE if self.metric else 0) else new - old


@dataclass(frozen=True)
class Change:
    scores: list[ScoreChange] = field(default_factory=list)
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
        return max([0.0, *(-score.gain for score in self.scores if score.direction)])

    @property
    def size(self) -> float:
        return max((abs(score.gain) for score in self.scores), default=0.0)

    @property
    def is_worse(self) -> bool:
        return self.has_fault or self.loss > 1

    @property
    def is_better(self) -> bool:
        moved = [score for score in self.scores if abs(score.gain) > 1]
        in_doubt = self.is_worse or any(finding.has(Trait.SETUP | Trait.TIMING) for finding in self.findings)
        return bool(moved) and all(score.direction for score in moved) and not in_doubt

    def lowers_bar(self, mode: str) -> bool:
        """Whether a check in this mode loses more than its metrics' own tolerances."""
        if not Settings(mode).is_ratchet:
            return False
        any_file = any(step < -1 for score in self.scores if score.direction for step in score.steps)
        return self.loss > 1 or (mode == "no_worse" and any_file)


def _mean(values: ByChannel) -> float:
    return channel_mean(values) or 0.0


def snapshots_of(entry: Entry) -> Snapshots:
    if entry["kind"] == "corpus":
        return corpus_snapshots(entry)
    return {("", ""): pair_snapshot(entry)} if entry["kind"] == "scores" else {}


def score_changes(old: Entry | None, new: Entry | None) -> list[ScoreChange]:
    """Of two entries of one kind, or of one alone."""
    before, after = _scores(old), _scores(new)
    changes = []
    for method, name in sorted(before.keys() | after.keys()):
        metric, direction = _metric(name, [entry for entry in (old, new) if entry])
        direction = "" if method == BASELINE else direction  # easier inputs are no gain
        changes.append(ScoreChange(name, metric, direction, before[method, name], after[method, name], method))
    return changes


def _scores(entry: Entry | None) -> dict[tuple[str, str], dict[str, ByChannel]]:
    """By method and metric, and then by clip."""
    scores: dict[tuple[str, str], dict[str, ByChannel]] = defaultdict(dict)
    methods = {} if entry is None else entry["methods"] if entry["kind"] == "corpus" else {"": {"": entry}}
    for method, clips in methods.items():
        for clip, fields in clips.items():
            for name, values in fields.get("scores", {}).items():
                scores[method, name][clip] = tuple(values)
    return scores


def _metric(name: str, entries: list[Entry]) -> tuple[Metric | None, str]:
    """With its direction. Format 1 does not store that of a custom metric, so the other side may have to tell."""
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
    by_file |= {key: [Finding("vanished", "removed")] for key in before.keys() - after.keys()}
    by_file |= {key: [Finding("new", "added")] for key in after.keys() - before.keys()}
    return Change(scores, grouped(by_file) if new["kind"] == "corpus" else by_file.get(("", ""), []))


def waveform_change(old: Audio, new: Audio) -> Change:
    failure = check_audio(old, new, "", True, Settings()).failure
    return Change([], list(failure().result.findings) if failure else [])


def _facts(old: Snapshot, new: Snapshot) -> Iterator[Finding]:
    if _differs_by_fraction(old, new):
        yield Finding("metric", "the scores are not comparable: format 1 did not undo a fraction of a sample's delay")
        new = replace(new, delays=old.delays, measured_delays=old.delays)
    if not (old.dc and new.dc and old.octaves_db and new.octaves_db):  # only what both sides hold
        old, new = (replace(side, dc=(), octaves_db=(), measured_delays=side.delays) for side in (old, new))
    # The peak is not stored, and no clip's is below its RMS.
    new = replace(new, output=replace(new.output, peak=10 ** (max(new.output.levels_db) / 20)))
    shared = {name: definition for name, definition in new.metrics.items() if name in old.metrics}
    changes = causes_first(diff(old, replace(new, metrics=shared), (), Settings()).changes)
    yield from [finding for finding in changes if finding.kind != "waveform"] or changes
    yield from (Finding("metric", note) for note in backend_notes(old.metrics, shared, shared))


def _differs_by_fraction(old: Snapshot, new: Snapshot) -> bool:
    """A corpus of format 1, which has no DC, was scored at whole delays. That alone can move a score by 50 dB."""
    if bool(old.dc) == bool(new.dc) or old.channels != new.channels:
        return False
    return 0 < max(abs((a or 0) - (b or 0)) for a, b in zip(old.delays, new.delays, strict=True)) < 1
