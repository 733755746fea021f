"""The failure of `kudio_golden.check`: what changed since the recording, causes before consequences."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from .. import wording
from ..alignment.lineup import LineUp
from ..assertions.causes import DECLARABLE_KINDS, advice, without_scores
from ..audio.facts import LOWEST_OCTAVE_HZ
from ..diagnosis.blind import blind_findings
from ..diagnosis.explain import diagnose, timeline
from ..findings import Finding, next_step
from ..metrics.registry import BUILTIN
from ..results import Score
from ..verdict import Evidence, Verdict, failed
from .facts import is_comparable
from .format import Entry
from .scores import Move
from .settings import Settings
from .sketch_fit import WaveformChange, waveform_change

WARPING_KINDS = ("sample_rate", "drift", "splice")  # after these, no old sample lies where it did
LOCAL_KINDS = ("silence", "dropout", "click", "different_recording")
BLIND_KINDS = ("silence", "dropout", "clipping", "block_edges")
SPREAD_KINDS = ("block_edges", "clipping", "quantisation", "channel_swap", "channel_mix")


def explain_change(
    old: Entry,
    new: Entry,
    lined: LineUp,
    settings: Settings,
    changes: list[Finding],
    objections: list[Finding],
    moved: Sequence[Move],
    scores: tuple[Score, ...],
) -> Verdict:
    pair = lined.pair
    setup = [finding for finding in changes if finding.kind in ("reference", "metric")]
    facts = [finding for finding in changes if finding not in setup and finding.kind != "waveform"]
    change = waveform_change(old, new, pair.processed, settings) if is_comparable(old, new) else WaveformChange()
    other_reference = any(finding.kind == "reference" for finding in setup)
    faults = _new_faults(lined, change, facts) if any(change.spans.values()) and not other_reference else []
    causes = _ordered(facts, objections, change, faults)
    findings = (*setup, *causes)
    if moved:
        findings += (Finding("score", wording.listed([str(move) for move in moved], 4)),)
    if other_reference:
        headline = "your reference changed since its golden was recorded" + ", and so did your output" * bool(causes)
        notes: tuple[str, ...] = ("Next: look at how the input is made or loaded, such as a seed or a replaced file.",)
    elif causes:
        headline = "your output changed since its golden was recorded"
        named = [finding for finding in causes if finding.kind not in ("waveform", "bands")]
        notes = next_step(named or [Finding("unexplained", "")])
        if objections:
            declared = advice(replace(lined, findings=tuple(objections)), causes)
            notes += (f"An update will not record this. {declared if declared not in notes else ''}".strip(),)
    else:
        headline, notes = "your output is unchanged, but not how it is scored", ()
    verdict = failed(headline, Evidence(pair.reference, pair.processed, lined.delay), findings, notes, scores)
    if not any(finding.kind == "waveform" for finding in causes):
        return verdict
    picture = replace(
        verdict.result, timeline=timeline(change.errors), timeline_end=wording.moment(old["frames"], pair.sr)
    )
    return replace(verdict, result=picture)


def _new_faults(lined: LineUp, change: WaveformChange, facts: list[Finding]) -> list[Finding]:
    """Faults of the new output that lie where it changed. Those elsewhere were in the golden too."""
    pair, places = lined.pair, sum(map(len, change.spans.values()))
    against_reference = without_scores(diagnose(pair, BUILTIN["snr"], lined.expected, by_design=True).findings)
    is_spread = places > 3 or any(f.kind == "waveform" and f.start is None for f in change.places)
    kinds = (*WARPING_KINDS, *LOCAL_KINDS, "clipping", *(SPREAD_KINDS if is_spread else ()))
    moved_bands = [band for finding in facts if finding.kind == "bands" for band in finding.value]
    faults = [finding for finding in against_reference if _moves_bands(finding, moved_bands)]
    for found in (against_reference, blind_findings(pair.processed, BLIND_KINDS)):
        named = {finding.kind for finding in faults}
        new = [f for f in found if f.kind in kinds and (f.kind in WARPING_KINDS or change.covers(f, pair.sr))]
        # Of many such faults against the reference, only this one may be new.
        new = new if is_spread else [replace(f, message=re.sub(r", the \w+ of \d+.*", "", f.message)) for f in new]
        faults += [finding for finding in new if finding.kind not in named]
    return faults


def _moves_bands(finding: Finding, moved_bands: list[tuple[float, float]]) -> bool:
    """Whether a tone or a cutoff accounts for the band that moved most."""
    if finding.kind not in ("tone", "filter") or not isinstance(finding.value, float) or not moved_bands:
        return False
    centre, change_db = max(moved_bands, key=lambda band: abs(band[1]))
    if finding.kind == "tone":
        return change_db > 0 and 0.7 < max(finding.value, LOWEST_OCTAVE_HZ) / centre < 1.5
    return change_db < -3 and (centre > finding.value) == ("low-pass" in finding.message)


def _ordered(
    facts: list[Finding], objections: list[Finding], change: WaveformChange, faults: list[Finding]
) -> tuple[Finding, ...]:
    if warped := [finding for finding in faults if finding.kind in WARPING_KINDS]:
        return (*warped, *(finding for finding in facts if finding.kind == "length"))
    routed = any(finding.kind in ("channel_swap", "channel_mix") for finding in change.causes)
    if routed or any(finding.kind in ("silence", "dropout") for finding in faults):
        objections = [finding for finding in objections if finding.kind != "different_recording"]
    structure = [f for f in facts if f.kind in (*DECLARABLE_KINDS, "sample_rate", "channel_count")]
    tone = [f for f in facts if f not in structure and not routed]
    if change.places:
        # The level follows from the rest, unless the fit has found a plain gain.
        tone.sort(key=lambda finding: finding.kind == "gain")
    early = [finding for finding in tone if finding.kind == "dc_offset"]
    spread = any(finding.start is None for finding in change.places)
    groups = [
        structure,
        change.causes,
        objections,
        faults,
        early,
        *((tone, change.places) if spread else (change.places, tone)),
    ]
    ordered: list[Finding] = []
    for group in groups:
        said = {finding.kind for finding in ordered}
        said |= (
            {"click"} if said & {"dropout", "clipping", "block_edges", "silence"} and group is change.places else set()
        )
        ordered += [finding for finding in group if finding.kind not in said]
    return tuple(ordered)
