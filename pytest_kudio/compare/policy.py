"""What a test declares about its pair, from the keywords that every check shares."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict

from .. import wording
from ..alignment.identity import MIN_CORRELATION
from ..alignment.phase import Expected
from ..alignment.spectrum import FINEST_SECONDS
from ..keywords import check_keywords, checked_flag, checked_tolerance, picked
from ..metrics.record import MATCHES, Match, Metric
from ..metrics.registry import MetricKeywords, MetricLike, for_text, resolve

WHOLE_SAMPLE = 0.5  # A delay is right to a whole sample if it is within this many samples.
DEFAULT_METRICS = {"waveform": ("si_sdr", "snr", "segsnr"), "spectrum": ("lsd",), "content": ("mcd",)}
TIMING_KEYWORDS = ("inverted", "delay", "length_tolerance", "max_seconds")
NOT_JUDGED = {"spectrum": ("inverted",), "content": TIMING_KEYWORDS}

Delay: TypeAlias = float | tuple[float, float] | Literal["auto"]


class TimingKeywords(TypedDict, total=False):
    delay: Delay | Mapping[str, Delay]  # Only `evaluate` takes one delay for each method.
    inverted: bool | Literal["auto"]
    length_tolerance: int
    max_seconds: float | None
    match: Match
    resample: bool


class ScoreKeywords(TimingKeywords, MetricKeywords, total=False):
    permute: bool


@dataclass(frozen=True)
class Policy:
    """None allows any latency as `delays` and either polarity as `inverted`.

    Without a `length_tolerance` the length has to be exact, or right to a vocoder's frame under match="spectrum".
    """

    delays: tuple[float, float] | None = (0, 0)
    inverted: bool | None = False
    length_tolerance: float | None = None
    max_seconds: float | None = None
    match: Match = "waveform"
    resample: bool = False
    delay_tolerance: float = WHOLE_SAMPLE
    min_correlation: float = MIN_CORRELATION
    each_channel: bool = False  # Where any latency is allowed, each channel may have its own.
    stored_delays: Mapping[int, float] = field(default_factory=dict)  # A golden's delays count as declared.
    any_padding: bool = False
    # Input under heavy noise is not judged throughout, but only as a whole, and only where its timing is in doubt.
    throughout: bool = True
    permute: bool = False  # The channels are sources in any order. `in_order` settles it before `compare`.
    may_leak: bool = False  # Other sounds of the input may be left in the output, which is for a score to judge.

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Policy:
        match = keywords.get("match", "waveform")
        length_tolerance, max_seconds = keywords.get("length_tolerance"), keywords.get("max_seconds")
        if match not in MATCHES:
            raise ValueError(wording.unknown("match", match, MATCHES))
        if idle := _asked_for(keywords, NOT_JUDGED.get(match, ())):
            raise ValueError(f"match={match!r} does not judge {idle[0]}: leave that keyword out")
        if length_tolerance not in (None, math.inf):
            length_tolerance = checked_tolerance(length_tolerance, "length_tolerance")
        if match == "spectrum" and max_seconds is not None and 0 <= max_seconds < FINEST_SECONDS:
            raise ValueError(f"match='spectrum' cannot tell a delay of under {FINEST_SECONDS:g} s: raise max_seconds")
        inverted = keywords.get("inverted", False)
        inverted = None if isinstance(inverted, str) and inverted == "auto" else checked_flag(inverted, "inverted")
        resample, permute = (checked_flag(keywords.get(name, False), name) for name in ("resample", "permute"))
        if permute and match == "content":
            raise ValueError("permute=True cannot tell sources apart under match='content': leave one of them out")
        timing = _delays(keywords.get("delay", 0)), inverted, length_tolerance, max_seconds
        return cls(*timing, match, resample, permute=permute, may_leak=permute)

    def expecting(self, likely: float) -> Expected:
        low, high = self.delays or (likely, likely)
        return Expected(low, high, bool(self.inverted))


def read_policy(function: str, keywords: Mapping[str, Any], has_reference: bool) -> Policy:
    check_keywords(function, keywords, ScoreKeywords)
    policy = Policy.of(keywords)
    if not has_reference and (
        policy.match != "waveform" or None in (policy.delays, policy.inverted) or _asked_for(keywords, TIMING_KEYWORDS)
    ):
        raise ValueError("timing and match cannot be judged without a reference: leave those keywords out")
    if policy.permute and not has_reference:
        raise ValueError("permute=True orders the channels by their references: pass those, or leave it out")
    return policy


def read_keywords(
    function: str,
    metrics: MetricLike | Iterable[MetricLike] | None,
    keywords: Mapping[str, Any],
    has_reference: bool,
    has_text: bool = False,
) -> tuple[list[Metric], Policy]:
    """Without `metrics`, those that suit the match; or none, where there is no reference. A text adds `wer`."""
    policy = read_policy(function, keywords, has_reference)
    if metrics is None and not (has_reference or has_text or keywords.get("transcribe")):
        return [], policy
    names = DEFAULT_METRICS[policy.match] * has_reference if metrics is None else metrics
    records = resolve(for_text(names) if has_text else names, **picked(keywords, MetricKeywords))
    for metric in records:
        metric.require(policy.match if has_reference else "nothing")
    return records, policy


def _asked_for(keywords: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Those that set a demand. Zero and False do, while None and "auto" leave the matter open."""
    return [name for name in names if keywords.get(name) is not None and str(keywords[name]) != "auto"]


def _delays(delay: Any) -> tuple[float, float] | None:
    if isinstance(delay, str) and delay == "auto":
        return None
    ends = tuple(delay) if isinstance(delay, (tuple, list)) else (delay, delay)
    numeric = all(isinstance(end, numbers.Real) and not isinstance(end, bool) for end in ends)
    if not (len(ends) == 2 and numeric and -math.inf < ends[0] <= ends[1] < math.inf):
        raise ValueError(f"delay must be a number of samples, a range (low, high) or 'auto', not {delay!r}")
    return float(ends[0]), float(ends[1])
