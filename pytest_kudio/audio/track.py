"""One channel, read as float64 a block at a time, so that long audio is never copied whole."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..dsp.arrays import BLOCK_SAMPLES, Array, Floats, dot, spans

PCM16_STEP = 2.0**-15
FAINTEST_SAMPLE = 1e-60  # Smaller samples count as zero, since products of their squares would underflow.
LEAD_BLOCK_SAMPLES = 4096  # Most clips sound at once, so the search for the first sound reads little at a time.
FLOAT64_WOBBLE = 1e-12  # A constant that went through float64 arithmetic may vary by this share of itself.

Derived = TypeVar("Derived")


class Track:
    """A 1-D array of any sample type, seen as `(raw - zero) * scale` in float64."""

    def __init__(self, raw: Array, scale: float = 1.0, zero: float = 0.0) -> None:
        self._raw, self._scale, self._zero = raw, scale, zero
        self._derived: dict[object, Any] | None = None
        self.is_pcm16 = raw.dtype == np.int16 and (scale, zero) == (PCM16_STEP, 0)  # Known from the type alone.

    def __len__(self) -> int:
        return len(self._raw)

    def cut(self, start: int, stop: int) -> Track:
        if start <= 0 and stop >= len(self):
            return self
        return Track(self._raw[max(start, 0) : max(stop, 0)], self._scale, self._zero)

    def scaled(self, gain: float) -> Track:
        return Track(self._raw, self._scale * gain, self._zero)

    def centred(self) -> Track:
        return Track(self._raw, self._scale, self._zero + self.mean / self._scale)

    def held(self) -> Track:
        """A copy in float64, which is quick to read. Nobody can change its samples, so it keeps what is `derived`."""
        if self._derived is not None:
            return self
        copy = Track(self.read().copy())
        copy._derived, copy.is_pcm16 = {}, self.is_pcm16
        return copy

    def derived(self, function: Callable[..., Derived], *arguments: object) -> Derived:
        """`function(self, *arguments)`, which a `held` track works out only once. Do not change the result."""
        if self._derived is None:
            return function(self, *arguments)
        if (key := (function, *arguments)) not in self._derived:
            self._derived[key] = function(self, *arguments)
        return self._derived[key]

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        """Read-only samples, with zeros outside the track."""
        stop = len(self) if stop is None else stop
        block = np.ascontiguousarray(self._raw[max(start, 0) : max(stop, 0)], dtype=np.float64)
        if self._zero:
            block = block - self._zero
        if self._scale != 1:
            block = block * self._scale
        if len(block) < stop - start:
            padded = np.zeros(stop - start)
            padded[max(-start, 0) :][: len(block)] = block
            block = padded
        block = block.view()
        block.flags.writeable = False
        return block

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[Floats]:
        return (self.read(start, stop) for start, stop in spans(len(self), size))

    def cell_energies(self, cell: int) -> Floats:
        """The energy of each run of `cell` samples; the last may be shorter."""
        size = cell * max(1, BLOCK_SAMPLES // cell)
        return np.concatenate([np.add.reduceat(b * b, np.arange(0, len(b), cell)) for b in self.blocks(size)])

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest and highest sample; NaN if there is one."""
        ends = [(float(end) - self._zero) * self._scale for end in (self._raw.min(), self._raw.max())]
        return min(ends), max(ends)

    @property
    def peak(self) -> float:
        return max(map(abs, self.extremes))

    @cached_property
    def mean(self) -> float:
        return sum(float(block.sum()) for block in self.blocks()) / len(self)

    @cached_property
    def power(self) -> float:
        return sum(dot(block, block) for block in self.blocks()) / len(self)

    @cached_property
    def variance(self) -> float:
        if self.mean**2 < 0.5 * self.power:
            return self.power - self.mean**2
        return sum(dot(ac, ac) for ac in (block - self.mean for block in self.blocks())) / len(self)

    @cached_property
    def leading_zeros(self) -> int:
        """How many samples of digital silence come first."""
        for start, stop in spans(len(self), LEAD_BLOCK_SAMPLES):
            if len(sounding := np.flatnonzero(self.read(start, stop))):
                return start + int(sounding[0])
        return len(self)

    @property
    def silent(self) -> bool:
        """No sound: zeros, a constant, or values too small to square."""
        low, high = self.extremes
        return high - low <= max(FLOAT64_WOBBLE * self.peak, FAINTEST_SAMPLE)


def shared_part(reference: Track, processed: Track, delay: int = 0) -> tuple[Track, Track]:
    """The parts that coincide when `processed` is `delay` samples late."""
    start = max(-delay, 0)
    stop = max(min(len(reference), len(processed) - delay), start)
    return reference.cut(start, stop), processed.cut(start + delay, stop + delay)


def shared_silence(tracks: Sequence[Track]) -> int:
    """How many samples of digital silence all the tracks start with. It is 0 if one of them would have none left."""
    count = min(track.leading_zeros for track in tracks)
    return count if all(count < len(track) for track in tracks) else 0


def covariance(a: Track, b: Track) -> float:
    pairs = zip(a.blocks(), b.blocks(), strict=True)
    if a.mean**2 < a.variance and b.mean**2 < b.variance:
        return sum(dot(x, y) for x, y in pairs) / len(a) - a.mean * b.mean
    return sum(dot(x - a.mean, y - b.mean) for x, y in pairs) / len(a)


def correlation(a: Track, b: Track) -> float:
    """Pearson's coefficient of two tracks of one length; 0 if either has no sound."""
    if len(a) == 0 or a.variance <= 0 or b.variance <= 0:
        return 0.0
    return max(-1.0, min(1.0, covariance(a, b) / math.sqrt(a.variance) / math.sqrt(b.variance)))
