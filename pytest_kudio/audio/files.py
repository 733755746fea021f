"""`load`: a file is read whole, or refused.

Its content alone chooses the decoder, so installing PyAV adds formats and never changes a sample.
"""

from __future__ import annotations

import io
import mmap
import numbers
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import AudioError, AudioFileNotFoundError
from .container import Audio, AudioFile, checked_rate
from .formats import pyav, sndfile
from .formats.header import CONVERT, Data, Header, after_id3
from .formats.pcm import without_repeated_headers
from .formats.signatures import format_of, signed_format

_RAW_SUFFIXES = (".raw", ".pcm")
_STATE_THE_FORMAT = 'state its format, as in load(data, format="s16le", sr=48000, channels=2)'


def load(path: AudioFile, *, format: str | None = None, sr: float | None = None, channels: int | None = None) -> Audio:
    """Read an audio file from a path, from its bytes, or from a binary file object.

    Raw PCM needs `format` (ffmpeg's name, such as "s16le" or "f32le"), `sr`, and `channels` unless it is mono.
    """
    rate = checked_rate(sr)
    if (format is None) != (rate is None) or (format is None and channels is not None):
        raise ValueError(f"format, sr and channels go together, for raw PCM only: {_STATE_THE_FORMAT}")
    if channels is not None and not (isinstance(channels, numbers.Integral) and 1 <= channels <= 1024):
        raise ValueError(f"channels must be a whole number from 1 to 1024, not {channels!r}")
    name = _name_of(path)
    try:
        source = _source_of(path)
        if format is not None and rate is not None:
            return _load_raw(source, format, rate, int(channels or 1))
        return _load(source, is_named_raw=name.lower().endswith(_RAW_SUFFIXES))
    except FileNotFoundError:
        raise AudioFileNotFoundError(f"{name} does not exist: check the path, from {Path.cwd()}") from None
    except OSError as error:
        raise AudioError(f"{name} cannot be opened ({error.strerror or error}): pass a readable audio file") from None
    except AudioError as error:
        raise AudioError(f"{name} {error}") from None


def _name_of(file: AudioFile) -> str:
    name = file if isinstance(file, (str, os.PathLike)) else getattr(file, "name", None)
    return os.fsdecode(name) if isinstance(name, (str, os.PathLike)) else "the data"


def _source_of(file: AudioFile) -> Path | bytes:
    """A path where the file can be read twice, and else its bytes."""
    if isinstance(file, (str, os.PathLike)):
        path = Path(file)
        # soundfile takes any file named .raw to have no header.
        return path if path.is_file() and path.stat().st_size and path.suffix.lower() != ".raw" else path.read_bytes()
    if isinstance(file, (bytes, bytearray, memoryview)):
        return bytes(file)
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(f"load takes a path, bytes or a file opened with 'rb', not {type(file).__name__}")
    if not (hasattr(file, "seekable") and file.seekable()):
        return bytes(file.read())
    # It is read from its start, because a file that was just written stands at its end.
    position = file.tell()
    file.seek(0)
    data = bytes(file.read())
    file.seek(position)
    return data


@contextmanager
def _content(source: Path | bytes) -> Iterator[Data]:
    if isinstance(source, bytes):
        yield source
    else:
        with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data


def _refuse_lfs_pointer(data: Data) -> None:
    if b"version https://git-lfs" in data[:64]:
        raise AudioError("is a Git LFS pointer, not audio: run `git lfs pull`")


def _load_raw(source: Path | bytes, format: str, sr: int, channels: int) -> Audio:
    data = source if isinstance(source, bytes) else source.read_bytes()
    _refuse_lfs_pointer(data)
    if signed_format(data):
        raise AudioError("has a header, so it is not raw PCM: leave out format, sr and channels")
    return sndfile.decode_raw(data, format, sr, channels)


def _load(source: Path | bytes, is_named_raw: bool) -> Audio:
    with _content(source) as data:
        if not len(data):
            raise AudioError("is empty (0 bytes): write or fetch it again")
        _refuse_lfs_pointer(data)
        if start := after_id3(data):
            source = data = data[start:]
        if meant := without_repeated_headers(data):
            source = data = meant
        if is_named_raw and not signed_format(data):
            raise AudioError(f"is raw PCM, with no header: {_STATE_THE_FORMAT}")
        known = format_of(data)
        header = known.header_of(data) if known else Header()
        if header.mpeg:
            return sndfile.decode_mpeg(data[header.mpeg])
        if header.true_length:
            at, length = header.true_length
            source = b"".join([data[:at], length, data[at + len(length) :]])
    audio = None if header.needs_av else sndfile.decode(source, header)
    if audio is None and known:
        return pyav.decode(source, known.demuxer, header)
    if audio is None:
        raise AudioError(
            f"is not WAV, FLAC, MP3 or another format that is known here. If it is raw PCM, {_STATE_THE_FORMAT}; "
            f"if not, fetch it again, or {CONVERT}"
        )
    if header.speakers and len(header.speakers) == audio.channels:
        audio.speakers = header.speakers
    return audio
