"""Zimtohrli as a mean opinion score, through Google's package."""

from __future__ import annotations

from ..errors import require
from .record import Channel, Unmeasurable

ZIMTOHRLI_RATE = 48000
ZIMTOHRLI_TOLERANCE = 0.01  # Saving as 16-bit moves the score by up to 0.005.
_SHORTEST_SAFE_SECONDS = 0.25  # Under about 0.1 s the package corrupts the heap.
_LONGEST_SAFE_SECONDS = 120  # The package's memory grows with the square of the length, to 0.8 GB here.


def zimtohrli(channel: Channel) -> float:
    package = require("zimtohrli", "Zimtohrli", "zimtohrli")
    channel.require_seconds(_SHORTEST_SAFE_SECONDS, ZIMTOHRLI_RATE)
    if (seconds := len(channel) / ZIMTOHRLI_RATE) > _LONGEST_SAFE_SECONDS:
        raise Unmeasurable(
            f"the clip lasts {seconds:.1f} s, and past {_LONGEST_SAFE_SECONDS} s the zimtohrli package takes "
            "gigabytes: score it in shorter pieces"
        )
    channel.require_audible()  # The package would give silence a middling score.
    return float(package.mos_from_signals(channel.reference.read(), channel.processed.read()))
