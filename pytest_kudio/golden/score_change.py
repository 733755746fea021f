"""`ScoreChange`: the one place that says whether a number got better or worse, and whether that counts."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ScoreChange:
    old: float
    new: float
    direction: str  # It is "higher" or "lower" for the better side, and empty where neither is better.
    tolerance: float = 0.0
    is_rounding: bool = False  # Rounding alone accounts for the difference, so the two count as equal.

    @property
    def difference(self) -> float:
        return 0.0 if self.is_rounding else self.new - self.old

    @property
    def gain(self) -> float:
        """How much better the new number is, in its own unit. Without a direction, how much higher."""
        return -self.difference if self.direction == "lower" else self.difference

    @property
    def steps(self) -> float:
        """The gain in tolerances, by which the changes of different metrics can be compared."""
        return self.gain and (self.gain / self.tolerance if self.tolerance else math.copysign(math.inf, self.gain))

    @property
    def is_notable(self) -> bool:
        return abs(self.gain) > self.tolerance

    @property
    def is_better(self) -> bool:
        return bool(self.direction) and self.gain > self.tolerance

    @property
    def is_worse(self) -> bool:
        return bool(self.direction) and self.gain < -self.tolerance

    @property
    def has_slipped(self) -> bool:
        """Whether it is worse at all, if only within the tolerance. A bar must not follow it down."""
        return bool(self.direction) and self.gain < 0

    def fails(self, may_improve: bool) -> bool:
        return self.is_notable and not (may_improve and self.is_better)
