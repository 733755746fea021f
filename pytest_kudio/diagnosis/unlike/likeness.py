"""Rival accounts of how two waveforms differ: by a filter, by a wavering delay, or by their phases."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...audio.track import Track, shared_part
from ...clock import Clock
from ...dsp.arrays import Array, Floats, squared
from ...dsp.frames import frames_of, hann, power_of_two

FRAME_SECONDS = 0.032
MOST_FRAMES = 96  # more adds time, not accuracy
FURTHEST_SHARE = 1 / 12  # of a frame: how far a delay may waver
PAUSE_SHARE = 0.01  # of the mean frame's energy


@dataclass(frozen=True)
class Misfits:
    """The share of the output that each account leaves, in a typical frame."""

    filtered: float = 1.0
    wavering: float = 1.0
    rephased: float = 1.0
    swing_samples: float = 0.0  # the amplitude of the wavering, taken for a sine

    @classmethod
    def of(cls, model: Floats, observed: Floats, delay: int, clock: Clock) -> Misfits:
        x, y = shared_part(Track(model), Track(observed), delay)
        size = min(power_of_two(clock.samples(FRAME_SECONDS)), power_of_two(len(x) / 16))
        if size < 32 or x.silent or y.silent:
            return cls()
        hop = max(size // 2, len(x) // MOST_FRAMES)
        a, b = (np.fft.rfft(frames_of(z.centred().read() / z.variance**0.5, size, hop) * hann(size)) for z in (x, y))
        energies = squared(a).sum(axis=1)
        a, b = (z[energies >= PAUSE_SHARE * energies.mean()] for z in (a, b))
        cross, power, heard = b * a.conj(), squared(a).sum(axis=0) + 1e-200, squared(b).sum(axis=1) + 1e-200

        def left(errors: Array) -> float:
            return float(np.median(squared(errors).sum(axis=1) / heard))

        lags = _lags(cross * np.sign(cross.real.sum()))
        moved = a * np.exp(-2j * np.pi * lags[:, None] * np.fft.rfftfreq(size))
        return cls(
            left(b - a * cross.sum(axis=0) / power),
            left(b - moved * (b * moved.conj()).real.sum() / power.sum()),
            left(np.abs(b) - np.abs(a) * np.abs(cross).sum(axis=0) / power),
            float(np.ptp(np.quantile(lags, [0.25, 0.75])) / 2**0.5),
        )


def _lags(cross: Array) -> Floats:
    """Of each frame, to a quarter of a sample."""
    size = 8 * (cross.shape[1] - 1)
    near = np.arange(-int(FURTHEST_SHARE * size), int(FURTHEST_SHARE * size) + 1)
    return near[np.argmax(np.fft.irfft(cross.astype(np.complex64), size)[:, near], axis=1)] / 4
