"""Assertions on a score. Each first holds the pair to its declared delay, polarity and length."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..compare.comparison import compare
from ..compare.policy import ScoreKeywords, read_keywords
from ..diagnosis.failures import judge_pair, refusal, score_failure
from ..errors import AudioError
from ..keywords import checked_number
from ..metrics.registry import MetricLike
from ..verdict import Verdict, conclude, passed

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

RATE_LIKE = 1000  # no built-in score is this high, so such a threshold is a rate in the wrong position
NOT_LINED_UP = ", but processed does not line up with the reference"


def assert_score(
    reference: AudioLike | None,
    processed: AudioLike,
    sr: float | None = None,
    *,
    metric: MetricLike,
    at_least: float | None = None,
    at_most: float | None = None,
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """The pair lines up, and `metric` is within the limits on every channel."""
    _assert("assert_score", reference, processed, sr, metric, _Limits.of(at_least, at_most), keywords)


def assert_si_sdr_at_least(
    reference: AudioLike,
    processed: AudioLike,
    minimum: float,
    sr: float | None = None,
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """The pair lines up, and the worst channel's SI-SDR reaches `minimum` dB."""
    _assert("assert_si_sdr_at_least", reference, processed, sr, "si_sdr", _minimum(minimum), keywords)


def assert_snr_at_least(
    reference: AudioLike,
    processed: AudioLike,
    minimum: float,
    sr: float | None = None,
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """The pair lines up, and the worst channel's SNR reaches `minimum` dB."""
    _assert("assert_snr_at_least", reference, processed, sr, "snr", _minimum(minimum), keywords)


def assert_stoi_at_least(
    reference: AudioLike,
    processed: AudioLike,
    minimum: float,
    sr: float | None = None,
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """The pair lines up, and the worst channel's STOI reaches `minimum`."""
    _assert("assert_stoi_at_least", reference, processed, sr, "stoi", _minimum(minimum), keywords)


def assert_pesq_at_least(
    reference: AudioLike,
    processed: AudioLike,
    minimum: float,
    sr: float | None = None,
    *,
    mode: str = "auto",
    scale: str = "lqo",
    split: bool = False,
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """The pair lines up, and the worst channel's PESQ reaches `minimum`. The options are as in `pesq`."""
    options: dict[str, Any] = {**keywords}
    for name, value, default in (("mode", mode, "auto"), ("scale", scale, "lqo"), ("split", split, False)):
        chosen = options.setdefault(f"pesq_{name}", value)
        if value not in (chosen, default):
            raise ValueError(f"{name} and pesq_{name} are one option, and they differ: pass one of them")
    _assert("assert_pesq_at_least", reference, processed, sr, "pesq", _minimum(minimum), options)


@dataclass(frozen=True)
class _Limits:
    low: float | None
    high: float | None

    @classmethod
    def of(cls, at_least: float | None, at_most: float | None) -> _Limits:
        low = None if at_least is None else checked_number(at_least, "at_least")
        high = None if at_most is None else checked_number(at_most, "at_most")
        if low is None and high is None:
            raise ValueError("assert_score needs a limit: pass at_least=, at_most= or both")
        if low is not None and high is not None and low > high:
            raise ValueError(f"at_least={low:g} is above at_most={high:g}, so nothing could pass")
        return cls(low, high)

    def margin(self, value: float) -> float:
        """Negative outside the limits."""
        return min(sign * (value - limit) for sign, limit in ((1, self.low), (-1, self.high)) if limit is not None)

    def describe(self, unit: str) -> str:
        parts = (("at least", self.low), ("at most", self.high))
        return " and ".join(f"{words} {limit:g} {unit}".rstrip() for words, limit in parts if limit is not None)


def checked_threshold(value: float, name: str) -> float:
    if checked_number(value, name) >= RATE_LIKE:
        raise ValueError(f"{name}={value:g} looks like a sample rate: the threshold comes first, and then sr")
    return float(value)


def _minimum(minimum: float) -> _Limits:
    return _Limits(checked_threshold(minimum, "minimum"), None)


def _assert(
    check: str,
    reference: AudioLike | None,
    processed: AudioLike,
    sr: float | None,
    name: MetricLike,
    limits: _Limits,
    keywords: Mapping[str, Any],
) -> None:
    (unsettled,), policy = read_keywords(check, [name], keywords, reference is not None)

    def judge(pair: Pair) -> Verdict:
        metric = unsettled.at_rate(pair.sr)
        comparison = compare(pair, policy, metric.needs == "nothing")
        try:
            found = comparison.scored([metric]).measurements[0].whole()
        except AudioError:
            if comparison.findings:
                return refusal("processed does not line up with the reference", comparison)
            raise
        index, value = min(found.measured().items(), key=lambda item: limits.margin(item[1]))
        headline = f"{metric.title} is {metric.format(value)}{wording.on_channel(index, pair.processed.channels)}"
        scores = (found.record(limits.describe(metric.unit)),)
        if limits.margin(value) >= 0 and not comparison.findings:
            return passed(headline, scores)
        if limits.margin(value) >= 0:
            headline = f"{metric.title} is {metric.format(value)}{NOT_LINED_UP}"
        elif limits.low is not None and value < limits.low:
            headline += f", below the required {limits.low:g} {metric.unit}".rstrip()
        else:
            headline += f", above the allowed {limits.high:g} {metric.unit}".rstrip()
        return score_failure(
            headline, comparison, metric, limits.low if metric.direction == "higher" else limits.high, scores
        )

    conclude(check, judge_pair(reference, processed, sr, judge, policy.resample))
