"""The settings that the search tries, and the reduction of a failing case."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .parameters import Choices, Parameters, Range, Setting

Fault = TypeVar("Fault")

MOST_CORNER_SETTINGS = 24
POINTS_BETWEEN = 16
MOST_FOR_TRIPLES = 6  # With up to this many parameters, every three extremes meet in some setting. Else every two do.
CANDIDATES = 30  # Each corner setting is the best of this many drawn ones.


@dataclass(frozen=True)
class Case:
    """`variant` is the signal, the block size or the moved parameter, as the check needs."""

    check: str
    sr: int
    variant: Any = None
    parameters: Setting = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, {})}


def settings(parameters: Parameters, chance: random.Random) -> Iterator[Setting]:
    """Corners, single extremes and points between, in turn, so that any first few hold some of each."""
    singles = [*singles_of(parameters, Choices), *singles_of(parameters, Range)]  # Each choice may run its own code.
    rows = corners(parameters, chance)
    for turn in itertools.zip_longest(rows, rows, singles, _between(parameters, chance)):
        yield from filter(None, turn)


def singles_of(parameters: Parameters, kind: type[Choices | Range]) -> list[Setting]:
    return [{name: value} for name, own in parameters.items() if isinstance(own, kind) for value in own.extremes]


def _between(parameters: Parameters, chance: random.Random) -> Iterator[Setting]:
    """A Latin hypercube: each parameter comes once into each of its equal parts."""
    parts = {name: chance.sample(range(POINTS_BETWEEN), POINTS_BETWEEN) for name in parameters}
    for index in range(POINTS_BETWEEN):
        yield {
            name: own.at((parts[name][index] + chance.random()) / POINTS_BETWEEN) for name, own in parameters.items()
        }


def corners(parameters: Parameters, chance: random.Random) -> Iterator[Setting]:
    """A covering array of the extremes, built greedily."""
    counts = [len(values.extremes) for values in parameters.values()]
    groups = list(
        itertools.combinations(range(len(counts)), min(len(counts), 3 if len(counts) <= MOST_FOR_TRIPLES else 2))
    )
    seen: set[tuple[Any, ...]] = set()

    def unseen(row: list[int]) -> set[tuple[Any, ...]]:
        return {(group, *(row[index] for index in group)) for group in groups} - seen

    for _ in range(MOST_CORNER_SETTINGS if len(counts) > 1 else 0):
        rows = ([chance.randrange(count) for count in counts] for _ in range(CANDIDATES))
        row = max(rows, key=lambda row: len(unseen(row)))
        if gained := unseen(row):
            seen |= gained
            yield {name: values.extremes[index] for (name, values), index in zip(parameters.items(), row, strict=True)}


def reduced(
    case: Case, fault: Fault, simpler: Callable[[Case], Iterator[Case]], attempt: Callable[[Case], Fault | None]
) -> tuple[Case, Fault]:
    """Takes the first simpler case that still fails, until there is none."""
    tried = [case]
    while True:
        for candidate in itertools.chain(_with_fewer_parameters(case), simpler(case)):
            if candidate not in tried:
                tried.append(candidate)
                if found := attempt(candidate):
                    case, fault = candidate, found
                    break
        else:
            return case, fault


def _with_fewer_parameters(case: Case) -> Iterator[Case]:
    """Large groups go first, which takes few steps even among dozens of parameters."""
    names, size = list(case.parameters), len(case.parameters)
    while size:
        for start in range(0, len(names), size):
            kept = names[:start] + names[start + size :]
            yield replace(case, parameters={name: case.parameters[name] for name in kept})
        size //= 2
