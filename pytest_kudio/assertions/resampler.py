"""`assert_resampler`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import finding_of, wording
from ..audio.container import needed_rate
from ..findings import Finding
from ..keywords import checked_number, checked_tolerance
from ..measure.figures import FLOOR_DB
from ..measure.probe import Process
from ..measure.resampler import LOWEST_TONE_HZ, ResamplerProbe, ToneReply, interpolation_order
from ..results import Plot, Score
from ..verdict import Verdict, conclude, judged
from .length import length_miss
from .limits import Limit, LimitLike, Miss, NamedChannel, each_channel, hz_text, verdict_on
from .plots import thinned_curve, titled

__tracebackhide__ = True

USUAL_PASSBAND_SHARE = 0.8  # Unless it is stated, the passband ends at this share of the lower half rate.
LATENCY_TOLERANCE = 0.49  # A latency may be rounded to whole samples, but half a sample is a fault.
LATENCY_DECIMALS = 4  # The further ones are the measurement's own rounding.
MOST_PITCH_ERROR = 2e-5  # This is one sample a second at 48 kHz.
OTHER_RATE_SHARE = 0.05  # With a length this far off, the tones cannot be found in the output.
UNFILTERED_DB = -1.0  # An alias that is stronger than this has met no filter at all.
ANY_FILTER_DB = 3  # Even the gentlest low-pass is this far down beyond its corner.
CRUDE_METHODS = (
    "there is no low-pass filter, as with x[::n] or linear interpolation",
    "the response is that of repeating the nearest sample",
    "the response is that of linear interpolation",
)
FILTER_ADVICE = "Next: low-pass at half the lower rate, with a filter that is long and steep enough."
BLOCK_ADVICE = "Next: carry the filter's state and the fractional position from one chunk to the next."


@dataclass(frozen=True)
class _Figure:
    """A limit on what each tone gives."""

    name: str
    label: str
    limit: Limit
    read: Callable[[ToneReply], float]

    @property
    def is_gain(self) -> bool:
        return self.name == "passband_db"

    def worst(self, replies: list[ToneReply]) -> ToneReply:
        return max(replies, key=lambda reply: self.limit.excess(self.read(reply)))


def assert_resampler(
    process: Process,
    sr: float,
    output_sr: float,
    *,
    passband: tuple[float, float] | None = None,
    stopband_db: float | None = ANY_FILTER_DB,
    min_snr: float | None = None,
    latency: LimitLike = 0,
    length_tolerance: float = 0,
    stopband_hz: float | None = None,
) -> None:
    """`process(samples)` converts `sr` to `output_sr`, with the right length and pitch, `latency` output samples late.

    `passband=(hz, ripple_db)` holds the gain up to `hz`, and `min_snr` the SNR of every tone there. Aliases and images
    are at least `stopband_db` down. Tones between the passband and `stopband_hz` are not judged.
    """
    rate, output_rate = (needed_rate(given, "assert_resampler") for given in (sr, output_sr))
    probe = ResamplerProbe(process, rate, output_rate)
    late = Limit.of(latency, "latency", "samples", LATENCY_TOLERANCE)
    spare = int(checked_tolerance(length_tolerance, "length_tolerance"))  # Half a sample allows no whole one.
    figures = _figures(passband, stopband_db, min_snr)
    pass_hz = checked_number(passband[0], "the passband's edge") if passband else USUAL_PASSBAND_SHARE * probe.top_hz
    if not LOWEST_TONE_HZ < pass_hz < probe.top_hz:
        raise ValueError(
            f"the passband must end between {LOWEST_TONE_HZ:g} and {probe.top_hz:g} Hz, not at {pass_hz:g}"
        )
    stop_hz = _stopband_edge(probe, pass_hz, stopband_hz, stopband_db)

    def judge() -> Verdict:
        pulses = probe.pulse()
        latencies = [measured for measured, _ in pulses]
        lag, (given, got) = max(round(max(latencies), 1), 0), probe.lengths[0]
        if abs(got - given * output_rate / rate) > OTHER_RATE_SHARE * got + 2 * lag + spare:
            return verdict_on(_length_misses(probe, lag, spare), [], [])
        passing = probe.passband(pass_hz, latencies)
        stopped = probe.stopband(stop_hz, latencies) if stop_hz < rate / 2 else [[] for _ in pulses]
        both = [low + high for low, high in zip(passing, stopped, strict=True)]
        tones = {figure: both if figure.name == "stopband_db" else passing for figure in figures}
        misses = _length_misses(probe, lag, spare)
        for channel, pulse in each_channel(pulses):
            worst = {figure: figure.worst(replies[channel.index]) for figure, replies in tones.items()}
            misses += _quality_misses(worst, passing[channel.index], probe, channel)
            misses += _timing_misses(*pulse, passing[channel.index], late, channel)
        if misses and (size := probe.block_size()):
            misses = _blamed_on_blocks(misses, size)
        shown = [round(measured, LATENCY_DECIMALS) + 0.0 for measured in latencies]
        scores = [late.score("latency", "latency", shown), *(_score(*item) for item in tones.items())]
        free = f"Tones from {hz_text(pass_hz)} to {hz_text(stop_hz)} were not judged."
        return verdict_on(
            misses, scores, _plots(tones, len(passing[0])), free if figures else "Only length and timing were judged."
        )

    conclude("assert_resampler", judged(judge))


def _figures(passband: tuple[float, float] | None, stopband_db: float | None, min_snr: float | None) -> list[_Figure]:
    figures = []
    if stopband_db is not None:
        limit = Limit(high=-_depth(abs(checked_number(stopband_db, "stopband_db")), "stopband_db"), unit="dB")
        figures.append(_Figure("stopband_db", "the strongest spurious tone", limit, lambda reply: reply.spur_db))
    if min_snr is not None:
        limit = Limit(_depth(min_snr, "min_snr"), unit="dB")
        figures.append(_Figure("snr", "the lowest SNR", limit, lambda reply: reply.snr_db))
    if passband is not None:
        if not isinstance(passband, (tuple, list)) or len(passband) != 2:
            raise ValueError(f"passband is (hz, ripple_db), as in (20000, 0.1), not {passband!r}")
        limit = Limit.of(0, "passband", "dB", checked_tolerance(passband[1], "the passband's ripple"))
        figures.append(_Figure("passband_db", "the passband's gain", limit, lambda reply: reply.gain_db))
    return figures


def _depth(decibels: float, name: str) -> float:
    if not 0 < checked_number(decibels, name) <= -FLOOR_DB:
        raise ValueError(f"{name} is above 0 and up to {-FLOOR_DB:g} dB, such as 96, not {decibels:g}")
    return float(decibels)


def _stopband_edge(probe: ResamplerProbe, pass_hz: float, stated: float | None, depth: float | None) -> float:
    """Where the stopband starts. It is half the input's rate if no tone has to be stopped."""
    if stated is not None:
        if depth is None or not probe.top_hz <= checked_number(stated, "stopband_hz") <= probe.sr / 2:
            raise ValueError(
                f"stopband_hz goes with stopband_db, and lies between the lower half rate ({probe.top_hz:g} Hz) "
                f"and the input's ({probe.sr / 2:g} Hz)"
            )
        return float(stated)
    if depth is None:
        return probe.sr / 2
    # Tones above the mirror fold into the passband. Close rates have none, so it starts half-way up at the latest.
    mirror_hz = 2 * probe.top_hz - max(pass_hz, USUAL_PASSBAND_SHARE * probe.top_hz)
    return min(mirror_hz, (probe.top_hz + probe.sr / 2) / 2)


def _score(figure: _Figure, channels: list[list[ToneReply]]) -> Score:
    values = [max(map(figure.read, replies), key=figure.limit.excess) for replies in channels]
    return figure.limit.score(figure.name, figure.label, values)


def _length_misses(probe: ResamplerProbe, latency: float, tolerance: float) -> list[Miss]:
    """A late output may be short by its latency, or hold the filter's whole ringing on both sides."""
    # A ratio such as 160/147 is inexact as a float, so even a whole number of samples may be rounded off.
    slack = tolerance + (1.001 if probe.output_sr % probe.sr and probe.sr % probe.output_sr else 1)
    for given, got in probe.lengths:
        wanted = given * probe.output_sr / probe.sr
        if not -latency - slack < got - wanted < 2 * latency + slack:
            return [length_miss(given, got, wanted, probe.output_sr)]
    return []


def _timing_misses(
    latency: float, inverted: bool, passing: list[ToneReply], late: Limit, channel: NamedChannel
) -> Iterator[Miss]:
    if abs(drift := float(np.median([reply.pitch_ratio for reply in passing])) - 1) > MOST_PITCH_ERROR:
        culprit = channel.finding("drift", f"the output runs {'fast' if drift > 0 else 'slow'}", 1e6 * drift)
        yield Miss(f"tones come out {1e6 * drift:+.0f} ppm off their pitch{channel.on}", culprit)
    elif late.excess(latency) > 0:
        culprit = channel.finding("delay", f"the output {wording.lag(latency, None)}", latency)
        advice = f"If this latency is intended, pass latency={round(latency, 2):g}."
        yield Miss(channel.outside("the latency", latency, late), culprit, advice)
    if inverted:
        yield Miss(
            f"the output is inverted{channel.on}", channel.finding("polarity", "a positive pulse comes out negative")
        )


def _quality_misses(
    worst: dict[_Figure, ToneReply], passing: list[ToneReply], probe: ResamplerProbe, channel: NamedChannel
) -> list[Miss]:
    order, misses = interpolation_order(passing, probe.sr, probe.output_sr), []
    for figure, reply in worst.items():
        if figure.limit.excess(figure.read(reply)) > 0:
            culprit = _culprit(figure, reply, channel)
            if order is not None and (order or (reply.is_alias and reply.spur_db > UNFILTERED_DB)):
                culprit = replace(culprit, message=f"{culprit.message}: {CRUDE_METHODS[order]}")
            advice = FILTER_ADVICE if culprit.kind == "aliasing" else ""
            if advice and not order and reply.hz > probe.top_hz and reply.spur_hz > passing[-1].hz:
                advice += f" If aliases above the passband are intended, pass stopband_hz={probe.sr / 2:g}."
            text = channel.outside(figure.label, figure.read(reply), figure.limit, ".3f" if figure.is_gain else ".1f")
            misses.append(Miss(text, culprit, advice))
    return misses


def _culprit(figure: _Figure, reply: ToneReply, channel: NamedChannel) -> Finding:
    spur = f"at {hz_text(reply.spur_hz)} from {hz_text(reply.hz)}, at {reply.spur_db:.1f} dB"
    if figure.is_gain:
        return channel.finding("filter", f"{reply.gain_db:+.3g} dB at {hz_text(reply.hz)}", reply.hz)
    if reply.is_alias:
        return channel.finding("aliasing", f"alias {spur}", -reply.spur_db)
    if reply.is_harmonic:
        return channel.finding("distortion", f"harmonic {spur}", -reply.spur_db)
    return channel.finding(
        "noise", f"noise beside a tone of {hz_text(reply.hz)}, strongest at {hz_text(reply.spur_hz)}"
    )


def _blamed_on_blocks(misses: list[Miss], size: int) -> list[Miss]:
    """Edges spread energy everywhere, and rounding each block's length moves the pitch and the length."""
    message = f"the error repeats every {size} input samples, as when each chunk is resampled on its own"
    return [Miss(miss.text, finding_of.missed_limit("block_edges", message, size), BLOCK_ADVICE) for miss in misses]


def _plots(tones: dict[_Figure, list[list[ToneReply]]], pass_count: int) -> Iterator[Plot]:
    """The passband and the stopband are drawn apart, because the tones between them were not judged."""
    for figure, channels in tones.items():
        curves, boxes, breaches, limit = [], [], [], figure.limit
        for channel, replies in each_channel(channels):
            for band in filter(None, (replies[:pass_count], replies[pass_count:])):
                hz, worst = [reply.hz for reply in band], figure.worst(band)
                curves.append(thinned_curve(f"each tone{channel.suffix}", hz, list(map(figure.read, band)), limit))
                boxes.append(limit.over(min(hz), max(hz)))
                if limit.excess(figure.read(worst)) > 0:
                    label = f"{{}} for {hz_text(worst.hz)}{channel.suffix}"
                    breaches.append(limit.missed_at(worst.hz, figure.read(worst), (min(hz), max(hz)), label))
        plot = Plot(titled(figure.label), "input tone, Hz", "dB", tuple(curves), tuple(boxes), allowed=str(limit))
        yield from plot.marking(breaches)
