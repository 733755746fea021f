"""`assert_says`: the audio speaks its text."""

from __future__ import annotations

from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..compare.comparison import compare
from ..compare.policy import Policy
from ..diagnosis.failures import evidence_of, judge_pair
from ..findings import merged, next_step
from ..keywords import checked_tolerance
from ..metrics.wer import ONLY_ENGLISH, Transcribe, wer_by
from ..speech.findings import word_findings
from ..speech.words import MOST_WRONG_SHARE
from ..verdict import Verdict, conclude, failed, passed
from .limits import Limit

__tracebackhide__ = True


def assert_says(
    audio: AudioLike, text: str, sr: float | None = None, *, max_wer: float = 0, transcribe: Transcribe | None = None
) -> None:
    """Every channel says `text`, with at most the share `max_wer` of its words missing, wrong or added.

    Case, punctuation and the spelling of numbers do not count, nor does a word that the recogniser finds about as
    likely as the one that it heard. `transcribe` is a function `(samples, sr) -> text`, or a model's name or folder.
    """
    metric, most = wer_by(transcribe).saying(text), checked_tolerance(max_wer, "max_wer")

    def judge(pair: Pair) -> Verdict:
        comparison = compare(pair, Policy()).scored([metric])
        hearings = [own.without_doubts() for own in comparison.measurements[0].whole().hearings.values()]
        rates = tuple(own.error_rate for own in hearings)
        scores = (Limit(high=most).score(metric.name, metric.title, rates),)
        headline = f"the word error rate is {metric.format(max(rates))}"
        if max(rates) <= most:
            return passed(headline, scores)
        findings = merged([word_findings(own, own.slips) for own in hearings])
        notes = (ONLY_ENGLISH + ".",) * (transcribe is None and max(rates) > MOST_WRONG_SHARE)
        headline = f"the audio does not say its text: {headline}, above the allowed {most:g}"
        return failed(headline, evidence_of(comparison), tuple(findings), (*next_step(findings), *notes), scores)

    conclude("assert_says", judge_pair(None, audio, sr, judge, False))
