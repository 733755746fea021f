"""`MetricChange`: one metric's old scores against its new ones, with the means that every view shows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from ... import wording
from ...results import channel_mean
from ..judge.chance import Shift
from ..score_change import ScoreChange

if TYPE_CHECKING:
    from ...compare.snapshot import ByChannel
    from ...metrics.record import Metric

LAST_DIGIT_SHARE = 1e-6  # A score is stored to seven digits, and the last one differs between machines.
STEP_SHARE = 0.002  # Where no tolerance is stored, this share of the score stands in, as for the built-in metrics.


@dataclass(frozen=True)
class MetricChange:
    """The scores are by clip. Outside a corpus the method and the clip are "". A side without them is empty."""

    name: str
    metric: Metric | None  # It is None for plain numbers, such as those of check_values.
    direction: str  # It is empty where it is not known, or neither way is better.
    old: Mapping[str, ByChannel]
    new: Mapping[str, ByChannel]
    method: str = ""

    @property
    def title(self) -> str:
        return self.metric.title if self.metric else self.name

    @property
    def unit(self) -> str:
        return self.metric.unit if self.metric else ""

    @cached_property
    def channels(self) -> dict[str, dict[int, ScoreChange]]:
        """The change on each channel, of the clips that both sides have a score for."""
        paired = {
            clip: {
                index: self._change(old, new)
                for index, (old, new) in enumerate(zip(self.old[clip], values, strict=True))
                if old is not None and new is not None
            }
            for clip, values in self.new.items()
            if len(self.old.get(clip, ())) == len(values)
        }
        return {clip: own for clip, own in paired.items() if own}

    @cached_property
    def files(self) -> dict[str, ScoreChange]:
        """The change of each clip, worst first. A loss on one channel is not hidden by a gain on another."""
        files = {clip: _most_telling(own.values()) for clip, own in self.channels.items()}
        return dict(sorted(files.items(), key=lambda item: (badness(item[1]), wording.natural(item[0]))))

    @cached_property
    def means(self) -> tuple[float | None, float | None]:
        """The old and the new mean, over the same files. Only where they share none has each side its own."""
        if not (paired := self.channels.values()):
            old, new = (channel_mean(map(channel_mean, side.values())) for side in (self.old, self.new))
            return old, new
        old = fmean(fmean(change.old for change in own.values()) for own in paired)
        return old, fmean(fmean(change.new for change in own.values()) for own in paired)

    @cached_property
    def shift(self) -> Shift:
        """It needs a file on both sides."""
        return Shift.of([fmean(change.difference for change in own.values()) for own in self.channels.values()])

    @cached_property
    def overall(self) -> ScoreChange:
        """The change of a corpus's mean, or that of the one clip."""
        if not self.method and self.files:
            return self.files[""]
        differences = [fmean(change.difference for change in own.values()) for own in self.channels.values()]
        return ScoreChange(0, fmean(differences or [0]), self.direction, self._tolerance)

    @property
    def has_moved(self) -> bool:
        shapes = [{clip: len(values) for clip, values in side.items()} for side in (self.old, self.new)]
        return any(change.difference for change in self.files.values()) or shapes[0] != shapes[1]

    def number(self, value: float, sign: str = "") -> str:
        """In the metric's own digits, unless it would read as zero there."""
        if self.metric and float(text := self.metric.format(value, sign, unit=False)):
            return text
        return format(value, sign + (".3g" if sign else ".8g"))

    def mean_texts(self) -> tuple[str, str]:
        """The old and the new mean. That of a side without scores is empty."""
        old, new = ("" if mean is None else f"{self.number(mean)} {self.unit}".rstrip() for mean in self.means)
        return old, new

    def difference_text(self, change: ScoreChange) -> str:
        return f"{self.number(change.difference, '+')} {self.unit}".rstrip()

    def of_file(self, clip: str) -> str:
        """Such as `SI-SDR -3.50 dB on the left channel`."""
        change = self.files[clip]
        index = next(index for index, own in self.channels[clip].items() if own is change)
        return f"{self.title} {self.difference_text(change)}{wording.on_channel(index, len(self.new[clip]))}"

    @cached_property
    def _tolerance(self) -> float:
        values = (value for side in (self.old, self.new) for own in side.values() for value in own if value)
        return (self.metric and self.metric.tolerance) or STEP_SHARE * max(map(abs, values), default=1)

    def _change(self, old: float, new: float) -> ScoreChange:
        metric = self.metric
        is_rounding = metric is not None and (
            math.isclose(old, new, rel_tol=LAST_DIGIT_SHARE) or (metric.is_perfect(old) and metric.is_perfect(new))
        )
        return ScoreChange(old, new, self.direction, self._tolerance, is_rounding)


def badness(change: ScoreChange) -> float:
    """A key that sorts the largest loss first. Where neither way is better, it sorts the largest move first."""
    return change.steps if change.direction else -abs(change.steps)


def _most_telling(channels: Iterable[ScoreChange]) -> ScoreChange:
    """The channel that lost most, or else the one that moved most."""
    return min(channels, key=lambda change: (not change.is_worse, -abs(change.steps)))
