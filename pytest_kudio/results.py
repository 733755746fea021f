"""The frozen record of one check."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal, TypeAlias

from .findings import Finding

# What a limit allows on a plot: from x, to x, the lowest y and the highest y, with None for open.
Box: TypeAlias = tuple[float, float, float | None, float | None]
# A curve is this run's, the golden's, or context: what a figure was read from, to which no limit applies.
CurveRole: TypeAlias = Literal["now", "before", "context"]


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
    failed: bool = False  # This very score is outside what it was held to.


@dataclass(frozen=True)
class Curve:
    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    role: CurveRole = "now"


@dataclass(frozen=True)
class Breach:
    """A figure that failed, as a point of a plot, with the limit that it was held to."""

    x: float
    y: float
    label: str
    limit: Box

    @property
    def nearest_allowed(self) -> tuple[float, float]:
        start, stop, low, high = self.limit
        y = self.y if low is None else max(self.y, low)
        return min(max(self.x, start), stop), y if high is None else min(y, high)

    @property
    def is_along_x(self) -> bool:
        """Whether its x is the figure, as a decay time is."""
        return self.nearest_allowed[0] != self.x

    @property
    def excess(self) -> float:
        return math.dist((self.x, self.y), self.nearest_allowed)


@dataclass(frozen=True)
class Plot:
    """Curves against what is allowed. Breaches are added by `marking`, so that none comes without its limit."""

    title: str
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]
    limits: tuple[Box, ...] = ()
    breaches: tuple[tuple[float, float, str], ...] = ()  # x, y and a label, the worst first
    log_x: bool = False
    missed: tuple[Box, ...] = ()  # the limit of each breach
    allowed: str = ""  # the limit in words, where one holds for the whole plot

    def marking(self, breaches: Iterable[Breach]) -> tuple[Plot, ...]:
        """The plot with these breaches and their limits. If there are none, there is nothing to show."""
        if not (ranked := sorted(breaches, key=lambda breach: -breach.excess)):
            return ()
        missed, points = tuple(own.limit for own in ranked), tuple((own.x, own.y, own.label) for own in ranked)
        return (replace(self, limits=tuple(dict.fromkeys(self.limits + missed)), breaches=points, missed=missed),)

    @property
    def marked(self) -> list[Breach]:
        return [Breach(*point, limit) for point, limit in zip(self.breaches, self.missed, strict=True)]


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
