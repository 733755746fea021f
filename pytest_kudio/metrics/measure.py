"""Running metrics over the channels of a pair."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from .. import wording
from ..errors import AudioError
from ..results import Score
from .record import Channel, Metric, Unmeasurable


@dataclass(frozen=True)
class Measurement:
    """A metric's value on each channel: NaN where it was skipped, or where `problems` says why not."""

    metric: Metric
    values: tuple[float, ...]
    problems: tuple[str, ...]

    def whole(self) -> Measurement:
        if self.problems:
            raise AudioError(self.problems[0])
        return self

    def measured(self) -> dict[int, float]:
        return {index: value for index, value in enumerate(self.values) if not math.isnan(value)}

    def record(self, limit: str = "", golden: tuple[float | None, ...] = ()) -> Score:
        values = tuple(None if math.isnan(value) else value for value in self.values)
        return Score(self.metric.name, self.metric.title, self.metric.unit, values, limit, golden)


def measure(metric: Metric, channels: Mapping[int, Channel], count: int) -> Measurement:
    metric = metric.at_rate(next(iter(channels.values())).sr)
    values, problems = [math.nan] * count, []
    for index, channel in channels.items():
        try:
            values[index] = metric.measure(channel)
        except Unmeasurable as reason:
            where = "" if count == 1 else f" on the {wording.channel(index, count)}"
            problems.append(f"{metric.title} cannot be measured{where}: {reason}")
    return Measurement(metric, tuple(values), tuple(problems))
