"""What the assertions on a measured figure share: limits, misses and plots."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from .. import wording
from ..dsp.arrays import Floats
from ..findings import Finding, causes_first, next_step
from ..keywords import checked_number, checked_tolerance
from ..measure.settling import MOST_SECONDS, MOST_SHARE
from ..results import Curve, Plot, Score
from ..verdict import Evidence, Verdict, failed, passed

# A number, which has a tolerance, or (low, high) with None for open.
LimitLike: TypeAlias = float | tuple[float | None, float | None]

PLOTTED_POINTS = 400
MOST_MISSES = 3  # in a headline
LEVEL_TOLERANCE_DB = 0.5  # by which a level or a gain may differ from a single number
TIME_TOLERANCE = 0.1  # the share by which an attack, a release or a decay may differ from a single number


@dataclass(frozen=True)
class Limit:
    low: float
    high: float
    unit: str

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
        """Positive outside the limit."""
        return np.maximum(self.low - value, value - self.high)

    def over(self, start: float, stop: float) -> tuple[float, float, float | None, float | None]:
        """As a plot's limit."""
        low, high = (float(end) if math.isfinite(end) else None for end in (self.low, self.high))
        return float(start), float(stop), low, high

    def __str__(self) -> str:
        if math.isinf(self.low):
            return f"at most {self.high:g} {self.unit}"
        if math.isinf(self.high):
            return f"at least {self.low:g} {self.unit}"
        return f"{self.low:g} to {self.high:g} {self.unit}"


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
class Lane:
    """One channel among several, for the words and records that name it."""

    index: int
    channels: int

    @property
    def on(self) -> str:
        return wording.on_channel(self.index, self.channels)

    def finding(
        self, kind: str, message: str, value: Any = None, start: float | None = None, end: float | None = None
    ) -> Finding:
        return Finding(kind, message + self.on, self.index if self.channels > 1 else None, start, end, value)

    def outside(self, figure: str, value: float, limit: Limit, digits: str = ".2f") -> str:
        return f"{figure} is {value:{digits}} {limit.unit}{self.on}, and should be {limit}"

    def curve(self, label: str, x: Any, y: Any) -> Curve:
        """Of a few hundred points, each the highest of its neighbours, so that no narrow peak is lost."""
        x, y = np.asarray(x, float), np.asarray(y, float)
        edges = np.unique(np.linspace(0, len(x), PLOTTED_POINTS + 1).astype(int))
        kept = [start + np.argmax(part) for start, part in zip(edges, np.split(y, edges[1:-1]), strict=False)]
        return Curve(label + self.on, _plain(x[kept], 6), _plain(y[kept], 4))


def lanes(items: Sequence[Any]) -> list[Lane]:
    return [Lane(index, len(items)) for index in range(len(items))]


def _plain(values: Floats, decimals: int) -> tuple[float, ...]:
    return tuple(values.round(decimals).tolist())


def hertz(hz: float) -> str:
    return f"{hz / 1000:.{1 if hz >= 9995 else 2}f} kHz" if hz >= 999.5 else f"{hz:.0f} Hz"


def score_of(name: str, label: str, values: Iterable[float], limit: Limit) -> Score:
    # A figure that is held between two ends has no better side.
    direction = "lower" if math.isinf(limit.low) else "higher" if math.isinf(limit.high) else ""
    return Score(name, label, limit.unit, tuple(map(float, values)), str(limit), direction=direction)


def left_out(parts: Iterable[tuple[int, int]], frames: int, sr: int) -> str:
    """The most that any channel lost, from the (start, stop) of what was measured on each."""
    starts, stops = zip(*parts, strict=True)
    if (max(starts), min(stops)) == (0, frames):
        return "Nothing was left out as settling."
    first, last = (wording.duration(samples, sr) for samples in (max(starts), frames - min(stops)))
    note = f"The first {first} and the last {last} were left out as settling."
    if max(*starts, frames - min(stops)) >= min(MOST_SHARE * frames, MOST_SECONDS * sr):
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
    verdict = failed(headline, evidence, findings, (*advice, *notes), tuple(scores))
    return replace(verdict, result=replace(verdict.result, plots=tuple(plots)))
