"""How a mean has moved over paired files."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Shift:
    """The mean of paired differences, and half the width of its confidence interval (Student's t)."""

    files: int
    mean: float
    margin: float

    @classmethod
    def of(cls, differences: Sequence[float]) -> Shift:
        files = len(differences)
        if files < 2 or not any(differences):
            return cls(files, fmean(differences), math.inf if files < 2 else 0.0)
        from scipy.special import stdtrit

        factor = float(stdtrit(files - 1, (1 + CONFIDENCE) / 2))
        return cls(files, fmean(differences), factor * stdev(differences) / math.sqrt(files))

    def describe(self, unit: str) -> str:
        change = f"mean change {self.mean:+.3g} {unit}".rstrip()
        if self.files < 2:
            return f"{change} over 1 file"
        low, high = self.mean - self.margin, self.mean + self.margin
        return f"{change} over {self.files} files ({CONFIDENCE:.0%} confidence interval {low:+.3g} to {high:+.3g})"
