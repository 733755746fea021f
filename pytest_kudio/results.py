"""The frozen record of one check."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from .findings import Finding


@dataclass(frozen=True)
class Score:
    """A metric's value on each channel (None where it was skipped), and what it was held to."""

    metric: str
    label: str
    unit: str
    values: tuple[float | None, ...]
    limit: str = ""
    golden: tuple[float | None, ...] = ()
    direction: str = "higher"


@dataclass(frozen=True)
class Curve:
    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Plot:
    """Curves against what is allowed. A limit is (from x, to x, lowest y, highest y), with None for open."""

    title: str
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]
    limits: tuple[tuple[float, float, float | None, float | None], ...] = ()
    breaches: tuple[tuple[float, float, str], ...] = ()  # x, y, and the culprit's name
    log_x: bool = False


@dataclass(frozen=True)
class CheckResult:
    """What one check measured and concluded. Every view, from the terminal to HTML, shows this."""

    check: str
    passed: bool
    headline: str
    name: str = ""
    scores: tuple[Score, ...] = ()
    findings: tuple[Finding, ...] = ()
    timeline: tuple[float, ...] = ()  # the error's size along the clip, from 0 to 1
    timeline_end: str = ""
    notes: tuple[str, ...] = ()
    plots: tuple[Plot, ...] = ()
    corpus: dict[str, Any] | None = None
    response: dict[str, Any] | None = None


def channel_mean(values: Iterable[float | None]) -> float | None:
    """Of the channels that have a score."""
    measured = [value for value in values if value is not None]
    return fmean(measured) if measured else None


def to_json(data: object, indent: int | None = None) -> str:
    """Strict JSON: numpy's numbers become Python's, and NaN and infinity become null."""
    plain = json.loads(json.dumps(data, default=lambda value: value.tolist()), parse_constant=lambda _: None)
    return json.dumps(plain, indent=indent)
