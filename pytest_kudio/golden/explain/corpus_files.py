"""One file of a corpus that failed: its causes, and what there is to see and hear of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...audio.pair import Pair
from ...compare.snapshot import Snapshot
from ...corpus.rows import Row
from ...dsp.arrays import Span
from ...findings import Finding, Trait
from ...verdict import Evidence
from ..record.kept import KeptOutputs
from ..settings import Settings
from .causes import explain_against, to_the_sample
from .plots import band_plots, level_plots


def explain_file(
    row: Row,
    pair: Pair,
    old: Snapshot | None,
    changes: list[Finding],
    spans: Sequence[Span] | None,
    settings: Settings,
    kept: KeptOutputs,
) -> Evidence:
    new, faults = row.snapshot, tuple(finding for finding in changes if not finding.has(Trait.SETUP))
    delay = new.whole_delay if new else 0
    evidence = Evidence(pair.given_reference, pair.processed, delay, name=f"{row.method}, {row.name}", findings=faults)
    if old and (before := kept.before(old, settings)) is not None:
        changes = to_the_sample(faults, old, before, pair.processed)
        verdict = explain_against(before, evidence, changes, spans, settings)
        evidence = replace(verdict.evidence[0], findings=faults if row.problem else verdict.result.findings)
    if old and new:
        levels = () if evidence.before else level_plots(old, new, evidence.findings)
        evidence = replace(evidence, plots=(*levels, *band_plots(old, new, settings)))
    return evidence
