"""The frozen record of one check."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audio.container import Audio


@dataclass(frozen=True)
class Finding:
    """One cause of a difference.

    `channel` is None for mono and where all channels share the cause. `start` and `end` are seconds
    into the processed audio, for a local fault. `score_undone` is the score once this cause and
    those before it are undone, and `undone` puts that score in words where it differs from the last.
    """

    kind: str
    message: str
    channel: int | None = None
    start: float | None = None
    end: float | None = None
    value: Any = None
    score_undone: float | None = None
    undone: str = ""

    def __str__(self) -> str:
        return self.message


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
    corpus: dict[str, Any] | None = None
    response: dict[str, Any] | None = None


@dataclass(frozen=True)
class Evidence:
    """The audio behind a failure. It travels beside the record, never inside it."""

    reference: Audio | None
    processed: Audio
    delay: int = 0  # the difference is taken with the reference this much later


def channel_mean(values: Iterable[float | None]) -> float | None:
    """Of the channels that have a score."""
    measured = [value for value in values if value is not None]
    return fmean(measured) if measured else None


def to_json(data: object, indent: int | None = None) -> str:
    """Strict JSON: numpy's numbers become Python's, and NaN and infinity become null."""
    plain = json.loads(json.dumps(data, default=lambda value: value.tolist()), parse_constant=lambda _: None)
    return json.dumps(plain, indent=indent)
