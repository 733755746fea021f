"""The files of a corpus in a failure: their findings in few lines, and the worst ones to see and hear."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ... import wording
from ...corpus.outputs import Outputs
from ...corpus.rows import Row
from ...findings import KINDS, Finding, Trait, by_precedence
from ...verdict import Evidence
from ..judge.trends import Trend
from ..record.entries import Snapshots
from ..record.kept import KeptOutputs
from ..settings import Settings
from .causes import explain_against
from .plots import band_plots, level_plots

MOST_NAMED = 3

Key = tuple[str, str]  # a method and a clip


def worst_files(
    rows: Mapping[Key, Row],
    old: Snapshots,
    by_file: Mapping[Key, list[Finding]],
    failing: list[Trend],
    outputs: Outputs,
    settings: Settings,
    kept: KeptOutputs,
) -> dict[Key, Evidence]:
    """Those with the gravest findings, and then those whose score moved most."""
    moved: dict[Key, float] = defaultdict(float)
    for trend in failing:
        for clip, gain in trend.gains.items():
            size = (-gain if settings.is_ratchet else abs(gain)) / (trend.metric.tolerance or 1)
            moved[trend.method, clip] = max(moved[trend.method, clip], size)
    faults = {key: [f for f in by_file.get(key, ()) if not f.has(Trait.SETUP)] for key in rows}
    ranks = {key: min((list(KINDS).index(f.kind) for f in own), default=len(KINDS)) for key, own in faults.items()}
    heard = {}
    for key in sorted((key for key in rows if faults[key] or moved[key]), key=lambda key: (ranks[key], -moved[key]))[
        :MOST_NAMED
    ]:
        if (pair := outputs.pair(row := rows[key])) is None:
            continue
        delay = round(next(filter(None, row.snapshot.delays if row.snapshot else ()), 0))
        evidence = Evidence(
            pair.given_reference, pair.processed, delay, name=", ".join(key), findings=tuple(faults[key])
        )
        if key in old and (before := kept.before(old[key], settings)) is not None:
            verdict = explain_against(before, evidence, faults[key], settings)
            evidence = replace(
                verdict.evidence[0], findings=evidence.findings if row.problem else verdict.result.findings
            )
        if key in old and row.snapshot:
            levels = () if evidence.before else level_plots(old[key], row.snapshot, evidence.findings)
            evidence = replace(evidence, plots=(*levels, *band_plots(old[key], row.snapshot)))
        heard[key] = evidence
    return heard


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
        if not method:
            yield from (
                Finding(kind, message)
                for message in ([f"your reference changed for {clips}"] if kind == "reference" else sorted(messages))
            )
        elif len(messages) > 1 and len(own) <= MOST_NAMED + 1:
            yield from (replace(finding, message=f"{method}, {clip}: {finding}") for clip, finding in own.items())
        else:
            example = f", such as {next(iter(own))}" if len(messages) > 1 else ""
            files = f"{len(own)} files ({clips}){example}" if example else clips
            yield replace(first, message=f"{method}, {files}: {first}")
