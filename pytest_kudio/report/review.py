"""Changes of goldens in words. The terminal, Markdown and the page all show these."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import wording
from ..corpus.rows import BASELINE
from ..findings import Trait
from ..golden.explain.change import MOST_REVIEWED, Change
from ..golden.explain.metric_change import MetricChange
from ..golden.review.base import Base, change_id
from ..golden.review.revision_diff import GoldenDifference, compare_goldens
from ..golden.store.paths import Place, label
from ..golden.store.revisions import Goldens
from .terminal import printable

MOST_NUMBERS = 8
MOST_LINES = 20
MOST_METRICS = 3  # A verdict has room for this many that gained, and as many that lost.
REWRITTEN = "rewritten with no change of the audio"
PLAIN_VERDICTS = {"added": "It is new.", "removed": "It is gone.", "renamed": "Only its name changed."}
DOUBTS = {"vanished": "set of files", "new": "set of files", "metric": "way of scoring"}


@dataclass(frozen=True)
class ScoreRow:
    label: str
    old: str
    new: str
    change: str
    scores: MetricChange

    @classmethod
    def of(cls, own: MetricChange, is_alone: bool = False) -> ScoreRow:
        if not (own.old and own.new):
            files = wording.count(len(own.old or own.new), "file") if own.method else ""
            change = ", ".join(filter(None, ["" if is_alone else "added" if own.new else "removed", files]))
        elif own.method:
            change = _corpus_change(own)
        else:
            change = _channel_changes(own) if own.has_moved else "same"
        if own.method:
            return cls(f"{own.method}: mean {own.title}", *own.mean_texts(), change, own)
        old, new = (_joined(own, side.get("", ())) for side in (own.old, own.new))
        if old == new and own.has_moved:
            old, new = (_joined(own, side[""], form=".12g") for side in (own.old, own.new))
        return cls(own.title, old, new, change, own)

    @property
    def trend(self) -> str:
        return "worse" if self.scores.overall.is_worse else "better" if self.scores.overall.is_better else ""

    @cached_property
    def shares(self) -> dict[str, float]:
        """For a picture: the gain of each file of a corpus as a share of the largest move, the lowest first."""
        gains = {clip: change.gain for clip, change in self.scores.files.items()}
        if not (self.scores.method and (largest := max(map(abs, gains.values()), default=0))):
            return {}
        return {clip: gains[clip] / largest for clip in sorted(gains, key=gains.__getitem__)}

    def __str__(self) -> str:
        values = " -> ".join(filter(None, [self.old, self.new]))
        change = f", {self.change}" if "(" in self.change else f" ({self.change})"
        return f"{self.label} {values}{change if self.change else ''}"


@dataclass(frozen=True)
class GoldenReview:
    """One golden that differs from the revision's."""

    difference: GoldenDifference

    @property
    def state(self) -> str:
        return self.difference.state

    @property
    def label(self) -> str:
        return _label(self.difference.golden)

    @property
    def origin(self) -> str:
        return f"renamed from {_label(was)}" if (was := self.difference.renamed_from) else ""

    @cached_property
    def change_id(self) -> str:
        """What the check that has its audio is found by. It is empty if there is nothing to hear."""
        item = self.difference
        return change_id(item.golden, item.old, item.entry) if item.old and item.change.to_hear() else ""

    @cached_property
    def table(self) -> dict[str, Any] | None:
        """A corpus's files, old against new."""
        return self.difference.change.table() if self.difference.old and "methods" in self.difference.entry else None

    @cached_property
    def verdict(self) -> str:
        return PLAIN_VERDICTS.get(self.state) or _verdict(self.difference.change)

    @cached_property
    def rows(self) -> list[ScoreRow]:
        """A corpus's inputs are left out unless they changed."""
        shown = (own for own in self.difference.change.worst_first if own.method != BASELINE or own.has_moved)
        return [ScoreRow.of(own, self.state in ("added", "removed")) for own in shown]

    @cached_property
    def losers(self) -> list[str]:
        """The worst of a corpus's files that lost. The verdict says how many did."""
        change = self.difference.change
        keys = [key for key in change.losers if key[0]]
        return list(map(change.describe, keys[:MOST_REVIEWED]))

    @cached_property
    def notes(self) -> list[str]:
        item, notes = self.difference, []
        if item.entry["kind"] == "audio" and item.state in ("added", "removed"):
            length = wording.duration(item.entry["frames"], item.entry["sr"])
            notes.append(f"a waveform of {length} in {wording.count(item.entry['channels'], 'channel')}")
        return notes + [f"{finding.kind.replace('_', ' ')}: {finding}" for finding in item.change.findings]

    def as_json(self) -> dict[str, Any]:
        rows = [{"label": row.label, "old": row.old, "new": row.new, "change": row.change} for row in self.rows]
        words = {"verdict": self.verdict, "notes": [*filter(None, [self.origin]), *self.notes]}
        return {"golden": self.label, "heading": self.state, **words, "scores": rows, "corpus": self.table}


@dataclass(frozen=True)
class Review:
    """The goldens of the working tree against those of a revision."""

    headline: str
    goldens: list[GoldenReview]  # worst first
    problems: list[str]  # of the files that cannot be read

    @classmethod
    def of(cls, old: Goldens, new: Goldens, revision: str) -> Review:
        items = compare_goldens(old, new)
        problems = [problem for side in (new, old) for _, problem in sorted(side.problems.items())]
        counts = [f"{wording.count(len(problems), 'file')} unreadable"] if problems else []
        for state, count in Counter(item.state for item in items).items():
            counts.append(f"{count} {REWRITTEN if state == 'rewritten' else state}")
        headline = f"Goldens against {revision}: {', '.join(counts) or 'no change'}"
        return cls(headline, [GoldenReview(item) for item in items if item.state != "rewritten"], problems)

    @classmethod
    def against(cls, base: Base) -> Review:
        """For the end of a run, whose outcome it must not change."""
        try:
            return cls.of(base.goldens, base.working_tree(), base.revision)
        except Exception as error:
            return cls(f"Goldens against {base.revision}: the comparison broke off", [], [repr(error)])

    def in_brief(self) -> list[str]:
        lines = [f"unreadable: {problem}" for problem in self.problems]
        lines += [f"{own.state}: {own.label}: {own.verdict}" for own in self.goldens]
        more = [f"and {len(lines) - MOST_LINES} more, which the report lists"] if len(lines) > MOST_LINES else []
        return [printable(self.headline), *(f"  {printable(line)}" for line in [*lines[:MOST_LINES], *more])]

    def as_text(self) -> str:
        blocks = [[self.headline], [f"unreadable: {problem}" for problem in self.problems]]
        for own in self.goldens:
            lost = ["files that lost, worst first:", *(f"  {file}" for file in own.losers)] if own.losers else []
            lines = filter(None, [own.origin, own.verdict, *own.rows, *lost, *own.notes])
            blocks.append([f"{own.state}: {own.label}", *(f"  {line}" for line in lines)])
        return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def in_one_line(change: Change) -> str:
    """The scores that moved and the findings, without what stayed the same."""
    rows = [ScoreRow.of(own) for own in change.worst_first if own.has_moved]
    return "; ".join(map(str, [*rows, *change.findings])) or "no change"


def _label(golden: Place) -> str:
    return label(golden.module, golden, Path())


def _verdict(change: Change) -> str:
    """Whether it is better, and where it is worse."""
    means, faults = list(_means(change)), _fault_kinds(change)
    if files := [key for key in change.outputs if key[0]]:
        clauses = [*means, *_lost(change, len(files), bool(means))]
        clauses += [f"{len(change.faulty)} with a new fault ({faults})"] if faults else []
    else:
        clauses = [f"it has a new fault ({faults})", *means] if faults else means
    if clauses and (doubts := dict.fromkeys(DOUBTS.get(own.kind, own.kind) for own in change.doubts)):
        clauses.append(f"the {wording.listed(list(doubts))} changed too")
    if not clauses:
        moved = (ScoreRow.of(own) for own in change.worst_first if own.has_moved)
        clauses = [f"it changed: {next(iter([*change.findings, *moved]))}"]
        clauses += ["no score is better or worse"] * any(own.direction for own in change.scores)
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:].removesuffix('.')}."


def _fault_kinds(change: Change) -> str:
    found = (finding for key in change.faulty for finding in change.by_file[key] if finding.has(Trait.BUG))
    return ", ".join(dict.fromkeys(finding.kind.replace("_", " ") for finding in found))


def _lost(change: Change, files: int, has_means: bool) -> Iterator[str]:
    if losers := change.losers:
        worst = f"{'most of all' if len(losers) > 1 else 'namely'} {change.describe(losers[0])}"
        yield f"{len(losers)} of {wording.count(files, 'file')} lost in some way, {worst}"
    elif has_means:
        yield "no file lost"


def _means(change: Change) -> Iterator[str]:
    """What got worse and what got better, each with the largest change first."""
    methods = {own.method for own in change.scores} - {BASELINE}
    by_way: dict[str, list[str]] = defaultdict(list)
    for own in sorted(change.scores, key=lambda own: -abs(own.overall.steps)):
        if own.overall.is_worse or own.overall.is_better:
            is_unsure = len(own.files) > 1 and abs(own.shift.mean) < own.shift.margin
            size = own.difference_text(own.overall) + (", which may be chance" if is_unsure else "")
            title = f"{own.method} {own.title}" if len(methods) > 1 else own.title
            by_way["worse" if own.overall.is_worse else "better"].append(f"{title} ({size})")
    ways = [f"{way} in {wording.listed(metrics, MOST_METRICS)}" for way, metrics in by_way.items()]
    if ways or (any(methods) and change.losers):
        yield f"{'on average ' * any(methods)}{', but '.join(ways) or 'the same'}"


def _joined(own: MetricChange, values: Sequence[float | None], sign: str = "", form: str = "") -> str:
    texts = ("-" if value is None else format(value, form) if form else own.number(value, sign) for value in values)
    numbers = " / ".join(list(texts)[:MOST_NUMBERS]) + " ..." * (len(values) > MOST_NUMBERS)
    return f"{numbers} {own.unit}".rstrip() if values else ""


def _channel_changes(own: MetricChange) -> str:
    old, new = own.old[""], own.new[""]
    if len(old) != len(new):
        return f"{wording.count(len(new), 'number')}, and had {len(old)}"
    changes = [None if a is None or b is None else b - a for a, b in zip(old, new, strict=True)]
    if len(changes) <= MOST_NUMBERS:
        return _joined(own, changes, "+")
    index = max(range(len(changes)), key=lambda index: abs(changes[index] or 0))
    return f"most at index {index}: {_joined(own, [old[index]])} -> {_joined(own, [new[index]])}"


def _corpus_change(own: MetricChange) -> str:
    files = own.files.values()
    if not any(change.difference for change in files):
        return f"same on {wording.count(len(files), 'file')}" if files else "no file is on both sides"
    worse, better = sum(change.is_worse for change in files), sum(change.is_better for change in files)
    return own.shift.describe(own.unit) + (f"; worse on {worse}, better on {better}" if own.direction else "")
