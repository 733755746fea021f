"""How every check ends: its record is published, and a failure is raised with its causes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..audio.container import Audio, AudioLike
from ..audio.pair import Pair, as_audio, require_usable
from ..diagnosis.explain import Explanation, diagnose, shows_in_time
from ..diagnosis.text import failure_text
from ..errors import AudioAssertionError, AudioError
from ..metrics.registry import BUILTIN
from ..results import CheckResult, Evidence, Finding, Score
from ..sink import publish

__tracebackhide__ = True


@dataclass(frozen=True)
class Verdict:
    result: CheckResult
    evidence: Evidence | None = None

    def noting(self, *notes: str) -> Verdict:
        return replace(self, result=replace(self.result, notes=(*self.result.notes, *notes)))


def passed(headline: str, scores: tuple[Score, ...] = ()) -> Verdict:
    return Verdict(CheckResult("", True, headline, scores=scores))


def failed(
    headline: str,
    evidence: Evidence | None,
    findings: tuple[Finding, ...] = (),
    notes: tuple[str, ...] = (),
    scores: tuple[Score, ...] = (),
    explanation: Explanation | None = None,
) -> Verdict:
    result = CheckResult("", False, headline, scores=scores, findings=findings, notes=notes)
    if explanation and shows_in_time(findings):
        result = replace(result, timeline=explanation.timeline, timeline_end=explanation.timeline_end)
    return Verdict(result, evidence)


def failure_of(check: str, verdict: Verdict, name: str = "") -> AudioAssertionError | None:
    result = publish(replace(verdict.result, check=check, name=name), verdict.evidence)
    return None if result.passed else AudioAssertionError(failure_text(result), result)


def conclude(check: str, verdict: Verdict) -> None:
    if failure := failure_of(check, verdict):
        raise failure


def judged(judge: Callable[[], Verdict]) -> Verdict:
    """Bad audio becomes a failed verdict. A wrong call stays an error."""
    try:
        return judge()
    except AudioError as error:
        return failed(str(error), None)


def judge_pair(
    reference: AudioLike, processed: AudioLike, sr: float | None, judge: Callable[[Pair], Verdict]
) -> Verdict:
    """As `judged`, with what can be said and heard of the bad audio."""
    pair = None
    try:
        pair = Pair.of(reference, processed, sr)
        return judge(pair)
    except AudioError as error:
        return failed(str(error), Evidence(pair.reference, pair.processed) if pair else None, _causes(pair))


def judge_audio(audio: AudioLike, sr: float | None, judge: Callable[[Audio], Verdict]) -> Verdict:
    converted = None
    try:
        converted = as_audio(audio, sr)
        require_usable(converted, "the audio")
        return judge(converted)
    except AudioError as error:
        return failed(str(error), None if converted is None else Evidence(None, converted))


def _causes(pair: Pair | None) -> tuple[Finding, ...]:
    """Why processed cannot be measured, where the fault is in processed."""
    try:
        findings = diagnose(pair, BUILTIN["snr"], by_design=True).findings if pair else ()
    except AudioError:
        return ()
    kinds = ("non_finite", "silence", "channel_count", "channel_swap", "channel_mix")
    return tuple(replace(finding, undone="") for finding in findings if finding.kind in kinds)
