"""How large harmless rounding can be, to 16-bit integers and to 16-bit floats."""

from __future__ import annotations

import numpy as np

from .track import PCM16_STEP, Track

PCM16_POWER = PCM16_STEP**2 / 3  # Truncation errs by this much. Dither and rounding err by less.
FLOAT16_SHARE = 1e-7  # Rounding to float16 errs by 4e-8 of the signal's power.
OFF_GRID_SHARE = 1e-4  # See `pcm16_power`.
_GRID_SLACK_STEPS = 0.01  # A 16-bit value that was held as float32 lies this near its step.


def on_pcm16_grid(track: Track) -> bool:
    """Whether the samples are 16-bit values, at either customary full scale, perhaps held as float32."""

    def fits(scale: int) -> bool:
        steps = (block * scale for block in track.blocks(1 << 14))
        return all(np.abs(values - np.rint(values)).max() < _GRID_SLACK_STEPS for values in steps)

    return track.peak > PCM16_STEP / 2 and (track.is_pcm16 or fits(32768) or fits(32767))


def grid_of(track: Track) -> str:
    """`pcm16`, `float16` or `pcm24` if the samples have been rounded to that, and else `fine`."""
    if on_pcm16_grid(track):
        return "pcm16"
    if 0 < track.peak < float(np.finfo(np.float16).max):
        for name, rounded in (("float16", np.float16), ("pcm24", lambda block: np.round(block * 2**23) / 2**23)):
            if all(np.array_equal(rounded(block), block) for block in track.blocks(1 << 14)):
                return name
    return "fine"


def pcm16_power(signal_power: float, on_grid: bool) -> float:
    """The error power to forgive as 16-bit rounding.

    For audio that is not 16-bit it stays 40 dB under the signal, or nothing could fail on a quiet clip.
    """
    return PCM16_POWER if on_grid else min(PCM16_POWER, OFF_GRID_SHARE * signal_power)
