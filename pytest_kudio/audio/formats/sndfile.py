"""Decoding with libsndfile."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from ... import wording
from ...dsp.arrays import BLOCK_SAMPLES, Array, spans
from ...errors import AudioError
from ..container import Audio
from . import mpeg
from .header import Header, cut_between_blocks, damaged, require_held, require_within_limit

_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile reports this for piped FLAC.
# libsndfile guesses these from a suffix or from two bytes, which raw PCM can match by chance.
_GUESSED_FORMATS = ("RAW", "MP3", "MPC2K")
_BITS = {"PCM_S8": 8, "PCM_U8": 8} | {f"{kind}_{bits}": bits for kind in ("PCM", "ALAC") for bits in (16, 20, 24, 32)}
_RAW_FORMATS = {"u8": ("PCM_U8", 1), "s8": ("PCM_S8", 1), "mulaw": ("ULAW", 1), "alaw": ("ALAW", 1)} | {
    name + order: layout
    for name, layout in {
        "s16": ("PCM_16", 2),
        "s24": ("PCM_24", 3),
        "s32": ("PCM_32", 4),
        "f32": ("FLOAT", 4),
        "f64": ("DOUBLE", 8),
    }.items()
    for order in ("le", "be")
}


def decode(source: Path | bytes, header: Header) -> Audio | None:
    """None if libsndfile cannot open the file, or sees another length than it has."""
    import soundfile

    try:
        if isinstance(source, bytes):
            file = soundfile.SoundFile(io.BytesIO(source))
        else:
            file = soundfile.SoundFile(source if os.name == "nt" else os.fsencode(source))
    except soundfile.SoundFileError:
        return None
    with file:
        is_shifted = header.seconds is not None and abs(header.seconds * file.samplerate - file.frames) >= 1
        if file.format in _GUESSED_FORMATS or is_shifted:
            return None
        samples = _read(file, file.frames)
        if header.order:
            for start, stop in spans(len(samples)):
                samples[start:stop] = samples[start:stop, header.order]
        return _audio(samples, file)


def decode_mpeg(data: bytes) -> Audio:
    import soundfile

    stream = mpeg.stream(data)
    try:
        with soundfile.SoundFile(io.BytesIO(stream.data)) as file:
            frames = file.frames if stream.frames is None else stream.lead + stream.frames
            return _audio(_read(file, frames)[stream.lead :], file)
    except soundfile.SoundFileError:
        raise damaged("its MPEG frames cannot be decoded") from None


def decode_raw(data: bytes, format: str, sr: int, channels: int) -> Audio:
    import soundfile

    if format not in _RAW_FORMATS:
        raise ValueError(wording.unknown("raw PCM format", format, _RAW_FORMATS))
    subtype, width = _RAW_FORMATS[format]
    if len(data) % (width * channels):
        raise AudioError(
            f"has {len(data)} bytes, which is no whole number of {width * channels}-byte frames: "
            "check format= and channels=, and that the output is complete"
        )
    endian = "BIG" if format.endswith("be") else "LITTLE"
    with soundfile.SoundFile(io.BytesIO(data), "r", sr, channels, subtype, endian, "RAW") as file:
        return _audio(_read(file, file.frames), file)


def _read(file: Any, frames: int) -> Array:
    import soundfile

    bits = _BITS.get(file.subtype)
    dtype = "int16" if bits == 16 else "float64" if bits == 32 or file.subtype == "DOUBLE" else "float32"
    # soundfile seeks after each read, which fails at the end of a FLAC stream whose header has not its true length.
    file.seekable = lambda: False
    try:
        if frames == _UNKNOWN_LENGTH:
            return _read_to_the_end(file, dtype)
        require_within_limit(frames * file.channels)
        samples = file.read(frames, dtype=dtype, always_2d=True)
    except soundfile.SoundFileError:
        raise damaged("it cannot be decoded to its end") from None
    if file.format == "FLAC" and len(samples) < frames:  # Its decoder would have raised on part of a block.
        raise cut_between_blocks(frames, len(samples))
    require_held(frames, len(samples), "frames")
    return samples


def _read_to_the_end(file: Any, dtype: str) -> Array:
    blocks: list[Array] = []
    while not blocks or len(blocks[-1]):
        require_within_limit(len(blocks) * BLOCK_SAMPLES * file.channels)
        blocks.append(file.read(BLOCK_SAMPLES, dtype=dtype, always_2d=True))
    return np.concatenate(blocks)


def _audio(samples: Array, file: Any) -> Audio:
    audio = Audio(samples, file.samplerate, time_axis=0)
    if bits := _BITS.get(file.subtype):
        audio.pcm_step, audio.sample_type = 2.0 ** (1 - bits), "uint8" if file.subtype == "PCM_U8" else f"int{bits}"
    return audio
