"""ITU-R BS.1770 integrated loudness, through pyloudnorm, and true peak."""

from __future__ import annotations

import math

import numpy as np

from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import as_audio, require_usable
from ..audio.track import amplitude_db, spans
from ..errors import AudioError

BLOCK_SECONDS = 0.4
LOWEST_RATE = 4000
# For each channel count in WAV order, the channels that play L, R, C, Ls and Rs. An LFE channel does not count.
LAYOUTS: dict[int, list[int | None]] = {
    1: [0],
    2: [0, 1],
    3: [0, 1, 2],
    4: [0, 1, None, 2, 3],
    5: [0, 1, 2, 3, 4],
    6: [0, 1, 2, 4, 5],
}
OVERSAMPLING = 8  # the standard's 4 can read 0.7 dB low near half the rate
SINC_REACH = 24


def _usable(audio: AudioLike, sr: float | None) -> Audio:
    converted = as_audio(audio, sr)
    require_usable(converted, "the audio")
    return converted


def loudness(audio: AudioLike, sr: float | None = None) -> float:
    """Integrated loudness in LUFS, of up to 5.1 channels in WAV order."""
    import pyloudnorm

    converted = _usable(audio, sr)
    rate = needed_rate(converted.sr, "loudness")
    if rate < LOWEST_RATE:
        raise AudioError(f"BS.1770's filter needs a rate of {LOWEST_RATE} Hz or more, not {rate}: check sr")
    if converted.channels not in LAYOUTS:
        raise AudioError(f"loudness is defined here for up to 5.1 channels, not {converted.channels}: pass those")
    if converted.frames < BLOCK_SECONDS * rate:
        raise AudioError(f"the clip is too short for BS.1770 loudness: pass at least {BLOCK_SECONDS} s")
    # Whole blocks only, as the standard says: pyloudnorm would round a last partial one up.
    frames = math.ceil(converted.frames * 10 // rate * rate / 10)
    layout = LAYOUTS[converted.channels]
    samples = np.stack([np.zeros(frames) if i is None else converted.tracks[i].read(0, frames) for i in layout], axis=1)
    # These coefficients match the standard's at 48 kHz, and carry over to other rates.
    value = float(pyloudnorm.Meter(rate, filter_class="DeMan").integrated_loudness(samples))
    if not math.isfinite(value):
        raise AudioError("the audio is silent, or under BS.1770's gate at -70 LUFS: check that the output is written")
    return value


def true_peak(audio: AudioLike, sr: float | None = None) -> float:
    """The highest level of the waveform, between the samples too, in dBTP."""
    offsets = np.arange(-SINC_REACH, SINC_REACH + 1) - np.arange(1, OVERSAMPLING)[:, None] / OVERSAMPLING
    kernels = np.sinc(offsets) * np.cos(np.pi * offsets / (2 * SINC_REACH + 2)) ** 2
    peak = 0.0
    for track in _usable(audio, sr).tracks:
        peak = max(peak, track.peak)
        # Not within reach of the ends, where a cut rings although the sound itself does not.
        for start, stop in spans(len(track) - 2 * SINC_REACH):
            block = track.read(start, stop + 2 * SINC_REACH)
            peak = max(peak, *(float(np.abs(np.convolve(block, kernel, "valid")).max()) for kernel in kernels))
    return amplitude_db(peak) if peak else -math.inf
