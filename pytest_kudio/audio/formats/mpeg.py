"""MP3 and MP2 frames. libsndfile trusts a Xing header's length, and without one guesses it from the first frame."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from .header import Data, after_id3, big, damaged, joined, require_held, truncated

_KBPS = {  # The key says whether the frame is MPEG-1, and its layer.
    (True, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}  # The keys are the version codes of MPEG-1, 2 and 2.5.
_SYNC = re.compile(rb"\xff(?=[\xe2-\xff][\x10-\xeb])")
_PROOF_FRAMES = 4  # This many must follow each other. Raw PCM often looks like one frame, and at times like two.
_MOST_LEADING_BYTES = 4096  # Padding, or part of a frame of a broadcast, may come before the first frame.


@dataclass(frozen=True)
class _Frame:
    size: int
    samples: int
    kind: tuple[int, int, bool]  # This is the layer, the rate, and whether it is mono.
    tag_offset: int  # A Xing header would start here.


@dataclass(frozen=True)
class MpegStream:
    """Frames that libsndfile reads to their end."""

    data: bytes
    lead: int = 0  # This many samples at the start are ours, and not the file's.
    frames: int | None = None  # This many samples follow them. It is None if the stream itself says.


@lru_cache(maxsize=1024)
def _frame(word: int) -> _Frame | None:
    version, layer, bitrate, rate = word >> 19 & 3, 4 - (word >> 17 & 3), word >> 12 & 15, word >> 10 & 3
    if word >> 21 != 0x7FF or version == 1 or layer == 4 or bitrate in (0, 15) or rate == 3:
        return None
    is_mpeg1, is_mono, sr = version == 3, word >> 6 & 3 == 3, (44100, 48000, 32000)[rate] // _RATE_DIVISORS[version]
    samples = 384 if layer == 1 else 1152 if is_mpeg1 or layer == 2 else 576
    slot = 4 if layer == 1 else 1
    size = (samples * 125 * _KBPS[is_mpeg1, layer][bitrate - 1] // sr // slot + (word >> 9 & 1)) * slot
    side_info = (17 if is_mono else 32) if is_mpeg1 else (9 if is_mono else 17)
    return _Frame(size, samples, (layer, sr, is_mono), 4 + side_info)


def _starts_a_run(data: Data, at: int, may_end: bool) -> bool:
    kinds = set()
    for count in range(_PROOF_FRAMES):
        if not (frame := _frame(big(data, at, 4))):
            return may_end and count > 0 and (at == len(data) or data[at : at + 3] == b"TAG")
        kinds.add(frame.kind)
        at += frame.size
    return len(kinds) == 1


def _next_run(data: Data, start: int, stop: int) -> int | None:
    places = (match.start() for match in _SYNC.finditer(data, start, stop))
    return next((at for at in places if _starts_a_run(data, at, may_end=at == start)), None)


def first_frame(data: Data) -> int | None:
    return _next_run(data, 0, _MOST_LEADING_BYTES)


def _frames(data: bytes) -> list[tuple[bytes, _Frame]]:
    at, found = first_frame(data), []
    while at is not None:
        while frame := _frame(big(data, at, 4)):
            if at + frame.size > len(data):
                raise truncated("its last MPEG frame is cut off")
            found.append((data[at : at + frame.size], frame))
            at += frame.size
        gap, at = at, _next_run(data, after_id3(data, at), len(data))
        if at is not None and not data.startswith((b"ID3", b"TAG", b"APETAGEX"), gap):
            raise damaged("its MPEG frames have a gap")
    if not found:
        raise damaged("it holds no MPEG frames")
    return found


def _is_xing(content: bytes, frame: _Frame) -> bool:
    return content.startswith((b"Xing", b"Info"), frame.tag_offset)


def stream(data: bytes) -> MpegStream:
    (content, first), *rest = _frames(data)
    if any(frame.kind != first.kind or _is_xing(other, frame) for other, frame in rest):
        raise joined()
    audio = [other for other, _ in rest]
    if _is_xing(content, first):
        stated = big(content, first.tag_offset + 8, 4) if big(content, first.tag_offset + 4, 4) & 1 else 0
        require_held(stated, len(audio), "MPEG frames")
        if 0 < stated < len(audio) - 1:  # Encoders differ by one in what they count.
            raise joined()
        if stated and re.search(rb"LAME|Lav[cf]", content):  # These state their delay, which the decoder removes.
            return MpegStream(b"".join([content, *audio]))
    elif not content.startswith(b"VBRI", 36):
        audio.insert(0, content)
    # A silent frame at the lowest bit rate goes first, so that the guessed length is never short.
    word = big(content, 0, 4) & ~0xF200 | 0x11000
    silent = _frame(word)
    assert silent
    lead = word.to_bytes(4, "big").ljust(silent.size, b"\0")
    return MpegStream(b"".join([lead, *audio]), first.samples, len(audio) * first.samples)
