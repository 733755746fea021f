"""The one rule for naming a cause: undoing it must shorten the description of the difference, by more than its
free parameters would by chance, and by more than any rival does (Rissanen 1978, minimum description length).
"""

from __future__ import annotations

import math

import numpy as np

from ...dsp.arrays import Floats, cell_means, dot

CELL_SAMPLES = 128  # the error's level is taken to hold for this long, so that one burst does not decide
DEPTH = 0.01  # of the mean error: a perfect fit in a pause earns no more than this allows
NATS_PER_TAP = 0.3  # what each tap of a fitted filter takes out of unrelated noise


def merit(before: Floats, after: Floats, floor: float, parameters: float, taps: int = 0) -> float:
    """In nats, and positive if the cause that turns the error `before` into `after` is beyond chance.

    Errors with less power than `floor` are all as good. A parameter costs what the best of as many tries as there
    are samples would gain.
    """
    old, new = (cell_means(error**2, CELL_SAMPLES) for error in (before, after))
    floor += DEPTH * float(old.mean()) + 1e-300
    saving = len(before) / 2 * float(np.log((old + floor) / (new + floor)).mean())
    return (saving - NATS_PER_TAP * taps) / _dependence(after, floor) - parameters * math.log(len(before))


def _dependence(error: Floats, floor: float) -> float:
    """How many samples count as one: 1 in white noise, and more the lower the error's frequencies lie."""
    steps, floor = np.diff(error), floor * len(error)
    return max(1.0, math.sqrt(2 * (dot(error, error) + floor) / (dot(steps, steps) + 2 * floor)))


def best_stretch(evidence: Floats) -> tuple[int, int]:
    """The (start, stop) over which `evidence` has the largest sum."""
    sums = np.r_[0, np.cumsum(evidence)]
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return stop - int(np.argmin(sums[stop::-1])), stop
