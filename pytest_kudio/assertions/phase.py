"""Limits on the phase and the group delay of a frequency response."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dsp.arrays import Floats
from ..findings import Finding
from ..measure.response import ChannelResponse
from ..results import Breach, Plot
from .limits import TIME_TOLERANCE, Limit, NamedChannel, hz_text
from .plots import thinned_curve, titled

PHASE_TOLERANCE_DEGREES = 2.0  # A phase may differ by this much from a single number.
LEAST_DELAY_TOLERANCE_MS = 0.005  # A share of a group delay of 0 would leave no room for rounding.


def phase_limit(stated: Any, name: str) -> Limit:
    limit = Limit.of(stated, name, "degrees", PHASE_TOLERANCE_DEGREES)
    if limit.high - limit.low >= 360:
        raise ValueError(f"{stated!r} is no limit for {name}, which wraps round: give both ends, within 360 degrees")
    return limit


def delay_limit(stated: Any, name: str) -> Limit:
    limit = Limit.of(stated, name, "ms", 0)
    if isinstance(stated, (tuple, list)):
        return limit
    return Limit.of(stated, name, "ms", max(TIME_TOLERANCE * abs(limit.low), LEAST_DELAY_TOLERANCE_MS))


@dataclass(frozen=True)
class PhaseReading:
    """The phase or the group delay of one channel over one band. Noise may have moved each value by its margin."""

    channel: NamedChannel
    figure: str
    limit: Limit
    hz: Floats
    values: Floats
    margins: Floats

    @classmethod
    def of(
        cls, channel: NamedChannel, response: ChannelResponse, low_hz: float, high_hz: float, limit: Limit
    ) -> PhaseReading:
        gains = response.between(low_hz, high_hz)
        if limit.unit == "ms":
            delays = response.group_delay().at(gains.hz)
            return cls(
                channel, "group delay", limit, gains.hz, delays.ms, np.where(gains.is_noise, math.inf, delays.margin_ms)
            )
        middle = (limit.low + limit.high) / 2  # Of all the turns of a phase, the nearest to its limit counts.
        degrees = middle + (gains.degrees - middle + 180) % 360 - 180
        return cls(channel, "phase", limit, gains.hz, degrees, gains.margin_degrees)

    @property
    def is_kept(self) -> bool:
        return bool((self.limit.excess(self.values) + self.margins).max() <= 0)

    @property
    def is_broken(self) -> bool:
        return bool((self.limit.excess(self.values) - self.margins).max() > 0)

    @property
    def _worst(self) -> int:
        return int(np.argmax(self.limit.excess(self.values) + (-1 if self.is_broken else 1) * self.margins))

    @property
    def finding(self) -> Finding:
        hz, value = float(self.hz[self._worst]), self.values[self._worst]
        if self.is_broken:
            what = f"the {self.figure} should be {self.limit}, and is {value:.4g} {self.limit.unit} at {hz:.6g} Hz"
            return self.channel.finding("filter", what, hz)
        what = f"noise leaves open whether the {self.figure} is {self.limit}, so it cannot be measured at {hz:.6g} Hz"
        return self.channel.finding("noise", what)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.hz[0]), float(self.hz[-1])

    @property
    def breach(self) -> Breach:
        hz, value = self.hz[self._worst], self.values[self._worst]
        label = f"{'{}' if self.is_broken else 'too noisy to tell'} at {hz_text(hz)}"
        return self.limit.missed_at(hz, value, self.span, label)


def phase_plots(readings: list[PhaseReading]) -> Iterator[Plot]:
    """One for each figure and channel that has a miss, with all of its bands."""
    for figure, channel in dict.fromkeys((own.figure, own.channel) for own in readings):
        bands = [own for own in readings if (own.figure, own.channel) == (figure, channel)]
        curves = tuple(thinned_curve(figure, own.hz, own.values, own.limit) for own in bands)
        limits = tuple(own.limit.over(*own.span) for own in bands)
        plot = Plot(titled(figure) + channel.on, "Hz", bands[0].limit.unit, curves, limits)
        yield from plot.marking(own.breach for own in bands if not own.is_kept)
