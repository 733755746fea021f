"""What a detector reports."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Glitch:
    """A suspect stretch, in samples. Each detector says what its strength measures."""

    kind: str
    start: int
    stop: int
    strength_db: float
    period: int = 0  # of block edges, and how far back a repeat reaches
    height_db: float = 0.0  # of a click or of flat tops, against the clip's RMS

    def is_near(self, other: Glitch, within: float) -> bool:
        return self.start - within <= other.stop and other.start - within <= self.stop
