"""`kudio_golden.check_corpus`: every file of an evaluation, and the means, against their golden."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from .. import wording
from ..compare.snapshot import Snapshot
from ..corpus.evaluation import Evaluation
from ..corpus.rows import BASELINE, Row
from ..findings import Finding, Trait, causes_first, next_step
from ..metrics.record import Metric
from ..results import Score, channel_mean
from ..verdict import Evidence, Verdict, failed
from .corpus_files import Key, grouped, worst_files
from .diff import Diff, diff
from .entries import Snapshots, corpus_entry
from .judgement import ADDS_FINGERPRINT, Judgement
from .kept import KeptOutputs
from .ledger import Update
from .moves import backend_notes, dropped_metrics, with_scores_of_golden
from .settings import Settings
from .trends import Trend, trends_of, usual_levels


def check_corpus(old: Snapshots | None, evaluation: Evaluation, settings: Settings, kept: KeptOutputs) -> Judgement:
    rows, metrics = {(row.method, row.name): row for row in evaluation.rows}, evaluation.metrics
    new, before = {key: row.snapshot for key, row in rows.items() if row.snapshot}, old or {}
    scores = _means(evaluation, new, old)
    problems = {key: [_problem(row)] for key, row in rows.items() if row.problem is not None}

    def keep(goldens: Snapshots) -> None:
        for key in [key for key in goldens if key[0] != BASELINE]:
            kept.keep(goldens[key], partial(evaluation.outputs.of, rows[key]), settings)

    if old is None and not problems:
        means = (f"{s.label} {m.format(s.values[0] or 0)}" for s, m in zip(scores, metrics * len(scores), strict=False))
        change = f"{wording.count(len(evaluation.columns), 'file')}: {', '.join(means)}".removesuffix(": ")
        keep(new)
        return Judgement.missing(Update(corpus_entry(new, settings.sketch_bits), change), scores)
    diffs = {key: _diff(before[key], rows[key], metrics, settings) for key in new if key in before}
    keep({key: before[key] for key, found in diffs.items() if found.is_rerun})
    trends = trends_of(diffs, settings)
    by_file = _file_changes(before, new, diffs, settings) | problems
    by_file |= {key: [Finding("vanished", "in the golden, but missing from this run")] for key in before.keys() - rows}
    by_file |= {key: [Finding("new", "not in the golden")] for key in rows.keys() - before - problems.keys() if old}
    failing = [trend for trend in trends if trend.fails]
    notable = [trend.finding() for trend in trends if trend.is_notable]
    lacks = any(not before[key].fingerprints for key in diffs if key[0] != BASELINE)
    definitions = [(before[key].metrics, new[key].metrics) for key in diffs][:1]

    def failure() -> Verdict:
        heard = worst_files(rows, before, by_file, failing, evaluation.outputs, settings, kept)
        changes = grouped(
            by_file | {key: _named(by_file[key], evidence) for key, evidence in heard.items() if by_file.get(key)}
        )
        headline = "the corpus changed since its golden was recorded"
        notes = [*next_step(changes), *dict.fromkeys(trend.hint for trend in failing if trend.hint)]
        if problems:
            headline = f"{len(problems)} of {len(rows)} outputs cannot be scored"
            notes.append("An update records a corpus only when every file can be scored.")
        elif heard and not any(evidence.before for evidence in heard.values()):
            notes.append(kept.absence)
        for pair in definitions:
            notes += backend_notes(*pair, [trend.metric.name for trend in failing])
        verdict = failed(headline, None, (*changes, *(trend.finding() for trend in failing)), tuple(notes), scores)
        return replace(verdict, evidence=tuple(heard.values()))

    def update() -> Update:
        lowers_bar = any(trend.is_loss for trend in failing)
        parts = [*map(str, [*grouped(by_file), *notable]), *(dropped_metrics(*pair) for pair in definitions)]
        change = "; ".join(filter(None, [*parts, ADDS_FINGERPRINT if lacks else ""]))
        keep(new)
        entry = corpus_entry(new if lowers_bar else _with_better_scores(new, trends), settings.sketch_bits)
        return Update(entry, change, lowers_bar=lowers_bar)

    if any(by_file.values()) or failing:
        return Judgement(scores, failure, None if problems else update)
    headline = f"better than its golden: {'; '.join(map(str, notable))}" if notable else "matches its golden"
    remarks = tuple(filter(None, (trend.remark() for trend in trends)))
    return Judgement(scores, None, update if notable or lacks else None, headline, remarks)


def _file_changes(
    old: Snapshots, new: Snapshots, diffs: dict[Key, Diff], settings: Settings
) -> dict[Key, list[Finding]]:
    by_file = {key: list(causes_first(found.changes)) for key, found in diffs.items()}
    for method in {method for method, _ in diffs if method != BASELINE} if settings.mode == "on_average" else ():
        keys = [key for key in diffs if key[0] == method]
        levels_db = {key[1]: max(new[key].output.levels_db) - max(old[key].output.levels_db) for key in keys}
        for clip in usual_levels(levels_db, settings.of_fact("level")):
            by_file[method, clip] = [f for f in by_file[method, clip] if f.kind != "gain" or f.channel is not None]
    return by_file


def _named(changes: list[Finding], evidence: Evidence) -> list[Finding]:
    """A file's changes, with the causes that its diagnosis found in their place."""
    return [*(finding for finding in changes if finding.has(Trait.SETUP)), *evidence.findings]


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
