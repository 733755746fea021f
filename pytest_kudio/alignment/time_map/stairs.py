"""Time maps with a joint at every block, too close together for a lag to be measured between them.

The joints are guessed from processed alone, by its gaps of silence or by the period of its clicks, and then tried.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...audio.track import Track, correlation
from ...dsp.arrays import Array, Floats, dot, runs
from ...glitches.periods import EXAMINED_SAMPLES, FEWEST_BLOCKS, even_spacing, find_period, spikiness
from ..delay import Alignment
from ..fits import RIVAL_MISFIT, best_match
from .model import TimeMap, stretched

STEADY_CORRELATION = 0.9999  # A pair that correlates this well has one lag.
EDGE_SAMPLES = 2  # A block's edge is known to within this many samples.


def stairs_map(x: Floats, y: Floats, direct: Alignment) -> TimeMap | None:
    if direct.correlation > STEADY_CORRELATION:
        return None
    for cuts, jumps in _guesses(x, y):
        lags, places = np.r_[0, np.cumsum(jumps)], np.arange(len(y))
        away = TimeMap.stepped(lags, cuts).away_from_joints(len(y), EDGE_SAMPLES)
        sources = (places - lags[np.searchsorted(cuts, places, side="right")])[away]
        delay = best_match(x, np.bincount(sources, y[away]).astype(float))[1]
        inside = (sources >= delay) & (sources < len(x) + delay)
        heard = y[away][inside]
        left = 1 - abs(correlation(Track(x[sources[inside] - delay]), Track(heard)))
        # Stairs prove nothing if they leave most of the sound out, as they do with a train of impulses.
        if left > RIVAL_MISFIT * min(1 - direct.correlation, 0.5) or 2 * dot(heard, heard) < dot(y, y):
            continue
        # Small steps are nearly a straight line, which is drift.
        is_steep, ratio = np.abs(jumps).max() > EDGE_SAMPLES, len(y) / (len(y) - lags[-1])
        if is_steep or left < RIVAL_MISFIT * (1 - best_match(stretched(x, ratio), y)[0]):
            return TimeMap.stepped(lags + delay, cuts)
    return None


def _guesses(x: Floats, y: Floats) -> Iterator[tuple[Array, Array]]:
    """Places in `y` at which samples may be inserted or lost, and how many at each."""
    due, heard = np.flatnonzero(x), np.flatnonzero(y)

    def on_grid(period: int, edge: int, jump: int) -> tuple[Array, Array]:
        cuts = np.arange(edge % period, len(y), period)
        cuts = cuts[cuts > heard[0] + EDGE_SAMPLES]
        return cuts, np.full(len(cuts), jump)

    gaps = runs(y == 0, shortest=2)
    if period := even_spacing([stop for _, stop in gaps]):
        end = int(np.argmax(np.bincount([stop % period for _, stop in gaps])))
        gap = int(np.median([stop - start for start, stop in gaps if stop % period == end]))
        yield on_grid(period, end - gap, gap)
    elif abs(longer := len(y) - len(x)) >= FEWEST_BLOCKS:
        part = y[:EXAMINED_SAMPLES]
        if found := find_period(spikiness(part, 1e-9 * part.var())):
            blocks = len(y) / found[0]
            # The last block may have its jump or not.
            jumps = {round(longer / count) for count in (blocks, np.ceil(blocks), np.ceil(blocks) - 1)}
            yield from (on_grid(*found, jump) for jump in sorted(jumps) if 0 < abs(jump) < found[0] / 2)
    # After an underrun the audio goes on where it stopped, so the samples that are not zero pair up in their order.
    added = np.diff(heard[: len(due)] - due[: len(heard)])
    if np.count_nonzero(added) >= FEWEST_BLOCKS and added.min() >= 0:
        yield heard[np.flatnonzero(added)] + 1, added[added > 0]
