"""One channel's delay and polarity: searched for among all lags, or confirmed where a test has declared them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.container import AudioLike, needed_rate, stacked
from ..audio.pair import Pair
from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import Floats
from ..dsp.frames import NOMINAL_RATE
from ..errors import AlignmentError
from .identity import MIN_CORRELATION
from .phase import GOOD_FIT, ON_TIME, Expected, read_plain_delay
from .search import is_periodic, read_timing
from .survey import SURE_SIGMAS, Segments, survey

SMALLEST_FRACTION = 0.02  # A smaller fraction of a sample is not reported.
BEYOND_DOUBT = 3.0  # A filter's or a denoiser's phase wanders by up to this many uncertainties.
ONSET_SAMPLES = 16  # This is less than most periods.
ONSET_SHARE = 0.1  # Under this share of its usual power, the sound has not started.
LOOP_SECONDS = 0.4  # This shows a period of up to 0.3 s. A longer period of delay empties one of the survey's segments.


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
        half = math.floor(self.fractional_delay) + 0.5  # A symmetric filter of even length is late by just this.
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


def confirmed(reference: Track, processed: Track, sr: int | None, delay: int, inverted: bool) -> Alignment | None:
    """The alignment, if the pair is plainly at this whole delay and polarity. None means that a search is needed.

    It reads the survey, which the other checks need anyway, and so costs a tenth of a search.
    """
    x, y = shared_part(reference, processed, delay)
    if (similarity := correlation(x, y) * (-1 if inverted else 1)) < MIN_CORRELATION:
        return None
    surveyed = survey(reference, processed, sr, delay)
    reading = read_plain_delay(surveyed.response, inverted) if surveyed.segments.peak.max() > SURE_SIGMAS else None
    if reading is None or reading.fit < GOOD_FIT or abs(reading.lag) + reading.uncertainty > ON_TIME:
        return None
    found = Alignment(delay, delay + round(reading.lag, 4), similarity, inverted, False, reading.uncertainty, sr)
    return None if found.measured_delay != delay or _may_loop(x, y, surveyed.segments, sr or NOMINAL_RATE) else found


def _may_loop(x: Track, y: Track, found: Segments, sr: int) -> bool:
    """A loop or a square wave that is late by whole rounds matches everywhere but at its first sound."""
    first = int(np.argmax(found.sound))
    if found.heard[first] < ONSET_SHARE * found.wanted[first]:
        return True
    start, length = int(found.start[first]), round(LOOP_SECONDS * sr)
    energies = x.cut(start, start + length).cell_energies(ONSET_SAMPLES)
    start += ONSET_SAMPLES * int(np.argmax(energies > ONSET_SHARE * energies.mean()))
    wanted, heard = (track.cut(start, start + ONSET_SAMPLES).power / track.power for track in (x, y))
    return heard < ONSET_SHARE * wanted and is_periodic(x.cut(start, start + length))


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
