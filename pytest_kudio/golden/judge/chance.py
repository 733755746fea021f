"""The statistics of a corpus: how its mean has moved, and whether chance explains a loss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

CONFIDENCE = 0.95
MEAN_ALARM_RATE = 0.002  # All the means of one check share this rate of false alarms.
FILE_ALARM_RATE = 0.001  # Each metric of each method has this rate for its single files.
POWER = 0.95  # The smallest loss that a pass states is caught this often.
SCATTER_CONFIDENCE = 0.85  # A few files may understate their scatter, so its upper bound at this confidence is used.
GAIN_FACTOR = 3.0  # Heavy tails show among the gains too, so a loser must lie this many times further out than any.
LOPSIDED_FACTOR = 5.0  # A mean loss this many times the largest gain is not chance, however uneven it is.
MOST_LOSERS_SHARE = 1 / 2
FEWEST_OTHERS = 4  # A scatter cannot be estimated from fewer files.


@dataclass(frozen=True)
class Shift:
    """The mean of paired differences, and half the width of its confidence interval."""

    files: int
    mean: float
    margin: float

    @classmethod
    def of(cls, differences: Sequence[float]) -> Shift:
        return cls(len(differences), fmean(differences), _margin(differences, (1 + CONFIDENCE) / 2))

    def describe(self, unit: str) -> str:
        change = f"mean change {self.mean:+.3g} {unit}".rstrip()
        if self.files < 2:
            return f"{change} over 1 file"
        low, high = self.mean - self.margin, self.mean + self.margin
        return f"{change} over {self.files} files ({CONFIDENCE:.0%} confidence interval {low:+.3g} to {high:+.3g})"


def mean_lost(gains: Sequence[float], tests: int, least_loss: float, large_loss: float) -> bool:
    """Student's one-sided test. Few or very uneven files weaken it, so a large and lopsided loss counts too."""
    loss, chance = -fmean(gains), _margin(gains, 1 - MEAN_ALARM_RATE / tests)
    return loss > max(least_loss, chance) or loss > max(large_loss, LOPSIDED_FACTOR * max(gains))


def smallest_visible_loss(gains: Sequence[float], tests: int, least_loss: float) -> float:
    """The true mean loss that `mean_lost` catches with probability POWER, at the scatter that these gains show."""
    from scipy.special import chdtri

    freedom = len(gains) - 1
    widening = math.sqrt(freedom / float(chdtri(freedom, SCATTER_CONFIDENCE)))
    return max(least_loss, widening * _margin(gains, 1 - MEAN_ALARM_RATE / tests)) + widening * _margin(gains, POWER)


def _margin(values: Sequence[float], probability: float) -> float:
    """How far their mean lies above the true one at most, with this probability (Student's t)."""
    if len(values) < 2 or not any(values):
        return math.inf if len(values) < 2 else 0.0
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, probability)) * stdev(values) / math.sqrt(len(values))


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
