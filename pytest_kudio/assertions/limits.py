"""What the assertions on a measured figure share: limits and misses."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .. import finding_of, wording
from ..clock import Place
from ..findings import Finding, causes_first, next_step
from ..keywords import checked_number, checked_tolerance
from ..measure.settling import MOST_SETTLING_SECONDS, MOST_SETTLING_SHARE
from ..results import Box, Breach, Plot, Score
from ..verdict import Evidence, Verdict, failed, passed

# A limit is stated as a number, which has a tolerance, or as (low, high) with None for an open end.
LimitLike: TypeAlias = float | tuple[float | None, float | None]
OfChannel = TypeVar("OfChannel")

MOST_DECIMALS = 9
MOST_MISSES = 3  # A headline has room for this many.
LEVEL_TOLERANCE_DB = 0.5  # A level or a gain may differ by this much from a single number.
TIME_TOLERANCE = 0.1  # An attack, a release or a decay may differ by this share from a single number.


@dataclass(frozen=True)
class Limit:
    """The range that a figure is held to. An open end is infinite."""

    low: float = -math.inf
    high: float = math.inf
    unit: str = ""

    @classmethod
    def of(cls, stated: Any, name: str, unit: str, tolerance: float) -> Limit:
        if not isinstance(stated, (tuple, list)):
            target = checked_number(stated, name)
            return cls(target - tolerance, target + tolerance, unit)
        if len(stated) == 2:
            low, high = (
                open_end if end in (None, open_end) else checked_number(end, name)
                for end, open_end in zip(stated, (-math.inf, math.inf), strict=True)
            )
            if low <= high and (low, high) != (-math.inf, math.inf):
                return cls(low, high, unit)
        raise ValueError(f"{stated!r} is no limit for {name}: write (low, high) in rising order, with None for one end")

    @classmethod
    def of_time(cls, stated: Any, name: str, unit: str) -> Limit:
        limit = cls.of(stated, name, unit, 0)
        if limit.high < 0 or (limit.low <= 0 and limit.high == math.inf):
            raise ValueError(f"{name}={stated!r} is no limit for a time, which is never negative")
        if isinstance(stated, (tuple, list)):
            return limit
        return cls(limit.low * (1 - TIME_TOLERANCE), limit.high * (1 + TIME_TOLERANCE), unit)

    def excess(self, value: Any) -> Any:
        """How far a value lies outside the limit. It is negative inside."""
        return np.maximum(self.low - value, value - self.high)

    def over(self, start: float, stop: float) -> Box:
        """The limit as a plot draws it, from `start` to `stop` on the x axis."""
        low, high = (float(end) if math.isfinite(end) else None for end in (self.low, self.high))
        return float(start), float(stop), low, high

    def missed_at(self, x: float, value: float, span: tuple[float, float], label: str) -> Breach:
        """A value outside the limit, which holds over `span` of the x axis. It takes the place of {} in the label."""
        return Breach(float(x), float(value), label.format(self.spelt(value)), self.over(*span))

    def spelt(self, value: float) -> str:
        """A value outside the limit, with enough decimals to show by how much."""
        excess = min(max(self.excess(value), 10.0**-MOST_DECIMALS), 1)
        decimals = 1 - math.floor(math.log10(excess))
        return f"{round(value, decimals) + 0.0:.{decimals}f} {self.unit}".rstrip()

    def breach(self, value: float) -> str:
        """Which end a value outside the limit has passed."""
        end = f"below the required {self.low:g}" if value < self.low else f"above the allowed {self.high:g}"
        return f"{end} {self.unit}".rstrip()

    def score(self, name: str, label: str, values: Iterable[float | None]) -> Score:
        """The record of a figure on each channel. One that is held between two ends has no better side."""
        direction = "lower" if math.isinf(self.low) else "higher" if math.isinf(self.high) else ""
        figures = tuple(None if value is None or math.isnan(value) else float(value) for value in values)
        fails = any(value is not None and self.excess(value) > 0 for value in figures)
        return Score(name, label, self.unit, figures, str(self), direction=direction, failed=fails)

    def __str__(self) -> str:
        if math.isinf(self.low):
            return f"at most {self.high:g} {self.unit}".rstrip()
        if math.isinf(self.high):
            return f"at least {self.low:g} {self.unit}".rstrip()
        return f"{self.low:g} to {self.high:g} {self.unit}".rstrip()


@dataclass(frozen=True)
class Miss:
    """A figure outside its limit, with its culprit if one is known. `advice` replaces that of the culprit's kind."""

    text: str
    culprit: Finding | None = None
    advice: str = ""


def level_tolerance(tolerance_db: float, limits: Iterable[Any]) -> float:
    """Checks `tolerance_db`, which widens only those of the stated limits that are single numbers."""
    tolerance = checked_tolerance(tolerance_db, "tolerance_db")
    if tolerance != LEVEL_TOLERANCE_DB and all(isinstance(limit, (tuple, list)) for limit in limits):
        raise ValueError("tolerance_db applies to a limit that is one number, and there is none: widen (low, high)")
    return tolerance


@dataclass(frozen=True)
class NamedChannel:
    """One channel among several, for the words and records that name it."""

    index: int
    count: int

    @property
    def on(self) -> str:
        return wording.on_channel(self.index, self.count)

    @property
    def suffix(self) -> str:
        """`, left`, for a plot's labels, which have little room."""
        return "" if self.count == 1 else f", {wording.channel(self.index, self.count).removesuffix(' channel')}"

    def finding(self, kind: str, message: str, figure: float | None = None, place: Place | None = None) -> Finding:
        found = finding_of.missed_limit(kind, message + self.on, figure, place)
        return found.about(self.index if self.count > 1 else None)

    def outside(self, figure: str, value: float, limit: Limit, digits: str = ".2f") -> str:
        return f"{figure} is {value:{digits}} {limit.unit}{self.on}, and should be {limit}"


def each_channel(items: Sequence[OfChannel]) -> list[tuple[NamedChannel, OfChannel]]:
    """Each channel with its own item."""
    return [(NamedChannel(index, len(items)), item) for index, item in enumerate(items)]


def hz_text(hz: float) -> str:
    """A measured frequency. Unlike the estimates of `wording.frequency`, it keeps its trailing zeros."""
    return f"{hz / 1000:.{1 if hz >= 9995 else 2}f} kHz" if hz >= 999.5 else f"{hz:.0f} Hz"


def left_out(parts: Iterable[tuple[int, int]], frames: int, sr: int) -> str:
    """The most that any channel lost, from the (start, stop) of what was measured on each."""
    starts, stops = zip(*parts, strict=True)
    if (max(starts), min(stops)) == (0, frames):
        return "Nothing was left out as settling."
    first, last = (wording.duration(samples, sr) for samples in (max(starts), frames - min(stops)))
    note = f"The first {first} and the last {last} were left out as settling."
    if max(*starts, frames - min(stops)) >= min(MOST_SETTLING_SHARE * frames, MOST_SETTLING_SECONDS * sr):
        note += " That is the most: if it takes longer, pass a longer clip, or its steady part with between()."
    return note


def verdict_on(
    misses: Sequence[Miss],
    scores: Sequence[Score],
    plots: Iterable[Plot],
    note: str = "",
    evidence: Evidence | None = None,
) -> Verdict:
    """`plots` is read only on a failure, so a generator costs a passing check nothing."""
    notes = (note,) if note else ()
    if not misses:
        figures = (
            f"{s.label} {' / '.join(f'{round(value or 0, 3) + 0.0:.8g}' for value in s.values)} {s.unit}"
            for s in scores
        )
        return passed(", ".join(figures), tuple(scores)).noting(*notes)
    headline = "; ".join(miss.text for miss in misses[:MOST_MISSES])
    if len(misses) > MOST_MISSES:
        headline += f"; and {len(misses) - MOST_MISSES} more"
    findings = causes_first(dict.fromkeys(miss.culprit for miss in misses if miss.culprit))
    advice = (misses[0].advice,) if misses[0].advice else next_step(filter(None, [misses[0].culprit]))
    return failed(headline, evidence, findings, (*advice, *notes), tuple(scores)).showing(tuple(plots))
