"""Whether per-file gains show a loss that chance does not explain. This is the arithmetic of `on_average`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean, stdev

MEAN_ALARM_RATE = 0.002  # shared by all the means of one check
FILE_ALARM_RATE = 0.001  # for each metric and method
POWER = 0.95  # with which the stated smallest loss is caught
SCATTER_CONFIDENCE = 0.85  # a few files may understate their own scatter
GAIN_FACTOR = 3.0  # heavy tails show on the gaining side too, so a loser must lie this much further out
LOPSIDED_FACTOR = 5.0  # a mean loss this many times the largest gain is no chance, however uneven it is
MOST_LOSERS_SHARE = 1 / 2
FEWEST_OTHERS = 4  # to estimate a scatter from


def mean_lost(gains: Sequence[float], tests: int, least_loss: float, large_loss: float) -> bool:
    """Student's one-sided test. A few files, or a few that broke, defeat it: then a large and lopsided loss decides."""
    loss = -fmean(gains)
    return loss > max(least_loss, _critical(gains, tests)) or loss > max(large_loss, LOPSIDED_FACTOR * max(gains))


def smallest_visible_loss(gains: Sequence[float], tests: int, least_loss: float) -> float:
    """The true mean loss that `mean_lost` catches with probability POWER, at the scatter that these gains show."""
    from scipy.special import chdtri, stdtrit

    freedom = len(gains) - 1
    widening = math.sqrt(freedom / float(chdtri(freedom, SCATTER_CONFIDENCE)))
    margin = float(stdtrit(freedom, POWER)) * _standard_error(gains)
    return max(least_loss, widening * _critical(gains, tests)) + widening * margin


def _critical(gains: Sequence[float], tests: int) -> float:
    if len(gains) < 2 or not any(gains):
        return math.inf if len(gains) < 2 else 0.0
    from scipy.special import stdtrit

    return float(stdtrit(len(gains) - 1, 1 - MEAN_ALARM_RATE / tests)) * _standard_error(gains)


def _standard_error(gains: Sequence[float]) -> float:
    return stdev(gains) / math.sqrt(len(gains))


def loser_limit(gains: Sequence[float], least_loss: float) -> float:
    """The gain at or under which a file has lost far more than the others' scatter explains; -inf if none has.

    Each of the worst is held against those that are better, so that several broken files cannot hide each other.
    Real gains have long tails, so the scatter is taken to be Laplace's, with the doubt of its estimate.
    """
    ordered, count, limit = sorted(gains), len(gains), -math.inf
    for position in range(min(math.ceil(MOST_LOSERS_SHARE * count), count - FEWEST_OTHERS)):
        if ordered[position] >= -least_loss:
            break
        others = ordered[position + 1 :]
        centre = fmean(others)
        scatter = math.fsum(abs(gain - centre) for gain in others)
        far = scatter * ((count / (2 * FILE_ALARM_RATE)) ** (1 / len(others)) - 1)
        if centre - ordered[position] > max(far, GAIN_FACTOR * (others[-1] - centre), least_loss):
            limit = ordered[position]
    return limit
