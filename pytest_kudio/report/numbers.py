"""How the report's tables show scores."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..golden.score_change import ScoreChange
from ..results import Score

SMALL_SCORE = 0.01  # A smaller score gets more than three decimals, unless it is in dB, where it is as good as zero.
MOST_DECIMALS = 15


@dataclass(frozen=True)
class Cell:
    """One number for each channel, and the lowest to sort by."""

    text: str
    lowest: float | None


@dataclass(frozen=True)
class ScoreCells:
    now: Cell
    golden: Cell
    change: Cell
    trend: Literal["", "unchanged", "better", "worse", "changed"]  # It is empty without a golden.
    loss: float  # This is the worst channel's. For a number with no better side, it is how far that moved.

    @classmethod
    def of(cls, score: Score) -> ScoreCells:
        now, golden = (
            [value if value is not None and math.isfinite(value) else None for value in values]
            for values in (score.values, score.golden)
        )
        largest = max((abs(value) for value in (*now, *golden) if value), default=1)
        decimals = (
            min(2 - math.floor(math.log10(largest)), MOST_DECIMALS)
            if largest < SMALL_SCORE and "dB" not in score.unit
            else 3
        )
        while score.failed and decimals < MOST_DECIMALS and _hides_failure(score, decimals):
            decimals += 1
        changes = [
            None if new is None or old is None else round(new - old, decimals)
            for new, old in zip(now, golden, strict=False)
        ]
        cells = _cell(now, decimals), _cell(golden, decimals), _cell(changes, decimals, "+")
        moved = [ScoreChange(0, change, score.direction) for change in changes if change]
        if not moved:
            return cls(*cells, "unchanged" if 0 in changes else "", 0)
        if not score.direction:
            return cls(*cells, "changed", max(abs(change.gain) for change in moved))
        worst = min(moved, key=lambda change: change.gain)
        return cls(*cells, "worse" if worst.is_worse else "better", -worst.gain)


def _hides_failure(score: Score, decimals: int) -> bool:
    """Whether these decimals leave under two digits of the change, or make a value read as its limit."""
    pairs = zip(score.values, score.golden, strict=False)
    if moved := [abs(new - old) for new, old in pairs if new is not None and old is not None and new != old]:
        return max(moved) < 10 ** (1 - decimals)
    rounded = {value: round(value, decimals) for value in score.values if value is not None}
    return any(shown != value and f"{shown:.12g}" in score.limit.split() for value, shown in rounded.items())


def _cell(values: Iterable[float | None], decimals: int, sign: str = "") -> Cell:
    values = [None if value is None else round(value, decimals) + 0.0 for value in values]
    text = " / ".join("–" if value is None else f"{value:{sign}.{decimals}f}" for value in values)
    return Cell(text, min((value for value in values if value is not None), default=None))
