"""What a metric is, and the channel that it measures."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from ..audio.container import needed_rate
from ..audio.pair import describe_silence
from ..audio.track import Track

CEILING_DB = 150.0  # past what float32 can hold, and reached by any exact copy at any level
PERFECT_DB = 100.0


class Unmeasurable(Exception):
    """This score does not exist for this pair. The message says why, and what to do."""


def decibels(signal: float, error: float) -> float:
    """10·log10(signal / error), held to ±CEILING_DB."""
    if signal <= 0 or error <= 0:
        return CEILING_DB if signal > 0 else -CEILING_DB
    return max(-CEILING_DB, min(CEILING_DB, 10 * (math.log10(signal) - math.log10(error))))


@dataclass(frozen=True)
class Channel:
    """One channel of a pair, at one length. Metrics that share work leave it in `memo`."""

    reference: Track
    processed: Track
    sr: int | None
    memo: dict[object, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.reference)

    def require_sound(self) -> None:
        if self.reference.silent:
            raise Unmeasurable("the reference is silent in the part that both share")
        if self.processed.silent:
            raise Unmeasurable(f"processed is {describe_silence(self.reference, self.processed)}")

    def require_samples(self, needed: int) -> None:
        if len(self) < needed:
            raise Unmeasurable(f"the clip is too short ({len(self)} samples): pass at least {needed}")


@dataclass(frozen=True)
class Metric:
    """A named score.

    `function(reference, processed)` gets one channel at a time, as float64 arrays of one length, and
    returns a number. It also gets the rate if it has a third required parameter, or one named `sr`.
    `direction` says which way is better, and `tolerance` how far a golden score may move.
    """

    name: str
    function: Callable[..., Any]
    unit: str = ""
    direction: Literal["higher", "lower"] = "higher"
    tolerance: float = 0.001
    _: KW_ONLY
    label: str = ""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    package: str = ""  # what it imports; a golden records that package's version beside the score

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and callable(self.function)):
            raise TypeError("a Metric needs a name and a function: Metric(name, function, unit, direction)")
        if self.direction not in ("higher", "lower"):
            raise ValueError(f"direction must be 'higher' or 'lower' (which is better), not {self.direction!r}")
        if not 0 <= self.tolerance < math.inf:
            raise ValueError(f"tolerance must be 0 or more, not {self.tolerance!r}")

    @property
    def title(self) -> str:
        return self.label or self.name

    def at_rate(self, sr: int | None) -> Metric:
        """This metric with every option settled that depends on the rate."""
        return self

    def measure(self, channel: Channel) -> float:
        parameters = inspect.signature(self.function).parameters
        required = [p for p in parameters.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
        arguments: list[Any] = [channel.reference.read().copy(), channel.processed.read().copy()]
        options = dict(self.options)
        if len(required) > 2:
            arguments.append(needed_rate(channel.sr, self.title))
        elif "sr" in parameters and (channel.sr or parameters["sr"].default is inspect.Parameter.empty):
            options["sr"] = needed_rate(channel.sr, self.title)
        value = float(self.function(*arguments, **options))
        if not math.isfinite(value):
            raise Unmeasurable(f"its function returned {value}")
        return value

    def gain(self, new: float, old: float) -> float:
        """How much better `new` is."""
        return new - old if self.direction == "higher" else old - new

    def format(self, value: float, sign: str = "", unit: bool = True) -> str:
        digits = "2f" if self.unit == "dB" else "3f" if value == 0 or abs(value) >= 0.01 else "2g"
        return f"{value:{sign}.{digits}} {self.unit * unit}".rstrip()


@dataclass(frozen=True, kw_only=True)
class BlockwiseMetric(Metric):
    """A built-in metric. Its `kernel` reads the channel in blocks instead of taking whole arrays."""

    kernel: Callable[..., float]

    def measure(self, channel: Channel) -> float:
        return self.kernel(channel, **self.options)
