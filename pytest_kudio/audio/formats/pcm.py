"""The headers of WAV, W64, AIFF, CAF, AU and SPHERE, whose lengths libsndfile does not hold a file to."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ...errors import AudioError
from ..speakers import UNKNOWN, Speakers, named, of_mask
from .header import Data, Header, Order, big, damaged, joined, little, number, require_held, truncated

_FLOAT, _MPEG_TAGS, _EXTENSIBLE = 3, (0x50, 0x55), 0xFFFE  # These are WAV's format tags.
_MOST_PADDING_BYTES = 4096  # Some writers fill the last disk block with zeros.
_APPLE_BITMAP, _APPLE_DESCRIPTIONS = 1, 0
_APPLE_LAYOUTS = {
    108: "FL FR BL BR",
    113: "FL FR FC",
    115: "FL FR FC BC",
    117: "FL FR FC SL SR",
    121: "FL FR FC LFE SL SR",
    125: "FL FR FC LFE SL SR BC",
    126: "FL FR FC LFE SL SR FLC FRC",
    128: "FL FR FC LFE SL SR BL BR",
    131: "FL FR BC",
    132: "FL FR SL SR",
    133: "FL FR LFE",
    134: "FL FR LFE BC",
    135: "FL FR LFE SL SR",
    136: "FL FR FC LFE",
    137: "FL FR FC LFE BC",
}


@dataclass(frozen=True)
class _Chunks:
    """How a format lays out its chunks."""

    first: int
    audio: bytes
    order: Order
    name_bytes: int = 4
    length_bytes: int = 4
    alignment: int = 2
    counted_bytes: int = 0  # A chunk's stated length includes this many bytes of its own head.
    bytes_before_audio: int = 0  # The audio chunk starts with this many bytes that are no samples.

    def of(self, data: Data) -> dict[bytes, tuple[int, int]]:
        """The start and stated length of each chunk's content, by name."""
        found: dict[bytes, tuple[int, int]] = {}
        at = self.first
        while (start := at + self.name_bytes + self.length_bytes) <= len(data) and any(data[at:start]):
            length = max(number(data, at + self.name_bytes, self.length_bytes, self.order) - self.counted_bytes, 0)
            found.setdefault(data[at : at + 4], (start, length))
            at = start + length + -length % self.alignment
        if self.audio not in found:
            raise truncated("it ends before its audio starts")
        return found


_W64 = _Chunks(40, b"data", "little", name_bytes=16, length_bytes=8, alignment=8, counted_bytes=24)
_AIFF = _Chunks(12, b"SSND", "big")
_CAF = _Chunks(8, b"data", "big", length_bytes=8, alignment=1, bytes_before_audio=4)


def without_repeated_headers(data: Data) -> bytes | None:
    """The file that was meant, if this is W64 or CAF that libsndfile wrote to a pipe, as it does for sox.

    libsndfile goes back to the start to write the header again before the first sample and after the last. On a pipe
    that leaves two headers that state no audio, the audio, and a third header.
    """
    signature = data[:8]
    chunks = {b"riff": _W64, b"caff": _CAF}.get(signature[:4])
    if chunks is None or (size := data.find(signature, 1)) < 0:
        return None
    start, length = chunks.of(data[:size])[chunks.audio]
    if start + length != size or length > chunks.bytes_before_audio:
        return None
    if data[-size:][:8] != signature:
        raise truncated("it was written to a pipe, and the header that closes it is missing")
    audio = data[2 * size : -size]
    if signature in audio:
        raise joined()
    field = start - chunks.length_bytes
    if number(data[-size:], field, chunks.length_bytes, chunks.order) == length + len(audio) - 1:
        audio = audio[:-1]  # The last header of a CAF file shows that this byte is padding.
    true_length = (chunks.counted_bytes + length + len(audio)).to_bytes(chunks.length_bytes, chunks.order)
    return data[:field] + true_length + data[start:size] + audio


def _made_up(length: int) -> bool:
    """Writers that cannot seek back, such as ffmpeg and sox on a pipe, state about 2 or 4 GiB, or far more."""
    return 0x7EFF0000 <= length <= 0x80000000 or 0xFFFF0000 <= length <= 0xFFFFFFFF or length >> 62 > 0


def _is_chunk(data: Data, at: int, chunks: _Chunks) -> bool:
    length = number(data, at + chunks.name_bytes, chunks.length_bytes, chunks.order)
    return bool(re.fullmatch(rb"[\w ]{4}", data[at : at + 4])) and length <= len(data) - at


def _is_no_audio(data: Data, at: int, chunks: _Chunks) -> bool:
    """Whether a chunk, a tag or mere padding starts here."""
    rest = len(data) - at
    is_padding = rest < 8 or (rest <= _MOST_PADDING_BYTES and not any(data[at:]))
    return is_padding or data[at : at + 3] in (b"ID3", b"TAG", b"APE") or _is_chunk(data, at, chunks)


def _unfinished(length: int, held: int) -> AudioError:
    return AudioError(
        f"was never finished (its header says {length} bytes of audio, and {held} follow): "
        "close the file before it is read, or write it again"
    )


def _check_audio(data: Data, chunks: _Chunks, start: int, length_field: tuple[int, int] | None = None) -> Header:
    """Hold the audio at `start` to its stated length. `length_field` is its place and size, if not just before."""
    at, size = length_field or (start - chunks.length_bytes, chunks.length_bytes)
    length, held = max(number(data, at, size, chunks.order) - chunks.counted_bytes, 0), len(data) - start
    if (length > held and _made_up(length)) or (length == 0 and not _is_chunk(data, start, chunks)):
        if data.find(data[:16], 1) >= 0:
            raise joined()
        if not 0 <= held < 256**size:
            raise damaged("its header states no length")
        return Header(true_length=(at, (held + chunks.counted_bytes).to_bytes(size, chunks.order)))
    require_held(length, held)
    ends = (start + length, start + length + -length % chunks.alignment)
    if any(data[end : end + 4] == data[:4] for end in (*ends, number(data, 4, 4, chunks.order) + 8) if end > start):
        raise joined()
    if not any(_is_no_audio(data, end, chunks) for end in ends):
        raise _unfinished(length, held)
    return Header()


def wav(data: Data) -> Header:
    is_w64 = data[:4] == b"riff"
    chunks = _W64 if is_w64 else _Chunks(12, b"data", "big" if data[:4] == b"RIFX" else "little")
    found = chunks.of(data)
    (start, length), (at, _) = found[b"data"], found.get(b"fmt ", (len(data), 0))
    header = _check_audio(data, chunks, start, (found[b"ds64"][0] + 8, 8) if b"ds64" in found else None)
    tag = number(data, at, 2, chunks.order)
    if tag in _MPEG_TAGS:
        return Header(mpeg=slice(start, len(data) if header.true_length else start + length))
    if tag != _EXTENSIBLE:
        return header
    if is_w64 and little(data, at + 24, 2) == _FLOAT:  # libsndfile takes the floats for integers.
        header = replace(header, needs_av="W64 with float samples")
    return replace(header, speakers=of_mask(number(data, at + 20, 4, chunks.order)))


def aiff(data: Data) -> Header:
    found = _AIFF.of(data)
    return replace(_check_audio(data, _AIFF, found[b"SSND"][0]), speakers=_apple_speakers(data, found.get(b"CHAN")))


def caf(data: Data) -> Header:
    found = _CAF.of(data)
    header = replace(_check_audio(data, _CAF, found[b"data"][0]), speakers=_apple_speakers(data, found.get(b"chan")))
    is_surround_alac = data[28:32] == b"alac" and big(data, 44, 4) > 2  # libsndfile leaves it in ALAC's order.
    return replace(header, needs_av="surround ALAC") if is_surround_alac else header


def _apple_speakers(data: Data, chunk: tuple[int, int] | None) -> Speakers | None:
    if chunk is None:
        return None
    at, length = chunk
    layout, channels = big(data, at, 2), big(data, at + 2, 2)
    if layout == _APPLE_BITMAP:
        return of_mask(big(data, at + 4, 4))
    if layout == _APPLE_DESCRIPTIONS:  # A label is the number of the speaker's bit in a mask, from 1.
        labels = (big(data, place, 4) for place in range(at + 12, min(at + length, len(data)), 20))
        return tuple(of_mask(1 << label - 1)[0] if 1 <= label <= 18 else UNKNOWN for label in labels)
    return named(_APPLE_LAYOUTS[layout]) if layout in _APPLE_LAYOUTS else (UNKNOWN,) * channels


def au(data: Data) -> Header:
    chunks = _Chunks(0, b"", "big" if data[:4] == b".snd" else "little")
    return _check_audio(data, chunks, number(data, 4, 4, chunks.order), (8, 4))


def sphere(data: Data) -> Header:
    head = data[:1024]
    if b"embedded-shorten" in head:
        return Header(needs_av="SPHERE compressed with Shorten")
    fields = [
        re.search(name + rb" -\w+ (\d+)", head) for name in (b"sample_count", b"channel_count", b"sample_n_bytes")
    ]
    start = re.match(rb"NIST_1A\s+(\d+)", head)
    if start and all(fields):
        frames, channels, width = (int(field[1]) for field in fields if field)
        length, held = frames * channels * width, len(data) - int(start[1])
        require_held(length, held)
        if length and held - length >= 8:
            raise _unfinished(length, held)
    return Header()
