"""Changes of goldens in words: for a terminal, and as Markdown for a pull request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import wording
from ..compare.snapshot import ByChannel
from ..golden.judge.chance import Shift
from ..golden.review.changes import Change, StoredScores
from ..golden.review.revision_diff import GoldenDifference
from ..golden.store.paths import Place, label
from ..results import channel_mean
from .markdown import escaped, within_a_comment
from .terminal import MOST_NAMED_FILES, printable

MOST_NUMBERS = 8
REWRITTEN = "rewritten with no change of the audio"


@dataclass(frozen=True)
class _ScoreRow:
    label: str
    old: str
    new: str
    change: str

    def __str__(self) -> str:
        values = " -> ".join(filter(None, [self.old, self.new]))
        change = f", {self.change}" if "(" in self.change else f" ({self.change})"
        return f"{self.label} {values}{change if self.change else ''}"


def in_one_line(change: Change) -> str:
    """The scores that moved and the findings, without what stayed the same."""
    rows = [_row(score) for score in _worst_first(change) if score.has_moved]
    return "; ".join(map(str, [*rows, *change.findings])) or "no change"


def as_text(items: Sequence[GoldenDifference], problems: Sequence[str], revision: str) -> str:
    blocks = [[_headline(items, problems, revision)], [f"unreadable: {problem}" for problem in problems]]
    for item in items:
        if item.state != "rewritten":
            lines = [*_notes(item), *_rows(item)]
            blocks.append([f"{item.state}: {_label(item.golden)}", *(f"  {line}" for line in lines)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def as_markdown(items: Sequence[GoldenDifference], problems: Sequence[str], revision: str) -> str:
    blocks = [f"## {_plain(_headline(items, problems, revision))}"]
    blocks += [f"**Unreadable:** {_plain(problem)}" for problem in problems]
    for item in items:
        if item.state != "rewritten":
            notes = [f"- {_plain(note)}" for note in _notes(item)]
            table = [f"| {' | '.join(map(_plain, vars(row).values()))} |" for row in _rows(item)]
            if table:
                table.insert(0, "| Score | Old | New | Change |\n|---|--:|--:|---|")
            title = f"### {item.state.capitalize()}: {_plain(_label(item.golden))}"
            blocks.append("\n\n".join(filter(None, [title, "\n".join(notes), "\n".join(table)])))
    return within_a_comment(blocks, "\n\n", "And {}, which `pytest-kudio diff` lists.")


def _plain(text: str) -> str:
    return escaped(printable(text))


def _label(golden: Place) -> str:
    return label(golden.module, golden, Path())


def _headline(items: Sequence[GoldenDifference], problems: Sequence[str], revision: str) -> str:
    counts = [
        f"{n} {REWRITTEN if state == 'rewritten' else state}" for state, n in Counter(i.state for i in items).items()
    ]
    if problems:
        counts.insert(0, f"{wording.count(len(problems), 'file')} unreadable")
    return f"Goldens against {revision}: {', '.join(counts) or 'no change'}"


def _notes(item: GoldenDifference) -> Iterator[str]:
    if item.renamed_from:
        yield f"renamed from {_label(item.renamed_from)}"
    if item.entry["kind"] == "audio" and item.state in ("added", "removed"):
        length = wording.duration(item.entry["frames"], item.entry["sr"])
        yield f"a waveform of {length} in {wording.count(item.entry['channels'], 'channel')}"
    yield from (f"{finding.kind.replace('_', ' ')}: {finding}" for finding in item.change.findings)


def _rows(item: GoldenDifference) -> list[_ScoreRow]:
    return [_row(score, alone=item.state in ("added", "removed")) for score in _worst_first(item.change)]


def _worst_first(change: Change) -> list[StoredScores]:
    return sorted(
        change.scores, key=lambda score: score.overall.steps if score.direction else -abs(score.overall.steps)
    )


def _row(score: StoredScores, alone: bool = False) -> _ScoreRow:
    title = score.metric.title if score.metric else score.name
    old, new = _numbers(score, score.old), _numbers(score, score.new)
    if score.old and score.new and old == new and any(part.difference for part in score.parts):
        old, new = _numbers(score, score.old, ".12g"), _numbers(score, score.new, ".12g")
    if not (score.old and score.new):
        files = wording.count(len(score.old or score.new), "file") if score.method else ""
        change = ", ".join(filter(None, ["" if alone else "added" if score.new else "removed", files]))
    elif score.method:
        change = _corpus_change(score)
    else:
        change = _channel_changes(score) if score.has_moved else "same"
    return _ScoreRow(f"{score.method}: mean {title}" if score.method else title, old, new, change)


def _numbers(score: StoredScores, side: Mapping[str, ByChannel], form: str = "") -> str:
    if not side:
        return ""
    return _joined(score, (channel_mean(map(channel_mean, side.values())),) if score.method else side[""], form=form)


def _joined(score: StoredScores, values: Sequence[float | None], sign: str = "", form: str = "") -> str:
    def shown(value: float) -> str:
        if score.metric and not form and float(text := score.metric.format(value, sign, unit=False)):
            return text
        return format(value, sign + (form or (".3g" if sign else ".8g")))

    numbers = " / ".join("-" if value is None else shown(value) for value in values[:MOST_NUMBERS])
    more = " ..." if len(values) > MOST_NUMBERS else ""
    return f"{numbers}{more} {score.metric.unit if score.metric else ''}".rstrip()


def _channel_changes(score: StoredScores) -> str:
    old, new = score.old[""], score.new[""]
    if len(old) != len(new):
        return f"{wording.count(len(new), 'number')}, and had {len(old)}"
    changes = [None if a is None or b is None else b - a for a, b in zip(old, new, strict=True)]
    if len(changes) <= MOST_NUMBERS:
        return _joined(score, changes, "+")
    index = max(range(len(changes)), key=lambda index: abs(changes[index] or 0))
    return f"most at index {index}: {_joined(score, [old[index]])} -> {_joined(score, [new[index]])}"


def _corpus_change(score: StoredScores) -> str:
    differences = {clip: change.difference for clip, change in score.files.items()}
    if not differences:
        return "no file is on both sides"
    if not any(differences.values()):
        return f"same on {wording.count(len(differences), 'file')}"
    gains = {clip: change.gain for clip, change in score.files.items()}
    ranked = sorted(gains, key=lambda clip: gains[clip] if score.direction else -abs(gains[clip]))
    moved = [
        f"{clip} ({_joined(score, [differences[clip]], '+')})" for clip in ranked[:MOST_NAMED_FILES] if gains[clip]
    ]
    shift = Shift.of(list(differences.values())).describe(score.metric.unit if score.metric else "")
    return f"{shift}; {'worst' if score.direction else 'most'}: {', '.join(moved)}" if moved else shift
