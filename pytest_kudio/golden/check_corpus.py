"""`kudio_golden.check_corpus`: every file of an evaluation, and the means, against their golden."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from .. import wording
from ..compare.snapshot import Snapshot
from ..corpus.evaluation import Evaluation
from ..corpus.rows import BASELINE, Row
from ..findings import Finding, by_precedence, causes_first, next_step
from ..metrics.record import Metric
from ..results import Score, channel_mean
from ..verdict import Verdict, failed
from .corpus_scores import Trend, trends_of
from .diff import Diff, diff
from .entries import Snapshots, corpus_entry
from .judgement import Judgement
from .ledger import Update
from .moves import backend_notes, dropped_metrics, with_scores_of_golden
from .settings import Settings

MOST_NAMED = 3

Key = tuple[str, str]  # a method and a clip


def check_corpus(old: Snapshots | None, evaluation: Evaluation, settings: Settings) -> Judgement:
    rows, metrics = {(row.method, row.name): row for row in evaluation.rows}, evaluation.metrics
    new = {key: row.snapshot for key, row in rows.items() if row.snapshot}
    scores = _means(evaluation, new, old)
    problems = {key: [_problem(row)] for key, row in rows.items() if row.problem is not None}
    if old is None and not problems:
        means = (f"{s.label} {m.format(s.values[0] or 0)}" for s, m in zip(scores, metrics * len(scores), strict=False))
        change = f"{wording.count(len(evaluation.columns), 'file')}: {', '.join(means)}".removesuffix(": ")
        return Judgement.missing(Update(corpus_entry(new, settings.sketch_bits), change), scores)
    before = old or {}
    diffs = {key: _diff(before[key], rows[key], metrics, settings) for key in new if key in before}
    trends = trends_of(diffs, settings)
    by_file = {key: list(causes_first(found.changes)) for key, found in diffs.items()} | problems
    by_file |= {key: [Finding("vanished", "in the golden, but missing from this run")] for key in before.keys() - rows}
    by_file |= {key: [Finding("new", "not in the golden")] for key in rows.keys() - before - problems.keys() if old}
    changes = by_precedence(_grouped(by_file))
    failing = [trend for trend in trends if trend.fails]
    summary = "; ".join(map(str, [*changes, *(trend.finding() for trend in trends if trend.is_notable)]))

    def failure() -> Verdict:
        headline, findings = (
            "the corpus changed since its golden was recorded",
            (*changes, *(t.finding() for t in failing)),
        )
        notes = [*next_step(changes), *dict.fromkeys(trend.hint for trend in failing if trend.hint)]
        if problems:
            headline = f"{len(problems)} of {len(rows)} outputs cannot be scored"
            notes.append("An update records a corpus only when every file can be scored.")
        for key in list(diffs)[:1]:
            notes += backend_notes(before[key].metrics, new[key].metrics, [trend.metric.name for trend in failing])
        return failed(headline, None, findings, tuple(notes), scores)

    def update() -> Update:
        lowers_bar = settings.is_ratchet and any(trend.is_loss for trend in failing)
        kept = _with_better_scores(new, trends) if settings.is_ratchet and not lowers_bar else new
        dropped = [dropped_metrics(before[key].metrics, new[key].metrics) for key in list(diffs)[:1]]
        change = "; ".join(filter(None, [summary, *dropped]))
        return Update(corpus_entry(kept, settings.sketch_bits), change, lowers_bar=lowers_bar)

    if changes or failing:
        return Judgement(scores, failure, None if problems else update)
    return Judgement(scores, None, update, f"better than its golden: {summary}") if summary else Judgement(scores)


def _problem(row: Row) -> Finding:
    return replace(row.findings[0] if row.findings else Finding("unscorable", ""), message=row.problem or "")


def _diff(old: Snapshot, row: Row, metrics: list[Metric], settings: Settings) -> Diff:
    """A golden is judged on what it holds, and scored the way it was recorded."""
    assert row.snapshot is not None
    new = row.snapshot
    if row.coarse and row.coarse.has_shape_of(old.output):
        new = replace(new, output=row.coarse)
    if row.whole_delay_scores is not None and not any(delay and delay % 1 for delay in old.delays):
        new = replace(new, scores=row.whole_delay_scores)
    # Easier inputs are no gain.
    return diff(old, new, metrics, settings.for_inputs() if row.method == BASELINE else settings)


def _with_better_scores(new: Snapshots, trends: Iterable[Trend]) -> Snapshots:
    kept = dict(new)
    for trend in trends:
        for clip, moves in trend.losses_to_undo().items():
            kept[trend.method, clip] = with_scores_of_golden(kept[trend.method, clip], moves)
    return kept


def _grouped(by_file: dict[Key, list[Finding]]) -> Iterator[Finding]:
    """One finding for each file where they are few and differ, and else one for each method and kind."""
    groups: dict[tuple[str, str], dict[str, Finding]] = defaultdict(dict)
    for (method, clip), findings in sorted(by_file.items()):
        for finding in findings:
            about_all = finding.kind in ("reference", "metric")
            groups["" if about_all else method, finding.kind].setdefault(clip, finding)
    for (method, kind), own in groups.items():
        first, messages = next(iter(own.values())), {finding.message for finding in own.values()}
        clips = wording.listed(list(own), MOST_NAMED)
        if not method:
            yield from (
                Finding(kind, message)
                for message in ([f"your reference changed for {clips}"] if kind == "reference" else sorted(messages))
            )
        elif len(messages) > 1 and len(own) <= MOST_NAMED + 1:
            yield from (replace(finding, message=f"{method}, {clip}: {finding}") for clip, finding in own.items())
        else:
            yield replace(first, message=f"{method}, {clips}: {'the first: ' if len(messages) > 1 else ''}{first}")


def _file_score(snapshots: Snapshots | None, key: Key, metric: Metric) -> float | None:
    return channel_mean(snapshots[key].scores.get(metric.name, ())) if snapshots and key in snapshots else None


def _means(evaluation: Evaluation, new: Snapshots, old: Snapshots | None) -> tuple[Score, ...]:
    def mean(snapshots: Snapshots, method: str, metric: Metric) -> tuple[float | None]:
        values = [_file_score(snapshots, key, metric) for key in snapshots if key[0] == method]
        return (channel_mean(values),)

    return tuple(
        Score(
            f"{method}.{m.name}",
            f"{method} {m.title}",
            m.unit,
            mean(new, method, m),
            "",
            mean(old, method, m) if old else (),
            m.direction,
        )
        for method in evaluation.methods
        for m in evaluation.metrics
    )


def table(evaluation: Evaluation, old: Snapshots | None) -> dict[str, Any]:
    """As results.json has it."""
    metrics = evaluation.metrics
    return {
        "metrics": [{"name": m.name, "label": m.title, "unit": m.unit, "direction": m.direction} for m in metrics],
        "rows": [
            {
                "method": row.method,
                "name": row.name,
                "problem": row.problem,
                "values": [channel_mean(row.scores.get(metric.name, ())) for metric in metrics],
                "golden": [_file_score(old, (row.method, row.name), metric) for metric in metrics],
            }
            for row in evaluation.rows
        ],
    }
