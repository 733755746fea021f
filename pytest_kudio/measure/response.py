"""A processor's frequency response, from one sweep."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..audio.container import AudioLike, checked_rate, needed_rate
from ..audio.pair import as_audio, require_usable
from ..audio.track import Track
from ..dsp.arrays import Floats
from ..dsp.frames import fast_length
from ..errors import AudioError

AMPLITUDE = 0.1  # leaves 20 dB for a boost before anything clips
PADDING_SECONDS = (
    1,
    8,
    32,
)  # of silence on each side of the sweep: the next is tried while the output still rings
DECAYED_SHARE = 1e-8  # of the output's peak
FLOOR_DB = -300.0


@dataclass(frozen=True)
class Response:
    """Output over input. The sweep has silence on both sides, so this is exact for a linear filter with any delay."""

    sweep: Floats
    outputs: Floats  # (channels, time)
    sr: int
    output_sr: int

    @classmethod
    def measure(
        cls,
        process: Callable[[Any], AudioLike],
        sr: float,
        output_sr: float | None,
        needed_hz: Iterable[float],
    ) -> Response:
        rate = needed_rate(checked_rate(sr), "a frequency response")
        output_rate = checked_rate(output_sr) or rate
        for hz in needed_hz:
            if not 0 <= hz <= min(rate, output_rate) / 2:
                raise ValueError(f"{hz:g} Hz is not between 0 Hz and half the rate ({min(rate, output_rate) / 2:g} Hz)")
        # Linear in frequency, so its spectrum has no hole; and exact in float32, for processors that convert.
        # It stops at the lower of the two half rates, or a resampler's aliases would fold onto its passband.
        reach = min(output_rate / rate, 1)
        chirp = (AMPLITUDE * np.cos(reach * np.pi * np.arange(rate) ** 2 / (2 * rate))).astype(np.float32).astype(float)
        last_tail = np.inf
        for seconds in PADDING_SECONDS:
            sweep = np.pad(chirp, seconds * rate)
            output = as_audio(process(sweep.copy()))
            require_usable(output, "the output")
            tail = max(Track(t.read(len(t) * 15 // 16)).peak / (t.peak or 1) for t in output.tracks)
            if tail < DECAYED_SHARE or tail > 0.5 * last_tail:  # rung out, or steady noise
                break
            last_tail = tail
        if all(track.silent for track in output.tracks):
            raise AudioError("the output is silent: check that process returns its result")
        return cls(sweep, np.stack([track.read() for track in output.tracks]), rate, output_rate)

    @property
    def top_hz(self) -> float:
        return min(self.sr, self.output_sr) / 2

    @property
    def length_ratio(self) -> float:
        return self.outputs.shape[1] / self.output_sr / (len(self.sweep) / self.sr)

    def at(self, hz: float) -> Floats:
        """Each channel's gain in dB."""
        sides = ((self.outputs, self.output_sr), (self.sweep, self.sr))
        output, source = (np.abs(x @ np.exp(-2j * np.pi * hz / sr * np.arange(x.shape[-1]))) / sr for x, sr in sides)
        return _decibels(output / source)

    def between(self, low_hz: float, high_hz: float) -> tuple[Floats, Floats]:
        """Frequencies a fraction of a hertz apart, with both ends, and (channels, frequencies) of gains in dB."""
        if low_hz == high_hz:
            return np.array([low_hz]), self.at(low_hz)[:, None]
        seconds = fast_length(int(max(len(self.sweep) / self.sr, self.outputs.shape[1] / self.output_sr)) + 1)
        bins = np.arange(int(low_hz * seconds) + 1, int(np.ceil(high_hz * seconds)))
        sides = ((self.outputs, self.output_sr), (self.sweep, self.sr))
        output, source = (np.abs(np.fft.rfft(x, seconds * sr)[..., bins]) / sr for x, sr in sides)
        gains = np.column_stack([self.at(low_hz), _decibels(output / source), self.at(high_hz)])
        return np.r_[low_hz, bins / seconds, high_hz], gains


def _decibels(gain: Floats) -> Floats:
    return 20 * np.log10(np.maximum(gain, 10 ** (FLOOR_DB / 20)))


def frequency_response(
    process: Callable[[Any], AudioLike],
    sr: float,
    frequencies: Iterable[float],
    *,
    output_sr: float | None = None,
) -> Floats:
    """The gain of `process(samples)` in dB at each frequency; (frequencies, channels) for several channels."""
    wanted = list(frequencies)
    response = Response.measure(process, sr, output_sr, wanted)
    gains = np.array([response.at(hz) for hz in wanted]).reshape(len(wanted), len(response.outputs))
    return gains[:, 0] if len(response.outputs) == 1 else gains
