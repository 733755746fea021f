"""A processor's frequency response, and how far noise could have moved it.

The processor gets a rising and a falling sweep. Their impulse responses agree in what is linear and steady, so their
mean is the response, and their difference is a sample of all the rest: noise, rounding and distortion.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.container import checked_rate, needed_rate
from ..audio.track import Track
from ..dsp.arrays import TINY, TINY_FLOAT32, Array, Floats, moving_mean, squared
from ..dsp.decibels import amplitudes_db
from ..dsp.frames import fast_length
from ..errors import AudioError, KudioWarning
from ..keywords import checked_number
from .figures import FLOOR_POWER
from .probe import Probe, Process
from .sine import kaiser

SWEEP_AMPLITUDE = 0.1  # This leaves 20 dB for a boost before anything clips.
QUICK_SWEEP_SECONDS, LONG_SWEEP_SECONDS = 1, 16  # The long sweep lowers the noise by 12 dB.
RING_OUT_SECONDS = (1, 3, 8, 32)  # The first of these silences follows the sweep, and the next if it still rings.
RUNG_OUT_SHARE = 1e-8  # A tail under this share of the output's peak has rung out.
RESIDUE_SHARE = 1e-4  # A tail that stays put under this share is a limit cycle, and no part of the response.
SHORTEST_WINDOW_SECONDS = 0.001  # At least this much is kept on each side of the impulse response's peak.
# Noise is averaged over this many independent frequencies, and then exceeds this many deviations at one in 10^8.
NOISE_AVERAGES, NOISE_DEVIATIONS = 32, 5
PRECISE_SHARE = 1e-3  # If noise may move a gain by more than this share, or 0.01 dB, the long sweep is played.
DEEP_STOPBAND_DB = -90.0  # Noise under this level needs no warning, because such a reading misleads nobody.
RESPONSE_FIGURES = ("gain_db", "phase_degrees", "group_delay_ms")
LOWEST_GAIN_DB = -300.0  # A gain of exactly zero reads as this.


@dataclass(frozen=True)
class Gains:
    """One channel's complex gain at some frequencies. Noise may have moved each by up to its `margin`."""

    hz: Floats
    gain: Array
    margin: Floats

    @property
    def db(self) -> Floats:
        return gain_db(np.abs(self.gain))

    @property
    def range_db(self) -> tuple[Floats, Floats]:
        """The lowest and the highest that the true gain can be."""
        return gain_db(np.abs(self.gain) - self.margin), gain_db(np.abs(self.gain) + self.margin)

    @property
    def degrees(self) -> Floats:
        return np.degrees(np.angle(self.gain))

    @property
    def margin_degrees(self) -> Floats:
        share = np.minimum(self.margin / (np.abs(self.gain) + TINY_FLOAT32), 1)
        return np.where(self.is_noise, 180, np.degrees(np.arcsin(share)))

    @property
    def is_noise(self) -> Array:
        return np.abs(self.gain) <= self.margin


def gain_db(amplitude: Array) -> Array:
    # The gain is rounded, so that a wire reads exactly 0 dB.
    return np.round(amplitudes_db(np.maximum(amplitude, 10 ** (LOWEST_GAIN_DB / 20))), 9) + 0.0


@dataclass(frozen=True)
class Delays:
    """One channel's group delay at some frequencies. Noise may have moved each by up to its `margin_ms`."""

    hz: Floats
    ms: Floats
    margin_ms: Floats

    def at(self, hz: Floats) -> Delays:
        return Delays(hz, np.interp(hz, self.hz, self.ms), np.interp(hz, self.hz, self.margin_ms))


@dataclass(frozen=True)
class ChannelResponse:
    """The path from the input to one output channel."""

    impulse: Floats  # Its peak is in the middle.
    delay: int  # The peak comes this many output samples late.
    output_sr: int
    grid: Gains  # Its frequencies are at most a quarter of a hertz apart.
    reaches: Array  # Each gain of the grid comes from this many samples on each side of the peak.

    def at(self, hz: float) -> Gains:
        nearest = min(round(hz / self.grid.hz[1]), len(self.grid.hz) - 1)
        part = _windowed(self.impulse, self.reaches[nearest])
        lags = np.arange(len(part)) - len(part) // 2 + self.delay
        turns = 2 * np.pi * hz / self.output_sr * lags
        gain = part @ np.cos(turns) - 1j * (part @ np.sin(turns))
        return Gains(np.array([hz]), np.array([gain]), self.grid.margin[[nearest]])

    def between(self, low_hz: float, high_hz: float) -> Gains:
        """Both ends, and the grid between them."""
        low, high, grid = self.at(low_hz), self.at(high_hz), self.grid
        inside = (grid.hz > low_hz) & (grid.hz < high_hz)
        return Gains(
            np.r_[low.hz, grid.hz[inside], high.hz],
            np.r_[low.gain, grid.gain[inside], high.gain],
            np.r_[low.margin, grid.margin[inside], high.margin],
        )

    def group_delay(self) -> Delays:
        """On the grid, from the turn of the phase between neighbours."""
        grid, peak_seconds = self.grid, self.delay / self.output_sr
        step = 2 * np.pi * grid.hz[1]
        seconds = -np.angle(grid.gain[1:] * grid.gain[:-1].conj() * np.exp(1j * step * peak_seconds)) / step
        # Neighbours that come from different windows differ by more than their phase, so such a pair does not count.
        counts = np.pad(self.reaches[1:] == self.reaches[:-1], 1).astype(float)
        weighted, pairs = np.pad(seconds, 1) * counts, counts[1:] + counts[:-1]
        ms = 1000 * (peak_seconds + (weighted[1:] + weighted[:-1]) / np.maximum(pairs, 1))
        # Noise turns the phase by its share of the gain, and at most as fast as the window is long.
        margin_ms = 1000 * grid.margin / (np.abs(grid.gain) + TINY_FLOAT32) * self.reaches / self.output_sr
        known = pairs > 0
        return Delays(grid.hz, np.interp(grid.hz, grid.hz[known], ms[known]), margin_ms)


class SweepProbe:
    """Plays a processor sweeps with silence on both sides, which is exact for a linear filter with any delay."""

    def __init__(
        self,
        process: Process,
        sr: float,
        output_sr: float | None = None,
        inputs: Iterable[float] | None = None,
        mix: Iterable[float] | None = None,
        ring_outs: Sequence[int] = RING_OUT_SECONDS,
    ) -> None:
        self.sr = needed_rate(sr, "a frequency response")
        self.output_sr = checked_rate(output_sr) or self.sr
        self.top_hz = min(self.sr, self.output_sr) / 2
        self.length_ratio = 1.0  # This is the last output's duration over its input's.
        self._probe = Probe(process, self.sr, self.output_sr, _weights(inputs, "inputs"), _weights(mix, "mix"))
        self._ring_outs = ring_outs

    def checked_frequency(self, stated: float) -> float:
        hz = checked_number(stated, "a frequency")
        if not 0 <= hz <= self.top_hz:
            raise ValueError(f"{hz:g} Hz is not between 0 Hz and half the rate ({self.top_hz:g} Hz)")
        return hz

    def responses(self) -> Iterator[list[ChannelResponse]]:
        """A quick measurement of each channel, and then a slow one with less noise, for a caller still in doubt."""
        rising = self._sweep(QUICK_SWEEP_SECONDS)
        padding, output = self._play_until_decayed(rising)
        yield self._measure(rising, padding, output, windowed=False)
        rising = self._sweep(LONG_SWEEP_SECONDS)
        yield self._measure(rising, padding, self._play(rising, padding), windowed=True)

    def _sweep(self, seconds: int) -> Floats:
        """A linear sweep, whose spectrum has no hole. It is exact in float32, for processors that convert.

        It stops at the lower half rate, or a resampler's aliases would fold onto its passband.
        """
        time = np.arange(seconds * self.sr) / self.sr
        return (SWEEP_AMPLITUDE * np.cos(np.pi * self.top_hz / seconds * time**2)).astype(np.float32).astype(float)

    def _padded(self, sweep: Floats, padding: int) -> Floats:
        """The first `padding` seconds show what the processor gives by itself, and the next any ringing ahead."""
        return np.pad(sweep, (2 * padding * self.sr, padding * self.sr))

    def _play(self, sweep: Floats, padding: int) -> Floats:
        padded = self._padded(sweep, padding)
        output = self._probe(padded)
        self.length_ratio = output.shape[1] / self.output_sr / (len(padded) / self.sr)
        # An offset that is there before the sweep is no gain at 0 Hz.
        return output - np.median(output[:, : padding * self.output_sr], axis=1, keepdims=True)

    def _play_until_decayed(self, sweep: Floats) -> tuple[int, Floats]:
        last_tail, last = math.inf, None
        for padding in self._ring_outs:
            output = self._play(sweep, padding)
            part = -(-output.shape[1] // 20)
            idle, end = (np.abs(samples).max(axis=1) for samples in (output[:, :part], output[:, -part:]))
            # An end that is no more than twice as loud as the start is steady noise.
            tail = np.max(np.where(end > 2 * idle, end, 0) / np.maximum(np.abs(output).max(axis=1), TINY))
            if last and last_tail / 2 < tail < RESIDUE_SHARE:  # The longer silence gained nothing.
                return last
            # The first step is too short to show that a slow decay falls.
            if tail < RUNG_OUT_SHARE or (tail > last_tail / 2 and padding > RING_OUT_SECONDS[1]):
                break
            last_tail, last = tail, (padding, output)
        return padding, output

    def _measure(self, rising: Floats, padding: int, output: Floats, windowed: bool) -> list[ChannelResponse]:
        sweeps, outputs = (rising, rising[::-1]), (output, self._play(rising[::-1], padding))
        seconds = math.ceil(max(output.shape[1] for output in outputs) / self.output_sr)
        # A processor may append its tail, which then lasts longer than the padding.
        ringing_seconds = fast_length(4 * max(padding, seconds - 2 * padding - len(rising) // self.sr)) / 4
        seconds = fast_length(max(seconds, 3 * padding + len(rising) // self.sr, round(4 * ringing_seconds)))
        first, second = (
            self._deconvolved(self._padded(sweep, padding), output, seconds)
            for sweep, output in zip(sweeps, outputs, strict=True)
        )
        # Deconvolution scales a steady sound by this much.
        idle_gain = 1 / (SWEEP_AMPLITUDE * self.output_sr * math.sqrt(len(rising) / self.sr / self.top_hz / 4))
        idles = [idle_gain * Track(channel).read(0, padding * self.output_sr) for channel in output]
        reaches = [round(ringing_seconds * self.output_sr)]
        while windowed and reaches[-1] >= 2 * max(SHORTEST_WINDOW_SECONDS * self.output_sr, 16):
            reaches.append(reaches[-1] // 2)
        means, errors = (first + second) / 2, (first - second) / 2
        return [
            _channel_response(mean, error, idle, _hidden_gain(channel, idle), reaches, self.output_sr)
            for mean, error, idle, channel in zip(means, errors, idles, output, strict=True)
        ]

    def _deconvolved(self, played: Floats, output: Floats, seconds: int) -> Floats:
        """Each channel's impulse response, at the output's rate. Negative lags wrap round to the end."""
        heard = np.fft.rfft(output, seconds * self.output_sr) / self.output_sr
        # Above its half rate the input's spectrum repeats, and an upsampler filters those images.
        transform = np.fft.fft if self.output_sr > self.sr else np.fft.rfft
        source = np.resize(transform(played, seconds * self.sr), heard.shape[1]) / self.sr
        return np.fft.irfft(heard / source, seconds * self.output_sr)


def _weights(stated: Iterable[float] | None, name: str) -> Floats | None:
    if stated is None:
        return None
    weights = [checked_number(gain, f"each of {name}") for gain in stated] if isinstance(stated, Iterable) else []
    if not any(weights):
        raise ValueError(f"{name} gives each channel's gain as a factor, such as (1, 0), and is not {stated!r}")
    return np.array(weights)


def _hidden_gain(output: Floats, idle: Floats) -> float:
    """The highest gain that could come out as zeros: rounding without dither loses all that is under one step."""
    if idle.any() or not output.any():
        return 0.0
    step = max(float(np.abs(output[output != 0]).min()), TINY_FLOAT32)
    is_rounded = np.abs(output / step - np.round(output / step)).max() < 0.01
    return step / SWEEP_AMPLITUDE if is_rounded else 0.0


def _channel_response(
    impulse: Floats, error: Floats, idle: Floats, hidden_gain: float, reaches: list[int], sr: int
) -> ChannelResponse:
    """Takes each frequency from the shortest window that leaves its gain as the longer windows have it.

    A shorter window lets in less noise, until it cuts off the response itself. This is the intersection of confidence
    intervals (Goldenshluger and Nemirovski, 1997).
    """
    peak, size = int(np.argmax(np.abs(impulse))), 4 * reaches[0]
    delay = peak - len(impulse) if peak > len(impulse) // 2 else peak
    impulse, error = (np.roll(samples, size // 2 - peak)[:size] for samples in (impulse, error))
    gain, margin = _windowed_gains(impulse, error, idle, reaches[0])
    chosen = np.full(len(gain), reaches[0])
    low, high = _real_and_imaginary(gain) - margin, _real_and_imaginary(gain) + margin
    longer_gain, longer_margin, longer_reach = gain.copy(), margin.copy(), reaches[0]
    for reach in reaches[1:]:
        shorter_gain, shorter_margin = _windowed_gains(impulse, error, idle, reach)
        low = np.maximum(low, _real_and_imaginary(shorter_gain) - shorter_margin)
        high = np.minimum(high, _real_and_imaginary(shorter_gain) + shorter_margin)
        # The last window that agrees may already cut a little, so it only vouches for the one before.
        agrees = (low <= high).all(axis=0)
        gain[agrees], margin[agrees], chosen[agrees] = longer_gain[agrees], longer_margin[agrees], longer_reach
        longer_gain, longer_margin, longer_reach = shorter_gain, shorter_margin, reach
    hz, margin = np.arange(len(gain), dtype=np.float64) * sr / size, np.maximum(margin, hidden_gain - np.abs(gain))
    return ChannelResponse(impulse, delay, sr, Gains(hz, gain * np.exp(-2j * np.pi * hz * delay / sr), margin), chosen)


def _real_and_imaginary(gain: Array) -> Floats:
    return np.stack([gain.real, gain.imag])


def _windowed_gains(impulse: Floats, error: Floats, idle: Floats, reach: int) -> tuple[Array, Floats]:
    """The gains that one window gives, with the peak as time zero, and their margins."""
    size, idle_reach = len(impulse), min(reach, len(idle) // 4)

    def spectrum(samples: Floats, reach: int) -> Array:
        part = _windowed(samples, reach)
        return np.fft.rfft(np.roll(np.pad(part, (0, size - len(part))), -len(part) // 2))

    def averaged(power: Floats, reach: int) -> Floats:
        return np.maximum(moving_mean(power, min(NOISE_AVERAGES * size // (3 * reach), size // 8)), 0)

    noise = averaged(squared(spectrum(error, reach)), reach)
    if not idle.any():
        return spectrum(impulse, reach), NOISE_DEVIATIONS * np.sqrt(noise)
    # Hum and seeded noise are alike in both outputs, and may cancel in their difference. The idle output shows them.
    idle_power, longer = squared(spectrum(idle, idle_reach)), reach / idle_reach
    noise = np.maximum(noise, averaged(idle_power, idle_reach) * longer)
    hum = np.sqrt(idle_power) * longer  # It is not averaged, which would hide a narrow line.
    return spectrum(impulse, reach), np.maximum(NOISE_DEVIATIONS * np.sqrt(noise), 2 * hum)


def _windowed(samples: Floats, reach: int) -> Floats:
    """The middle, unchanged for `reach` samples on each side, and faded out over as many again."""
    fade, middle = np.cumsum(kaiser(reach)), len(samples) // 2
    return samples[middle - 2 * reach : middle + 2 * reach] * np.r_[fade, np.ones(2 * reach), fade[::-1]]


def frequency_response(
    process: Process,
    sr: float,
    frequencies: Iterable[float],
    *,
    output_sr: float | None = None,
    figure: str = "gain_db",
    inputs: Iterable[float] | None = None,
    mix: Iterable[float] | None = None,
) -> Floats:
    """`gain_db`, `phase_degrees` or `group_delay_ms` at each frequency; (frequencies, channels) for several channels.

    `inputs` gives the sweep's gain on each input channel, such as (1, 0). `mix` sums the outputs by its gains first.
    """
    if figure not in RESPONSE_FIGURES:
        raise ValueError(wording.unknown("figure", figure, RESPONSE_FIGURES))
    probe = SweepProbe(process, sr, output_sr, inputs, mix)
    wanted = [probe.checked_frequency(hz) for hz in frequencies]
    for channels in probe.responses():
        if not any(channel.impulse.any() for channel in channels):
            raise AudioError("the output is silent: check that process returns its result")
        points = [channel.at(hz) for hz in wanted for channel in channels]
        if all(_is_precise(point) for point in points):
            break
    if lost := [point for point in points if point.is_noise[0] and point.range_db[1][0] > DEEP_STOPBAND_DB]:
        bounds = [f"{point.range_db[1][0]:.0f} dB at {point.hz[0]:g} Hz" for point in lost]
        message = f"the gain is lost in the output's noise, and is only known to be under {wording.listed(bounds)}"
        warnings.warn(message, KudioWarning, stacklevel=2)
    shape = len(wanted), len(channels)
    values = np.reshape([point.db if figure == "gain_db" else point.degrees for point in points], shape)
    if figure == "group_delay_ms":
        values = np.stack([channel.group_delay().at(np.array(wanted)).ms for channel in channels], axis=1)
    if figure != "gain_db":  # What is lost in noise has no phase.
        values[np.reshape([point.is_noise for point in points], shape).astype(bool)] = np.nan
    return values[:, 0] if len(channels) == 1 else values


def _is_precise(point: Gains) -> bool:
    return bool(point.margin[0] <= max(PRECISE_SHARE * abs(point.gain[0]), math.sqrt(FLOOR_POWER)))
