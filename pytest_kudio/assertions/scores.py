"""Assertions on a score. Each first holds the pair to its declared delay, polarity and length."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..compare.comparison import compare
from ..compare.policy import ScoreKeywords, read_keywords
from ..compare.sources import in_order
from ..diagnosis.failures import judge_pair, refusal, score_failure
from ..errors import AudioError
from ..keywords import checked_number
from ..metrics.registry import MetricLike
from ..verdict import Verdict, conclude, passed
from .limits import Limit

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

RATE_LIKE = 1000  # No built-in score is this high, so such a threshold is a rate in the wrong position.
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
    if at_least is None and at_most is None:
        raise ValueError("assert_score needs a limit: pass at_least=, at_most= or both")
    limit = Limit.of((at_least, at_most), "(at_least, at_most)", "", 0)
    _assert("assert_score", reference, processed, sr, metric, limit, keywords)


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


def checked_threshold(value: float, name: str) -> float:
    if checked_number(value, name) >= RATE_LIKE:
        raise ValueError(f"{name}={value:g} looks like a sample rate: the threshold comes first, and then sr")
    return float(value)


def _minimum(minimum: float) -> Limit:
    return Limit(checked_threshold(minimum, "minimum"))


def _assert(
    check: str,
    reference: AudioLike | None,
    processed: AudioLike,
    sr: float | None,
    name: MetricLike,
    limit: Limit,
    keywords: Mapping[str, Any],
) -> None:
    (unsettled,), policy = read_keywords(check, [name], keywords, reference is not None)

    def judge(pair: Pair) -> Verdict:
        metric = unsettled.at_rate(pair.sr)
        comparison = compare(in_order(pair, policy), policy, not metric.needs_reference)
        try:
            found = comparison.scored([metric]).measurements[0].whole()
        except AudioError:
            if comparison.findings:
                return refusal("processed does not line up with the reference", comparison)
            raise
        index, value = max(found.measured().items(), key=lambda item: limit.excess(item[1]))
        headline, held = f"{metric.title} is {metric.format(value)}", replace(limit, unit=metric.unit)
        on_channel, misses = wording.on_channel(index, pair.processed.channels), bool(held.excess(value) > 0)
        scores = (replace(found.record(str(held)), failed=misses),)
        if misses:
            headline += f"{on_channel}, {held.breach(value)}"
        elif comparison.findings:
            headline += NOT_LINED_UP
        else:
            return passed(headline + on_channel, scores)
        bar = held.low if metric.direction == "higher" else held.high
        return score_failure(headline, comparison, metric, bar if math.isfinite(bar) else None, scores)

    conclude(check, judge_pair(reference, processed, sr, judge, policy.resample))
