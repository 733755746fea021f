"""Zimtohrli as a mean opinion score, through Google's package."""

from __future__ import annotations

from ..errors import require
from .record import Channel, Unmeasurable

SR = 48000
TOLERANCE = 0.01  # saving as 16-bit moves it by up to 0.005
MIN_SECONDS = 0.25  # under about 0.1 s the package corrupts the heap
MAX_SECONDS = 120  # its time warping takes memory by the square of the length: 0.8 GB here


def zimtohrli(channel: Channel) -> float:
    package = require("zimtohrli", "Zimtohrli", "zimtohrli")
    channel.require_seconds(MIN_SECONDS, SR)
    if (seconds := len(channel) / SR) > MAX_SECONDS:
        raise Unmeasurable(
            f"the clip lasts {seconds:.1f} s, and past {MAX_SECONDS} s the zimtohrli package takes gigabytes: "
            "score it in shorter pieces"
        )
    channel.require_audible()  # the package gives silence a middling score
    return float(package.mos_from_signals(channel.reference.read(), channel.processed.read()))
