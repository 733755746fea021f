"""The keywords of everything that lines a pair up and then scores it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..alignment.lineup import Timing, TimingKeywords
from ..keywords import check_keywords, picked
from .record import Metric
from .registry import MetricKeywords, MetricLike, resolve


class ScoreKeywords(TimingKeywords, MetricKeywords, total=False):
    pass


def settle(
    function: str, metrics: MetricLike | Iterable[MetricLike], keywords: Mapping[str, Any], delay: object = 0
) -> tuple[list[Metric], Timing]:
    check_keywords(function, keywords, ScoreKeywords)
    return resolve(metrics, **picked(keywords, MetricKeywords)), Timing.of(keywords, delay)
