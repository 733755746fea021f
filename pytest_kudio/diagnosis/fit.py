"""What the sample-level causes work on: one channel, lined up, and the causes fitted to it so far.

    observed = model + what each cause adds + residual,  outside the samples that a cause claims

The causes take turns, for a few rounds. Each is refitted with the others undone, so a click stops
biasing the gain, and a filter stops hiding the click.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..audio.rounding import FLOAT16_SHARE, on_pcm16_grid, pcm16_power
from ..audio.spectra import is_sweep
from ..audio.track import Array, Floats, Track, dot
from ..findings import Finding
from .scene import Clock

MOST_LISTED = 3  # more faults of one kind are summed up in one finding


@dataclass(frozen=True)
class Effect:
    """A fitted cause: a signal that it adds, or the samples that it ruins.

    It may have no finding, when it is real but too small, or follows from another cause.
    """

    findings: tuple[Finding, ...] = ()
    adds: Floats | None = None
    ruins: Array | None = None
    approximate: bool = False
    state: object = None  # for the same cause's next round


Cause = Callable[["Fit"], "Effect | None"]


@dataclass
class Fit:
    model: Floats
    observed: Floats
    known: Array
    clock: Clock
    bandwidth: float
    interpolated: bool
    effects: dict[Cause, Effect] = field(default_factory=dict)
    previous: Effect | None = None  # of the cause that is being refitted

    def __post_init__(self) -> None:
        self.on_grid = on_pcm16_grid(Track(self.observed)) or on_pcm16_grid(Track(self.model))
        self.expected = self.model  # the model plus all that the causes add
        self.trusted = self.known
        self.residual = (self.observed - self.expected) * self.trusted
        self.gain = 1.0

    def forget(self, cause: Cause) -> None:
        self.previous = self.effects.pop(cause, None)
        self._apply(self.previous, -1)

    def refit(self, cause: Cause) -> None:
        self.forget(cause)
        if effect := cause(self):
            self.effects[cause] = effect
            self._apply(effect, +1)

    def _apply(self, effect: Effect | None, sign: int) -> None:
        if effect is None:
            return
        if effect.adds is not None:
            self.expected = self.expected + effect.adds if sign > 0 else self.expected - effect.adds
        if effect.ruins is not None:
            ruined = [other.ruins for other in self.effects.values() if other.ruins is not None]
            self.trusted = self.known & ~np.logical_or.reduce(ruined) if ruined else self.known
        self.residual = (self.observed - self.expected) * self.trusted

    def covered(self, stretches: list[tuple[int, int]], margin: int = 0) -> Array:
        inside = np.zeros(len(self.observed), dtype=bool)
        for start, stop in stretches:
            inside[max(start - margin, 0) : stop + margin] = True
        return inside

    def mean_power(self, samples: Floats) -> float:
        """Of a signal that is zero outside the trusted samples."""
        return dot(samples, samples) / max(int(np.count_nonzero(self.trusted)), 1)

    @property
    def is_exact(self) -> bool:
        """False once interpolation or a fitted filter has left small errors of its own in the residual."""
        return not self.interpolated and not any(effect.approximate for effect in self.effects.values())

    def added(self, *kinds: str) -> Floats:
        """The sum of what the causes of these kinds add; a single zero if there are none."""
        effects = [effect for effect in self.effects.values() if any(f.kind in kinds for f in effect.findings)]
        return sum((effect.adds for effect in effects if effect.adds is not None), np.zeros(1))

    @cached_property
    def of_sweep(self) -> bool:
        return is_sweep(self.model)

    @cached_property
    def _model_power(self) -> float:
        return dot(self.model, self.model) / len(self.model)

    @property
    def signal_power(self) -> float:
        return self.gain**2 * self._model_power

    @property
    def rounding_power(self) -> float:
        """The mean error power that 16-bit rounding can leave, before or after a gain."""
        power = self.signal_power
        return pcm16_power(power or 1.0, self.on_grid) * max(1, self.gain**2) + FLOAT16_SHARE * power

    def beyond_rounding(self, error: Floats, level: Floats) -> Array:
        """Which samples differ by more than rounding a signal of this level, or our own fitting, can."""
        floor = 4 * self.rounding_power**0.5 + (0 if self.is_exact else 0.03 * self.signal_power**0.5)
        return np.abs(error) > floor + 1e-3 * np.abs(level)
