"""Confirming an expected delay from the survey, which the other checks need anyway, without searching every lag."""

from __future__ import annotations

import numpy as np

from ..audio.track import Track, correlation, shared_part
from ..dsp.frames import NOMINAL_RATE
from .delay import Alignment
from .identity import MIN_CORRELATION
from .phase import GOOD_FIT, read_plain_delay
from .search import is_periodic
from .survey import SURE_SIGMAS, Segments, survey

LARGEST_ERROR = 0.25  # samples, uncertainty included: the default tolerance of `assert_aligned`
ONSET_SAMPLES = 16  # less than most periods
ONSET_SHARE = 0.1  # of the usual power: less is not yet the sound
LOOP_SECONDS = 0.4  # shows a period of up to 0.3 s; a longer one empties a segment


def confirmed(reference: Track, processed: Track, sr: int | None, delay: int, inverted: bool) -> Alignment | None:
    """The alignment if the pair is plainly at this whole delay and polarity. None proves nothing."""
    x, y = shared_part(reference, processed, delay)
    if (similarity := correlation(x, y) * (-1 if inverted else 1)) < MIN_CORRELATION:
        return None
    surveyed = survey(reference, processed, sr, delay)
    reading = read_plain_delay(surveyed.response, inverted) if surveyed.segments.peak.max() > SURE_SIGMAS else None
    if reading is None or reading.fit < GOOD_FIT or abs(reading.lag) + reading.uncertainty > LARGEST_ERROR:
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
