"""Dynamic time warping in memory that grows in line with the length.

The recursion is the symmetric one of Sakoe and Chiba (1978), in which a diagonal step counts twice. Long sequences are
warped at half their resolution first, and then only near that path (Salvador and Chan, "FastDTW", 2007).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Array, Floats, spans

WHOLE_TABLE_CELLS = 1 << 22  # Up to this size the path is the exact optimum. A cell takes one byte.
PATH_RADIUS = 48  # The search reaches this many frames to either side of the coarser path.
ROWS_AT_ONCE = 64
_DOWN, _DIAGONAL, _ALONG = 0, 1, 2


@dataclass(frozen=True)
class WarpingPath:
    """Pairs of frames, from the first of both sequences to the last of both."""

    rows: Array
    columns: Array
    distance: float  # This is the mean along the path, in which each frame of either sequence counts once.


def warp(a: Floats, b: Floats) -> WarpingPath:
    """The cheapest path between two sequences of (frames, features), by Euclidean distance."""
    rows = np.arange(len(a))
    if len(a) * len(b) <= WHOLE_TABLE_CELLS or min(len(a), len(b)) <= 2 * PATH_RADIUS:
        return _cheapest(a, b, np.zeros_like(rows), np.full_like(rows, len(b)))
    coarse = warp(_halved(a), _halved(b))
    first = np.searchsorted(coarse.rows, (rows - PATH_RADIUS).clip(0) // 2)
    last = np.searchsorted(coarse.rows, (rows + PATH_RADIUS) // 2, side="right") - 1
    starts, stops = 2 * coarse.columns[first] - PATH_RADIUS, 2 * coarse.columns[last] + 2 + PATH_RADIUS
    return _cheapest(a, b, starts.clip(0), stops.clip(0, len(b)))


def _halved(frames: Floats) -> Floats:
    even = np.arange(0, len(frames), 2)
    return (frames[even] + frames[np.minimum(even + 1, len(frames) - 1)]) / 2


def _cheapest(a: Floats, b: Floats, starts: Array, stops: Array) -> WarpingPath:
    """Each row is open from its start to its stop, and neither ever moves back."""
    totals = np.full(len(b) + 1, np.inf)  # These are the row above's totals, stored one column to the right.
    totals[0], steps = 0.0, []
    for top, bottom in spans(len(a), ROWS_AT_ONCE):
        left = int(starts[top])
        for row, distances in enumerate(_distances(a[top:bottom], b[left : stops[bottom - 1]]), top):
            start, stop = int(starts[row]), int(stops[row])
            costs = distances[start - left : stop - left]
            down, diagonal = totals[start + 1 : stop + 1] + costs, totals[start:stop] + 2 * costs
            # Less the costs up to each column, the best way along the row is a running minimum.
            passed = np.cumsum(costs)
            entering = np.minimum(down, diagonal) - passed
            best = np.minimum.accumulate(entering)
            step = (diagonal <= down).astype(np.uint8)
            step[best < entering] = _ALONG
            steps.append(step)
            totals[starts[max(row - 1, 0)] : start + 1] = np.inf
            totals[start + 1 : stop + 1] = best + passed
    row, column, cells = len(a) - 1, len(b) - 1, []
    while row >= 0:
        cells.append((row, column))
        taken = steps[row][column - starts[row]]
        row, column = row - int(taken != _ALONG), column - int(taken != _DOWN)
    rows, columns = np.array(cells[::-1]).T
    weights = np.diff(rows + columns, prepend=-2)
    return WarpingPath(rows, columns, float(np.average(np.linalg.norm(a[rows] - b[columns], axis=1), weights=weights)))


def _distances(a: Floats, b: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * a @ b.T
    return np.sqrt(squares.clip(0))
