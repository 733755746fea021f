"""`find_delay` and its result."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .. import wording
from ..audio.container import AudioLike, needed_rate, stacked
from ..audio.pair import Pair
from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import Floats
from ..errors import AlignmentError
from .phase import Expected
from .search import read_timing

SMALLEST_FRACTION = 0.02  # of a sample: less is not worth a word
BEYOND_DOUBT = 3.0  # uncertainties: a filter's or a denoiser's phase wanders by up to this many


@dataclass(frozen=True)
class Alignment:
    """How a processed signal lies against its reference.

    `delay` is positive when processed is late. `uncertainty` is how far, in samples, the true delay
    may lie from `fractional_delay`. `ambiguous` means that another lag fits as well.
    """

    delay: int
    fractional_delay: float
    correlation: float
    inverted: bool
    ambiguous: bool = False
    uncertainty: float = 0.0
    sr: int | None = None

    @property
    def measured_delay(self) -> float:
        """The delay, with its fraction only where that is beyond doubt."""
        doubt = BEYOND_DOUBT * self.uncertainty
        if abs(self.fractional_delay - self.delay) <= doubt + SMALLEST_FRACTION:
            return self.delay
        half = math.floor(self.fractional_delay) + 0.5  # a symmetric filter of even length is late by exactly this
        return half if abs(self.fractional_delay - half) <= min(doubt, SMALLEST_FRACTION) else self.fractional_delay

    def apply(self, a: AudioLike, b: AudioLike) -> tuple[Floats, Floats]:
        """Trim a pair to what it shares at this delay, in the layout of `Audio.samples`."""
        pair = Pair.of(a, b, self.sr, warn=False)
        first = [shared_part(track, pair.processed.tracks[0], self.delay)[0] for track in pair.reference.tracks]
        second = [shared_part(pair.reference.tracks[0], track, self.delay)[1] for track in pair.processed.tracks]
        return stacked(first), stacked(second)

    def __str__(self) -> str:
        text = f"{wording.lag(self.measured_delay, self.sr)}, correlation {self.correlation:.3f}"
        return text + ", polarity inverted" * self.inverted + ", ambiguous: other lags fit as well" * self.ambiguous


def measure_alignment(
    reference: Track, processed: Track, sr: int | None, expected: Expected | None = None
) -> Alignment:
    """Align one channel. Where the evidence allows several answers, give the expected one."""
    expected = expected or Expected()
    reading = read_timing(reference, processed, expected)
    lag, wanted = reading.lag, expected.nearest(reading.lag)
    if round(lag) != round(wanted) and abs(lag - wanted) <= reading.uncertainty:
        lag = wanted
    best, lag = abs(correlation(*shared_part(reference, processed, round(lag)))), round(lag, 4) + 0.0
    return Alignment(round(lag), lag, best, reading.inverted, reading.ambiguous, reading.uncertainty, sr)


def max_lag(max_seconds: float | None, sr: int | None) -> float:
    if max_seconds is None:
        return math.inf
    if not max_seconds >= 0:
        raise ValueError(f"max_seconds must be 0 or more, not {max_seconds!r}")
    return max_seconds * needed_rate(sr, "max_seconds") + 1e-6


def refuse_past_bound(alignment: Alignment, max_seconds: float | None) -> None:
    # Every lag is searched, because the best one inside a bound that is too tight looks convincing.
    if abs(alignment.delay) > max_lag(max_seconds, alignment.sr):
        raise AlignmentError(
            f"processed {alignment}, which is past max_seconds={max_seconds:g}: raise it, or leave it out"
        )


def find_delay(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, max_seconds: float | None = None
) -> Alignment:
    """Measure the delay and polarity of mono `processed`. A filter's own phase counts as neither."""
    pair = Pair.of(reference, processed, sr)
    max_lag(max_seconds, pair.sr)
    if pair.usable().channels != 1:
        raise ValueError(
            f"find_delay takes mono, not {pair.channels} channels: pass one, or use align or assert_aligned"
        )
    alignment = measure_alignment(*pair.audible()[0], pair.sr)
    refuse_past_bound(alignment, max_seconds)
    return alignment
