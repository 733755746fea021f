"""The strongest sine in a clip, and the spectrum of what it leaves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..dsp.arrays import TINY, Floats, squared
from ..dsp.frames import fast_length
from ..dsp.peaks import parabolic_peak

KAISER_BETA = 20.0  # This puts the window's side lobes at -155 dB.
LOBE_BINS = 6.5  # The window's main lobe reaches this far on each side.
FIT_STEPS = 4  # Each step squares the error of the frequency, which starts at a hundredth of a bin.
SINE_PROMINENCE = 30.0  # A sine has this many times the median power nearby, as noise does in one bin of a billion.
NEARBY_BINS = 100


@lru_cache(maxsize=4)
def kaiser(size: int) -> Floats:
    """A Kaiser window with a sum of 1."""
    window = np.kaiser(size, KAISER_BETA)
    return window / window.sum()


@dataclass(frozen=True)
class Spectrum:
    """Squared amplitudes: a sine of amplitude 1 reads 1, on or off a bin."""

    hz: Floats
    power: Floats
    bin_hz: float

    @classmethod
    def of(cls, samples: Floats, sr: int) -> Spectrum:
        size, window = fast_length(2 * len(samples)), kaiser(len(samples))
        power = squared(2 * np.fft.rfft((samples - samples @ window) * window, size))
        return cls(np.linspace(0, sr / 2, len(power), dtype=np.float64), power, sr / len(samples))

    @property
    def lobe_hz(self) -> float:
        """Two sines that are closer than this cannot be told apart."""
        return LOBE_BINS * self.bin_hz

    def at(self, hz: Any) -> Any:
        """The power at any frequencies, interpolated between the bins."""
        index = np.clip(np.round(hz / self.hz[1]).astype(int), 1, len(self.hz) - 2)
        before, here, after = (self.power[index + step] for step in (-1, 0, 1))
        offset = hz / self.hz[1] - index
        return np.maximum(here + offset * (after - before) / 2 + offset**2 * (after + before - 2 * here) / 2, 0)

    def strongest(self, among: Any = True) -> tuple[float, float]:
        """The frequency and power of the highest peak."""
        power = self.power * among
        index = int(np.argmax(power[1:-1])) + 1
        before, here, after = np.log(self.power[index - 1 : index + 2] + TINY)
        offset = parabolic_peak(before, here, after).offset if here > max(before, after) else 0.0
        hz = float((index + offset) * self.hz[1])
        return hz, float(self.at(hz)) if power[index] else 0.0

    def stands_out(self, hz: float) -> bool:
        """Whether there is a sine there, and not just a peak of the noise or the skirt of an unsteady tone."""
        noise = np.median(self.power[np.abs(self.hz - hz) < NEARBY_BINS * self.bin_hz])
        beside = self.at(np.clip(hz + np.array([-1, 1]) * self.lobe_hz, 0, self.hz[-1])).min()
        return bool(self.at(hz) > SINE_PROMINENCE * max(noise, beside))


@dataclass(frozen=True)
class Sine:
    hz: float
    sr: int
    centre: float  # The phase is given at this sample.
    cosine: float
    sine: float
    offset: float

    @classmethod
    def fitted(cls, samples: Floats, sr: int) -> Sine:
        """The four-parameter fit of IEEE 1057, under a window, so that other sines do not pull it."""
        spectrum, centre = Spectrum.of(samples, sr), (len(samples) - 1) / 2
        hz, time = spectrum.strongest()[0], (np.arange(len(samples)) - centre) / len(samples)
        cosine = sine = offset = 0.0
        for _ in range(FIT_STEPS + 1):
            phase = 2 * np.pi * hz / spectrum.bin_hz * time
            cos, sin, amplitude = np.cos(phase), np.sin(phase), np.hypot(cosine, sine) or 1.0
            basis = np.stack([cos, sin, np.ones(len(time)), time * (sine * cos - cosine * sin) / amplitude])
            weighted = basis * kaiser(len(samples))
            cosine, sine, offset, turn = np.linalg.lstsq(weighted @ basis.T, weighted @ samples, rcond=1e-12)[0]
            hz += np.clip(turn / amplitude / (2 * np.pi), -0.5, 0.5) * spectrum.bin_hz
        return cls(float(hz), sr, centre, float(cosine), float(sine), float(offset))

    @property
    def power(self) -> float:
        """The squared amplitude, as in a `Spectrum`."""
        return max(self.cosine**2 + self.sine**2, 1e-200)  # Callers divide by it, so it stays well above TINY.

    def wave(self, start: int, stop: int) -> Floats:
        """The sine without its offset. Sample 0 is the first of those that were fitted."""
        phase = 2 * np.pi * self.hz / self.sr * (np.arange(start, stop) - self.centre)
        return self.cosine * np.cos(phase) + self.sine * np.sin(phase)

    def removed_from(self, samples: Floats, start: int = 0) -> Floats:
        return samples - self.offset - self.wave(start, start + len(samples))


def folded(hz: Any, sr: float) -> Any:
    """Where a frequency lands when it is sampled at this rate."""
    return np.abs(hz - sr * np.round(hz / sr))
