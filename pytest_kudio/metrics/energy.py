"""Ratios of signal energy to error energy."""

from __future__ import annotations

import numpy as np

from ..audio.track import covariance
from ..dsp.arrays import BLOCK_SAMPLES, dot, spans
from ..dsp.decibels import powers_db
from ..dsp.frames import frames_of
from .record import PERFECT_DB, BlockwiseMetric, Channel, Unmeasurable, decibels

SEGMENT_RANGE_DB = (-10.0, 35.0)
EMPTY_FRAME_SHARE = 1e-10  # A frame 100 dB below the reference's RMS is left out.


def _error_power(channel: Channel, gain: float = 1.0, offset: float = 0.0) -> float:
    key = ("error power", gain, offset)  # SNR and SDI share it.
    if key not in channel.memo:
        # The difference itself is summed, because expanding the square would lose the digits of a high score.
        total = 0.0
        for reference, processed in zip(
            channel.reference.scaled(gain).blocks(), channel.processed.blocks(), strict=True
        ):
            error = reference - processed
            if offset:
                error += offset
            total += dot(error, error)
        channel.memo[key] = total
    return channel.memo[key] / len(channel)


def _reference_power(channel: Channel) -> float:
    if channel.reference.power == 0:
        raise Unmeasurable("the reference is silent in the part that both share")
    return channel.reference.power


def snr(channel: Channel) -> float:
    return decibels(_reference_power(channel), _error_power(channel))


def sdi(channel: Channel) -> float:
    return _error_power(channel) / _reference_power(channel)


def si_sdr(channel: Channel) -> float:
    """Le Roux et al., "SDR - half-baked or well done?", ICASSP 2019."""
    channel.require_samples(3)  # With their means removed, any two signals of two samples are alike.
    channel.require_sound()
    reference, processed = channel.reference, channel.processed
    gain = covariance(reference, processed) / reference.variance
    error = _error_power(channel, gain, processed.mean - gain * reference.mean)
    return decibels(gain**2 * reference.variance, error)


def suppression(channel: Channel) -> float:
    """The channel's `reference` is the input here. Where that is silent too, full scale takes its place."""
    given = 1.0 if channel.reference.silent else channel.reference.power
    return min(decibels(given, channel.processed.power), PERFECT_DB)


# It takes the input, which only a corpus has, so it is not among the metrics that are asked for by name.
SUPPRESSION = BlockwiseMetric("suppression", suppression, "dB", tolerance=0.05)


def segmental_snr(channel: Channel, frame_length: int, hop_length: int) -> float:
    channel.require_samples(frame_length)
    floor = EMPTY_FRAME_SHARE * _reference_power(channel) * frame_length
    total, count = 0.0, 0
    for first, last in spans((len(channel) - frame_length) // hop_length + 1, BLOCK_SAMPLES // hop_length + 1):
        span = first * hop_length, (last - 1) * hop_length + frame_length
        reference = channel.reference.read(*span)
        frames = (
            frames_of(x, frame_length, hop_length) for x in (reference, reference - channel.processed.read(*span))
        )
        signal, error = (np.einsum("ij,ij->i", x, x) for x in frames)
        kept = signal > floor
        total += float(np.clip(-powers_db(error[kept] / signal[kept]), *SEGMENT_RANGE_DB).sum())
        count += int(kept.sum())
    if count == 0:
        raise Unmeasurable("the reference is silent in every whole frame: pass a longer clip")
    return total / count
