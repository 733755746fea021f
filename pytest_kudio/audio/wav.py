"""Writing audio so that the same samples give the same bytes, with nothing clipped or rounded."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator

import numpy as np

from ..dsp.arrays import Array, Floats, spans
from .container import Audio

_WRITTEN_AT_ONCE = 1 << 15  # This many samples are small beside any clip whose memory matters.
_IEEE_FLOAT = 3
_LARGEST_WAV_BYTES = _SEE_DS64 = 0xFFFFFFFF
_FLAC_MAX_CHANNELS = 8
_FLAC_MAX_RATE = 65535  # Above this, FLAC takes only some rates.


def wav_bytes(samples: Array, sr: int) -> bytes:
    """WAV of float32 or float64 samples, in their own type."""
    return _float_wav(Audio(samples, None, time_axis=0), sr, samples.itemsize)


def flac_bytes(samples: Array, sr: int, bits: int) -> bytes:
    """FLAC of samples in [-1, 1), rounded to `bits`."""
    return _flac(Audio(samples, None, time_axis=0), sr, bits)


def lossless_bytes(audio: Audio, sr: int) -> tuple[bytes, str]:
    """The most compact file that holds finite samples exactly, and its suffix. Only the file is ever held whole."""
    flac_takes_it = audio.channels <= _FLAC_MAX_CHANNELS and (sr <= _FLAC_MAX_RATE or sr in (88200, 96000, 192000))
    if flac_takes_it and all(track.extremes[0] >= -1 and track.extremes[1] < 1 for track in audio.tracks):
        for bits in (16, 24):
            if not any((block * 2 ** (bits - 1) % 1).any() for block in _blocks(audio)):
                return _flac(audio, sr, bits), ".flac"
    is_narrow = all(np.array_equal(block.astype(np.float32), block) for block in _blocks(audio))
    return _float_wav(audio, sr, 4 if is_narrow else 8), ".wav"


def _blocks(audio: Audio) -> Iterator[Floats]:
    for start, stop in spans(audio.frames, max(_WRITTEN_AT_ONCE // audio.channels, 1)):
        yield (
            np.stack([track.read(start, stop) for track in audio.tracks], axis=1) + 0.0
        )  # The sum turns -0.0 into 0.0.


def _flac(audio: Audio, sr: int, bits: int) -> bytes:
    import soundfile

    buffer, full_scale = io.BytesIO(), 2 ** (bits - 1)
    with soundfile.SoundFile(buffer, "w", sr, audio.channels, f"PCM_{bits}", format="FLAC") as file:
        for block in _blocks(audio):
            steps = np.clip(np.round(block * full_scale), -full_scale, full_scale - 1).astype(np.int32)
            file.write(steps << (32 - bits))
    return buffer.getvalue()


def _float_wav(audio: Audio, sr: int, sample_bytes: int) -> bytes:
    """libsndfile would add a time stamp to a float file, and scipy would hold two more copies of it."""
    buffer = io.BytesIO()
    buffer.write(float_wav_header(audio.frames, audio.channels, sr, sample_bytes))
    for block in _blocks(audio):
        buffer.write(block.astype(f"<f{sample_bytes}").tobytes())
    return buffer.getvalue()


def float_wav_header(frames: int, channels: int, sr: int, sample_bytes: int) -> bytes:
    """A file past 4 GiB becomes RF64, which states its sizes in a `ds64` chunk."""
    frame_bytes = channels * sample_bytes
    size = frames * frame_bytes
    layout = (_IEEE_FLOAT, channels, sr, sr * frame_bytes, frame_bytes, 8 * sample_bytes, 0)
    chunks = struct.pack("<4sIHHIIHHH", b"fmt ", 18, *layout)
    chunks += struct.pack("<4sII4sI", b"fact", 4, frames, b"data", min(size, _SEE_DS64))
    if (total := 4 + len(chunks) + size) <= _LARGEST_WAV_BYTES:
        return struct.pack("<4sI4s", b"RIFF", total, b"WAVE") + chunks
    head = struct.pack("<4sI4s", b"RF64", _SEE_DS64, b"WAVE")
    return head + struct.pack("<4sIQQQI", b"ds64", 28, total + 36, size, frames, 0) + chunks
