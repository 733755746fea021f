"""Telling the format from a file's first bytes. FFmpeg never guesses it, so it never follows a playlist."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from . import boxes, flac, mpeg, ogg, pcm
from .header import Data, Header, big, joined, truncated


@dataclass(frozen=True)
class Format:
    demuxer: str  # This is FFmpeg's name for it.
    signature: bytes
    suffixes: str
    _read_header: Callable[[Data], Header]
    unique_bytes: int = 0  # This many of a file's first bytes come again only where a second file starts.

    def header_of(self, data: Data) -> Header:
        if self.unique_bytes and data.find(data[: self.unique_bytes], 1) >= 0:
            raise joined()
        return self._read_header(data)


def _only_av(name: str) -> Callable[[Data], Header]:
    return lambda _: Header(needs_av=name)


def _after_adts_frame(data: Data, at: int) -> int | None:
    size = big(data, at + 3, 3) >> 5 & 0x1FFF
    return at + size if big(data, at, 2) & 0xFFF6 == 0xFFF0 and size >= 7 else None


def _adts(data: Data) -> Header:
    at = 0
    while end := _after_adts_frame(data, at):
        at = end
    if at > len(data):
        raise truncated("its last AAC frame is cut off")
    return Header(needs_av="AAC")


_MPEG = Format("mp3", b"", "mp3 mp2 mpga", lambda data: Header(mpeg=slice(0, len(data))))
_ADTS = Format("aac", b"", "aac adts", _adts)
_SIGNED = (
    Format("wav", rb"(RIFF|RIFX|RF64|BW64)....WAVE", "wav wave bwf rf64 bw64 amb", pcm.wav),
    Format("w64", rb"riff\x2e\x91\xcf\x11", "w64", pcm.wav),
    Format("aiff", rb"FORM....AIF[FC]", "aif aiff aifc", pcm.aiff),
    Format("caf", rb"caff\0\x01", "caf", pcm.caf, unique_bytes=12),
    Format("au", rb"\.snd|dns\.", "au snd", pcm.au),
    Format("nistsphere", rb"NIST_1A", "sph nist", pcm.sphere),
    Format("flac", rb"fLaC", "flac", flac.flac, unique_bytes=8),
    Format("ogg", rb"OggS", "ogg oga opus spx", ogg.ogg),
    Format("mov", rb"....ftyp", "m4a m4b mp4 mov 3gp", boxes.mp4),
    Format("matroska", rb"\x1a\x45\xdf\xa3", "webm weba mka mkv", boxes.matroska),
    Format("asf", rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "wma", boxes.asf, unique_bytes=16),
    Format("wv", rb"wvpk", "wv", _only_av("WavPack")),
    Format("tta", rb"TTA1", "tta", _only_av("TTA"), unique_bytes=10),
    Format("amr", rb"#!AMR", "amr awb", _only_av("AMR")),
    Format("voc", rb"Creative Voice File", "voc", _only_av("VOC"), unique_bytes=20),
)
_AC3 = (
    Format("ac3", rb"\x0b\x77...[\x00-\x57]", "ac3", _only_av("AC-3")),
    Format("eac3", rb"\x0b\x77...[\x58-\x87]", "eac3 ec3", _only_av("E-AC-3")),
)
_LIBSNDFILES_OTHERS = "8svx avr ircam paf pvf sf"  # libsndfile reads these too, and they mean nothing but audio.
SUFFIXES = frozenset(
    f".{suffix}"
    for suffixes in (_LIBSNDFILES_OTHERS, *(known.suffixes for known in (*_SIGNED, *_AC3, _MPEG, _ADTS)))
    for suffix in suffixes.split()
)


def signed_format(data: Data, among: tuple[Format, ...] = _SIGNED) -> Format | None:
    """The format whose signature the data has. By default only those count that raw PCM cannot match by chance."""
    return next((known for known in among if re.match(known.signature, data[:32], re.DOTALL)), None)


def format_of(data: Data) -> Format | None:
    if known := signed_format(data, _SIGNED + _AC3):
        return known
    second = _after_adts_frame(data, 0)
    if second and (third := _after_adts_frame(data, second)) and (third == len(data) or _after_adts_frame(data, third)):
        return _ADTS
    return None if mpeg.first_frame(data) is None else _MPEG
