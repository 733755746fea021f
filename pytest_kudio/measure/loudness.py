"""ITU-R BS.1770 integrated loudness, and true peak."""

from __future__ import annotations

import math

import numpy as np

from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import as_audio, require_usable
from ..audio.speakers import LOW_FREQUENCY, UNKNOWN, USUAL, at_the_sides
from ..audio.track import Track
from ..dsp.arrays import Floats, spans
from ..dsp.correlation import convolve_centred
from ..dsp.decibels import amplitude_db, power_db
from ..dsp.frames import frames_of
from ..errors import AudioError

BLOCK_SECONDS = 0.4
LOWEST_RATE = 4000
STEPS_PER_SECOND, STEPS_PER_BLOCK = 10, 4  # blocks overlap by 75%
OFFSET_DB = -0.691  # cancels the K filter's gain at 997 Hz
ABSOLUTE_GATE_LUFS, RELATIVE_GATE_LU = -70, -10
SIDE_WEIGHT = 1.41  # for a speaker at ear height, 60 to 120 degrees from the front
# The standard gives the K filter as two biquads for 48 kHz, and asks for the same response at other rates.
K_FILTER_RATE = 48000
K_FILTER = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1.0, -1.69065929318241, 0.73248077421585)),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)
K_FILTER_SECONDS = 0.125  # it has rung down by 200 dB by then
OVERSAMPLING = 8  # the standard's 4 can read 0.7 dB low near half the rate
SINC_REACH = 24
EDGE_SAMPLES, PREDICTOR_ORDER = 256, 16  # enough to carry on a sum of eight sines
STEADY_SHARE = 0.01  # an error this small moves a peak by under 0.1 dB


def _usable(audio: AudioLike, sr: float | None) -> Audio:
    converted = as_audio(audio, sr)
    require_usable(converted, "the audio")
    return converted


def loudness(audio: AudioLike, sr: float | None = None) -> float:
    """Integrated loudness in LUFS, by a file's own channel layout, or else of up to 7.1 channels in WAV order."""
    converted = _usable(audio, sr)
    rate = needed_rate(converted.sr, "loudness")
    if rate < LOWEST_RATE:
        raise AudioError(f"BS.1770's filter needs a rate of {LOWEST_RATE} Hz or more, not {rate}: check sr")
    if converted.frames < BLOCK_SECONDS * rate:
        raise AudioError(f"the clip is too short for BS.1770 loudness: pass at least {BLOCK_SECONDS} s")
    weighted = zip(_weights(converted), converted.tracks, strict=True)
    powers = np.sum([weight * _block_powers(track, rate) for weight, track in weighted], axis=0)
    powers = powers[powers > 10 ** ((ABSOLUTE_GATE_LUFS - OFFSET_DB) / 10)]
    if not len(powers):
        raise AudioError(
            "the audio is silent outside any LFE channel, or under BS.1770's gate at -70 LUFS: "
            "check that the output is written"
        )
    return OFFSET_DB + power_db(powers[powers > powers.mean() * 10 ** (RELATIVE_GATE_LU / 10)].mean())


def _weights(audio: Audio) -> list[float]:
    speakers = audio.speakers or USUAL.get(audio.channels)
    if speakers is None or UNKNOWN in speakers:
        raise AudioError(
            f"loudness depends on the speaker of each of the {audio.channels} channels, which is not known: "
            "pass up to 7.1 channels in WAV order, or a WAV file with a channel mask"
        )
    sides = at_the_sides(speakers)
    return [0.0 if speaker in LOW_FREQUENCY else SIDE_WEIGHT if speaker in sides else 1.0 for speaker in speakers]


def _k_filter(rate: int) -> Floats:
    """A centred kernel. Biquads that are designed anew for a low rate would be up to 0.3 dB off."""
    hz = np.fft.rfftfreq(2 * round(K_FILTER_SECONDS * rate), 1 / rate)
    z = np.exp(2j * np.pi * np.minimum(hz / K_FILTER_RATE, 0.5))
    response = np.prod([np.polyval(zeros, z) / np.polyval(poles, z) for zeros, poles in K_FILTER], axis=0)
    return np.fft.fftshift(np.fft.irfft(response))


def _block_powers(track: Track, rate: int) -> Floats:
    """The K-weighted mean square of each whole block."""
    samples = convolve_centred(track.read(), _k_filter(rate))
    edges = np.arange(len(track) * STEPS_PER_SECOND // rate + 1) * rate // STEPS_PER_SECOND
    energies = np.add.reduceat(samples[: edges[-1]] ** 2, edges[:-1])
    return np.convolve(energies, np.ones(STEPS_PER_BLOCK), "valid") / (BLOCK_SECONDS * rate)


def true_peak(audio: AudioLike, sr: float | None = None) -> float:
    """The highest level of the waveform, between the samples too, in dBTP."""
    offsets = np.arange(-SINC_REACH, SINC_REACH + 1) - np.arange(1, OVERSAMPLING)[:, None] / OVERSAMPLING
    kernels = np.sinc(offsets) * np.cos(np.pi * offsets / (2 * SINC_REACH + 2)) ** 2
    peak = 0.0
    for track in _usable(audio, sr).tracks:
        peak = max(peak, track.peak)
        length = len(track)
        before = _continuation(track.read(0, min(EDGE_SAMPLES, length))[::-1])[::-1]
        after = _continuation(track.read(max(length - EDGE_SAMPLES, 0)))
        for start, stop in spans(length):
            block = track.read(start - SINC_REACH, stop + SINC_REACH).copy()
            if start == 0:
                block[:SINC_REACH] = before
            if (beyond := stop + SINC_REACH - length) > 0:
                block[-beyond:] = after[:beyond]
            peak = max(peak, *(float(np.abs(np.convolve(block, kernel, "valid")).max()) for kernel in kernels))
    return amplitude_db(peak) if peak else -math.inf


def _continuation(samples: Floats) -> Floats:
    """What follows a clip's end. Against zeros, any sound that is cut off would ring by up to 1 dB.

    A steady tone, whose last samples follow from those before, goes on. Anything else is mirrored, as in ffmpeg.
    """
    if len(samples) == EDGE_SAMPLES:
        known, last = samples[:-SINC_REACH], samples[-SINC_REACH:]
        rows = frames_of(known, PREDICTOR_ORDER + 1, 1)
        weights = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=1e-9)[0]
        predicted = list(known[-PREDICTOR_ORDER:])
        with np.errstate(all="ignore"):  # a predictor that blows up is no match
            for _ in range(2 * SINC_REACH):
                predicted.append(weights @ predicted[-PREDICTOR_ORDER:])
            again, further = np.reshape(predicted[PREDICTOR_ORDER:], (2, -1))
            if np.abs(again - last).max() < STEADY_SHARE * np.abs(last).max():
                return further
    return np.pad(samples, (0, SINC_REACH), mode="reflect")[-SINC_REACH:]
