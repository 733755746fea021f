"""The values that a processor's parameter may take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..keywords import checked_number

Setting: TypeAlias = dict[str, Any]  # It maps parameters to values. One that is left out has its default.
ParametersLike: TypeAlias = Mapping[str, Sequence[Any]]

LOGARITHMIC_RATIO = 10  # A positive range this wide is a frequency or a time, whose knob is logarithmic.


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    @property
    def extremes(self) -> tuple[Any, ...]:
        """Zero is among them where it lies inside, because formulas divide by it."""
        return (self.low, self.high, 0.0) if self.low < 0 < self.high else (self.low, self.high)

    def at(self, share: float) -> float:
        """The value with the knob turned this far, in three digits so that it prints well."""
        if 0 < LOGARITHMIC_RATIO * self.low <= self.high:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + (self.high - self.low) * share
        rounded = float(f"{value:.3g}")
        return rounded if abs(rounded - value) < (self.high - self.low) / 100 and self.holds(rounded) else value

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Choices:
    extremes: tuple[Any, ...]

    def at(self, share: float) -> Any:
        return self.extremes[int(share * len(self.extremes))]


Parameters: TypeAlias = dict[str, Range | Choices]


def checked_parameters(stated: ParametersLike | None) -> Parameters:
    if not isinstance(stated, Mapping | None):
        raise TypeError(f"parameters maps each name to (low, high) or to a list of choices, but is {stated!r}")
    return {name: _checked(name, values) for name, values in (stated or {}).items()}


def _checked(name: str, values: Sequence[Any]) -> Range | Choices:
    if isinstance(name, str) and isinstance(values, list | range) and values:
        return Choices(tuple(values))
    if isinstance(name, str) and isinstance(values, tuple) and len(values) == 2:
        low, high = (checked_number(end, f"each end of the range of {name}") for end in values)
        if low < high:
            return Range(low, high)
    raise ValueError(f"the parameter {name!r} needs (low, high) in rising order, or a list of choices, not {values!r}")
