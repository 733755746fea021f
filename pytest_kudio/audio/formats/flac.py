"""FLAC's header."""

from __future__ import annotations

import re

from ..speakers import of_mask
from .header import Data, Header, big

_COMMENTS = 4  # A metadata block of this type holds the tags.


def flac(data: Data) -> Header:
    at, is_last, mask = 4, False, None
    while not is_last and at + 4 <= len(data):
        is_last, end = data[at] >= 0x80, at + 4 + big(data, at + 1, 3)
        if data[at] & 0x7F == _COMMENTS:
            mask = re.search(rb"(?i)WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x([0-9a-f]+)", data[at:end])
        at = end
    bits = (big(data, 20, 2) >> 4 & 31) + 1
    return Header(
        needs_av="" if bits in (8, 16, 24) else f"{bits}-bit FLAC",
        speakers=of_mask(int(mask[1], 16)) if mask else None,
        bits=bits,
    )
