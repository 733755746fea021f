"""Telling a file that was cut off from a whole one, which libsndfile does not do."""

from __future__ import annotations

import os
from pathlib import Path
from typing import BinaryIO, Literal

_OGG_HEADER_BYTES = 27
_OGG_MAX_PAGE_BYTES = 65307
_OGG_END_OF_STREAM = 4


def truncation(file: BinaryIO) -> str | None:
    """The evidence that a WAV, RF64, AIFF or Ogg file is cut off, if it is."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    magic = file.read(4)
    if magic in (b"RIFF", b"RF64", b"BW64"):
        return _short_chunk(file, size, b"data", "little")
    if magic in (b"RIFX", b"FORM"):
        return _short_chunk(file, size, b"data" if magic == b"RIFX" else b"SSND", "big")
    if magic == b"OggS":
        return _unfinished_ogg(file, size)
    return None


def _made_up(length: int) -> bool:
    """Writers that cannot seek back, such as ffmpeg and sox on a pipe, state about 2 or 4 GiB."""
    return 0x7EFFF000 <= length <= 0x80000000 or 0xFFFFF000 <= length <= 0xFFFFFFFF


def _short_chunk(file: BinaryIO, size: int, wanted: bytes, order: Literal["little", "big"]) -> str | None:
    position, long_length = 12, None
    while position + 8 <= size:
        file.seek(position)
        name, length = file.read(4), int.from_bytes(file.read(4), order)
        position += 8
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], order)
        if name == wanted:
            stated = long_length or (0 if _made_up(length) else length)
            if stated > size - position:
                return f"its header promises {stated} bytes of audio and it holds {size - position}"
            return None
        position += length + length % 2
    return None


def _unfinished_ogg(file: BinaryIO, size: int) -> str | None:
    file.seek(max(0, size - _OGG_MAX_PAGE_BYTES))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) >= _OGG_HEADER_BYTES and page[5] & _OGG_END_OF_STREAM:
        segments = page[_OGG_HEADER_BYTES - 1]
        if len(page) >= _OGG_HEADER_BYTES + segments + sum(page[_OGG_HEADER_BYTES:][:segments]):
            return None
    return "its last Ogg page is missing"


def mp3_frames(path: Path, size: int = -1) -> bytes:
    """What follows the ID3 tag."""
    with path.open("rb") as file:
        head = file.read(10)
        tag_bytes = sum(byte << 7 * (3 - place) for place, byte in enumerate(head[6:]))
        file.seek(10 + tag_bytes if head.startswith(b"ID3") else 0)
        return file.read(size)


def mp3_states_its_length(path: Path) -> bool:
    """Without a Xing or Info frame, an MP3's length is only a guess."""
    frame = mp3_frames(path, 64)
    return b"Xing" in frame or b"Info" in frame
