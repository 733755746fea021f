"""`datasheet`: the figures of a processor, each read by one of the measurements."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .. import wording
from ..alignment.delay import measure_alignment
from ..audio.container import needed_rate
from ..audio.signals import Signals
from ..audio.track import Track, correlation
from ..dsp.arrays import Floats, rms_of, runs
from ..dsp.decibels import amplitude_db, power_db
from ..errors import AudioError
from ..measure.decay import decay_time
from ..measure.dynamics import LEAST_DYNAMICS_RATE, READ_FROM, LevelProbe
from ..measure.echoes import Arrival, read_arrivals
from ..measure.modulation import LEAST_DEPTH, LEAST_DEPTH_CENTS, Wobble, read_wobble
from ..measure.probe import Probe
from ..measure.response import ChannelResponse, SweepProbe
from ..measure.tone import ToneReading
from .figures import PURE_DB, text_of
from .probes import PROBE_TONE_HZ
from .processor import Processor, checked_processor

Readings: TypeAlias = Iterator[tuple[str, float]]
Section: TypeAlias = Callable[["Bench"], Readings]

HIGH_TONE_SHARE = 0.10414  # Like the probes' tone, it divides no usual rate. It is 4999 Hz at 48 kHz.
QUIET_AMPLITUDE, IMPULSE_AMPLITUDE = 0.1, 0.5
THIRD_OCTAVES_HZ = [
    round(base * decade) for decade in (1, 10, 100, 1000) for base in (20, 25, 31.5, 40, 50, 63, 80, 100, 125, 160)
]
OCTAVES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
TOP_RATE_SHARE = 0.45
SURE_SHARE = 0.1  # A gain that noise or distortion may have moved by more than this share is absent.
CORNER_DB, MOST_CORNERS = 10 * np.log10(2), 4  # A response with more -3 dB points is a comb's or a room's.
PHASE_RANGE_DB = 40  # Further under the highest gain, the group delay says nothing of the sound.
THD_LEVELS_DB = (-40, -20, -1)
CURVE_LEVELS_DB = range(-72, 1, 6)
LINEAR_DB = 0.2  # A processor whose gain differs by less between three levels has no curve.
INSTANT_MS = 2.0  # A gain that settles this fast both ways is a waveshaper's, behind a filter at most.
IMPULSE_CLIP_SECONDS = (4, 16)  # The second is played if the response has not died away in the first.
WOBBLE_SECONDS, SETTLING_SECONDS = (5, 25), 1  # The second is played if the tone changes, and no period shows.
ENDED_SHARE = 1e-6  # An impulse response ends where it stays under this share of its peak.
SHORTEST_DECAY_SECONDS = 0.05  # A shorter decay is the ringing of a filter.
LISTED_ECHOES = 3
WIDEST_DECAY_STEP_SECONDS = 0.1  # Echoes that lie further apart are heard one by one, and not as a decay.
LEAST_LISTED_CENTS = 2.0
# A pitch shifter's output holds no copy of its input, so these figures would only read its grains.
WAVEFORM_FIGURES = ("latency", "polarity", "echo", "pre-delay", "group delay")
# A latency is listed if the output correlates this well with the noise, or if the impulse peaks this soon after it.
NOISE_CORRELATION, RISE_SECONDS = 0.05, 0.01


class Datasheet(Mapping[str, float]):
    """Figures by name, such as `sheet["decay"]` and `sheet["gain at 1000 Hz"]`. It prints as a table."""

    def __init__(self, values: Mapping[str, float]) -> None:
        self._values = dict(values)

    def __getitem__(self, key: str) -> float:
        if key not in self._values:
            raise KeyError(f"{key!r} does not apply, or lies under the noise. Print the datasheet to see its figures")
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{key:{width}}  {text_of(key, value)}" for key, value in self.items())


def datasheet(processor: Processor, sr: float) -> Datasheet:
    """Measure a processor at its defaults. A figure that does not apply, or lies under the noise floor, is absent."""
    bench = Bench(checked_processor(processor, "datasheet"), needed_rate(sr, "a datasheet"))
    sheet = Datasheet(bench.read(Bench.SECTIONS))
    if not any(key.startswith(("gain", "echo", "curve")) for key in sheet) and not np.any(bench.impulse_responses):
        raise AudioError("the output is silent: check that the processor returns its result")
    return sheet


class Bench:
    """One processor at one rate. Each section plays its own signals, so that a caller can ask for only some."""

    def __init__(self, processor: Processor, sr: int) -> None:
        if sr < LEAST_DYNAMICS_RATE:
            raise ValueError(f"a datasheet needs a rate of {LEAST_DYNAMICS_RATE} Hz or more, not {sr}")
        self.processor, self.sr, self._signals = processor, sr, Signals(sr)
        self._play = Probe(processor, sr, sr)
        # The aliases of this tone land on its harmonics, and so cannot beat with it.
        self._wobble_hz = sr / round(sr / PROBE_TONE_HZ)

    def read(self, sections: Iterable[Section]) -> dict[str, float]:
        figures = {key: float(f"{value:.6g}") + 0.0 for section in sections for key, value in section(self)}
        absent = WAVEFORM_FIGURES if "pitch" in figures else ()
        return {key: value for key, value in figures.items() if not key.startswith(absent)}

    def broadband(self) -> Readings:
        """Each input gets a noise of its own."""
        inputs = self._signals.white_noise(1, channels=self.processor.channels).reshape(self.sr, -1)
        inputs = np.linalg.qr(inputs)[0] * QUIET_AMPLITUDE * np.sqrt(self.sr)  # They are then exactly unrelated.
        outputs = self._play(np.pad(inputs, ((0, self.sr), (0, 0))).squeeze())
        outputs = outputs - np.median(outputs, axis=1, keepdims=True)
        for index, (on, output) in enumerate(_named(outputs)):
            if (gain_db := power_db(np.sum(output**2) / np.sum(inputs[:, 0] ** 2))) > PURE_DB:
                yield f"gain{on}", gain_db
                yield from self._timing(Track(inputs[:, index % inputs.shape[1]]), Track(output), index, on)
        if len(outputs) > 1 and outputs[0].any() and outputs[1].any():
            yield "width", round(correlation(Track(outputs[0]), Track(outputs[1])), 6)

    def _timing(self, given: Track, output: Track, index: int, on: str) -> Readings:
        arrivals, _ = self._arrivals[index]
        found, rise = measure_alignment(given, output, self.sr), RISE_SECONDS * self.sr
        if len(arrivals) > 1 and found.delay >= (arrivals[0].sample + arrivals[1].sample) / 2:  # An echo is louder.
            yield f"latency{on}", arrivals[0].sample
            yield f"polarity{on}", np.sign(self.impulse_responses[index, arrivals[0].sample])
        elif found.correlation > NOISE_CORRELATION or (arrivals and 0 <= arrivals[0].sample - found.delay < rise):
            yield f"latency{on}", found.measured_delay
            yield f"polarity{on}", -1 if found.inverted else 1

    def response(self, most_inputs: int | None = None) -> Readings:
        count = self.processor.channels
        for source, inputs in enumerate(np.eye(count)[:most_inputs]):
            for responses in SweepProbe(self.processor, self.sr, inputs=inputs, ring_outs=(1,)).responses():
                # The slow sweep lowers steady noise, but does nothing for distortion, modulation or a long tail.
                if not self._is_noisy or all(map(_has_sure_corners, responses)):
                    break
            for (on, _), (index, response) in zip(_named(responses), enumerate(responses), strict=True):
                if count > 1 and (source or index):
                    on = f", {_channel(source, count)} to {_channel(index, len(responses))}"
                yield from _response_figures(response, on, TOP_RATE_SHARE * self.sr)

    @cached_property
    def _is_noisy(self) -> bool:
        return any(key.startswith("noise floor") for key, _ in self.idle())

    @cached_property
    def impulse_responses(self) -> Floats:
        for seconds in IMPULSE_CLIP_SECONDS:
            outputs = self._play(self._signals.impulse(seconds, amplitude=IMPULSE_AMPLITUDE)) / IMPULSE_AMPLITUDE
            outputs -= np.median(outputs[:, -self.sr // 4 :], axis=1, keepdims=True)
            middle, end = (np.abs(part).max() for part in np.array_split(outputs, 4, axis=1)[1::2])
            if outputs.any() and (end <= np.abs(outputs).max() * 1e-3 or end > 0.8 * middle > 0):
                break
        return outputs

    @cached_property
    def _arrivals(self) -> list[tuple[list[Arrival], bool]]:
        return [read_arrivals(response, self.sr) for response in self.impulse_responses]

    def first_arrival(self) -> int:
        """In samples, on the first channel."""
        return next((arrival.sample for arrival in self._arrivals[0][0]), 0)

    def echoes(self) -> Readings:
        for on, (arrivals, are_distinct) in _named(self._arrivals):
            for number, echo in enumerate(arrivals[1 : 1 + (LISTED_ECHOES if are_distinct else 1)], 1):
                ms = 1000 * (echo.sample - arrivals[0].sample) / self.sr
                yield f"echo time{_numbered(number)}{on}" if are_distinct else f"pre-delay{on}", ms
                if are_distinct:
                    yield f"echo level{_numbered(number)}{on}", power_db(echo.energy)

    def decay(self, bands: Iterable[int | None] = (None, *OCTAVES_HZ)) -> Readings:
        for (on, response), (arrivals, are_distinct) in zip(
            _named(self.impulse_responses), self._arrivals, strict=True
        ):
            sounding = np.flatnonzero(np.abs(response) > ENDED_SHARE * np.abs(response).max())
            if not len(sounding) or np.ptp(sounding) < SHORTEST_DECAY_SECONDS * self.sr:
                continue
            gaps = np.diff([arrival.sample for arrival in arrivals])
            if are_distinct and (len(gaps) < LISTED_ECHOES or gaps.mean() > WIDEST_DECAY_STEP_SECONDS * self.sr):
                continue
            for band in bands:
                if band is None or band * np.sqrt(2) < self.sr / 2:
                    with suppress(AudioError):  # It has no steady decay.
                        seconds = decay_time(response[: sounding[-1] + 1], self.sr, band=band)
                        if seconds >= SHORTEST_DECAY_SECONDS:
                            yield f"decay{f' at {band} Hz' if band else ''}{on}", seconds

    @cached_property
    def _wobbles(self) -> list[Wobble | None]:
        for seconds in WOBBLE_SECONDS:
            outputs = self._play(self._signals.sine(self._wobble_hz, seconds, amplitude=QUIET_AMPLITUDE))
            steady = outputs[:, SETTLING_SECONDS * self.sr : seconds * self.sr]
            wobbles = [read_wobble(output, self.sr) if len(output) > self.sr else None for output in steady]
            if not any(wobble and wobble.is_restless and not wobble.rate_hz for wobble in wobbles):
                break
        return wobbles

    def modulation(self) -> Readings:
        for on, wobble in _named(self._wobbles):
            if wobble is None:
                continue
            cents = 1200 * np.log2(wobble.hz / self._wobble_hz)
            if abs(cents) > max(LEAST_LISTED_CENTS, wobble.depth_cents / 2 if wobble.is_restless else 0):
                yield f"pitch{on}", cents
            elif wobble.rate_hz:  # A pitch shifter's own flutter is no modulation.
                yield f"modulation rate{on}", wobble.rate_hz
                if wobble.depth > LEAST_DEPTH:
                    yield f"modulation depth{on}", 100 * wobble.depth
                if wobble.depth_cents > LEAST_DEPTH_CENTS:
                    yield f"modulation of pitch{on}", wobble.depth_cents

    def dynamics(self, levels_db: Iterable[int] = CURVE_LEVELS_DB) -> Readings:
        """A level that does not settle, as under a tremolo, gives no figure."""
        probe = LevelProbe(self.processor, self.sr, levels_db, holds=(1, 4))
        with suppress(AudioError):
            gains_db = np.array([probe.steady_db(level) - level for level in (-60, -30, 0)])
            if np.ptp(gains_db, axis=0).max() < LINEAR_DB:
                return
            for level, outputs_db in probe.curve().items():
                yield from ((f"curve at {level:g} dBFS{on}", db) for on, db in _named(outputs_db) if db > PURE_DB)
            for on, (attack, release) in _named(probe.moves()):
                settled_ms = 1000 * READ_FROM * len(attack.gain_db) / self.sr  # A later crossing is only scatter.
                if (
                    attack.ms is not None
                    and release.ms is not None
                    and INSTANT_MS < max(attack.ms, release.ms) < settled_ms
                ):
                    yield f"attack{on}", attack.ms
                    yield f"release{on}", release.ms

    def distortion(self) -> Readings:
        for level_db in THD_LEVELS_DB:
            for on, tone in self._tones(PROBE_TONE_HZ, level_db):
                clear = [
                    power for order, power in tone.harmonics.items() if tone.spectrum.stands_out(order * PROBE_TONE_HZ)
                ]
                if (thd_db := power_db(sum(clear))) > PURE_DB:
                    yield f"THD at {level_db} dBFS{on}", thd_db
        for on, tone in self._tones(round(HIGH_TONE_SHARE * self.sr), THD_LEVELS_DB[-1]):
            hz, power = tone.inharmonic
            if power_db(power) > PURE_DB and tone.spectrum.stands_out(hz) and tone.folded_order(hz):
                yield f"aliasing{on}", power_db(power)

    def _tones(self, hz: float, level_db: float) -> Iterator[tuple[str, ToneReading]]:
        outputs = self._play(self._signals.sine(hz, 1, amplitude=10 ** (level_db / 20)))
        for on, output in _named(outputs[:, 5 * self.sr // 8 : 7 * self.sr // 8]):
            if len(output) >= self.sr // 8 and output.any():
                tone = ToneReading.of(output, self.sr)
                if abs(tone.sine.hz - hz) < tone.spectrum.bin_hz:
                    yield on, tone

    def idle(self) -> Readings:
        for on, output in _named(self._play(self._signals.silence(1))):
            settled = output[len(output) // 2 :]
            for name, size in (("noise floor", np.sqrt(2) * rms_of(settled - settled.mean())), ("DC", settled.mean())):
                by_chance = 5 * settled.std() / np.sqrt(len(settled))
                if abs(size) > by_chance and amplitude_db(size) > PURE_DB:
                    yield name + on, amplitude_db(size)

    SECTIONS = (broadband, idle, distortion, dynamics, decay, echoes, modulation, response)


def _has_sure_corners(response: ChannelResponse) -> bool:
    return bool(np.median(response.grid.margin) < SURE_SHARE**2 * np.abs(response.grid.gain).max())


def _response_figures(response: ChannelResponse, on: str, top_hz: float) -> Readings:
    grid = response.grid
    inside = (grid.hz >= THIRD_OCTAVES_HZ[0] / 2) & (grid.hz <= top_hz)
    hz, gains_db = grid.hz[inside], grid.db[inside]
    is_sure = (grid.margin <= SURE_SHARE * np.abs(grid.gain))[inside] & (gains_db > PURE_DB)
    if not is_sure.any():
        return
    highest_db = gains_db[is_sure].max()
    passing = runs(gains_db > highest_db - CORNER_DB)
    edges = [edge for edge in itertools.chain(*passing) if 0 < edge < len(hz)]
    if len(edges) <= MOST_CORNERS:
        for number, edge in enumerate(edges, 1):
            if is_sure[edge]:
                share = (highest_db - CORNER_DB - gains_db[edge - 1]) / (gains_db[edge] - gains_db[edge - 1])
                yield f"corner{_numbered(number)}{on}", hz[edge - 1] + share * (hz[edge] - hz[edge - 1])
    places = {at: int(np.searchsorted(hz, at - 1e-6)) for at in THIRD_OCTAVES_HZ if at <= hz[-1]}
    yield from ((f"gain at {at} Hz{on}", gains_db[index]) for at, index in places.items() if is_sure[index])
    if len(edges) > MOST_CORNERS:  # The group delay of a comb or a room scatters from one hertz to the next.
        return
    delays_ms = response.group_delay().ms[inside]
    for at in OCTAVES_HZ:
        if at in places and is_sure[places[at]] and gains_db[places[at]] > highest_db - PHASE_RANGE_DB:
            yield f"group delay at {at} Hz{on}", round(delays_ms[places[at]], 4)


def _named(channels: Any) -> list[tuple[str, Any]]:
    """Each channel's item, with its part of a key."""
    return [(f", {_channel(index, len(channels))}" * bool(index), item) for index, item in enumerate(channels)]


def _numbered(number: int) -> str:
    return f" {number}" * (number > 1)


def _channel(index: int, count: int) -> str:
    return wording.channel(index, count, "mono").removesuffix(" channel")
