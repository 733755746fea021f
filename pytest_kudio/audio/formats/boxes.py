"""MP4, Matroska and ASF state the size of each part. FFmpeg reads one that is cut off without complaint."""

from __future__ import annotations

from .header import Data, Header, big, joined, little, require_held

_MATROSKA_SEGMENT = 0x18538067


def mp4(data: Data) -> Header:
    at = 0
    while at + 8 <= len(data) and data[at + 4 : at + 8].isalnum() and (size := big(data, at, 4)):
        if at and data[at + 4 : at + 8] == b"ftyp":
            raise joined()
        at += max(big(data, at + 8, 8) if size == 1 else size, 8)
    require_held(at, len(data), "bytes")
    return Header(needs_av="M4A/MP4")


def matroska(data: Data) -> Header:
    at = 0
    is_complete = False
    while at < len(data):
        if at and data[at : at + 4] == data[:4]:
            raise joined()
        if is_complete:
            break
        name_bytes = 9 - data[at].bit_length()
        size_bytes = 9 - big(data, at + name_bytes, 1).bit_length()
        name, unknown = big(data, at, name_bytes), (1 << 7 * size_bytes) - 1
        size = big(data, at + name_bytes, size_bytes) & unknown
        # A live recording leaves sizes unknown. The parts inside follow at once, and state theirs.
        at += name_bytes + size_bytes + (0 if size == unknown else size)
        is_complete = name == _MATROSKA_SEGMENT and size != unknown
    require_held(at, len(data), "bytes")
    return Header(needs_av="WebM/Matroska")


def asf(data: Data) -> Header:
    audio = little(data, 16, 8)
    require_held(audio + little(data, min(audio, len(data)) + 16, 8), len(data), "bytes")
    return Header(needs_av="WMA")
