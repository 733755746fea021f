"""The period and phase at which spikes recur, in a residual or any other series with one value to a sample.

This search is too slow to run on every passing check. `edges` lists the suspects, and this places them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..dsp.arrays import TINY, Floats, dot, moving_mean
from ..dsp.correlation import autocorrelation
from ..dsp.frames import fade, fast_length, frames_of

SHORTEST_BLOCK, LONGEST_BLOCK = 16, 1 << 16  # These are lengths in samples.
USUAL_BLOCKS = {2**power for power in range(4, 15)} | {80, 160, 240, 320, 441, 480, 882, 960}
FEWEST_BLOCKS = 4
LIKELY_LAGS = 6  # This many of the highest lags are tried as multiples of the period.
MOST_EDGES_IN_BLOCK = 3  # A gap has two ends, and blocks that are resampled to a third lie on a grid in threes.
PREDICTOR_ORDER = 16
EXAMINED_SAMPLES = 1 << 19  # A longer stretch makes a period no plainer, and the search slower.
EDGE_SIGMAS = 9.0  # Chance reaches about 5 deviations, over all periods and phases.
EDGE_CONTRAST = 2.0  # The error of a codec or an STFT swells smoothly with its frames, by a smaller factor.


class Fold(NamedTuple):
    """The highest place in the sum of all blocks of one period."""

    height: float
    period: int
    phase: int


def even_spacing(positions: list[int]) -> int | None:
    """The period of positions that lie on a grid, some of whose points may be missing."""
    if len(positions) < FEWEST_BLOCKS:
        return None
    steps, counts = np.unique(np.diff(positions), return_counts=True)
    period = int(steps[np.argmax(counts)])
    on_grid = np.bincount(np.array(positions) % period).max() >= 0.7 * len(positions)
    return period if period >= SHORTEST_BLOCK and counts.max() >= 0.4 * len(positions) and on_grid else None


def innovation(samples: Floats) -> Floats:
    """What linear prediction cannot foresee. A step or a kink stands out in it as a spike."""
    basis = samples[:EXAMINED_SAMPLES]
    if len(basis) < 4 * PREDICTOR_ORDER or not basis.any():
        return samples
    basis = basis * fade(len(basis), 256)
    auto = np.array([dot(basis[lag:], basis[: len(basis) - lag]) for lag in range(PREDICTOR_ORDER + 1)])
    auto[0] = auto[0] * (1 + 1e-7) + TINY
    matrix = frames_of(np.r_[auto[-2:0:-1], auto[:-1]], PREDICTOR_ORDER, 1)[::-1]
    return np.convolve(samples, np.r_[1, -np.linalg.solve(matrix, auto[1:])])[: len(samples)]


def spikiness(samples: Floats, floor: float) -> Floats:
    """Each sample's innovation against its surroundings, compressed so that no single click decides."""
    power = innovation(samples) ** 2
    return np.log1p(power / (moving_mean(power, 512) + floor + TINY))


def find_period(spikes: Floats, suspects: Sequence[int] = ()) -> tuple[int, int] | None:
    """The period and phase at which `spikes` is high far beyond chance.

    Given the periods of `suspects`, it tries their divisors and the usual blocks, and makes no search.
    """
    centred = spikes - moving_mean(spikes, 33)
    longest = min(len(spikes) // FEWEST_BLOCKS, LONGEST_BLOCK)
    if longest <= SHORTEST_BLOCK or not centred.any():
        return None
    divisors = np.arange(SHORTEST_BLOCK, longest + 1)
    lags = suspects or _likely_lags(centred, longest)
    periods = {int(period) for lag in lags for period in divisors[lag % divisors == 0]} | USUAL_BLOCKS
    height, period, phase = max(fold(centred, period) for period in periods if period <= longest)
    deviation = centred.std()
    if height < EDGE_SIGMAS * deviation:
        return None
    rows = frames_of(spikes, period, period)
    profile = np.expm1(rows.mean(axis=0))
    # A few strong clicks can share a divisor of their distances, but block edges show in many blocks.
    hits = np.count_nonzero(frames_of(centred, period, period)[:, phase] > (2 if len(rows) > 30 else 3) * deviation)
    common = hits >= max(FEWEST_BLOCKS, 0.15 * len(rows), min(0.6 * len(rows), 12))
    return (period, phase) if common and profile[phase] > EDGE_CONTRAST * max(np.median(profile), 0.25) else None


def _likely_lags(centred: Floats, longest: int) -> list[int]:
    emphasised = np.maximum(centred, 0) ** 2
    emphasised -= moving_mean(emphasised, 129)
    auto = autocorrelation(emphasised, fast_length(len(centred) + longest))[: longest + 1]
    return (np.argsort(auto[SHORTEST_BLOCK:])[-LIKELY_LAGS:] + SHORTEST_BLOCK).tolist()


def fold(centred: Floats, period: int) -> Fold:
    """The height is scaled so that noise gives about its own deviation, however many blocks there are."""
    rows = frames_of(centred, period, period)
    sums = rows.sum(axis=0)
    phase = int(np.argmax(sums))
    return Fold(float(sums[phase] / len(rows) ** 0.5), period, phase)
