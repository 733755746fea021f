"""ITU-R BS.1770 integrated loudness."""

from __future__ import annotations

import numpy as np

from ..audio.container import Audio, AudioLike
from ..audio.speakers import LOW_FREQUENCY, UNKNOWN, USUAL, at_the_sides
from ..audio.track import Track
from ..dsp.arrays import Floats
from ..dsp.correlation import convolve_centred, kernel_of
from ..dsp.decibels import power_db
from ..errors import AudioError
from .figures import measurable

GATING_BLOCK_SECONDS = 0.4
LEAST_LOUDNESS_RATE = 4000
STEPS_PER_SECOND, STEPS_PER_BLOCK = 10, 4  # The gating blocks overlap by 75%.
K_OFFSET_DB = -0.691  # This cancels the K filter's gain at 997 Hz.
ABSOLUTE_GATE_LUFS, RELATIVE_GATE_LU = -70, -10
SIDE_WEIGHT = 1.41  # This is the weight of a speaker at ear height, 60 to 120 degrees from the front.
# The standard gives the K filter as two biquads for 48 kHz, and asks for the same response at other rates.
K_FILTER_RATE = 48000
K_FILTER = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1.0, -1.69065929318241, 0.73248077421585)),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)
K_FILTER_SECONDS = 0.125  # The filter has rung down by 200 dB in this time.


def loudness(audio: AudioLike, sr: float | None = None) -> float:
    """Integrated loudness in LUFS, by a file's own channel layout, or else of up to 7.1 channels in WAV order."""
    converted, rate = measurable(audio, sr, "loudness")
    if rate < LEAST_LOUDNESS_RATE:
        raise AudioError(f"BS.1770's filter needs a rate of {LEAST_LOUDNESS_RATE} Hz or more, not {rate}: check sr")
    if converted.frames < GATING_BLOCK_SECONDS * rate:
        raise AudioError(f"the clip is too short for BS.1770 loudness: pass at least {GATING_BLOCK_SECONDS} s")
    weighted = zip(_weights(converted), converted.tracks, strict=True)
    powers = np.sum([weight * _block_powers(track, rate) for weight, track in weighted], axis=0)
    powers = powers[powers > 10 ** ((ABSOLUTE_GATE_LUFS - K_OFFSET_DB) / 10)]
    if not len(powers):
        raise AudioError(
            "the audio is silent outside any LFE channel, or under BS.1770's gate at -70 LUFS: "
            "check that the output is written"
        )
    return K_OFFSET_DB + power_db(powers[powers > powers.mean() * 10 ** (RELATIVE_GATE_LU / 10)].mean())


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
    """The K filter as a centred kernel. Biquads that are designed anew for a low rate would be up to 0.3 dB off."""
    hz = np.fft.rfftfreq(2 * round(K_FILTER_SECONDS * rate), 1 / rate)
    z = np.exp(2j * np.pi * np.minimum(hz / K_FILTER_RATE, 0.5))
    response = np.prod([np.polyval(zeros, z) / np.polyval(poles, z) for zeros, poles in K_FILTER], axis=0)
    return kernel_of(response)


def _block_powers(track: Track, rate: int) -> Floats:
    """The K-weighted mean square of each whole block."""
    samples = convolve_centred(track.read(), _k_filter(rate))
    edges = np.arange(len(track) * STEPS_PER_SECOND // rate + 1) * rate // STEPS_PER_SECOND
    energies = np.add.reduceat(samples[: edges[-1]] ** 2, edges[:-1])
    return np.convolve(energies, np.ones(STEPS_PER_BLOCK), "valid") / (GATING_BLOCK_SECONDS * rate)
