"""Writing audio so that the same samples give the same bytes, with nothing clipped or rounded."""

from __future__ import annotations

import io

import numpy as np

from .track import Array

_FLAC_MAX_CHANNELS = 8
_FLAC_MAX_RATE = 65535  # above this, FLAC only takes some rates


def wav_bytes(samples: Array, sr: int) -> bytes:
    """WAV in the samples' own type. libsndfile would add a time stamp to a float file."""
    from scipy.io import wavfile

    buffer = io.BytesIO()
    wavfile.write(buffer, sr, np.ascontiguousarray(samples))
    return buffer.getvalue()


def flac_bytes(samples: Array, sr: int, bits: int) -> bytes:
    """FLAC of samples in [-1, 1), rounded to `bits`."""
    import soundfile

    full_scale = 2 ** (bits - 1)
    steps = np.clip(np.round(samples * full_scale), -full_scale, full_scale - 1).astype(np.int32)
    buffer = io.BytesIO()
    soundfile.write(buffer, steps << (32 - bits), sr, format="FLAC", subtype=f"PCM_{bits}")
    return buffer.getvalue()


def lossless_bytes(samples: Array, sr: int) -> tuple[bytes, str]:
    """The most compact file that holds finite samples exactly, and its suffix."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    flac_takes_it = channels <= _FLAC_MAX_CHANNELS and (sr <= _FLAC_MAX_RATE or sr in (88200, 96000, 192000))
    if flac_takes_it and samples.min() >= -1 and samples.max() < 1:
        for bits in (16, 24):
            steps = samples * 2 ** (bits - 1)
            if np.array_equal(steps, np.round(steps)):
                return flac_bytes(samples, sr, bits), ".flac"
    narrow = samples.astype(np.float32)
    return wav_bytes(narrow if np.array_equal(narrow, samples) else samples, sr), ".wav"
