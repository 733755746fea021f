"""`kudio_golden.check_corpus`: every file of an evaluation, and the means, against their golden."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from .. import wording
from ..corpus.evaluation import Evaluation, file_score
from ..corpus.rows import BASELINE, Row
from ..corpus.shift import Shift
from ..findings import Finding
from ..metrics.record import Metric
from ..metrics.scored import definition
from ..results import Score
from ..verdict import Verdict, failed, passed
from .facts import is_comparable, level_changes, reference_changes, shape_changes
from .format import Entry
from .judgement import Case
from .ledger import Update
from .scores import Move, backend_notes, definition_changes, for_storage, moves
from .settings import Settings

SHIFT_SHARE = 0.2  # of the tolerance: a smaller shift of the mean is harmless, however consistent
MOST_NAMED = 3

Moves = dict[tuple[str, str], dict[str, list[Move]]]  # (method, metric), then file


def check_corpus(case: Case, evaluation: Evaluation) -> Verdict:
    old, settings, metrics = case.stored, case.settings, evaluation.metrics
    rows = [row for row in evaluation.rows if row.problem is None]
    new: Entry = {
        "kind": "corpus",
        "metrics": {metric.name: definition(metric) for metric in metrics},
        "references": {row.name: row.reference for row in rows},
        "methods": {
            m: {row.name: for_storage(row.facts) for row in rows if row.method == m} for m in evaluation.methods
        },
    }
    problems = list(
        _grouped("unscorable", {(row.method, row.name): row.problem for row in evaluation.rows if row.problem})
    )
    changes = definition_changes(old["metrics"], new["metrics"]) if old else []
    comparable = [metric for metric in metrics if metric.name not in [finding.value for finding in changes]]
    found = _moves(old, new, comparable, settings) if old else {}
    shifts = [_shift_finding(method, by_file, settings) for (method, _), by_file in found.items()]
    failing = [finding for finding, fails in shifts if finding and fails]
    gains = [finding for finding, fails in shifts if finding and not fails]
    changes += _file_changes(old, new, evaluation.rows, settings) if old else []
    scores, table = _means(new, old, metrics), _table(evaluation, old)

    def with_table(verdict: Verdict) -> Verdict:
        return replace(verdict, result=replace(verdict.result, corpus=table))

    def failure() -> Verdict:
        headline = "the corpus changed since its golden was recorded"
        if problems:
            count = sum(row.problem is not None for row in evaluation.rows)
            headline = f"{count} of {len(evaluation.rows)} outputs cannot be scored"
        notes = backend_notes(old["metrics"], new["metrics"], [finding.value for finding in failing]) if old else ()
        notes += ("An update records a corpus only when every file can be scored.",) * bool(problems)
        return failed(headline, None, (*problems, *changes, *failing), notes, scores)

    if problems:
        return with_table(failure())
    if old is None:
        means = [
            f"{score.label} {metric.format(score.values[0] or 0)}"
            for score, metric in zip(scores, metrics * len(scores), strict=False)
        ]
        return with_table(
            case.missing(Update(new, f"{wording.count(len(new['references']), 'file')}: {', '.join(means)}"), scores)
        )
    summary = "; ".join(map(str, [*changes, *failing, *gains]))
    if changes or failing or (gains and case.updating):
        return with_table(case.changed(Update(new, summary), scores, failure))
    return with_table(passed(f"better than its golden: {summary}" if gains else "matches its golden", scores))


def _paired(old: Entry, new: Entry) -> Iterator[tuple[str, str, Entry, Entry]]:
    for method, files in new["methods"].items():
        before = old["methods"].get(method, {})
        yield from ((method, name, before[name], after) for name, after in files.items() if name in before)


def _moves(old: Entry, new: Entry, metrics: list[Metric], settings: Settings) -> Moves:
    found: Moves = defaultdict(lambda: defaultdict(list))
    for method, name, before, after in _paired(old, new):
        for move in moves(before, after, metrics, settings):
            found[method, move.metric.name][name].append(move)
    return found


def _shift_finding(method: str, by_file: dict[str, list[Move]], settings: Settings) -> tuple[Finding | None, bool]:
    """What one metric did for one method, if that is notable, and whether it fails."""
    metric = next(iter(by_file.values()))[0].metric
    if method == BASELINE and settings.mode == "no_worse":  # easier inputs are no gain
        settings = replace(settings, mode="strict")
    shift = Shift.of([fmean(metric.gain(move.gain, 0) for move in moved) for moved in by_file.values()])
    shifted = shift.is_significant and abs(shift.mean) > SHIFT_SHARE * settings.of_metric(metric)
    worst = {
        name: min(moved, key=lambda move: (not move.fails(settings), move.gain)) for name, moved in by_file.items()
    }
    failing = [name for name, move in worst.items() if move.fails(settings)]
    fails = bool(failing) or (shifted and (settings.mode != "no_worse" or metric.gain(shift.mean, 0) < 0))
    if not (fails or shifted or any(move.is_notable(settings) for moved in by_file.values() for move in moved)):
        return None, False
    names = sorted(failing or worst, key=lambda name: worst[name].gain)[:MOST_NAMED]
    files = ", ".join(f"{name} ({metric.format(worst[name].new - worst[name].old, '+')})" for name in names)
    beyond = (
        f"{wording.count(len(failing), 'file')} past the tolerance" if failing else "no single file past the tolerance"
    )
    message = f"{method}: {metric.title} {shift.describe(metric.unit)}"
    return Finding("score", message + (f"; {beyond}; worst: {files}" if fails else ""), value=metric.name), fails


def _file_changes(old: Entry, new: Entry, rows: tuple[Row, ...], settings: Settings) -> list[Finding]:
    before = {(method, name) for method, files in old["methods"].items() for name in files}
    after = {(row.method, row.name) for row in rows}
    findings = [
        *_grouped("vanished", dict.fromkeys(sorted(before - after), "in the golden, but missing from this run")),
        *_grouped("new", dict.fromkeys(sorted(after - before), "not in the golden")),
    ]
    shared = [name for name in new["references"] if name in old["references"]]
    if names := [name for name in shared if reference_changes(old["references"][name], new["references"][name])]:
        findings.append(Finding("reference", f"your reference changed for {wording.listed(names, MOST_NAMED)}"))
    by_kind: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for method, name, was, now in _paired(old, new):
        for finding in _fact_changes(was, now, settings):
            by_kind[finding.kind][method, name] = finding.message
    return findings + [finding for kind, messages in by_kind.items() for finding in _grouped(kind, messages)]


def _fact_changes(old: Entry, new: Entry, settings: Settings) -> Iterator[Finding]:
    if is_comparable(old, new):
        for index, (before, after) in enumerate(zip(old["delay"], new["delay"], strict=True)):
            if before is not None and after is not None and abs(after - before) > settings.of_fact("delay"):
                subject = wording.channel(index, len(new["delay"]))
                yield Finding("delay", f"{subject} {wording.lag(after - before, new['sr'])} against the golden")
        if old["inverted"] != new["inverted"]:
            yield Finding("polarity", "the polarity is inverted against the golden")
        yield from level_changes(old, new, settings)
    yield from shape_changes(old, new)


def _grouped(kind: str, messages: dict[tuple[str, str], str]) -> Iterator[Finding]:
    """One finding for each method, or for each file where they are few and their messages differ."""
    for method in dict.fromkeys(method for method, _ in messages):
        own = {name: message for (owner, name), message in messages.items() if owner == method}
        if len(set(own.values())) > 1 and len(own) <= MOST_NAMED + 1:
            yield from (Finding(kind, f"{method}, {name}: {message}") for name, message in own.items())
        else:
            first = "" if len(set(own.values())) == 1 else "the first: "
            yield Finding(kind, f"{method}, {wording.listed(list(own), MOST_NAMED)}: {first}{next(iter(own.values()))}")


def _means(new: Entry, old: Entry | None, metrics: list[Metric]) -> tuple[Score, ...]:
    def mean(entry: Entry | None, method: str, metric: Metric) -> tuple[float | None]:
        files = entry["methods"].get(method, {}) if entry else {}
        values = [value for facts in files.values() if (value := file_score(facts, metric.name)) is not None]
        return (fmean(values) if values else None,)

    return tuple(
        Score(
            f"{method}.{m.name}",
            f"{method} {m.title}",
            m.unit,
            mean(new, method, m),
            golden=mean(old, method, m) if old else (),
            direction=m.direction,
        )
        for method in new["methods"]
        for m in metrics
    )


def _table(evaluation: Evaluation, old: Entry | None) -> dict[str, Any]:
    names = [metric.name for metric in evaluation.metrics]
    stored = old["methods"] if old else {}
    return {
        "metrics": [
            {"name": m.name, "label": m.title, "unit": m.unit, "direction": m.direction} for m in evaluation.metrics
        ],
        "rows": [
            {
                "method": row.method,
                "name": row.name,
                "problem": row.problem,
                "values": [file_score(row.facts, name) for name in names],
                "golden": [file_score(stored.get(row.method, {}).get(row.name), name) for name in names],
            }
            for row in evaluation.rows
        ],
    }
