"""What a test declares about its pair, from the keywords that every check shares."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from .. import wording
from ..alignment.identity import MIN_CORRELATION
from ..alignment.phase import Expected
from ..keywords import check_keywords, picked
from ..metrics.record import MATCHES, Match, Metric
from ..metrics.registry import MetricKeywords, MetricLike, resolve

WHOLE_SAMPLE = 0.5
DEFAULT_METRICS = {"waveform": ("si_sdr", "snr", "segsnr"), "spectrum": ("lsd",), "content": ("mcd",)}
NOT_JUDGED = {"spectrum": ("inverted",), "content": ("inverted", "delay", "length_tolerance", "max_seconds")}

Delay: TypeAlias = float | tuple[float, float] | Literal["auto"]


class TimingKeywords(TypedDict, total=False):
    delay: Delay | Mapping[str, Delay]  # only `evaluate` takes one for each method
    inverted: bool
    length_tolerance: int
    max_seconds: float | None
    match: Match
    resample: bool


class ScoreKeywords(TimingKeywords, MetricKeywords, total=False):
    pass


@dataclass(frozen=True)
class Policy:
    delays: tuple[float, float] | None = (0, 0)  # the allowed range, or None for any latency
    inverted: bool | None = False  # None for either
    length_tolerance: float = 0
    max_seconds: float | None = None
    match: Match = "waveform"
    resample: bool = False
    delay_tolerance: float = WHOLE_SAMPLE
    min_correlation: float = MIN_CORRELATION
    each_channel: bool = False  # "any latency" need not be the same on every channel
    stored_delays: Mapping[int, float] = field(
        default_factory=dict
    )  # a golden's: they count as declared, and win a tie
    any_padding: bool = False
    # False judges identity only as a whole, and only where the timing is in doubt: for input under heavy noise.
    throughout: bool = True

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Policy:
        match, length_tolerance = keywords.get("match", "waveform"), keywords.get("length_tolerance", 0)
        if match not in MATCHES:
            raise ValueError(wording.unknown("match", match, MATCHES))
        for name in NOT_JUDGED.get(match, ()):
            if keywords.get(name) and keywords[name] != "auto":
                raise ValueError(f"match={match!r} does not judge {name}: leave that keyword out")
        if not (isinstance(length_tolerance, numbers.Real) and float(length_tolerance) >= 0):
            raise ValueError(f"length_tolerance must be 0 or more samples, not {length_tolerance!r}")
        inverted, resample = (_flag(keywords, name) for name in ("inverted", "resample"))
        delays, max_seconds = _delays(keywords.get("delay", 0)), keywords.get("max_seconds")
        return cls(delays, inverted, float(length_tolerance), max_seconds, match, resample)

    def expecting(self, likely: float) -> Expected:
        low, high = self.delays or (likely, likely)
        return Expected(low, high, bool(self.inverted))


def read_policy(function: str, keywords: Mapping[str, Any], has_reference: bool) -> Policy:
    check_keywords(function, keywords, ScoreKeywords)
    policy = Policy.of(keywords)
    if not has_reference and policy != Policy(resample=policy.resample):
        raise ValueError("timing and match cannot be judged without a reference: leave those keywords out")
    return policy


def read_keywords(
    function: str, metrics: MetricLike | Iterable[MetricLike] | None, keywords: Mapping[str, Any], has_reference: bool
) -> tuple[list[Metric], Policy]:
    """Without `metrics`, those that suit the match; or none, where there is no reference."""
    policy = read_policy(function, keywords, has_reference)
    if metrics is None and not has_reference:
        return [], policy
    names = DEFAULT_METRICS[policy.match] if metrics is None else metrics
    records = resolve(names, **picked(keywords, MetricKeywords))
    for metric in records:
        metric.require(policy.match if has_reference else "nothing")
    return records, policy


def _flag(keywords: Mapping[str, Any], name: str) -> bool:
    if not isinstance(value := keywords.get(name, False), (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _delays(delay: Any) -> tuple[float, float] | None:
    if isinstance(delay, str) and delay == "auto":
        return None
    ends = tuple(delay) if isinstance(delay, (tuple, list)) else (delay, delay)
    numeric = all(isinstance(end, numbers.Real) and not isinstance(end, bool) for end in ends)
    if not (len(ends) == 2 and numeric and -math.inf < ends[0] <= ends[1] < math.inf):
        raise ValueError(f"delay must be a number of samples, a range (low, high) or 'auto', not {delay!r}")
    return float(ends[0]), float(ends[1])
