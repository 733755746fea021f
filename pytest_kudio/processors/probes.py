"""The signals whose outputs a processor's golden holds. They are fixed by docs/internals/golden-format.md."""

from __future__ import annotations

import numpy as np

from ..audio.container import Audio
from ..audio.signals import Signals
from ..dsp.arrays import Floats
from .processor import Processor

PROBE_TONE_HZ = 997
# Each of these is a level in dBFS at a time in seconds. They are two probes, or the loud part would hide the quiet one.
LOUD_LEVELS = ((0, -50), (1.5, 0), (1.5, -50), (2.5, -50), (2.5, -6), (3, -6), (3, -30), (4, -30))
QUIET_LEVELS = ((0, -90), (1.5, -40))
# This probe alone is played in blocks, which shows state that is not carried over. They are long enough for any frame.
BLOCKS_PROBE, BLOCKS = "blocks", 10


def probe_signals(sr: int, channels: int) -> dict[str, Floats]:
    """By name, as (frames, channels)."""
    signals, gains = Signals(sr), 0.5 ** np.arange(channels)

    def tone(levels: tuple[tuple[float, float], ...]) -> Floats:
        sine = signals.sine(PROBE_TONE_HZ, levels[-1][0], amplitude=1)
        return np.outer(sine * 10 ** (np.interp(np.arange(len(sine)) / sr, *np.transpose(levels)) / 20), gains)

    noise = signals.white_noise(1, channels=channels).reshape(sr, channels)
    return {
        "noise": np.pad(noise, ((0, sr), (0, 0))),
        "sweep": np.outer(signals.sweep(2), gains),
        "levels": tone(LOUD_LEVELS),
        "quiet": tone(QUIET_LEVELS),
        "impulse": np.outer(signals.impulse(10, at=0.1, amplitude=0.5), gains),  # It is long, for a long delay line.
        BLOCKS_PROBE: np.outer(signals.sweep(1)[: sr // BLOCKS * BLOCKS], gains),
    }


def played(processor: Processor, name: str, signal: Floats, sr: int) -> Audio:
    """A fresh instance's output for a probe."""
    instance = processor.start(sr)
    output = instance.play(signal, [sr // BLOCKS]) if name == BLOCKS_PROBE else instance.render(signal)
    return Audio(output, sr, time_axis=0)
