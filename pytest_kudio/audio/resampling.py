"""Band-limited interpolation: to another rate, or by a fraction of a sample."""

from __future__ import annotations

import numpy as np

from ..dsp.arrays import Floats
from ..dsp.correlation import convolve_centred
from .container import Audio, needed_rate, stacked
from .track import Track

_DELAY_REACH = 512  # With this many taps on each side, the response is flat up to 99% of half the rate.


def delayed(samples: Floats, delay: float, length: int) -> Floats:
    whole = round(delay)
    if delay == whole:
        return Track(samples).read(-whole, length - whole)
    taps = np.arange(-_DELAY_REACH, _DELAY_REACH + 1) - (delay - whole)
    kernel = np.sinc(taps) * np.cos(np.pi * taps / (2 * _DELAY_REACH + 2)) ** 4
    padded = Track(samples).read(-whole - _DELAY_REACH, length - whole + _DELAY_REACH)
    return convolve_centred(padded, kernel)[_DELAY_REACH:-_DELAY_REACH]


def at_rate(track: Track, sr: int, new_sr: int) -> Track:
    import soxr

    return Track(soxr.resample(track.read(), sr, new_sr, "VHQ"))


def resampled(audio: Audio, sr: int) -> Audio:
    own_sr = needed_rate(audio.sr, "resampling")
    converted = Audio(stacked([at_rate(track, own_sr, sr) for track in audio.tracks]), sr, time_axis=0)
    converted.origin, converted.speakers = round(audio.origin * sr / own_sr), audio.speakers
    return converted
