"""The same sound at another pitch. Resampling moves the pitch too, so a speed has to be ruled out first."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...alignment.time_map.model import stretched
from ...audio.track import Track
from ...dsp.arrays import Floats, cell_means, moving_mean
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding
from ...measure.pitch import pitch_shift
from ..scene import LEVEL_SECONDS

LEAST_CENTS = 4.0  # A vocoder, a chorus or another depth of vibrato moves the partials by less.
LEVEL_RIPPLE = 0.01  # The level of a steady tone still ripples by this share.


def pitch_finding(x: Track, y: Track, sr: int | None) -> Finding | None:
    """A chorus bends the pitch to and fro, so the shift has to hold in each third of the clip that shows one."""
    rate = sr or NOMINAL_RATE
    if not (cents := pitch_shift(x, y, rate)) or abs(cents) < LEAST_CENTS:
        return None
    for part in range(3):
        a, b = (track.cut(part * len(track) // 3, (part + 1) * len(track) // 3) for track in (x, y))
        if (own := pitch_shift(a, b, rate)) is not None and abs(own - cents) > abs(cents) / 2:
            return None
    return finding_of.pitch(cents)


def is_retuned(x: Floats, y: Floats, ratio: float, sr: int | None) -> bool:
    """Whether what reads as `ratio` times the duration is a new pitch in the old time. A held note fits both."""
    if len(x) != len(y) or abs(1200 * np.log2(ratio)) < LEAST_CENTS:
        return False
    cell = max(round(LEVEL_SECONDS * (sr or NOMINAL_RATE) / 8), 1)
    heard, kept, moved = (_levels(Track(z).read(0, len(y)), cell) for z in (y, x, stretched(x, ratio)))
    in_time, at_ratio = (np.sqrt(np.mean((heard - levels) ** 2)) for levels in (kept, moved))
    return bool(in_time < at_ratio + LEVEL_RIPPLE) and pitch_finding(Track(x), Track(y), sr) is not None


def _levels(samples: Floats, cell: int) -> Floats:
    powers = moving_mean(moving_mean(cell_means(samples**2, cell), 9), 9)
    return np.sqrt(np.maximum(powers, 0) / powers.mean())
