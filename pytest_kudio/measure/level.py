"""Peak, true peak and RMS level."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import as_audio, require_usable
from ..audio.track import Track
from ..dsp.arrays import Floats, spans
from ..dsp.decibels import amplitude_db
from ..dsp.frames import frames_of
from ..errors import AudioError
from .figures import FLOOR_DB, FigureMapping, PerChannel, by_channel, floored_db, measurable
from .settling import Cells, middle_half, settled

LEAST_RMS_SECONDS = 0.01  # This is one cycle of 100 Hz.
RMS_CELL_SECONDS = 0.025
LEAST_RMS_CELLS = 8  # With fewer cells, the ends cannot be told from the middle.
STEADY_RMS_SHARE = 0.2  # The RMS of a steady tone or noise varies by less than this from cell to cell.
SETTLED_RMS_SHARE = 0.005  # A cell within this share of the steady RMS, which is 0.04 dB, has settled.
OVERSAMPLING = 8  # With BS.1770's 4, a true peak near half the rate can read 0.7 dB low.
PEAK_SINC_REACH = 24
CONTINUED_FROM_SAMPLES, CONTINUATION_ORDER = 256, 16  # A predictor of this order can carry on a sum of eight sines.
PREDICTED_SHARE = 0.01  # A prediction with an error this small moves a peak by under 0.1 dB.


@dataclass(frozen=True, eq=False)
class Level(FigureMapping):
    """In dBFS, where a full-scale sine reads 0 on all three (AES17).

    `settling` is the seconds that `rms` leaves out at the start and the end. The peaks see the whole clip.
    """

    peak: PerChannel
    true_peak: PerChannel
    rms: PerChannel
    settling: tuple[PerChannel, PerChannel]


def peak_db(track: Track) -> float:
    return float(floored_db(track.peak**2))


def true_peak_db(track: Track) -> float:
    return max(amplitude_db(_true_peak(track)), FLOOR_DB)


def rms_db(track: Track) -> float:
    return float(floored_db(2 * track.power))


def steady_part(track: Track, sr: int) -> tuple[int, int]:
    """The start and stop of a steady sound without its settling. Speech, music and a decay are measured whole."""
    if len(track) < LEAST_RMS_SECONDS * sr:
        raise AudioError(
            f"the clip is too short for an RMS level ({wording.duration(len(track), sr)}): "
            f"pass at least {1000 * LEAST_RMS_SECONDS:g} ms"
        )
    size = max(round(RMS_CELL_SECONDS * sr), 1)
    cells = Cells(np.r_[np.arange(0, len(track), size), len(track)])
    energy = track.cell_energies(size)
    power = energy / np.diff(cells.edges)
    typical = np.median(middle_half(power))
    error = (np.sqrt(power) - np.sqrt(typical)) ** 2
    if len(power) < LEAST_RMS_CELLS or np.quantile(middle_half(error), 0.9) >= STEADY_RMS_SHARE**2 * typical:
        return 0, len(track)
    start, stop = settled(cells, power, error, SETTLED_RMS_SHARE**2 * typical, sr)
    if track.cut(start, stop).power * (stop - start) < energy.sum() / 2:  # This is a hit with a noise floor after it.
        return 0, len(track)
    return start, stop


def level(audio: AudioLike, sr: float | None = None) -> Level:
    """Measure each channel's peak, true peak and RMS level."""
    converted, rate = measurable(audio, sr, "level")
    tracks = converted.tracks
    parts = [steady_part(track, rate) for track in tracks]
    return Level(
        peak=by_channel([peak_db(track) for track in tracks]),
        true_peak=by_channel([true_peak_db(track) for track in tracks]),
        rms=by_channel([rms_db(track.cut(*part)) for track, part in zip(tracks, parts, strict=True)]),
        settling=(
            by_channel([start / rate for start, _ in parts]),
            by_channel([(converted.frames - stop) / rate for _, stop in parts]),
        ),
    )


def true_peak(audio: AudioLike, sr: float | None = None) -> float:
    """The highest level of the waveform, between the samples too, in dBTP."""
    converted = as_audio(audio, sr)
    require_usable(converted, "the audio")
    peak = max(map(_true_peak, converted.tracks))
    return amplitude_db(peak) if peak else -math.inf


def _true_peak(track: Track) -> float:
    reach, length, peak = PEAK_SINC_REACH, len(track), track.peak
    offsets = np.arange(-reach, reach + 1) - np.arange(1, OVERSAMPLING)[:, None] / OVERSAMPLING
    kernels = np.sinc(offsets) * np.cos(np.pi * offsets / (2 * reach + 2)) ** 2
    before = _continuation(track.read(0, min(CONTINUED_FROM_SAMPLES, length))[::-1])[::-1]
    after = _continuation(track.read(max(length - CONTINUED_FROM_SAMPLES, 0)))
    for start, stop in spans(length):
        block = track.read(start - reach, stop + reach).copy()
        if start == 0:
            block[:reach] = before
        if (beyond := stop + reach - length) > 0:
            block[-beyond:] = after[:beyond]
        peak = max(peak, *(float(np.abs(np.convolve(block, kernel, "valid")).max()) for kernel in kernels))
    return peak


def _continuation(samples: Floats) -> Floats:
    """What follows a clip's end. Against zeros, any sound that is cut off would ring by up to 1 dB.

    A steady tone, whose last samples follow from those before, goes on. Anything else is mirrored, as in ffmpeg.
    """
    if len(samples) == CONTINUED_FROM_SAMPLES:
        known, last = samples[:-PEAK_SINC_REACH], samples[-PEAK_SINC_REACH:]
        rows = frames_of(known, CONTINUATION_ORDER + 1, 1)
        weights = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=1e-9)[0]
        predicted = list(known[-CONTINUATION_ORDER:])
        with np.errstate(all="ignore"):  # A predictor that blows up is simply no match.
            for _ in range(2 * PEAK_SINC_REACH):
                predicted.append(weights @ predicted[-CONTINUATION_ORDER:])
            again, further = np.reshape(predicted[CONTINUATION_ORDER:], (2, -1))
            if np.abs(again - last).max() < PREDICTED_SHARE * np.abs(last).max():
                return further
    return np.pad(samples, (0, PEAK_SINC_REACH), mode="reflect")[-PEAK_SINC_REACH:]
