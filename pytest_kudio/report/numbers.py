"""How the report's tables show scores."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..results import Score

SMALL = 0.01  # three decimals would leave a smaller score one digit; so few decibels are just zero


@dataclass(frozen=True)
class Cell:
    """One number for each channel, and the lowest to sort by."""

    text: str
    lowest: float | None


@dataclass(frozen=True)
class Figures:
    now: Cell
    golden: Cell
    change: Cell
    trend: Literal["", "unchanged", "better", "worse", "changed"]  # empty without a golden
    loss: float  # of the channel that lost most, or how far a number moved that has no better side

    @classmethod
    def of(cls, score: Score) -> Figures:
        now, golden = (
            [value if value is not None and math.isfinite(value) else None for value in values]
            for values in (score.values, score.golden)
        )
        largest = max((abs(value) for value in (*now, *golden) if value), default=1)
        decimals = min(2 - math.floor(math.log10(largest)), 15) if largest < SMALL and "dB" not in score.unit else 3
        changes = [
            None if new is None or old is None else round(new - old, decimals)
            for new, old in zip(now, golden, strict=False)
        ]
        sign = {"higher": -1, "lower": 1}.get(score.direction)
        losses = [sign * change if sign else abs(change) for change in changes if change is not None]
        cells = _cell(now, decimals), _cell(golden, decimals), _cell(changes, decimals, "+")
        if not any(losses):
            return cls(*cells, "unchanged" if losses else "", 0)
        loss = max(filter(None, losses))
        return cls(*cells, "changed" if not sign else "worse" if loss > 0 else "better", loss)


def _cell(values: Iterable[float | None], decimals: int, sign: str = "") -> Cell:
    values = [None if value is None else round(value, decimals) + 0.0 for value in values]
    text = " / ".join("–" if value is None else f"{value:{sign}.{decimals}f}" for value in values)
    return Cell(text, min((value for value in values if value is not None), default=None))
