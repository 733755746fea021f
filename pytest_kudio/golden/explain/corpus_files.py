"""The files of a corpus in a failure: their findings in few lines, and the worst ones to see and hear."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ... import finding_of, wording
from ...audio.pair import Pair
from ...compare.snapshot import Snapshot
from ...corpus.rows import Row
from ...dsp.arrays import Span
from ...findings import KINDS, Finding, Trait, by_precedence, rank
from ...verdict import Evidence
from ..judge.trends import MOST_NAMED, Trend
from ..record.kept import KeptOutputs
from ..settings import Settings
from .causes import explain_against, to_the_sample
from .plots import band_plots, level_plots

Key = tuple[str, str]  # It holds a method and a clip.


def worst_files(by_file: Mapping[Key, list[Finding]], failing: list[Trend], present: Iterable[Key]) -> list[Key]:
    """Those with the gravest findings, and then those whose score moved most."""
    moved: dict[Key, float] = defaultdict(float)
    for trend in failing:
        for clip, gain in trend.gains.items():
            size = (-gain if trend.settings.mode.has_bar else abs(gain)) / (trend.metric.tolerance or 1)
            moved[trend.method, clip] = max(moved[trend.method, clip], size)
    ranks = {key: [rank(finding.kind) for finding in _faults(by_file.get(key, []))] for key in present}
    changed = [key for key in ranks if ranks[key] or moved[key]]
    return sorted(changed, key=lambda key: (min(ranks[key], default=len(KINDS)), -moved[key]))[:MOST_NAMED]


def explain_file(
    row: Row,
    pair: Pair,
    old: Snapshot | None,
    changes: list[Finding],
    spans: Sequence[Span] | None,
    settings: Settings,
    kept: KeptOutputs,
) -> Evidence:
    new, faults = row.snapshot, _faults(changes)
    delay = round(next(filter(None, new.delays if new else ()), 0))
    evidence = Evidence(pair.given_reference, pair.processed, delay, name=f"{row.method}, {row.name}", findings=faults)
    if old and (before := kept.before(old, settings)) is not None:
        changes = to_the_sample(faults, old, before, pair.processed)
        verdict = explain_against(before, evidence, changes, spans, settings)
        evidence = replace(verdict.evidence[0], findings=faults if row.problem else verdict.result.findings)
    if old and new:
        levels = () if evidence.before else level_plots(old, new, evidence.findings)
        evidence = replace(evidence, plots=(*levels, *band_plots(old, new, settings)))
    return evidence


def _faults(changes: list[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in changes if not finding.has(Trait.SETUP))


def grouped(by_file: Mapping[Key, list[Finding]]) -> list[Finding]:
    return by_precedence(_groups(by_file))


def _groups(by_file: Mapping[Key, list[Finding]]) -> Iterator[Finding]:
    """One finding for each file where they are few and differ, and else one for each method and kind."""
    groups: dict[tuple[str, str], dict[str, Finding]] = defaultdict(dict)
    for (method, clip), findings in sorted(by_file.items()):
        for finding in findings:
            about_all = finding.kind in ("reference", "metric")
            groups["" if about_all else method, finding.kind].setdefault(clip, finding)
    for (method, kind), own in groups.items():
        first, messages = next(iter(own.values())), {finding.message for finding in own.values()}
        clips = wording.listed(list(own), MOST_NAMED)
        if kind == "reference":
            yield replace(first, message=f"your reference changed for {clips}")
        elif not method:
            yield from map(finding_of.metric, sorted(messages))
        elif len(messages) > 1 and len(own) <= MOST_NAMED + 1:
            yield from (replace(finding, message=f"{method}, {clip}: {finding}") for clip, finding in own.items())
        else:
            example = f", such as {next(iter(own))}" if len(messages) > 1 else ""
            files = f"{len(own)} files ({clips}){example}" if example else clips
            yield replace(first, message=f"{method}, {files}: {first}")
