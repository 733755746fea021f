"""How every check ends: its record is published, and a failure is raised with its causes."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

from .audio.container import Audio, AudioLike
from .audio.pair import as_audio, require_usable
from .errors import AudioAssertionError, AudioError
from .findings import Finding, Trait
from .results import CheckResult, Plot, Score
from .sink import publish
from .text import failure_text

__tracebackhide__ = True

NOT_EXPLAINED = "The search for the cause broke off, which is a bug in pytest-kudio. The verdict stands."

Found = TypeVar("Found")


@dataclass(frozen=True)
class Evidence:
    """The audio behind a failure. It travels beside the record, never inside it."""

    reference: Audio | None
    processed: Audio
    delay: int = 0  # how much later processed is than the reference
    before: Audio | None = None  # the output that the golden was recorded from
    before_delay: int = 0  # how much later processed is than that
    name: str = ""  # of a corpus's file, with its method
    findings: tuple[Finding, ...] = ()  # of that file alone
    plots: tuple[Plot, ...] = ()  # likewise


class Timeline(Protocol):
    @property
    def timeline(self) -> tuple[float, ...]: ...
    @property
    def timeline_end(self) -> str: ...


@dataclass(frozen=True)
class Verdict:
    result: CheckResult
    evidence: tuple[Evidence, ...] = ()  # one item, or a corpus's worst files

    def noting(self, *notes: str) -> Verdict:
        return replace(self, result=replace(self.result, notes=(*self.result.notes, *notes)))

    def beside(self, before: Audio | None) -> Verdict:
        """With the output that the golden was recorded from, to be heard."""
        return replace(self, evidence=tuple(replace(evidence, before=before) for evidence in self.evidence))

    def showing(self, plots: tuple[Plot, ...]) -> Verdict:
        return replace(self, result=replace(self.result, plots=(*self.result.plots, *plots)))


def passed(headline: str, scores: tuple[Score, ...] = ()) -> Verdict:
    return Verdict(CheckResult("", True, headline, scores=scores))


def failed(
    headline: str,
    evidence: Evidence | None,
    findings: tuple[Finding, ...] = (),
    notes: tuple[str, ...] = (),
    scores: tuple[Score, ...] = (),
    explanation: Timeline | None = None,
) -> Verdict:
    result = CheckResult("", False, headline, scores=scores, findings=findings, notes=notes)
    if explanation and any(finding.start is not None or finding.has(Trait.SPREAD) for finding in findings):
        result = replace(result, timeline=explanation.timeline, timeline_end=explanation.timeline_end)
    return Verdict(result, (evidence,) if evidence else ())


def explained(failure: Verdict, explain: Callable[[], Verdict]) -> Verdict:
    """The failure with its causes. Whatever goes wrong in finding them, the failure and its record are not lost."""
    try:
        return explain()
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return failure.noting(f"{NOT_EXPLAINED} ({error!r} in {Path(frame.filename).name}:{frame.lineno})")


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


def judge_audio(audio: AudioLike, sr: float | None, judge: Callable[[Audio], Found]) -> Found | Verdict:
    converted = None
    try:
        converted = as_audio(audio, sr)
        require_usable(converted, "the audio")
        return judge(converted)
    except AudioError as error:
        return failed(str(error), None if converted is None else Evidence(None, converted))
