"""Choosing the findings for a quality test, where processed differs from its reference by design."""

from __future__ import annotations

from dataclasses import replace

from ..alignment.findings import length_finding
from ..alignment.lineup import WHOLE_SAMPLE, LineUp, Timing, line_up
from ..audio.pair import Pair
from ..diagnosis.explain import Explanation
from ..diagnosis.structure import structure_findings
from ..findings import Finding, next_step

DECLARABLE_KINDS = ("delay", "polarity", "length")
# A wrong delay or length follows from any of these.
ROOT_KINDS = ("sample_rate", "drift", "splice", "channel_swap", "channel_mix", "different_recording")
# No processor does these on purpose. The other kinds are listed only where they cost the score.
FAULT_KINDS = (
    *ROOT_KINDS,
    "silence",
    "non_finite",
    "click",
    "dropout",
    "block_edges",
    "channel_count",
    "clipping",
)
NOTABLE_TOLERANCES = 4  # of the metric's own: 0.2 dB


def line_up_steadily(pair: Pair, timing: Timing) -> LineUp:
    """`line_up`, where the delay must also hold from start to end."""
    lined = line_up(pair, timing)
    return (
        lined
        if lined.findings
        else replace(
            lined, findings=tuple(structure_findings(lined.pair, lined.alignments, lined.expected, WHOLE_SAMPLE, False))
        )
    )


def timing_causes(lined: LineUp, findings: tuple[Finding, ...], explanation: Explanation) -> tuple[Finding, ...]:
    """What broke a pair's timing: the deeper causes if there are any, and else the findings themselves."""
    broken = {finding.kind for finding in findings}
    roots = (*ROOT_KINDS, "silence", "dropout") if "different_recording" in broken else ROOT_KINDS
    if any(finding.kind in roots for finding in explanation.findings):
        return tuple(f for f in explanation.findings if f.kind in (*roots, *DECLARABLE_KINDS))
    lengths = lined.pair.reference.frames, lined.pair.processed.frames
    if "delay" in broken and "length" not in broken and lengths[0] != lengths[1]:
        return (*findings, length_finding(*lengths, lengths[0] + lined.delay, lined.pair.sr))
    return findings


def score_causes(lined: LineUp, explanation: Explanation, needed: float | None) -> tuple[Finding, ...]:
    """Timing first, then faults, then whatever else keeps the score from reaching `needed`."""
    metric, score = explanation.metric, explanation.score
    causes = list(timing_causes(lined, lined.findings, explanation)) if lined.findings else []
    listed = {finding.kind for finding in causes}
    for finding in explanation.findings:
        short = needed is not None and (score is None or metric.gain(score, needed) < 0)
        after = finding.score_undone
        costly = after is None or score is None or metric.gain(after, score) > NOTABLE_TOLERANCES * metric.tolerance
        optional = finding.kind not in ("length", "polarity") and short and costly
        if finding.kind not in listed and (finding.kind in FAULT_KINDS or optional):
            causes.append(finding)
        score = score if after is None else after
    return tuple(causes)


def without_scores(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    return tuple(replace(finding, undone="") for finding in findings)


def advice(lined: LineUp, causes: tuple[Finding, ...]) -> str:
    """The keywords that would declare this timing, or else where to look."""
    keywords = {}
    for finding in lined.findings if causes and causes[0].kind in DECLARABLE_KINDS else ():
        if finding.kind == "delay":
            delays = sorted({round(found.measured_delay, 2) for found in lined.alignments.values()})
            apart = delays[-1] - delays[0] > 0.1
            keywords["latency"] = f"delay=({delays[0]:.10g}, {delays[-1]:.10g})" if apart else f"delay={delays[0]:.10g}"
        elif finding.kind == "polarity" and len(finding.value) == len(lined.alignments):
            keywords["polarity"] = f"inverted={not lined.timing.inverted}"
        elif finding.kind == "length":
            keywords["length"] = f"length_tolerance={abs(finding.value)}"
    if not keywords:
        return "".join(next_step(causes))
    verb = "is" if len(keywords) == 1 else "are"
    return f"If this {' and '.join(keywords)} {verb} intended, pass {', '.join(keywords.values())}."
