"""Which parts of a long clip are worth hearing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..findings import Finding
from .lineup import Lineup

MOST_PASSAGES = 32
MOST_UNNAMED = 4  # places where the difference stands out, although no finding points there
STANDS_OUT = 4  # times the usual peak of the difference: 12 dB
SAME_PLACE_SHARE = 0.05  # of all that may be kept: faults this close share a passage


def faults(lineup: Lineup, findings: Sequence[Finding], timeline: Sequence[float]) -> list[int]:
    """The frames to listen at, the most telling first. There is always one."""
    found = [round(f.start * lineup.rate()) - lineup.origin for f in findings if f.start is not None]
    if any(finding.kind == "length" for finding in findings):
        found.append(min(lineup.now.frames, lineup.audio(lineup.against or "processed").frames))
    places, heights = lineup.peaks
    if not found and timeline and not lineup.against:
        found.append(round((int(np.argmax(timeline)) + 0.5) * lineup.frames / len(timeline)))
    if lineup.against:
        usual = np.sort(heights)[len(heights) // 2]
        highest = np.argsort(-heights, kind="stable")[: len(found) + MOST_UNNAMED]
        found += [int(places[cell]) for cell in highest if heights[cell] / STANDS_OUT > usual]
    return [min(max(frame, 0), lineup.frames - 1) for frame in found] or [int(places[np.argmax(heights)])]


def passages(faults: Sequence[int], frames: int, most_frames: int) -> list[tuple[int, int]]:
    """The whole clip if it fits in `most_frames`, and else a part around each fault, in order of time."""
    if frames <= most_frames:
        return [(0, frames)]
    apart: list[int] = []
    for fault in faults:
        if all(abs(fault - other) > SAME_PLACE_SHARE * most_frames / len(faults) for other in apart):
            apart.append(fault)
    apart = apart[:MOST_PASSAGES]
    size, spans = max(most_frames // len(apart), 1), list[tuple[int, int]]()
    for fault in sorted(apart):
        start = max(min(fault - size // 3, frames - size), 0)
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, start + size))
    return spans
