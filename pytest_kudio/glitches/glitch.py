"""What a detector reports."""

from __future__ import annotations

from dataclasses import dataclass, replace

# Healthy speech and music seldom reach these strengths, but for the clicks of drums, plosives and buzzy voices.
PLAIN_DB = {"click": 9.0, "dropout": 25.0, "repeat": 15.0, "clipping": 4.0, "block_edges": 15.0}
QUIET_CLICK_DB = -12.0  # A lower click needs more strength, by half of the height that it lacks.


@dataclass(frozen=True)
class Glitch:
    """A suspect stretch, in samples. Each detector says what its strength measures."""

    kind: str
    start: int
    stop: int
    strength_db: float
    period: int = 0  # This is the spacing of block edges, or how far back a repeat reaches.
    height_db: float = 0.0  # This is the height of a click or of flat tops, against the clip's RMS.

    def later(self, by: int) -> Glitch:
        return replace(self, start=self.start + by, stop=self.stop + by) if by else self

    def is_near(self, other: Glitch, within: float) -> bool:
        return self.start - within <= other.stop and other.start - within <= self.stop


def is_plain(glitch: Glitch) -> bool:
    """Whether it is worth a closer look. Weaker suspects only show that a stronger one in their place is not new."""
    lacking_db = max(QUIET_CLICK_DB - glitch.height_db, 0) if glitch.kind == "click" else 0
    return glitch.strength_db >= PLAIN_DB[glitch.kind] + lacking_db / 2
