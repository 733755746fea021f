"""What a detector reports."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple


class Strengths(NamedTuple):
    """What the strength of one kind of suspect means, in dB."""

    plain: float  # Healthy speech and music seldom reach this, but for the clicks of drums, plosives and buzzy voices.
    untimed: float  # A new fault must reach this where the golden cannot show what was in its place.
    growth: float  # It must outdo the golden's own suspects by this much. Rounding or another seed moves them by less.
    old_fault: float = math.inf  # A golden's suspect this strong was a real fault, which a new output may mend.


# Fingerprints store the kinds in this order.
SUSPECTS = {
    "click": Strengths(9.0, 20.0, 5.0, 20.0),
    "dropout": Strengths(25.0, 32.0, 10.0, 25.0),
    "repeat": Strengths(15.0, 25.0, 10.0, 15.0),
    "clipping": Strengths(4.0, 6.0, 5.0),
    "block_edges": Strengths(15.0, 16.0, 4.0),
}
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
    return glitch.strength_db >= SUSPECTS[glitch.kind].plain + lacking_db / 2
