"""`assert_tone`."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, needed_rate
from ..clock import Clock
from ..findings import Finding
from ..keywords import checked_number, checked_tolerance
from ..measure.figures import FLOOR_DB, floored_db
from ..measure.sine import folded
from ..measure.tone import ToneReading, read_tones
from ..results import Curve, Plot
from ..verdict import Evidence, Verdict, conclude, judge_audio
from .limits import Limit, Miss, NamedChannel, each_channel, hz_text, left_out, verdict_on
from .plots import thinned_curve, titled, whole_figure

__tracebackhide__ = True

ORDINALS = dict(enumerate("second third fourth fifth sixth seventh eighth ninth tenth".split(), 2))  # noqa: SIM905
PURITY_LABELS = {"thd_db": "THD", "thd_n_db": "THD+N", "alias_db": "the strongest inharmonic component"}
RELATIVE_DB = "dB relative to the tone"
CULPRIT_SHARE = 0.25  # What holds less than this share of the error is not the culprit.
LEAST_EVEN_BREAKS = 4
MOST_LONE_BREAKS = 20  # More breaks than this, at no one period, are heard as noise.
PITCH_ADVICE = "Next: check the sample rate that is passed along, and any resampling ratio or phase increment."


def assert_tone(
    audio: AudioLike,
    frequency: float,
    sr: float | None = None,
    *,
    cents: float = 1,
    max_thd_db: float | None = None,
    max_thd_n_db: float | None = None,
    max_alias_db: float | None = None,
) -> None:
    """Every channel holds an unbroken tone within `cents` of `frequency`, no less pure than the limits that are given.

    They are in dB relative to the tone. `max_alias_db` is for the strongest component that is no harmonic.
    """
    frequency, ratio = checked_number(frequency, "frequency"), 2 ** (checked_tolerance(cents, "cents") / 1200)
    pitch = Limit(frequency / ratio, frequency * ratio, "Hz")
    stated = {"thd_db": max_thd_db, "thd_n_db": max_thd_n_db, "alias_db": max_alias_db}
    limits = {name: _ceiling(most, f"max_{name}") for name, most in stated.items() if most is not None}

    def judge(audio: Audio) -> Verdict:
        rate = needed_rate(audio.sr, "assert_tone")
        if not 0 < frequency < rate / 2:
            raise ValueError(
                f"frequency={frequency:g} is not between 0 and half the rate ({rate / 2:g} Hz): it comes before sr"
            )
        readings, clock = read_tones(audio, rate), Clock(rate, audio.origin)
        scores = [pitch.score("frequency", "frequency", [reading.sine.hz for reading in readings])]
        scores += [
            limits[name].score(name, PURITY_LABELS[name], [_figure(name, r) for r in readings]) for name in limits
        ]
        misses = [
            miss
            for channel, reading in each_channel(readings)
            for miss in _misses(reading, channel, frequency, pitch, limits, clock)
        ]
        if not misses:
            _require_visible(frequency, readings[0], limits)
        note = left_out([(reading.start, reading.stop) for reading in readings], audio.frames, rate)
        return verdict_on(misses, scores, _plots(readings, pitch, limits, clock), note, Evidence(None, audio))

    conclude("assert_tone", judge_audio(audio, sr, judge))


def _ceiling(most_db: float, name: str) -> Limit:
    if not FLOOR_DB <= checked_number(most_db, name) <= 0:
        raise ValueError(f"{name} is in dB relative to the tone, from {FLOOR_DB:g} to 0, such as -80, not {most_db:g}")
    return Limit(high=float(most_db), unit="dB")


def _require_visible(frequency: float, reading: ToneReading, limits: dict[str, Limit]) -> None:
    sr, lobe_hz = reading.sine.sr, reading.spectrum.lobe_hz
    if "thd_db" in limits and not reading.harmonics:
        raise ValueError(
            f"{frequency:g} Hz has no harmonic below half the rate, so max_thd_db could not fail: use max_thd_n_db"
        )
    if "alias_db" in limits and folded(sr, frequency) <= lobe_hz:
        raise ValueError(
            f"at {sr} Hz, the aliases of {frequency:g} Hz fall on its harmonics, so max_alias_db could not fail: "
            f"use a tone that does not divide it, such as {sr / (sr // frequency + 0.382):.0f} Hz, or a longer clip"
        )


def _figure(name: str, reading: ToneReading) -> float:
    power = reading.inharmonic[1] if name == "alias_db" else reading.thd if name == "thd_db" else reading.thd_n
    return float(floored_db(power))


def _misses(
    reading: ToneReading, channel: NamedChannel, frequency: float, pitch: Limit, limits: dict[str, Limit], clock: Clock
) -> Iterator[Miss]:
    hz = reading.sine.hz
    if pitch.excess(round(hz, 6)) > 0:
        cents = 1200 * math.log2(hz / frequency)
        off = f"{abs(cents):.2f} cents {'sharp' if cents > 0 else 'flat'}: {hz / frequency:.6g} times {frequency:g} Hz"
        yield Miss(channel.outside("the tone", hz, pitch, ".3f"), channel.finding("tone", off, hz), PITCH_ADVICE)
    gap = None
    if lost := reading.lost():
        where = f"it is missing between {clock.moment(lost[0])} and {clock.moment(lost[1])}"
        gap = channel.finding("dropout", where, place=clock.place(*lost))
        advice = "Next: look for lost or unwritten samples. If the tone is meant to stop, pass its part with between()."
        yield Miss(f"the tone is not steady{channel.on}", gap, advice)
    for name, limit in limits.items():
        if limit.excess(figure := _figure(name, reading)) > 0:
            yield Miss(
                channel.outside(PURITY_LABELS[name], figure, limit), gap or _culprit(name, reading, channel, clock)
            )


def _culprit(name: str, reading: ToneReading, channel: NamedChannel, clock: Clock) -> Finding:
    if name == "thd_db" or (name == "thd_n_db" and reading.thd > 2 * CULPRIT_SHARE * reading.thd_n):
        order = max(reading.harmonics, key=reading.harmonics.__getitem__)
        if reading.spectrum.stands_out(hz := order * reading.sine.hz):
            what = f"{ORDINALS[order]} harmonic" if order in ORDINALS else f"harmonic {order}"
            level_db = float(floored_db(reading.harmonics[order]))
            return channel.finding("distortion", f"{what} at {level_db:.1f} dB ({hz_text(hz)})", -level_db)
    hz, power = reading.inharmonic
    level_db, is_sine = float(floored_db(power)), reading.spectrum.stands_out(hz)
    counts = is_sine and (name == "alias_db" or power > CULPRIT_SHARE**2 * reading.thd_n)
    if counts and (harmonic := reading.folded_order(hz)):
        source = f"{hz_text(harmonic * reading.sine.hz)} (harmonic {harmonic})"
        return channel.finding("aliasing", f"alias at {hz_text(hz)} from {source}, at {level_db:.1f} dB", -level_db)
    if not (is_sine and power > CULPRIT_SHARE * reading.thd_n) and (breaks := _breaks(reading, channel, clock)):
        return breaks
    if counts:
        return channel.finding("tone", f"another tone at {hz_text(hz)}, at {level_db:.1f} dB", hz)
    level_db = float(floored_db(reading.thd_n - reading.thd))
    return channel.finding("noise", f"noise, or a tone that is not steady, at {level_db:.1f} dB in all", -level_db)


def _breaks(reading: ToneReading, channel: NamedChannel, clock: Clock) -> Finding | None:
    places, sr = reading.kinks(), reading.sine.sr
    gaps = np.diff(places)
    if len(gaps) >= LEAST_EVEN_BREAKS and np.mean(np.abs(gaps - (period := int(np.median(gaps)))) <= 1) > 0.75:
        return channel.finding(
            "block_edges", f"the waveform breaks every {wording.samples_and_time(period, sr)}", period
        )
    if not 0 < len(places) <= MOST_LONE_BREAKS:
        return None
    message = f"the waveform breaks at {wording.listed([clock.moment(place) for place in places], 3)}"
    return channel.finding("click", message, place=clock.place(places[0], places[0] + 1))


def _plots(readings: list[ToneReading], pitch: Limit, limits: dict[str, Limit], clock: Clock) -> Iterator[Plot]:
    sr, channels = readings[0].sine.sr, each_channel(readings)
    steady = (clock.origin + min(r.start for r in readings)) / sr, (clock.origin + max(r.stop for r in readings)) / sr
    tones_hz, middles = [round(reading.sine.hz, 6) for reading in readings], [sum(steady) / 2] * len(readings)
    yield from whole_figure(Plot("Frequency of the tone", "s", "Hz", ()), "frequency", pitch, tones_hz, middles, steady)
    spectra = tuple(_spectrum(*item) for item in channels)
    for name, limit in limits.items():
        label, figures = PURITY_LABELS[name], [_figure(name, reading) for reading in readings]
        plot = Plot(f"{titled(label)}, and the spectrum", "Hz", RELATIVE_DB, spectra)
        yield from whole_figure(plot, label, limit, figures, [_culprit_hz(name, r) for r in readings], (0, sr / 2))
        if name == "thd_n_db":
            errors = tuple(_error_along_clip(*item, clock) for item in channels)
            plot, worst = Plot("THD+N along the clip", "s", RELATIVE_DB, errors), [e.x[np.argmax(e.y)] for e in errors]
            yield from whole_figure(plot, label, limit, figures, worst, steady)


def _spectrum(channel: NamedChannel, reading: ToneReading) -> Curve:
    levels_db = floored_db(reading.spectrum.power)
    levels_db[np.argmin(np.abs(reading.spectrum.hz - reading.sine.hz))] = 0  # The tone was taken out of it.
    return thinned_curve(f"spectrum{channel.suffix}", reading.spectrum.hz, levels_db, role="context")


def _culprit_hz(name: str, reading: ToneReading) -> float:
    if name == "thd_db" and reading.harmonics:
        return reading.sine.hz * max(reading.harmonics, key=reading.harmonics.__getitem__)
    return (reading.inharmonic if name == "alias_db" else reading.spectrum.strongest())[0]


def _error_along_clip(channel: NamedChannel, reading: ToneReading, clock: Clock) -> Curve:
    seconds = (clock.origin + reading.start + reading.cells.edges[:-1]) / reading.sine.sr
    errors_db = floored_db(2 * reading.cells.means(reading.rest**2))
    return thinned_curve(f"moment by moment{channel.suffix}", seconds, errors_db, role="context")
