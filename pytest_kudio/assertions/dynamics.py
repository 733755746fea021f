"""`assert_dynamics`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from ..dsp.arrays import Floats
from ..measure.dynamics import LEAST_STEP_DB, READ_FROM, GainMove, LevelProbe
from ..measure.probe import Process
from ..results import Plot
from ..verdict import Verdict, conclude, judged
from .limits import LEVEL_TOLERANCE_DB, Limit, LimitLike, Miss, NamedChannel, each_channel, level_tolerance, verdict_on
from .plots import missed_time, thinned_curve

__tracebackhide__ = True

CURVE_ADVICE = "Next: check the threshold, ratio, knee and make-up gain, and whether the detector reads peak or RMS."
TIME_ADVICE = (
    "Next: check the smoothing coefficient against the sample rate. The time is that in which the gain in dB covers "
    "63% of its change, which is not what every processor's knob states."
)
PLOTTED_TIMES = 4  # By this many times its time, a gain has all but settled.
SAME_GAIN_DB = 0.1  # Errors that are this alike at every level are one wrong gain.


def assert_dynamics(
    process: Process,
    sr: float,
    curve: Mapping[Any, LimitLike],
    *,
    tolerance_db: float = LEVEL_TOLERANCE_DB,
    attack_ms: LimitLike | None = None,
    release_ms: LimitLike | None = None,
) -> None:
    """`process(samples)` takes a 1 kHz sine from each input level of `curve` to its output level, in dBFS.

    An output level is a number ± `tolerance_db`, a time is a number ± 10%, and either may be `(low, high)`.
    The times are those of `dynamics`, for a step between the curve's lowest and highest input level.
    """
    if not isinstance(curve, Mapping) or not curve:
        raise ValueError("curve maps input levels to output levels in dBFS, as in {-40: -40, 0: (None, -10)}")
    probe, tolerance = LevelProbe(process, sr, curve), level_tolerance(tolerance_db, curve.values())
    outputs_db = {float(level): output for level, output in curve.items()}
    limits = {at: Limit.of(outputs_db[at], f"the output at {at:g} dBFS", "dBFS", tolerance) for at in probe.levels}
    stated = {"attack": attack_ms, "release": release_ms}
    times = {name: Limit.of_time(limit, f"{name}_ms", "ms") for name, limit in stated.items() if limit is not None}
    if times and len(limits) < 2:
        raise ValueError("attack and release are timed on a step from curve's lowest level to its highest: give two")

    def judge() -> Verdict:
        outputs = probe.curve()
        channels = [channel for channel, _ in each_channel(outputs[probe.levels[0]].tolist())]
        misses = [miss for channel in channels for miss in _curve_misses(outputs, limits, channel)]
        scores = [limits[at].score(f"curve.{at:g}", f"output at {at:g} dBFS", outputs[at]) for at in limits]
        plots: Iterator[Plot] = _curve_plot(outputs, limits, channels)
        moves = dict(zip(stated, zip(*probe.moves(), strict=True), strict=True)) if times else {}
        for name, limit in times.items():
            misses += [miss for item in each_channel(moves[name]) for miss in _time_misses(name, limit, *item)]
            if len(measured := [ms for move in moves[name] if (ms := move.ms) is not None]) == len(channels):
                scores.append(limit.score(f"{name}_ms", name, measured))
            plots = chain(plots, _time_plot(name, moves[name], limit))
        note = f"Each level had up to {READ_FROM * probe.longest_hold:g} s to settle."
        return verdict_on(misses, scores, plots, note)

    conclude("assert_dynamics", judged(judge))


def _curve_misses(outputs: dict[float, Floats], limits: dict[float, Limit], channel: NamedChannel) -> Iterator[Miss]:
    levels = {at: float(output[channel.index]) for at, output in outputs.items()}
    missed = sorted((at for at in limits if limits[at].excess(levels[at]) > 0), key=lambda at: -abs(at))
    if not missed:
        return
    inputs, gains_db = list(levels), np.array([output - at for at, output in levels.items()])
    errors_db = np.array([levels[at] - (limit.low + limit.high) / 2 for at, limit in limits.items()])
    if len(inputs) == 1:
        message = f"the gain is {gains_db[0]:+.2f} dB"
    elif np.isfinite(errors_db).all() and np.ptp(errors_db) < SAME_GAIN_DB:
        message = f"the whole curve is off by {errors_db.mean():+.2f} dB, as from a wrong make-up gain"
    elif np.ptp(gains_db) < SAME_GAIN_DB:
        message = f"the gain is {gains_db.mean():+.2f} dB at every level, as if the processor were bypassed"
    else:
        upper = max(inputs.index(missed[-1]), 1)
        low, high = inputs[upper - 1 : upper + 1]
        rise_db = levels[high] - levels[low]
        ratio = f", a ratio of {(high - low) / rise_db:.3g}:1" if rise_db > SAME_GAIN_DB else ""
        message = f"from {low:g} to {high:g} dBFS in, the output moves by {rise_db:+.2f} dB{ratio}"
    for at in missed:
        text = channel.outside(f"the output for {at:g} dBFS", levels[at], limits[at])
        yield Miss(text, channel.finding("gain", message), CURVE_ADVICE)


def _time_misses(name: str, limit: Limit, channel: NamedChannel, move: GainMove) -> Iterator[Miss]:
    if (ms := move.ms) is None:
        advice = "Next: give curve a level on each side of the threshold, and check that the processor is not bypassed."
        why = f"the gain changes by less than {LEAST_STEP_DB:g} dB between the lowest and the highest level"
        yield Miss(f"there is no {name} to time{channel.on}", channel.finding("gain", why), advice)
    elif limit.excess(ms) > 0:
        start, mark, end = (round(float(gain_db), 1) + 0.0 for gain_db in (move.from_db, move.mark_db, move.to_db))
        message = (
            f"{name} too {'slow' if ms > limit.high else 'fast'}: "
            f"on its way from {start:g} to {end:g} dB, the gain passes {mark:g} dB after {ms:.4g} ms"
        )
        yield Miss(channel.outside(f"the {name}", ms, limit, ".4g"), channel.finding("gain", message), TIME_ADVICE)


def _curve_plot(
    outputs: dict[float, Floats], limits: dict[float, Limit], channels: list[NamedChannel]
) -> Iterator[Plot]:
    inputs, levels = list(outputs), np.array(list(outputs.values()))
    breaches = [
        limit.missed_at(at, output, (at, at), f"{{}} for {at:g}{channel.suffix}")
        for at, limit in limits.items()
        for channel, output in zip(channels, outputs[at], strict=True)
        if limit.excess(output) > 0
    ]
    curves = tuple(thinned_curve(f"output{channel.suffix}", inputs, levels[:, channel.index]) for channel in channels)
    allowed = tuple(limit.over(at, at) for at, limit in limits.items())
    yield from Plot("Static curve", "input, dBFS", "output, dBFS", curves, allowed).marking(breaches)


def _time_plot(name: str, moves: tuple[GainMove, ...], limit: Limit) -> Iterator[Plot]:
    timed = [(channel, move, ms) for channel, move in each_channel(moves) if (ms := move.ms) is not None]
    end_ms = PLOTTED_TIMES * max(1, limit.low, *(ms for _, _, ms in timed))
    ms_axis = np.arange(len(moves[0].gain_db)) * 1000 / moves[0].sr
    shown = ms_axis < end_ms
    curves = tuple(
        thinned_curve(f"gain{channel.suffix}", ms_axis[shown], move.gain_db[shown]) for channel, move, _ in timed
    )
    plot = Plot(f"Gain during the {name}", "ms after the step", "dB", curves, allowed=f"63% of the change in {limit}")
    yield from plot.marking(
        missed_time(limit, ms, float(move.mark_db), channel.suffix, end_ms)
        for channel, move, ms in timed
        if limit.excess(ms) > 0
    )
