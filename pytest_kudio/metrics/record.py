"""What a metric is, and the channel that it measures."""

from __future__ import annotations

import importlib
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, TypeAlias

from .. import wording
from ..audio.container import checked_rate, needed_rate
from ..audio.pair import describe_silence
from ..audio.resampling import at_rate
from ..audio.track import Track
from ..speech.words import checked_text

CEILING_DB = 150.0  # This is past float32's precision, so an exact copy scores the same at any level.
PERFECT_DB = 100.0  # Past this, a built-in score measures only rounding.
# The mode `lossy` multiplies a metric's tolerance by these, which gives 1 dB, 0.01 of STOI and 0.1 of PESQ.
LOSSY_DB_FACTOR, LOSSY_FACTOR = 20, 10

Match: TypeAlias = Literal["waveform", "spectrum", "content"]
Needs: TypeAlias = Literal["waveform", "spectrum", "content", "nothing", "text"]
MATCHES: tuple[Match, ...] = ("waveform", "spectrum", "content")  # Each asks less than the one before.
NEEDS: tuple[Needs, ...] = (*MATCHES, "nothing", "text")


class Unmeasurable(Exception):
    """This score does not exist for this pair. The message says why, and what to do."""


def decibels(signal: float, error: float) -> float:
    """10·log10(signal / error), held to ±CEILING_DB."""
    if signal <= 0 or error <= 0:
        return CEILING_DB if signal > 0 else -CEILING_DB
    return max(-CEILING_DB, min(CEILING_DB, 10 * (math.log10(signal) - math.log10(error))))


@dataclass(frozen=True)
class Channel:
    """One channel of a pair, at one length unless only the content matches. Shared work is left in `memo`."""

    reference: Track
    processed: Track
    sr: int | None
    memo: dict[object, Any] = field(default_factory=dict)
    may_be_silent: bool = True  # A metric that needs no reference scores silence only for a clip of noise alone.

    def __len__(self) -> int:
        return len(self.reference)

    def at(self, sr: int | None, purpose: str) -> Channel:
        """The channel at a metric's own rate, if that has one."""
        if sr is None or sr == (own := needed_rate(self.sr, purpose)):
            return self
        if sr not in self.memo:
            processed = at_rate(self.processed, own, sr)
            reference = processed if self.reference is self.processed else at_rate(self.reference, own, sr)
            self.memo[sr] = Channel(reference, processed, sr)
        return self.memo[sr]

    def require_sound(self) -> None:
        if self.reference.silent:
            raise Unmeasurable("the reference is silent in the part that both share")
        if self.processed.silent:
            raise Unmeasurable(f"processed is {describe_silence(self.reference, self.processed)}")

    def require_audible(self) -> None:
        """A metric that levels both sides needs this, or it would take inaudible output for sound."""
        self.require_sound()
        if silence := describe_silence(self.reference, self.processed):
            raise Unmeasurable(f"processed is {silence}")

    def require_seconds(self, needed: float, sr: int) -> None:
        if len(self) < needed * sr:
            raise Unmeasurable(f"the clip is too short ({len(self) / sr:.3f} s): pass at least {needed} s")

    def require_samples(self, needed: int) -> None:
        if len(self) < needed:
            raise Unmeasurable(f"the clip is too short ({len(self)} samples): pass at least {needed}")


@dataclass(frozen=True)
class Metric:
    """A named score.

    `function(reference, processed)` gets one channel at a time, as float64 arrays, and returns a number, or a
    mapping from which each metric that shares the function takes its own name. It also gets the rate if it has a
    parameter named `sr`, or a third one that `options` does not fill. `direction` says which way is better, and
    `tolerance` how far a golden score may move. `needs` says what the two sides must share; with "nothing", the
    function takes `(processed, sr)`, and with "text", `(text, processed, sr)`. `sr` is a rate to which the audio is
    converted first.
    """

    name: str
    function: Callable[..., Any]
    unit: str = ""
    direction: Literal["higher", "lower"] = "higher"
    tolerance: float = 0.001
    _: KW_ONLY
    label: str = ""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    package: str = ""  # The function imports it, and a golden records its version beside the score.
    needs: Needs = "waveform"
    sr: int | None = None
    _text: str | None = field(default=None, init=False, repr=False)  # `saying` sets it for each clip.

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and callable(self.function)):
            raise TypeError("a Metric needs a name and a function: Metric(name, function, unit, direction)")
        if self.direction not in ("higher", "lower"):
            raise ValueError(f"direction must be 'higher' or 'lower' (which is better), not {self.direction!r}")
        if not 0 <= self.tolerance < math.inf:
            raise ValueError(f"tolerance must be 0 or more, not {self.tolerance!r}")
        if self.needs not in NEEDS:
            raise ValueError(wording.unknown("needs", self.needs, NEEDS))
        object.__setattr__(self, "sr", checked_rate(self.sr))

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def needs_reference(self) -> bool:
        return self.needs in MATCHES

    @property
    def given_text(self) -> str:
        if self._text is None:
            raise ValueError(
                f"{self.title} needs to know what the audio says: use assert_says, or check or evaluate with text="
            )
        return self._text

    def saying(self, text: str) -> Metric:
        """This metric for a clip with this text."""
        if self.needs != "text":
            return self
        object.__setattr__(own := replace(self), "_text", checked_text(text))
        return own

    @property
    def packages(self) -> tuple[str, ...]:
        """The packages whose versions can move the score."""
        return (self.package,) if self.package else ()

    @property
    def variant(self) -> Metric | None:
        """The same score with other options, which a golden may have been recorded with."""
        return None

    def load(self) -> None:
        """Raises ImportError if the metric cannot run here."""
        for package in self.packages:
            importlib.import_module(package)

    def at_rate(self, sr: int | None) -> Metric:
        """This metric with every option settled that depends on the rate."""
        return self

    def require(self, given: Needs) -> None:
        if NEEDS.index(self.needs) >= NEEDS.index(given):
            return
        if given == "nothing":
            raise ValueError(f"{self.title} needs a reference: pass one, or a metric that needs none, as DNSMOS")
        raise ValueError(
            f"{self.title} needs the {self.needs} to match, and match={given!r} does not give that: "
            f"use a metric such as {'lsd or stoi' if given == 'spectrum' else 'mcd'}"
        )

    def measure(self, channel: Channel) -> float:
        # A bound method is a new object at each use, so it is compared by equality.
        identity = self.function if inspect.ismethod(self.function) else id(self.function)
        channel, key = channel.at(self.sr, self.title), (identity, repr(self.options))
        result = channel.memo[key] if key in channel.memo else self._call(channel)
        if isinstance(result, Mapping):
            channel.memo[key] = result
            if self.name not in result:
                raise ValueError(f"the function of {self.name} returned no such score, only {list(result)}")
            result = result[self.name]
        if not math.isfinite(value := float(result)):
            raise Unmeasurable(f"its function returned {value}")
        return value

    def _call(self, channel: Channel) -> Any:
        options, processed = dict(self.options), channel.processed.read().copy()
        if not self.needs_reference:
            text = [self.given_text] if self.needs == "text" else []
            return self.function(*text, processed, needed_rate(channel.sr, self.title), **options)
        arguments: list[Any] = [channel.reference.read().copy(), processed]
        unfilled = {name: p for name, p in inspect.signature(self.function).parameters.items() if name not in options}
        required = [p for p in unfilled.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
        if len(required) > 2 and required[2].kind == inspect.Parameter.POSITIONAL_ONLY:
            arguments.append(needed_rate(channel.sr, self.title))
        elif len(required) > 2:
            options[required[2].name] = needed_rate(channel.sr, self.title)
        elif "sr" in unfilled and (channel.sr or unfilled["sr"].default is inspect.Parameter.empty):
            options["sr"] = needed_rate(channel.sr, self.title)
        return self.function(*arguments, **options)

    @property
    def lossy_tolerance(self) -> float:
        """How far a chaotic system moves this score by itself."""
        return (LOSSY_DB_FACTOR if self.unit == "dB" else LOSSY_FACTOR) * self.tolerance

    def is_perfect(self, value: float) -> bool:
        """Whether a score is so high that a change of it means nothing."""
        return False

    def gain(self, new: float, old: float) -> float:
        """How much better `new` is."""
        return new - old if self.direction == "higher" else old - new

    def format(self, value: float, sign: str = "", unit: bool = True) -> str:
        digits = "2f" if self.unit == "dB" else "3f" if value == 0 or abs(value) >= 0.01 else "2g"
        return f"{value:{sign}.{digits}} {self.unit * unit}".rstrip()


@dataclass(frozen=True, kw_only=True)
class BlockwiseMetric(Metric):
    """A built-in metric. Its function takes a `Channel` and reads it in blocks, instead of taking whole arrays."""

    most_lossy_tolerance: float = math.inf

    @property
    def lossy_tolerance(self) -> float:
        return min(super().lossy_tolerance, self.most_lossy_tolerance)

    def measure(self, channel: Channel) -> float:
        return self.function(channel.at(self.sr, self.title), **self.options)

    def is_perfect(self, value: float) -> bool:
        return self.unit == "dB" and self.direction == "higher" and value > PERFECT_DB
