"""The time map: straight lines that meet at joints. A splice is a jump at a joint, and drift is a line's slope."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import soxr

from ...audio.resampling import delayed
from ...dsp.arrays import Array, Floats

MOST_ANCHORS = 24  # Lines are drawn through every pair of this many points.


@dataclass(frozen=True)
class LagLine:
    """Sample n of the reference lies at `lag + ratio * n` in processed."""

    lag: float
    ratio: float = 1.0

    def place(self, source: float) -> float:
        return self.lag + self.ratio * source

    def source(self, place: float) -> float:
        return (place - self.lag) / self.ratio

    def lags(self, sources: Array) -> Floats:
        return self.lag + (self.ratio - 1) * sources

    def meeting(self, other: LagLine, start: float, stop: float) -> float | None:
        """The place between `start` and `stop` at which the speed can change from this line's with no jump."""
        if other.ratio == self.ratio:
            return None
        place = self.place((other.lag - self.lag) / (self.ratio - other.ratio))
        return place if start <= place <= stop else None


@dataclass(frozen=True)
class Piece:
    """A line that holds from sample `start` of processed on. The true start may be up to `doubt` samples later."""

    line: LagLine
    start: int = 0
    doubt: int = 0


@dataclass(frozen=True)
class TimeMap:
    """A map that `is_rough` was read from band envelopes, and is good to a few milliseconds."""

    pieces: tuple[Piece, ...]
    is_rough: bool = False

    @classmethod
    def stepped(cls, lags: Iterable[int], cuts: Iterable[int], ratio: float = 1.0) -> TimeMap:
        """One speed throughout, with the next lag from each cut on."""
        return cls(tuple(Piece(LagLine(int(lag), ratio), int(cut)) for lag, cut in zip(lags, (0, *cuts), strict=True)))

    def joints(self) -> list[tuple[Piece, int]]:
        """Each piece but the first, with the samples that are inserted at its start. Lost samples count negative."""
        return [
            (after, round(after.line.place(before.line.source(after.start)) - after.start))
            for before, after in itertools.pairwise(self.pieces)
        ]

    def shifted(self, in_reference: float, in_processed: float) -> TimeMap:
        """The same map after this many samples have been put before each side."""
        pieces = (
            Piece(
                LagLine(p.line.place(-in_reference) + in_processed, p.line.ratio),
                round(p.start + in_processed),
                p.doubt,
            )
            for p in self.pieces
        )
        return replace(self, pieces=tuple(pieces))

    def apply(self, reference: Floats, length: int) -> Floats:
        """The first `length` samples of the reference as the map moves it. What is inserted is silence."""
        at_ratio = {ratio: stretched(reference, ratio) for ratio in {piece.line.ratio for piece in self.pieces}}
        starts = np.clip([0, *(piece.start + max(jump, 0) for piece, jump in self.joints())], 0, length)
        stops = np.clip([*(piece.start for piece in self.pieces[1:]), length], starts, length)
        moved = np.zeros(length)
        for piece, start, stop in zip(self.pieces, starts.tolist(), stops.tolist(), strict=True):
            moved[start:stop] = delayed(at_ratio[piece.line.ratio], piece.line.lag - start, stop - start)
        return moved

    def away_from_joints(self, length: int, margin: int) -> Array:
        """Which samples of processed are neither inserted nor within `margin` of a joint."""
        away = np.ones(length, dtype=bool)
        for piece, jump in self.joints():
            away[max(piece.start - margin, 0) : max(piece.start + max(jump, 0) + margin, 0)] = False
        return away


class Run(NamedTuple):
    """The steps from `start` to `stop`, which follow the line with this index."""

    line: int
    start: int
    stop: int


def stretched(samples: Floats, ratio: float) -> Floats:
    """`samples`, resampled to last `ratio` times as long."""
    return samples if ratio == 1 else np.asarray(soxr.resample(samples, 1, ratio, quality="VHQ"))


def sloped_lines(sources: Array, lags: Array, steepest: float) -> list[LagLine]:
    """Lines through pairs of measured lags. If two of them are right, so is a line, however wrong the others are."""
    anchors = np.unique(np.linspace(0, len(lags) - 1, min(len(lags), MOST_ANCHORS)).round().astype(int))
    slopes = ((i, (lags[j] - lags[i]) / (sources[j] - sources[i])) for i, j in itertools.combinations(anchors, 2))
    return [LagLine(float(lags[i] - s * sources[i]), float(1 + s)) for i, s in slopes if 0 < abs(s) < steepest]


def cheapest_runs(costs: Array, joint_cost: float, line_costs: Floats | float = 0.0) -> list[Run]:
    """The line to follow at each step, from costs shaped (steps, lines), by Viterbi's algorithm.

    Each change of line costs `joint_cost`. Each use of a line costs its entry in `line_costs` too.
    """
    totals, history = np.zeros(costs.shape[1]) + line_costs, []
    for row in costs:
        leader = int(totals.argmin())
        entering = totals[leader] + joint_cost + line_costs
        history.append((leader, entering < totals))
        totals = np.minimum(totals, entering) + row
    line, stop, found = int(totals.argmin()), len(costs), []
    for step in range(len(costs) - 1, 0, -1):
        leader, entered = history[step]
        if entered[line]:
            found.append(Run(line, step, stop))
            line, stop = leader, step
    return [Run(line, 0, stop), *found[::-1]]


def cheapest_cut(before: Floats, after: Floats, inserted: int) -> int:
    """The step at which to leave one line for the next, given each line's cost at every step.

    The `inserted` steps that follow the cut belong to neither line.
    """
    first, second = (np.r_[0, np.cumsum(costs)] for costs in (before, after))
    count = max(len(first) - max(inserted, 0), 1)
    return int(np.argmin(first[:count] - second[-count:]))
