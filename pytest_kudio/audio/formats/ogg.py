"""Ogg pages, and the headers of Vorbis and Opus."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ..speakers import USUAL
from .header import Data, Header, damaged, joined, little, truncated

_FIRST_PAGE, _LAST_PAGE = 2, 4
_OPUS_RATE = 48000  # Opus counts its positions at this rate, whatever the audio's.
# For each channel in WAV's order, this is its place in Vorbis and Opus.
_VORBIS_PLACES = {
    3: (0, 2, 1),
    5: (0, 2, 1, 3, 4),
    6: (0, 2, 1, 5, 3, 4),
    7: (0, 2, 1, 6, 5, 3, 4),
    8: (0, 2, 1, 7, 5, 6, 3, 4),
}
_MODE_BITS = 41  # A Vorbis mode is a block flag, 32 zeros and a mapping.


@dataclass(frozen=True)
class _Page:
    flags: int
    granule: int
    lacing: bytes
    body: int
    end: int


def _pages(data: Data) -> Iterator[_Page]:
    at = 0
    while at + 27 <= len(data) and data[at : at + 4] == b"OggS":
        body = at + 27 + data[at + 26]
        end = body + sum(data[at + 27 : body])
        if end > len(data):
            raise truncated("its last Ogg page is cut off")
        granule = int.from_bytes(data[at + 6 : at + 14], "little", signed=True)
        yield _Page(data[at + 5], granule, data[at + 27 : body], body, end)
        at = end


def _first_packets(data: Data, pages: list[_Page]) -> tuple[list[bytes], _Page]:
    """Vorbis's three headers and the audio up to the first page that states a position, and that page."""
    packets = [b""]
    for page in pages:
        at = page.body
        for size in page.lacing:
            packets[-1] += data[at : (at := at + size)]
            if size < 255:
                packets.append(b"")
        if len(packets) > 4 and page.granule != -1:
            break
    return packets[:-1], page


def _long_modes(setup: bytes) -> list[bool]:
    """Whether each mode has long blocks. The modes end the header, so they are read backwards, past the codebooks."""
    bits = int.from_bytes(setup, "little")
    at, modes, found = bits.bit_length() - 1, list[bool](), [False]
    while (at := at - _MODE_BITS) >= 6 and not bits >> at + 1 & 0xFFFFFFFF and len(modes) < 64:
        modes.insert(0, bool(bits >> at & 1))
        if bits >> at - 6 & 63 == len(modes) - 1:  # The count of the modes stands before them.
            found = modes.copy()
    return found


def _vorbis_start(data: Data, pages: list[_Page]) -> int:
    """The position of the first sample: what the first page states, less what it holds."""
    packets, page = _first_packets(data, pages)
    if len(packets) < 4 or page is pages[-1]:  # The position of a last page trims the end instead.
        return 0
    modes, exponents = _long_modes(packets[2]), little(packets[0], 28, 1)
    short, long = 1 << (exponents & 15), 1 << (exponents >> 4)
    mask = (1 << (len(modes) - 1).bit_length()) - 1
    blocks = [long if modes[(packet[0] >> 1 & mask) % len(modes)] else short for packet in packets[3:] if packet]
    return page.granule - sum((first + second) // 4 for first, second in pairwise(blocks))


def ogg(data: Data) -> Header:
    pages = list(_pages(data))
    streams = sum(bool(page.flags & _FIRST_PAGE) for page in pages)
    if any(page.flags & _FIRST_PAGE for page in pages[streams:]):
        raise joined()
    if pages and data.find(b"OggS\0", pages[-1].end) >= 0:
        raise damaged(f"there is no whole Ogg page at byte {pages[-1].end}")
    if not pages or not pages[-1].flags & _LAST_PAGE:
        raise truncated("its last Ogg page is missing")
    if streams > 1:
        return Header(needs_av="Ogg with several streams")
    head, granule = data[pages[0].body : pages[0].end], pages[-1].granule
    if head.startswith(b"\x01vorbis"):
        if (start := _vorbis_start(data, pages)) < 0:
            return Header(needs_av="Ogg Vorbis that was cut without encoding it again")
        channels, seconds = little(head, 11, 1), (granule - start) / max(little(head, 12, 4), 1)
    elif head.startswith(b"OpusHead"):
        channels, seconds = little(head, 9, 1), (granule - little(head, 10, 2)) / _OPUS_RATE
        if little(head, 18, 1) > 1:  # These are ambisonics, or channels with no stated meaning.
            return Header(seconds=seconds)
    else:
        return Header(needs_av="Ogg that holds neither Vorbis nor Opus")
    return Header(speakers=USUAL.get(channels), order=_VORBIS_PLACES.get(channels), seconds=seconds)
