"""Reading audio files, and refusing those that libsndfile would misread in silence."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AudioError, AudioFileNotFoundError
from .container import MAX_SAMPLES, Audio
from .track import BLOCK_SAMPLES, Array
from .truncation import mp3_frames, mp3_states_its_length, truncation

_UNKNOWN_LENGTH = 2**63 - 1  # what libsndfile reports for piped FLAC
_LARGEST_HEADER_BYTES = 4096
_PCM_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
_CONVERT = "convert it, for example with `ffmpeg -i INPUT OUTPUT.wav`"


def load(path: str | os.PathLike[str]) -> Audio:
    """Read a WAV, RF64, FLAC, AIFF, Ogg or MP3 file."""
    import soundfile

    path = Path(path)
    try:
        _refuse_by_signature(path)
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as file:
            samples = _decode(file, path)
            audio = Audio(samples, file.samplerate, time_axis=0)
            bits = _PCM_BITS.get(file.subtype)
    except FileNotFoundError:
        raise AudioFileNotFoundError(f"{path} does not exist: check the path, from {Path.cwd()}") from None
    except OSError as error:
        raise AudioError(f"{path} cannot be opened ({error.strerror}): pass a readable audio file") from None
    except (soundfile.SoundFileError, TypeError):  # soundfile raises TypeError for a .raw name
        raise AudioError(
            f"{path} is damaged, truncated, or not WAV, FLAC, AIFF, Ogg or MP3: fetch it again, or {_CONVERT}"
        ) from None
    audio.pcm_step = 2.0 ** (1 - bits) if bits else None
    return audio


def _refuse_by_signature(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(64)
        if not head:
            raise AudioError(f"{path} is empty (0 bytes): write or fetch it again")
        if b"version https://git-lfs" in head:
            raise AudioError(f"{path} is a Git LFS pointer, not audio: run `git lfs pull`")
        if head[4:8] == b"ftyp":
            raise AudioError(f"{path} is M4A/MP4, which libsndfile cannot read: {_CONVERT}")
        if reason := truncation(file):
            raise _truncated(path, reason)


def _truncated(path: Path, reason: str) -> AudioError:
    return AudioError(f"{path} is truncated ({reason}): write or fetch it again")


def _decode(file: Any, path: Path) -> Array:
    stated = None if file.frames == _UNKNOWN_LENGTH else file.frames
    dtype = {"PCM_16": "int16", "PCM_32": "float64", "DOUBLE": "float64"}.get(file.subtype, "float32")
    if stated is None:
        return _decode_stream(file, path, dtype)
    _refuse_past_limit(stated * file.channels, path)
    if file.format == "MP3" and not mp3_states_its_length(path):
        return _decode_through_pipe(path, dtype)
    if stated == 0 and path.stat().st_size > _LARGEST_HEADER_BYTES:
        raise AudioError(f"{path} was never finished (its header says 0 samples): {_CONVERT}")
    samples = file.read(stated, dtype=dtype, always_2d=True)
    if len(samples) < stated:
        raise _truncated(path, f"its header promises {stated} frames and it holds {len(samples)}")
    return samples


def _decode_through_pipe(path: Path, dtype: str) -> Array:
    """libsndfile stops at the length that it guesses from an MP3's first frame, unless it cannot guess."""
    import soundfile

    data, (reader, writer) = mp3_frames(path), os.pipe()

    def feed() -> None:
        with suppress(OSError), open(writer, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=feed, daemon=True).start()
    with soundfile.SoundFile(reader) as file:
        return _decode_stream(file, path, dtype)


def _decode_stream(file: Any, path: Path, dtype: str) -> Array:
    # soundfile seeks after each read, which fails at the end of a stream of unknown length.
    file.seekable = lambda: False
    blocks: list[Array] = []
    while not blocks or len(blocks[-1]):
        _refuse_past_limit(len(blocks) * BLOCK_SAMPLES * file.channels, path)
        blocks.append(file.read(BLOCK_SAMPLES, dtype=dtype, always_2d=True))
    return np.concatenate(blocks)


def _refuse_past_limit(samples: int, path: Path) -> None:
    if samples > MAX_SAMPLES:
        raise AudioError(f"{path} has {samples:,} samples, past the limit of {MAX_SAMPLES:,}: test an excerpt")
