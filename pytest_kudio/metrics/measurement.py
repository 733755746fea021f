"""Running metrics over the channels of a pair."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from .. import wording
from ..audio.track import Track
from ..errors import AudioError
from ..results import Score
from ..speech.words import Hearing
from .record import Channel, Metric, Unmeasurable


@dataclass(frozen=True)
class Measurement:
    """A metric's value on each channel: NaN where it was skipped, or where `problems` says why not."""

    metric: Metric
    values: tuple[float, ...]
    problems: tuple[str, ...]
    hearings: Mapping[int, Hearing] = field(default_factory=dict)  # A recogniser leaves one for each channel.

    def whole(self) -> Measurement:
        if self.problems:
            raise AudioError(self.problems[0])
        return self

    def measured(self) -> dict[int, float]:
        return {index: value for index, value in enumerate(self.values) if not math.isnan(value)}

    def worst(self) -> float:
        return min(self.measured().values(), key=lambda value: self.metric.gain(value, 0))

    def record(self, limit: str = "") -> Score:
        values = tuple(None if math.isnan(value) else value for value in self.values)
        return Score(
            self.metric.name,
            self.metric.title,
            self.metric.unit,
            values,
            limit,
            direction=self.metric.direction,
        )


def channels_of(tracks: Mapping[int, tuple[Track, Track]], sr: int | None) -> dict[int, Channel]:
    if any(len(reference) == 0 for reference, _ in tracks.values()):
        raise AudioError("the reference and processed share no samples at this delay: check delay=")
    return {index: Channel(*pair, sr) for index, pair in sorted(tracks.items())}


def measure(metric: Metric, channels: Mapping[int, Channel], count: int) -> Measurement:
    metric = metric.at_rate(next(iter(channels.values())).sr)
    values, problems = [math.nan] * count, []
    for index, channel in channels.items():
        try:
            values[index] = metric.measure(channel)
        except Unmeasurable as reason:
            problems.append(f"{metric.title} cannot be measured{wording.on_channel(index, count)}: {reason}")
    hearings = {index: own.memo.pop(Hearing) for index, own in channels.items() if Hearing in own.memo}
    return Measurement(metric, tuple(values), tuple(problems), hearings)
