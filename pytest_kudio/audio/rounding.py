"""How large harmless rounding can be, to 16-bit integers and to 16-bit floats."""

from __future__ import annotations

import numpy as np

from .track import PCM16_STEP, Track

PCM16_POWER = PCM16_STEP**2 / 3  # truncation's error; dither's is a quarter, and rounding's a twelfth
FLOAT16_SHARE = 1e-7  # of the signal's power; float16's error is 4e-8
OFF_GRID_SHARE = 1e-4


def on_pcm16_grid(track: Track) -> bool:
    """Whether the samples are 16-bit values, at either customary full scale, perhaps held as float32."""
    return any(
        all(np.abs(steps - np.round(steps)).max() < 0.01 for steps in (block * scale for block in track.blocks()))
        for scale in (32768, 32767)
    ) and track.peak > PCM16_STEP / 2


def pcm16_power(signal_power: float, on_grid: bool) -> float:
    """The error power to forgive as 16-bit rounding.

    For audio that is not 16-bit it stays 40 dB under the signal, or nothing could fail on a quiet clip.
    """
    return PCM16_POWER if on_grid else min(PCM16_POWER, OFF_GRID_SHARE * signal_power)
