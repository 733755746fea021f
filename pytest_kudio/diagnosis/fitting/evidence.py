"""The one rule for naming a cause: undoing it must shorten the description of the difference, by more than its
free parameters would by chance, and by more than any rival does (Rissanen 1978, minimum description length).
"""

from __future__ import annotations

import math

import numpy as np

from ...dsp.arrays import TINY, Floats, cell_means, dot

ERROR_CELL_SAMPLES = 128  # The error's level is taken to hold for this long, so that one burst does not decide.
SLIVER_SHARE = 0.01  # No fit is perfect, so this share of an error counts as none, and a perfect fit earns little.
NATS_PER_TAP = 0.3  # Each tap of a fitted filter takes this much out of unrelated noise.
CLEAR_ODDS = 4.0  # An account wins if it explains this many times as much as it leaves. A healthy processor gets less.
CHANCE_SIGMAS = 8.0  # Noise reaches 5.5 deviations, over all the samples, lags or phases that are tried.
CHANCE_PROMINENCE = 50.0  # In one long spectrum, noise stands up to 25 times over its neighbours.
MOST_COMPONENTS = 6  # One cause has up to so many parts: the harmonics of a hum, or the returns of an echo.
FEWEST_SAMPLES = 4  # Whatever holds for fewer samples, a click can do by chance.


def merit(before: Floats, after: Floats, floor: float, parameters: float, taps: int = 0) -> float:
    """In nats, and positive if the cause that turns the error `before` into `after` is beyond chance.

    Errors with less power than `floor` are all as good. A parameter costs what the best of as many tries as there
    are samples would gain.
    """
    old, new = (cell_means(error**2, ERROR_CELL_SAMPLES) for error in (before, after))
    floor += SLIVER_SHARE * float(old.mean()) + TINY
    saving = len(before) / 2 * float(np.log((old + floor) / (new + floor)).mean())
    return (saving - NATS_PER_TAP * taps) / _dependence(after, floor) - parameters * math.log(len(before))


def _dependence(error: Floats, floor: float) -> float:
    """How many samples count as one: 1 in white noise, and more the lower the error's frequencies lie."""
    steps, floor = np.diff(error), floor * len(error)
    return max(1.0, math.sqrt(2 * (dot(error, error) + floor) / (dot(steps, steps) + 2 * floor)))
