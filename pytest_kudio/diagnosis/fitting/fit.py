"""What the sample-level causes work on: one channel, lined up, and the causes fitted to it so far.

observed = gain * model + offset + what each cause adds + residual,  outside the samples that a cause ruins
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...audio.rounding import FLOAT16_SHARE, on_pcm16_grid, pcm16_power
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Array, Floats, Span, cell_means, covered, dot, moving_mean
from ...dsp.frames import is_sweep
from ...findings import Finding
from ..scene import LEVEL_SECONDS
from .evidence import ERROR_CELL_SAMPLES, SLIVER_SHARE, merit

FIT_ERROR_SHARE = 1e-5  # Interpolation, or a fitted filter or curve, leaves this share of the signal's power.
FIT_ERROR_PEAK = 0.03  # At a transient it leaves this share of the signal's RMS.
ROUNDING_PEAK = 4.0  # Rounding with dither peaks at this many times its RMS.
ROUNDING_SCATTER = 1.6  # The power of rounding in one cell reaches this many times its mean.
STEADY_ODDS = 0.04  # A steady line or offset is evidence in itself, so it may be a small share of the error.
STEADY_PARTS = 8  # It has one level and one phase in each of this many parts of the clip.
STEADY_QUANTILE = 0.15  # The error of the quietest cells is noise, which no cause has to explain.
LOUDEST_NOISE = 0.05  # A steady error over this share of the signal's power may be a filter's, on a steady sound.
WORST_SPAN_SAMPLES = 1 << 17  # Searching more samples adds time, and no certainty.
STEADY_SCATTER = 1.1  # White noise has this many times the power of its quietest cells.
BRIEF_SECONDS = 0.001  # What lies this close together is heard as one event.


@dataclass(frozen=True)
class Effect:
    """A fitted cause. It may have no finding, when it is real but too small to name.

    `adds` is the part of the residual that it explains, with this many free `parameters` and filter `taps`. Where it
    `ruins` samples, those are left out from then on.
    """

    findings: tuple[Finding, ...]
    adds: Floats
    parameters: float
    taps: int = 0
    ruins: Array | None = None
    gain: float | None = None  # A cause that has a say in the plain gain sets it here.
    offset: float = 0.0  # This part of `adds` only corrects the plain offset.
    includes_gain: bool = False  # If so, the plain gain is no finding beside it.
    approximate: bool = False  # If so, its fit leaves small errors of its own.
    odds: float = 0.0  # It has to explain this many times as much as it leaves to a healthy processor.
    provisional: bool = False  # If so, it is held to its odds only once the other causes have had their turn.
    state: object = None  # The same cause gets this back in the next round.


Cause = Callable[["Fit"], "Effect | None"]


@dataclass
class Fit:
    model: Floats
    observed: Floats
    known: Array
    clock: Clock
    bandwidth: float
    interpolated: bool
    stretch: float = 1.0
    effects: dict[Cause, Effect] = field(default_factory=dict)
    states: dict[Cause, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.on_grid = on_pcm16_grid(Track(self.observed)) or on_pcm16_grid(Track(self.model))
        self.gain, self.offset = _first_gain(self.model, self.observed, self.known, self.clock)
        self._update()

    def accept(self, cause: Cause, effect: Effect) -> None:
        if effect.gain is not None:
            effect = replace(effect, adds=effect.adds - (effect.gain - self.gain) * self.model - effect.offset)
            self.offset += effect.offset
        self.gain = effect.gain or self.gain
        self.effects[cause], self.states[cause] = effect, effect.state
        self._update()

    def forget(self, *causes: Cause) -> None:
        if [self.effects.pop(cause) for cause in causes if cause in self.effects]:
            self._update()

    def _update(self) -> None:
        """Refit the gain and the offset. Each cell counts by how well it fits, so that a fault does not pull them."""
        self.trusted, self.expected = self.known, self.gain * self.model + self.offset
        for effect in self.effects.values():
            if effect.ruins is None:
                self.expected += effect.adds
            else:
                self.trusted = self.trusted & ~effect.ruins
        r, x = (self.observed - self.expected) * self.trusted, self.model * self.trusted
        errors, xx, xr, sum_x, sum_r, share = (
            cell_means(values, ERROR_CELL_SAMPLES) for values in (r * r, x * x, x * r, x, r, self.trusted)
        )
        weights = 1 / (errors / (errors.mean() or 1) + SLIVER_SHARE)
        count = weights @ share or 1
        mean_x, mean_r = weights @ sum_x / count, weights @ sum_r / count
        spread = weights @ xx - count * mean_x**2
        is_free = spread > 1e-9 * (weights @ xx) and all(effect.gain is None for effect in self.effects.values())
        step = float((weights @ xr - count * mean_x * mean_r) / spread) if is_free else 0.0
        shift = float(mean_r - step * mean_x)
        self.gain, self.offset = self.gain + step, self.offset + shift
        self.expected += step * self.model + shift
        self.residual = (self.observed - self.expected) * self.trusted
        self.__dict__.pop("signal", None)

    def leave_out_ends(self, samples: int) -> None:
        first, last = np.flatnonzero(self.known)[[0, -1]]
        self.trusted = self.trusted & self.covered([(first + samples, last + 1 - samples)])
        self.residual = self.residual * self.trusted
        self.__dict__.pop("signal", None)

    def may_ring(self, start: int, stop: int) -> bool:
        """Whether the stretch lies at a cut end, where a fitted filter rings unlike the real one."""
        reach = self.clock.samples(LEVEL_SECONDS)
        return not self.is_exact and (start < reach or stop > len(self.model) - reach)

    def merit(self, effect: Effect) -> float:
        after = self.residual - effect.adds * self.trusted
        if dot(after, after) >= dot(self.residual, self.residual):
            return 0.0
        if (
            cell_means((self.residual - after) ** 2, ERROR_CELL_SAMPLES).max() < self.floor_power
            and effect.ruins is None
        ):
            return 0.0
        if effect.odds and not effect.provisional and not self.beats_healthy(effect.adds, effect.odds):
            return 0.0
        return merit(self.residual, after, self.floor_power, effect.parameters, effect.taps)

    def beats_healthy(self, adds: Floats, odds: float) -> bool:
        """Whether `adds` explains `odds` times as much of the error as it leaves, apart from steady noise."""
        cell = max(min(self.clock.samples(0.04), len(adds) // 8), 1)
        before, after = (cell_means(z**2, cell) for z in (self.residual, self.residual - adds * self.trusted))
        shares = cell_means(self.trusted, cell)
        steady = np.quantile(after[shares > 0.5] / shares[shares > 0.5], STEADY_QUANTILE) if shares.max() > 0.5 else 0
        noise = min(float(steady), LOUDEST_NOISE * self.signal_power)
        saved, left = before.mean() - after.mean(), max(after.mean() - STEADY_SCATTER * noise * shares.mean(), 0)
        return bool(saved > odds * left)

    def covered(self, stretches: Iterable[Span], margin: int = 0) -> Array:
        return covered(len(self.observed), stretches, margin)

    def mean_power(self, samples: Floats) -> float:
        """The power over the trusted samples, of a signal that is zero outside them."""
        return dot(samples, samples) / max(int(np.count_nonzero(self.trusted)), 1)

    def named(self, kind: str) -> list[Finding]:
        return [finding for effect in self.effects.values() for finding in effect.findings if finding.kind == kind]

    def added(self, *kinds: str) -> Floats:
        """The sum of what the causes of these kinds add; a single zero if there are none."""
        effects = [effect for effect in self.effects.values() if any(f.kind in kinds for f in effect.findings)]
        return sum((effect.adds for effect in effects), np.zeros(1))

    @cached_property
    def signal(self) -> Floats:
        """What is expected of the reference itself, on the trusted samples."""
        return (self.expected - self.offset - self.added("tone")) * self.trusted

    @property
    def is_exact(self) -> bool:
        """False once interpolation or a fitted filter has left small errors of its own in the residual."""
        return not self.interpolated and not any(effect.approximate for effect in self.effects.values())

    @property
    def is_clean(self) -> bool:
        """Whether nothing is left to explain."""
        return (
            self.mean_power(self.residual) < ROUNDING_SCATTER * self.floor_power
            and not self.beyond_rounding(self.residual, self.expected).any()
        )

    def worst_span(self, most_samples: int = WORST_SPAN_SAMPLES) -> slice:
        """All of a short clip, and of a long one the part with the largest error."""
        cell = most_samples // 8
        middle = int(np.argmax(moving_mean(cell_means(self.residual**2, cell), 8))) * cell
        start = max(min(middle - 4 * cell, len(self.residual) - most_samples), 0)
        return slice(start, start + most_samples)

    @property
    def brief_samples(self) -> int:
        return max(8, self.clock.samples(BRIEF_SECONDS))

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

    @property
    def floor_power(self) -> float:
        """The error power that rounding and our own fitting leave together."""
        return self.rounding_power + (0 if self.is_exact else FIT_ERROR_SHARE * self.signal_power)

    def beyond_rounding(self, error: Floats, level: Floats) -> Array:
        """Which samples differ by more than rounding a signal of this level, or our own fitting, can."""
        fitting = 0 if self.is_exact else FIT_ERROR_PEAK * self.signal_power**0.5
        return np.abs(error) > ROUNDING_PEAK * (self.rounding_power**0.5 + FLOAT16_SHARE**0.5 * np.abs(level)) + fitting


def _first_gain(model: Floats, observed: Floats, known: Array, clock: Clock) -> tuple[float, float]:
    """The gain and the offset as medians over time, which neither silence nor clicks can pull."""
    cell = clock.samples(LEVEL_SECONDS)
    centred = (model - model.mean()) * known
    energy = cell_means(centred**2, cell)
    matched = cell_means(centred * (observed - np.median(observed[::7])), cell)
    loud = (energy > 0.1 * energy.mean()) & (np.abs(matched) > 0.01 * np.abs(matched).mean())
    gain = float(np.median(matched[loud] / energy[loud])) if loud.any() else 1.0
    return gain, float(np.median(observed[::7] - gain * model[::7]))
