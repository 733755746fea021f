"""`assert_frequency_response`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .. import finding_of, wording
from ..audio.pair import side
from ..dsp.arrays import Array, Floats
from ..errors import AudioError
from ..findings import Finding
from ..measure.figures import FLOOR_POWER
from ..measure.probe import Process
from ..measure.response import ChannelResponse, Gains, SweepProbe, gain_db
from ..results import Breach, Curve, Plot
from ..verdict import Verdict, conclude, failed, judged, passed
from .limits import LEVEL_TOLERANCE_DB, Limit, NamedChannel, each_channel, hz_text, level_tolerance
from .phase import PhaseReading, delay_limit, phase_limit, phase_plots
from .plots import PLOTTED_POINTS, telling_points

__tracebackhide__ = True

# It holds {hz: dB} and {(low, high): (min_db, max_db)}, in any mix. Mapping's key type allows no narrower union.
# A list has one such mapping for each output, or None for an output with no limits.
Expectation: TypeAlias = Mapping[Any, Any] | Sequence[Mapping[Any, Any] | None]

MAPS_FREQUENCIES = "maps frequencies to gains or other limits, as in {1000: -3, (0, 200): (None, -40)}"
LOWEST_PLOTTED_HZ = 10.0
# A ceiling this low over a band this wide is no filter's stopband. It asks for quiet, as a limit on crosstalk does.
QUIET_GAIN_DB, QUIET_BAND_HZ = -40.0, (100, 3400)


@dataclass(frozen=True)
class _BandLimit:
    low_hz: float
    high_hz: float
    limit: Limit
    output: int | None  # None stands for every output.

    def holds_for(self, index: int) -> bool:
        return self.output in (None, index)

    def span(self, lowest_hz: float) -> tuple[float, float]:
        return max(self.low_hz, lowest_hz), max(self.high_hz, lowest_hz)

    @property
    def asks_for_quiet(self) -> bool:
        is_wide = self.low_hz <= QUIET_BAND_HZ[0] and self.high_hz >= QUIET_BAND_HZ[1]
        return is_wide and self.limit.unit == "dB" and self.limit.high <= QUIET_GAIN_DB


@dataclass(frozen=True)
class _Breach:
    """The worst frequency of one band on one channel."""

    channel: NamedChannel
    band: _BandLimit
    gains: Gains
    worst: int
    noise_db: float | None = None  # It is given where the noise leaves open whether the limit is kept.

    @property
    def hz(self) -> float:
        return float(self.gains.hz[self.worst])

    @property
    def gain_db(self) -> float:
        return float(self.gains.db[self.worst])

    def judged_points(self, count: int) -> dict[float, float]:
        """The gains that keep the limit least well. A notch or a ripple may lie between the points of the record."""
        kept = [*telling_points(self.band.limit.excess(self.gains.db), max(count, 1)), self.worst]
        return dict(zip(self.gains.hz[kept].tolist(), self.gains.db[kept].tolist(), strict=True))

    def mark(self, lowest_hz: float) -> Breach:
        """Where the noise leaves the verdict open, the mark is at the gain that it could hide."""
        limit, value, label = self.band.limit, self.gain_db, f"{{}} at {hz_text(self.hz)}{self.channel.suffix}"
        if self.noise_db is not None:
            lowest, highest = (ends[self.worst] for ends in self.gains.range_db)
            value, label = highest if highest > limit.high else lowest, f"noise may hide {label}"
        return limit.missed_at(max(self.hz, lowest_hz), value, self.band.span(lowest_hz), label)

    @property
    def finding(self) -> Finding:
        low, high = self.band.low_hz, self.band.high_hz
        limit = f"{self.band.limit}{f' from {low:g} to {high:g} Hz' if low < high else ''}"
        if self.noise_db is None:
            found = finding_of.missed_limit("filter", f"{self}, and should be {limit}", self.hz)
        else:
            noise = f"noise reaches {self.noise_db:.0f} dB there, so a limit of {limit} cannot be measured"
            found = finding_of.missed_limit("noise", f"{self}, but {noise}", -self.noise_db)
        return found.about(self.channel.index if self.channel.count > 1 else None)

    def __str__(self) -> str:
        return f"{round(self.gain_db, 2) + 0.0:.2f} dB at {self.hz:.6g} Hz{self.channel.on}"


def assert_frequency_response(
    process: Process,
    sr: float,
    expected: Expectation | None = None,
    *,
    tolerance_db: float = LEVEL_TOLERANCE_DB,
    output_sr: float | None = None,
    phase_degrees: Expectation | None = None,
    group_delay_ms: Expectation | None = None,
    inputs: Iterable[float] | None = None,
    mix: Iterable[float] | None = None,
) -> None:
    """`process(samples)` has the gains of `expected`: `{hz: dB}`, or `{(low, high): (min_db, max_db)}`.

    `tolerance_db` applies where one gain is given. A limit of None is open. `output_sr` is for a resampler.
    `phase_degrees` and `group_delay_ms` have the same form. Each may be a list, with an entry for each output.
    `inputs` gives the sweep's gain on each input channel, such as (1, 0). `mix` sums the outputs by its gains first.
    """
    probe, stated = SweepProbe(process, sr, output_sr, inputs, mix), (expected, phase_degrees, group_delay_ms)
    tolerance = level_tolerance(tolerance_db, (gain for _, _, gain in _entries(expected, "expected")))
    bands = _bands(expected, "expected", "gain", partial(Limit.of, unit="dB", tolerance=tolerance), probe)
    turns = _bands(phase_degrees, "phase_degrees", "phase", phase_limit, probe)
    turns += _bands(group_delay_ms, "group_delay_ms", "group delay", delay_limit, probe)
    if not bands and not turns:
        raise ValueError(f"expected {MAPS_FREQUENCIES}")

    def judge() -> Verdict:
        for responses in probe.responses():
            for count in {len(own) for own in stated if isinstance(own, Sequence)} - {len(responses)}:
                outputs = wording.count(len(responses), "channel")
                raise AudioError(f"there are limits for {wording.count(count, 'output')}, and the output has {outputs}")
            readings = [
                (channel, band, response.between(band.low_hz, band.high_hz))
                for band, channel, response in _held(bands, responses)
            ]
            phases = [
                PhaseReading.of(channel, response, band.low_hz, band.high_hz, band.limit)
                for band, channel, response in _held(turns, responses)
            ]
            is_decided = all(_is_decided(gains, band.limit) for _, band, gains in readings)
            if (
                is_decided
                and all(own.is_kept or own.is_broken for own in phases)
                and not _dead(responses, [*bands, *turns])
            ):
                break
        _require_sound(responses, [*bands, *turns])
        breaches = [breach for reading in readings for breach in _breaches(*reading)]
        if not breaches and all(own.is_kept for own in phases):
            return passed(f"the response keeps its {wording.count(len(bands) + len(turns), 'limit')}")
        return _failure(breaches, phases, bands, responses, probe)

    conclude("assert_frequency_response", judged(judge))


def _entries(stated: Expectation | None, name: str) -> Iterator[tuple[int | None, Any, Any]]:
    """Each limit's output, frequency or band, and value."""
    is_list = isinstance(stated, (list, tuple))
    for output, own in enumerate(stated) if isinstance(stated, (list, tuple)) else [(None, stated)]:
        if own is not None and not (isinstance(own, Mapping) and (own or is_list)):
            raise ValueError(f"{name} {MAPS_FREQUENCIES}")
        yield from ((output, where, value) for where, value in (own or {}).items())


def _bands(
    stated: Expectation | None, name: str, figure: str, limit_of: Callable[[Any, str], Limit], probe: SweepProbe
) -> list[_BandLimit]:
    bands = []
    for output, where, value in _entries(stated, name):
        edges = [probe.checked_frequency(hz) for hz in (where if isinstance(where, tuple) else (where, where))]
        if len(edges) != 2 or edges[0] > edges[1]:
            raise ValueError(f"{where!r} is no band: write (low, high) in rising order")
        bands.append(_BandLimit(edges[0], edges[1], limit_of(value, f"the {figure} at {where!r}"), output))
    return bands


def _held(
    bands: list[_BandLimit], responses: list[ChannelResponse]
) -> list[tuple[_BandLimit, NamedChannel, ChannelResponse]]:
    return [(band, *output) for band in bands for output in each_channel(responses) if band.holds_for(output[0].index)]


def _dead(responses: list[ChannelResponse], bands: list[_BandLimit]) -> list[int]:
    """The outputs that have a limit, and hold nothing of the input."""
    return sorted({channel.index for _, channel, own in _held(bands, responses) if own.grid.is_noise.all()})


def _require_sound(responses: list[ChannelResponse], bands: list[_BandLimit]) -> None:
    for index in _dead(responses, bands):
        if any(band.asks_for_quiet and band.holds_for(index) for band in bands):
            continue
        raise AudioError(
            f"{side('the output', index, len(responses))} is silent, or holds nothing of the input: check that process "
            f"returns its result. To ask for quiet, as for crosstalk, give a ceiling of {QUIET_GAIN_DB:g} dB or lower "
            f"over a band that spans {QUIET_BAND_HZ[0]} to {QUIET_BAND_HZ[1]} Hz"
        )


def _sure_excess(gains: Gains, limit: Limit) -> Floats:
    """Positive where the gain is outside the limit, whatever the noise did."""
    lowest, highest = gains.range_db
    return np.maximum(limit.low - highest, lowest - limit.high)


def _is_decided(gains: Gains, limit: Limit) -> bool:
    return bool(_sure_excess(gains, limit).max() > 0 or limit.excess(np.array(gains.range_db)).max() <= 0)


def _is_too_noisy(gains: Gains, limit: Limit) -> Array:
    """Where noise could fill all the room that the limit leaves, or could alone lift the gain over its lower end."""
    room = 10 ** (limit.high / 20) - 10 ** (limit.low / 20)
    return (gains.margin > room + math.sqrt(FLOOR_POWER)) | (gains.is_noise & (limit.low > gains.range_db[0]))


def _breaches(channel: NamedChannel, band: _BandLimit, gains: Gains) -> Iterator[_Breach]:
    excess = band.limit.excess(gains.db)
    if (sure := _sure_excess(gains, band.limit) > 0).any():
        worst = int(np.argmax(np.where(sure, excess, 0)))
        yield _Breach(channel, band, gains, worst)
    elif (unsure := (excess > 0) | _is_too_noisy(gains, band.limit)).any():
        worst = int(np.argmax(np.where(unsure, gains.margin, -1)))
        noise_db = float(gain_db(gains.margin)[worst])
        yield _Breach(channel, band, gains, worst, noise_db)


def _failure(
    breaches: list[_Breach],
    phases: list[PhaseReading],
    bands: list[_BandLimit],
    responses: list[ChannelResponse],
    probe: SweepProbe,
) -> Verdict:
    headline = "the frequency response is outside its limits"
    note = "Next: check the cutoff against the sample rate, and the filter's order and gain."
    if all(breach.noise_db is not None for breach in breaches) and not any(own.is_broken for own in phases):
        headline = "the frequency response cannot be measured as finely as its limits ask"
        note = "Next: return floats, and turn off dither, noise and modulation. Or loosen the limit."
    if not math.isclose(probe.length_ratio, 1, rel_tol=0.05):
        note = f"The output is {probe.length_ratio:.3g} times the input's length. If resampled, pass output_sr=."
    breaches = sorted(breaches, key=lambda breach: -breach.band.limit.excess(breach.gain_db))
    findings = (*(breach.finding for breach in breaches), *(own.finding for own in phases if not own.is_kept))
    verdict, record = failed(headline, None, findings, (note,)), _record(responses, bands, probe.top_hz)
    plots = (*_plots(record, bands, breaches), *phase_plots(phases))
    return replace(verdict, result=replace(verdict.result, response=record, plots=plots))


def _record(responses: list[ChannelResponse], bands: list[_BandLimit], top_hz: float) -> dict[str, Any]:
    lowest_hz = min([LOWEST_PLOTTED_HZ, *(band.low_hz for band in bands if band.low_hz)])
    curves = [response.between(lowest_hz, top_hz) for response in responses]
    hz = curves[0].hz
    shown = np.unique(np.searchsorted(hz, np.geomspace(hz[0], hz[-1], PLOTTED_POINTS)).clip(max=len(hz) - 1))
    return {
        "hz": hz[shown].round(3).tolist(),
        "gain_db": [curve.db[shown].round(3).tolist() for curve in curves],
        "limits": [list(band.limit.over(band.low_hz, band.high_hz)) for band in bands],
    }


def _plots(record: dict[str, Any], bands: list[_BandLimit], breaches: list[_Breach]) -> Iterator[Plot]:
    """Outputs share a plot unless they have limits of their own."""
    lowest_hz, outputs = record["hz"][0], each_channel(record["gain_db"])  # A logarithmic axis has no 0 Hz.
    are_alike = all(band.output is None for band in bands)
    for group in [outputs] if are_alike else [[output] for output in outputs]:
        first, curves, marks = group[0][0], [], []
        for channel, gains_db in group:
            points, own = dict(zip(record["hz"], gains_db, strict=True)), [b for b in breaches if b.channel == channel]
            for breach in own:
                points |= breach.judged_points(PLOTTED_POINTS // len(own))
                marks.append(breach.mark(lowest_hz))
            hz = tuple(sorted(at for at in points if at >= lowest_hz))
            curves.append(Curve(f"gain{channel.suffix}", hz, tuple(points[at] for at in hz)))
        limits = tuple(band.limit.over(*band.span(lowest_hz)) for band in bands if band.holds_for(first.index))
        title = f"Frequency response{'' if are_alike else first.on}"
        yield from Plot(title, "Hz", "dB", tuple(curves), limits, log_x=True).marking(marks)
