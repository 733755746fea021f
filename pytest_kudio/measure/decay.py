"""Reverberation time, from Schroeder's backward integral (1965) with the noise taken out, as in ISO 3382."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike
from ..audio.pair import side
from ..dsp.arrays import Floats
from ..dsp.decibels import powers_db
from ..dsp.frames import fast_length
from ..errors import AudioError
from ..keywords import checked_number
from .figures import PerChannel, by_channel, measurable

BandLike: TypeAlias = float | tuple[float, float]

DIRECT_SOUND_SHARE = 0.01  # The response starts where it reaches this share of its highest power, as in ISO 3382.
HEAD_DB, SPAN_DB = 5.0, 30.0  # The line is fitted from -5 to -35 dB, which gives T30.
CLEARANCE_DB = 10.0  # The fit ends this far above the noise, or above the end of the clip.
LEAST_FITTED_DB = 15.0  # A fit over a smaller fall is too unsure to report.
PREDELAY_DB = 0.1  # Starting this much lower skips the pause between a strong direct sound and its reverb.
NOISE_TAIL_SHARE = 0.2  # This last share of the clip gives the noise floor. It is long enough to outweigh a fade.
LEAST_DECAY_SAMPLES = 16
MOST_BEND_DB = 8.0  # The curve stays this near its line, as a double slope or a feedback delay's steps do.
DECAY_ROUNDS = 5  # The slope and the noise floor are each found from the other, in turn.
BAND_ORDER = 3  # The octave filters of IEC 61260 are Butterworth band-passes of this order.
LEAST_BANDWIDTH_TIMES_DECAY = 8.0  # Below this, the band filter's own ringing would be measured.


@dataclass(frozen=True)
class Decay:
    """One channel's energy that is still to come, in dB, from sample `start` until it meets the noise."""

    curve_db: Floats
    start: int
    first: int  # The line was fitted from this point of the curve to `last`.
    last: int
    seconds: float


def band_edges(band: BandLike | None, sr: int) -> tuple[float, float] | None:
    if band is None:
        return None
    if isinstance(band, (tuple, list)) and len(band) == 2:
        low, high = (checked_number(hz, "a band's edge") for hz in band)
    else:
        centre = checked_number(band, "band")
        low, high = centre / math.sqrt(2), centre * math.sqrt(2)
    if not 0 < low < high or (low + high) / 2 > sr / 2:
        raise ValueError(f"band is an octave's centre or (low, high), between 0 and {sr / 2:g} Hz, not {band!r}")
    return low, high


def read_decays(audio: Audio, sr: int, band: BandLike | None) -> list[Decay]:
    edges, decays = band_edges(band, sr), []
    for index, track in enumerate(audio.tracks):
        role = side("the impulse response", index, audio.channels)
        if track.silent:
            raise AudioError(f"{role} is silent: check that the output is written")
        samples = track.read(0, int(np.flatnonzero(track.read())[-1]) + 1)  # Trailing zeros are no noise floor.
        decay = _decay((_band_passed(samples, sr, *edges) if edges else samples) ** 2, sr, role)
        if edges and (edges[1] - edges[0]) * decay.seconds < LEAST_BANDWIDTH_TIMES_DECAY:
            raise AudioError(f"{role} decays about as fast as the band's own filter rings: pass a wider band")
        decays.append(decay)
    return decays


def _band_passed(samples: Floats, sr: int, low: float, high: float) -> Floats:
    size = fast_length(2 * len(samples))
    hz = np.maximum(np.fft.rfftfreq(size, 1 / sr), 1e-3)
    gain = (1 + ((hz**2 - low * high) / (hz * (high - low))) ** (2 * BAND_ORDER)) ** -0.5
    return np.fft.irfft(np.fft.rfft(samples, size) * gain, size)[: len(samples)]


def _decay(power: Floats, sr: int, role: str) -> Decay:
    start = int(np.argmax(power >= DIRECT_SOUND_SHARE * power.max()))
    power = power[start:]
    last = np.arange(int((1 - NOISE_TAIL_SHARE) * len(power)), len(power))
    noise = end_power = power[last].mean()
    # From here on, the power averages less than twice that at the end.
    stop = len(power) - 1 - int(np.argmin(np.cumsum(power[::-1] - 2 * end_power)))
    if stop < LEAST_DECAY_SAMPLES:
        raise AudioError(
            f"{role} has no decay to measure: it is a single click, a steady or growing sound, or too short. "
            "Pass the response to an impulse, with its tail"
        )
    time_constant = 1.0  # The power falls by a factor of e in this many samples.
    for _ in range(DECAY_ROUNDS):
        # The energy that the decay would have had after `stop` is added back.
        beyond = (2 * end_power - noise) * time_constant
        energy = np.cumsum(power[:stop][::-1] - noise)[::-1] + beyond
        curve_db = powers_db(energy / energy[0])
        top_db = curve_db[np.argmax(curve_db <= -HEAD_DB)]
        span_db = min(SPAN_DB, top_db - curve_db[-1] - CLEARANCE_DB)
        fitted = slice(*(int(np.argmax(curve_db <= top_db - drop)) for drop in (PREDELAY_DB, span_db)))
        if fitted.stop - fitted.start < LEAST_DECAY_SAMPLES:
            span_db = min(span_db, 0)
            break
        slope_db, line_db = np.polyfit(np.arange(fitted.stop - fitted.start), curve_db[fitted], 1)
        time_constant = 10 / np.log(10) / max(-slope_db, 1e-12)
        still_decaying = min(np.exp(-np.maximum(last - stop, 0) / time_constant).mean(), 0.5)
        noise = end_power * (1 - 2 * still_decaying) / (1 - still_decaying)
    if span_db < LEAST_FITTED_DB:
        raise AudioError(
            f"{role} is too short or too noisy for a decay time: it has to fall by "
            f"{HEAD_DB + LEAST_FITTED_DB + CLEARANCE_DB:g} dB to the level of its last fifth, and gets there after "
            f"{wording.duration(stop, sr)} with less. Pass a longer tail, and check that nothing cuts it off"
        )
    if np.abs(curve_db[fitted] - line_db - slope_db * np.arange(fitted.stop - fitted.start)).max() > MOST_BEND_DB:
        raise AudioError(
            f"{role} does not fall steadily, so it has no one decay time: look for a late echo or a click in its tail"
        )
    return Decay(curve_db, start, fitted.start, fitted.stop - 1, float(time_constant * 6 * np.log(10) / sr))


def decay_time(impulse_response: AudioLike, sr: float | None = None, *, band: BandLike | None = None) -> PerChannel:
    """The seconds in which each channel falls by 60 dB. `band` is an octave's centre in Hz, or `(low, high)`."""
    audio, rate = measurable(impulse_response, sr, "decay_time", "the impulse response")
    return by_channel([decay.seconds for decay in read_decays(audio, rate, band)])
