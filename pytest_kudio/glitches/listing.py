"""Many local faults of one kind as a short list of findings."""

from __future__ import annotations

from .. import finding_of, wording
from ..clock import Clock
from ..dsp.arrays import Span
from ..findings import Finding
from .periods import even_spacing

MOST_LISTED = 3


def few_or_first(findings: list[Finding], first_is: str) -> list[Finding]:
    """A few findings as they are. Of more, only the first, which says how many there are."""
    return findings if len(findings) <= MOST_LISTED else [findings[0].adding(f"the {first_is} of {len(findings)}")]


def dropouts(gaps: list[Span], clock: Clock) -> list[Finding]:
    """Gaps that are evenly spaced are block edges."""
    lengths = [stop - start for start, stop in gaps]
    if period := even_spacing([start for start, _ in gaps]):
        usual = wording.count(sorted(lengths)[len(gaps) // 2], "sample")
        return [finding_of.block_edges(period, clock.sr, f"a gap of {usual}")]
    if len(gaps) <= MOST_LISTED:
        return [finding_of.dropout(clock.place(*gap)) for gap in gaps]
    longest = finding_of.dropout(clock.place(*gaps[lengths.index(max(lengths))]))
    return [longest.adding(f"the longest of {len(gaps)} from {clock.moment(gaps[0][0])} on")]
