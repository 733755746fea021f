"""`kudio_golden.check_corpus`: every file of an evaluation, and the means, against their golden."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ... import finding_of, wording
from ...compare.snapshot import Snapshot
from ...corpus.evaluation import Evaluation
from ...corpus.rows import BASELINE, Row
from ...errors import GoldenError
from ...findings import Finding, Trait, causes_first, next_step
from ...results import Score
from ...text import MOST_FINDINGS
from ...verdict import Verdict, failed
from ..explain.change import MOST_REVIEWED, Change, Key, metric_changes, scores_entry
from ..explain.corpus_files import explain_file
from ..explain.metric_change import MetricChange
from ..judge.diff import Diff, diff_files
from ..judge.improvements import explains_level
from ..judge.scores import backend_notes, dropped_metrics, rescored_metrics, with_scores_of_golden
from ..judge.speech import first_words, loses_words, with_speech
from ..judge.trends import MOST_NAMED, trends_of, usual_levels
from ..record.entries import Snapshots, corpus_entry
from ..record.judgement import ADDS_FINGERPRINT, Judgement
from ..record.kept import KeptOutputs
from ..record.reruns import Reruns, described, need_new_limits
from ..settings import Settings
from ..store.ledger import Update


def check_corpus(
    old: Snapshots | None, evaluation: Evaluation, settings: Settings, kept: KeptOutputs, reruns: Reruns
) -> Judgement:
    if any(snapshot.fingerprints for snapshot in (old or {}).values()):
        settings = settings.with_fingerprint()
    check = _CorpusCheck(old or {}, evaluation, settings, kept, reruns)
    return replace(_judgement(check, old is None, reruns), corpus=check.change.table())


def _judgement(check: _CorpusCheck, is_first: bool, reruns: Reruns) -> Judgement:
    if is_first and not check.problems:
        return Judgement.missing(check.first_update(), check.scores)
    check.keep({key: check.old[key] for key, found in check.diffs.items() if found.is_rerun})
    remarks = reruns.remarks(max((own.limits for own in check.old.values()), key=len, default={}))
    if any(check.by_file.values()) or check.failing:
        return Judgement(
            check.scores, check.failure(), check.explain, None if check.problems else check.update, remarks=remarks
        )
    notable = [str(trend.finding()) for trend in check.trends if trend.is_notable]
    headline = f"better than its golden: {'; '.join(notable)}" if notable else "matches its golden"
    remarks += tuple(filter(None, (trend.remark() for trend in check.trends)))
    lacks_limits = any(need_new_limits(check.old[key], own) for key, own in check.others.items())
    update = check.update if notable or check.lacks_fingerprints or check.rescored or lacks_limits else None
    return Judgement(check.scores, update=update, headline=headline, remarks=remarks)


class _CorpusCheck:
    def __init__(
        self, old: Snapshots, evaluation: Evaluation, settings: Settings, kept: KeptOutputs, reruns: Reruns
    ) -> None:
        self.evaluation, self.settings, self.kept = evaluation, settings, kept
        self.rows = rows = {(row.method, row.name): row for row in evaluation.rows}
        outputs = {key: row.snapshot for key, row in rows.items() if row.snapshot}
        self.others = _reruns_by_file(outputs, reruns)
        self.new = new = {
            key: reruns.limited(own, self.others.get(key, ()), old[key].limits if key in old else {}, ", ".join(key))
            for key, own in outputs.items()
        }
        self.old = old
        as_recorded = {key: _as_recorded(old[key], rows[key]) if key in old else own for key, own in new.items()}
        self.rescored = max((rescored_metrics(old[key], new[key]) for key in new if key in old), default="")
        self.problems = {key: [_problem(row)] for key, row in rows.items() if row.problem is not None}
        pairs = {key: (old[key], own) for key, own in as_recorded.items() if key in old}
        self.diffs = with_speech(old, new, diff_files(pairs, evaluation.metrics, settings), settings)
        self.lacks_fingerprints = any(old[key].lacks_fingerprint for key in self.diffs if key[0] != BASELINE)
        self.definitions = [
            {name: own for key in self.diffs for name, own in side[key].metrics.items()} for side in (old, new)
        ]
        self.by_file = _file_changes(old, new, self.diffs, settings) | self.problems
        for key in old.keys() - rows:
            self.by_file[key] = [finding_of.vanished("in the golden, but missing from this run")]
        for key in rows.keys() - old - self.problems.keys() if old else ():
            self.by_file[key] = [finding_of.new("not in the golden")]
        scores = metric_changes(scores_entry(old), scores_entry(as_recorded), evaluation.metrics)
        self.change = Change(scores, {key: self.by_file.get(key, ()) for key in {*old, *rows}}, (), self.problems)
        shifts = {(own.method, own.name): own.shift for own in scores if own.channels}
        self.trends = [replace(t, shown=shifts.get((t.method, t.metric.name))) for t in trends_of(self.diffs, settings)]
        self.failing = [trend for trend in self.trends if trend.fails]
        self.scores = tuple(self._mean(own) for own in scores if own.method in evaluation.methods)

    def _mean(self, own: MetricChange) -> Score:
        before, now = own.means
        fails = any((trend.method, trend.metric.name) == (own.method, own.name) for trend in self.failing)
        limit = "no worse than this bar" if self.settings.mode.has_bar and own.direction and own.old else ""
        golden = (before,) if own.channels or not own.new else ()
        names = f"{own.method}.{own.name}", f"{own.method} {own.title}"
        return Score(*names, own.unit, (now,), limit, golden, own.direction, failed=fails)

    def keep(self, goldens: Snapshots) -> None:
        for key in [key for key in goldens if key[0] != BASELINE]:
            self.kept.keep(goldens[key], partial(self.evaluation.outputs.of, self.rows[key]), self.settings)

    def failure(self, named: Mapping[Key, list[Finding]] | None = None) -> Verdict:
        """`named` has the causes that were found for some files, which take the place of their changes."""
        changes = self.change.findings_with(named or {})
        headline = "the corpus changed since its golden was recorded"
        notes = [*next_step(changes), *dict.fromkeys(filter(None, (trend.advice() for trend in self.failing)))]
        if self.problems:
            headline = f"{len(self.problems)} of {len(self.rows)} outputs cannot be scored"
            notes.append("An update records a corpus only when every file can be scored.")
        notes += backend_notes(self.definitions[0], self.definitions[1], [trend.metric.name for trend in self.failing])
        if worst := self.change.losers[:MOST_NAMED]:
            notes.insert(0, f"Worst files: {'; '.join(map(self.change.describe, worst))}.")
        order = [(own.method, own.name) for own in self.change.worst_first]
        trends = sorted(self.failing, key=lambda trend: order.index((trend.method, trend.metric.name)))
        # A failure shows only its first findings, and the scores that lost most must be among them.
        room = MOST_FINDINGS - min(len(trends), MOST_FINDINGS // 2)
        findings = (*changes[:room], *(trend.finding() for trend in trends), *changes[room:])
        return failed(headline, None, findings, tuple(notes), self.scores)

    def explain(self) -> Verdict:
        heard = {}
        for key in self.change.to_hear():
            old, changes = self.old.get(key), self.by_file.get(key, [])
            spans = self.diffs[key].spans if key in self.diffs else None
            if pair := self.evaluation.outputs.pair(self.rows[key]):
                heard[key] = explain_file(self.rows[key], pair, old, changes, spans, self.settings, self.kept)
        named = {
            key: [*(finding for finding in self.by_file[key] if finding.has(Trait.SETUP)), *evidence.findings]
            for key, evidence in heard.items()
            if self.by_file.get(key)
        }
        verdict = replace(self.failure(named), evidence=tuple(heard.values()))
        lacks_before = heard and not self.problems and not any(evidence.before for evidence in heard.values())
        return verdict.noting(self.kept.absence) if lacks_before else verdict

    def first_update(self) -> Update:
        means = (f"{own.method} {own.title} {own.mean_texts()[1]}" for own in self.change.scores)
        change = f"{wording.count(len(self.evaluation.columns), 'file')}: {', '.join(means)}".removesuffix(": ")
        self.keep(self.new)
        return Update(
            corpus_entry(self.new, self.settings),
            "; ".join(filter(None, [change, first_words({}, self.new), *self._new_limits()])),
        )

    def _new_limits(self) -> list[str]:
        before, now = ({key: own.limits for key, own in side.items() if own.limits} for side in (self.old, self.new))
        return [] if before == now else [described(now.values())]

    def update(self) -> Update:
        moved = [trend for trend in self.trends if trend.is_notable or trend.has_moved_files]
        parts = [*map(str, [*self.change.findings, *(trend.finding() for trend in moved)])]
        parts += [first_words(self.old, self.new), self.rescored, dropped_metrics(*self.definitions)]
        held = _scored_clips(self.old)
        gives_up = self.settings.mode.has_bar and bool(held) and held.isdisjoint(_scored_clips(self.new))
        gives_up |= self.settings.mode.has_bar and any(map(loses_words, self.by_file.values()))
        lowers_bar = gives_up or any(trend.lowers_bar for trend in self.trends)
        kept = {} if lowers_bar else {t.metric.title: None for t in moved if any(t.slipped().values())}
        parts.append(f"where {wording.listed(list(kept))} fell, the better scores stay the bar" if kept else "")
        change = "; ".join(
            filter(None, [*parts, *self._new_limits(), ADDS_FINGERPRINT if self.lacks_fingerprints else ""])
        )
        self.kept.spare((self.old[key] for key in self.change.to_hear(MOST_REVIEWED) if key in self.old), self.settings)
        self.keep(self.new)
        bar = None if lowers_bar else corpus_entry(self._with_better_scores(), self.settings)
        return Update(corpus_entry(self.new, self.settings), change, lowers_bar=lowers_bar, bar=bar)

    def _with_better_scores(self) -> Snapshots:
        kept = dict(self.new)
        for trend in self.trends:
            for clip, changes in trend.slipped().items():
                if not _has_whole_delay_scores(self.old[key := (trend.method, clip)], self.rows[key]):
                    kept[key] = with_scores_of_golden(kept[key], changes)
        return kept


def _has_whole_delay_scores(old: Snapshot, row: Row) -> bool:
    """Whether the golden was scored at a whole delay, and this row at a fraction."""
    return row.whole_delay_scores is not None and not any(delay and delay % 1 for delay in old.delays)


def _scored_clips(snapshots: Snapshots) -> set[tuple[str, str]]:
    """Each clip and metric that some method has a score for. A method's name is left to the rule for bars."""
    return {(clip, name) for (method, clip), own in snapshots.items() if method != BASELINE for name in own.scores}


def _reruns_by_file(outputs: Snapshots, reruns: Reruns) -> dict[Key, list[Snapshot]]:
    by_file: dict[Key, list[Snapshot]] = defaultdict(list)
    for rerun in reruns.outputs():
        if not isinstance(rerun, Evaluation):
            raise TypeError(f"a rerun of a corpus is what evaluate() returns, not {type(rerun).__name__}")
        snapshots = {(row.method, row.name): row.snapshot for row in rerun.rows if row.problem is None}
        for key in [key for key in outputs if key[0] != BASELINE]:
            shapes = [own and (own.sr, own.output.frames, own.channels) for own in (snapshots.get(key), outputs[key])]
            if (own := snapshots.get(key)) is None or shapes[0] != shapes[1]:
                raise GoldenError(f"a rerun has no output for {', '.join(key)} that can be scored and has its shape")
            by_file[key].append(own)
    return by_file


def _file_changes(
    old: Snapshots, new: Snapshots, diffs: dict[Key, Diff], settings: Settings
) -> dict[Key, list[Finding]]:
    by_file = {key: list(causes_first(found.changes)) for key, found in diffs.items()}
    for method in {method for method, _ in diffs if method != BASELINE} if settings.mode.by_mean else ():
        keys = [key for key in diffs if key[0] == method and old[key].is_comparable(new[key])]
        usual = _usual_channels({key[1]: (old[key], new[key]) for key in keys}, settings)
        for key in keys:
            by_file[key] = [own for own in by_file[key] if not _is_usual_level(own, new[key], usual[key[1]])]
    return by_file


def _usual_channels(clips: Mapping[str, tuple[Snapshot, Snapshot]], settings: Settings) -> dict[str, list[bool]]:
    """For each channel of each clip, whether its change of level lies within that channel's scatter over the set."""
    changes_db: dict[int, dict[str, float]] = defaultdict(dict)
    unexplained_db: dict[int, dict[str, float]] = defaultdict(dict)
    tolerance_db = settings.of_fact("level")
    for clip, (old, new) in clips.items():
        for index, (before, after) in enumerate(zip(old.output.levels_db, new.output.levels_db, strict=True)):
            changes_db[index][clip] = after - before
            unexplained_db[index][clip] = 0 if explains_level(old, new, index, settings) else after - before
    # Levels that follow from less noise may not move the median, but they are part of the scatter.
    usual = [
        usual_levels(changes_db[index], tolerance_db) | usual_levels(unexplained_db[index], tolerance_db)
        for index in changes_db
    ]
    return {clip: [clip in own for own in usual[: new.channels]] for clip, (_, new) in clips.items()}


def _is_usual_level(finding: Finding, new: Snapshot, is_usual: list[bool]) -> bool:
    """Against a reference, a rise of level may be named as noise."""
    if finding.kind not in (("gain", "noise") if new.reference else ("gain",)) or finding.start is not None:
        return False
    return all(is_usual) if finding.channel is None else is_usual[finding.channel]


def _problem(row: Row) -> Finding:
    return replace(row.findings[0] if row.findings else finding_of.unscorable(""), message=row.problem or "")


def _as_recorded(old: Snapshot, row: Row) -> Snapshot:
    """A golden is judged on what it holds, and scored the way it was recorded."""
    assert row.snapshot is not None
    new = row.snapshot
    if row.coarse and row.coarse.has_shape_of(old.output):
        new = replace(new, output=row.coarse)
    if _has_whole_delay_scores(old, row):
        new = replace(new, scores=row.whole_delay_scores or {})
    return new.scored_like(old)
