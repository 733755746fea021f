"""How large harmless rounding can be, to 16-bit integers and to 16-bit floats."""

from __future__ import annotations

import numpy as np

from .track import PCM16_STEP, Track

PCM16_POWER = PCM16_STEP**2 / 3  # truncation's error; dither's is a quarter, and rounding's a twelfth
FLOAT16_SHARE = 1e-7  # of the signal's power; float16's error is 4e-8
OFF_GRID_SHARE = 1e-4


def on_pcm16_grid(track: Track) -> bool:
    """Whether the samples are 16-bit values, at either customary full scale, perhaps held as float32."""

    def fits(scale: int) -> bool:
        return all(np.abs(block * scale - np.round(block * scale)).max() < 0.01 for block in track.blocks(1 << 14))

    return track.peak > PCM16_STEP / 2 and (fits(32768) or fits(32767))


def grid_of(track: Track) -> str:
    """`pcm16`, `float16` or `pcm24` if the samples have been rounded to that, and else `fine`."""
    if on_pcm16_grid(track):
        return "pcm16"
    if 0 < track.peak < 65504:
        for name, rounded in (("float16", np.float16), ("pcm24", lambda block: np.round(block * 2**23) / 2**23)):
            if all(np.array_equal(rounded(block), block) for block in track.blocks(1 << 14)):
                return name
    return "fine"


def pcm16_power(signal_power: float, on_grid: bool) -> float:
    """The error power to forgive as 16-bit rounding.

    For audio that is not 16-bit it stays 40 dB under the signal, or nothing could fail on a quiet clip.
    """
    return PCM16_POWER if on_grid else min(PCM16_POWER, OFF_GRID_SHARE * signal_power)
