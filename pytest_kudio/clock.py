"""Places in a clip: held as sample numbers, and shown as the user's times."""

from __future__ import annotations

from dataclasses import dataclass

from . import wording
from .dsp.frames import NOMINAL_RATE


@dataclass(frozen=True)
class Clock:
    """How messages speak of an excerpt.

    `origin` is the sample of the user's clip at which it starts, and `against` names what it is compared with.
    """

    sr: int | None
    origin: int = 0
    against: str = wording.REFERENCE

    def samples(self, seconds: float) -> int:
        return max(1, round(seconds * (self.sr or NOMINAL_RATE)))

    def seconds(self, sample: float) -> float | None:
        return None if self.sr is None else float(self.origin + sample) / self.sr

    def moment(self, sample: float) -> str:
        return wording.moment(self.origin + sample, self.sr)

    def place(self, start: float, stop: float, length: int | None = None) -> Place:
        """Given the excerpt's `length`, a place that reaches it is said to last to the end."""
        return Place(self, start, stop, length is not None and stop >= length)


@dataclass(frozen=True)
class Place:
    """A stretch of the processed audio, in samples of the examined excerpt."""

    clock: Clock
    start: float
    stop: float
    reaches_end: bool = False

    @property
    def samples(self) -> float:
        return self.stop - self.start

    @property
    def duration(self) -> float:
        """In seconds, or in samples where there is no rate."""
        return self.samples / (self.clock.sr or 1)

    @property
    def moment(self) -> str:
        return self.clock.moment(self.start)

    @property
    def during(self) -> str:
        return f"from {self.moment} to {'the end' if self.reaches_end else self.clock.moment(self.stop)}"
