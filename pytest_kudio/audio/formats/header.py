"""What is known of a file before it is decoded."""

from __future__ import annotations

import mmap
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ...errors import AudioError
from ..container import MOST_LOADED_SAMPLES
from ..speakers import Speakers

Data: TypeAlias = bytes | mmap.mmap
Order: TypeAlias = Literal["little", "big"]

CONVERT = "convert it, for example with `ffmpeg -i INPUT OUTPUT.wav`"


@dataclass(frozen=True)
class Header:
    needs_av: str = ""  # This names the format, if libsndfile has no decoder for it or would misread it.
    speakers: Speakers | None = None  # They apply once the channels are in `order`.
    order: tuple[int, ...] | None = None  # For each channel in WAV's order, this is its index in libsndfile's.
    bits: int | None = None
    seconds: float | None = None  # If libsndfile arrives at another length, it has misread the file.
    # A writer to a pipe cannot go back to state the length. These are the offset of that field and its true bytes.
    true_length: tuple[int, bytes] | None = None
    mpeg: slice | None = None  # These bytes of the file are MPEG audio frames.


def number(data: Data, start: int, size: int, order: Order) -> int:
    return int.from_bytes(data[start : start + size], order)


def little(data: Data, start: int, size: int) -> int:
    return number(data, start, size, "little")


def big(data: Data, start: int, size: int) -> int:
    return number(data, start, size, "big")


def after_id3(data: Data, start: int = 0) -> int:
    while data[start : start + 3] == b"ID3":
        start += 10 + sum(byte << 7 * (3 - place) for place, byte in enumerate(data[start + 6 : start + 10]))
    return start


def truncated(reason: str) -> AudioError:
    return AudioError(f"is truncated ({reason}): write or fetch it again")


def damaged(reason: str) -> AudioError:
    return AudioError(f"is damaged or truncated ({reason}): write or fetch it again")


def cut_between_blocks(stated: int, held: int) -> AudioError:
    return AudioError(
        f"holds {held} of the {stated} frames that its header states, all in whole blocks. A cut with `ffmpeg -c copy` "
        f"leaves the old length in the header: if that is how it was made, {CONVERT}; if not, write or fetch it again"
    )


def joined() -> AudioError:
    return AudioError("is several files joined end to end: load each part, or decode them and join their samples")


def require_held(stated: int, held: int, what: str = "bytes of audio") -> None:
    if stated > held:
        raise truncated(f"its header promises {stated} {what} and it holds {max(held, 0)}")


def require_within_limit(samples: int) -> None:
    if samples > MOST_LOADED_SAMPLES:
        raise AudioError(f"has {samples:,} samples, past the limit of {MOST_LOADED_SAMPLES:,}: test an excerpt")
