"""`assert_level` and `assert_silent`."""

from __future__ import annotations

import math

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import side
from ..audio.track import Track
from ..clock import Clock
from ..dsp.arrays import spans
from ..dsp.decibels import amplitude_db
from ..errors import AudioError
from ..keywords import checked_number
from ..measure.figures import FLOOR_DB, floored_db
from ..measure.level import RMS_CELL_SECONDS, peak_db, rms_db, steady_part, true_peak_db
from ..results import Plot
from ..verdict import Evidence, Verdict, conclude, failed, judge_audio, passed
from .limits import (
    LEVEL_TOLERANCE_DB,
    Limit,
    LimitLike,
    Miss,
    NamedChannel,
    each_channel,
    left_out,
    level_tolerance,
    verdict_on,
)
from .plots import PLOTTED_POINTS, thinned_curve, titled, whole_figure

__tracebackhide__ = True

LEVEL_LABELS = {"peak": "the peak", "true_peak": "the true peak", "rms": "the RMS level"}
CEILING_ROUNDING_DB = 0.001  # A sample that is clamped to the ceiling and stored in 16 bits may lie this far above it.
SILENCE_PEAK_DB = -90.0  # Audio that peaks under this is silent, unless the test gives its own level.
QUIET_CEILING_DB = -60.0  # A ceiling this low asks for quiet, so silence meets it.


def assert_level(
    audio: AudioLike,
    sr: float | None = None,
    *,
    peak: LimitLike | None = None,
    true_peak: LimitLike | None = None,
    rms: LimitLike | None = None,
    tolerance_db: float = LEVEL_TOLERANCE_DB,
) -> None:
    """Every channel has these levels in dBFS: a number ± `tolerance_db`, or `(low, high)` with None for open.

    A ceiling is `peak=(None, -1)`. A full-scale sine reads 0 on all three.
    """
    given = {"peak": peak, "true_peak": true_peak, "rms": rms}
    stated = {name: limit for name, limit in given.items() if limit is not None}
    tolerance = level_tolerance(tolerance_db, stated.values())
    limits = {name: Limit.of(limit, name, "dBFS", tolerance) for name, limit in stated.items()}
    if all(limit.low <= FLOOR_DB and limit.high == math.inf for limit in limits.values()):
        raise ValueError("assert_level needs a limit that could fail: pass peak=, true_peak= or rms=, as in (None, -1)")

    def judge(audio: Audio) -> Verdict:
        tracks, note = audio.tracks, ""
        if all(limit.low <= FLOOR_DB for limit in limits.values()):
            _require_sound(audio, min(limit.high for limit in limits.values()))
        figures = {
            name: [measure(track) for track in tracks]
            for name, measure in (("peak", peak_db), ("true_peak", true_peak_db))
            if name in limits
        }
        if "rms" in limits:
            rate = needed_rate(audio.sr, "an RMS level")
            parts = [steady_part(track, rate) for track in tracks]
            figures["rms"] = [rms_db(track.cut(*part)) for track, part in zip(tracks, parts, strict=True)]
            note = left_out(parts, audio.frames, rate)
        missed = [
            (name, channel, figure)
            for name, limit in limits.items()
            for channel, figure in each_channel(figures[name])
            if limit.excess(figure) > CEILING_ROUNDING_DB
        ]
        misses = [_miss(name, channel, figure, limits[name], audio) for name, channel, figure in missed]
        scores = [limit.score(name, LEVEL_LABELS[name], figures[name]) for name, limit in limits.items()]
        failing = dict.fromkeys(name for name, _, _ in missed)
        plots = (plot for name in failing for plot in _plots(name, limits[name], figures[name], audio))
        return verdict_on(misses, scores, plots, note, Evidence(None, audio))

    conclude("assert_level", judge_audio(audio, sr, judge))


def _require_sound(audio: Audio, ceiling_db: float) -> None:
    """A dead output would meet any ceiling, so where only ceilings are given, it is refused."""
    _require_known_scale(audio, ceiling_db)
    for index, track in enumerate(audio.tracks):
        if ceiling_db > QUIET_CEILING_DB and (track.silent or peak_db(track) < SILENCE_PEAK_DB):
            raise AudioError(
                f"{side('the audio', index, audio.channels)} is silent, which meets any ceiling: check that the output "
                "is written. If silence is intended, use assert_silent, and pass only the channels with sound here"
            )


def _require_known_scale(audio: Audio, ceiling_db: float) -> None:
    """int32 often carries 16- or 24-bit values, which would then meet a ceiling that they really break."""
    peak, ceiling = max(track.peak for track in audio.tracks), 10 ** (ceiling_db / 20)
    if ceiling * audio.narrowest_full_scale <= peak < ceiling:
        raise AudioError(
            f"the audio is ambiguous: its int32 samples peak at {peak * 2**31:.0f}, which is quiet at 32 bits, "
            "but not if they hold 16- or 24-bit values. Divide them by their full scale, such as 32768"
        )


def _loudest(track: Track) -> int:
    return int(np.argmax(np.abs(track.read())))


def _miss(name: str, channel: NamedChannel, figure: float, limit: Limit, audio: Audio) -> Miss:
    text, track = channel.outside(LEVEL_LABELS[name], figure, limit), audio.tracks[channel.index]
    if figure <= FLOOR_DB:
        return Miss(text, channel.finding("silence", "the audio is silent"))
    excess_db = float(limit.excess(figure))
    if figure < limit.low:
        is_target = name != "rms" and limit.high < math.inf
        advice = f"Next: check the gain. If the limit is meant as a ceiling, write {name}=(None, highest)."
        return Miss(
            text, channel.finding("gain", f"{excess_db:.2f} dB too low", -excess_db), advice if is_target else ""
        )
    if name == "rms":
        return Miss(text, channel.finding("gain", f"{excess_db:.2f} dB too high", excess_db))
    clock = Clock(audio.sr, audio.origin)
    over = np.flatnonzero(np.abs(track.read()) > 10 ** ((limit.high + CEILING_ROUNDING_DB) / 20))
    if not len(over):
        message = f"{excess_db:.2f} dB over between the samples, which peak at {peak_db(track):.2f} dBFS"
        advice = "Next: oversample the limiter's detector, or lower its ceiling."
        return Miss(text, channel.finding("gain", message, excess_db), advice)
    message = (
        f"{wording.count(len(over), 'sample')} over the ceiling, the first at {clock.moment(over[0])} "
        f"and the highest at {clock.moment(_loudest(track))}"
    )
    advice = "Next: check the gain, and a limiter's look-ahead and attack."
    return Miss(text, channel.finding("gain", message, excess_db, clock.place(over[0], over[-1] + 1)), advice)


def _plots(name: str, limit: Limit, figures: list[float], audio: Audio) -> tuple[Plot, ...]:
    rate = audio.sr or 1
    size = max(-(-audio.frames // PLOTTED_POINTS), round(RMS_CELL_SECONDS * rate) if name == "rms" else 1)
    starts, curves, places = np.arange(0, audio.frames, size), [], []
    for channel, track in each_channel(audio.tracks):
        if name == "rms":
            power = 2 * track.cell_energies(size) / np.diff(starts, append=audio.frames)
        else:
            power = np.maximum.reduceat(np.abs(track.read()), starts) ** 2
        label = f"{'moment by moment' if name == 'rms' else 'the samples'}{channel.suffix}"
        curves.append(thinned_curve(label, (audio.origin + starts) / rate, floored_db(power), role="context"))
        places.append((audio.origin + (audio.frames / 2 if name == "rms" else _loudest(track))) / rate)
    plot = Plot(titled(LEVEL_LABELS[name]), "s" if audio.sr else "samples", "dBFS", tuple(curves))
    span = audio.origin / rate, (audio.origin + audio.frames) / rate
    return whole_figure(plot, LEVEL_LABELS[name], limit, figures, places, span, CEILING_ROUNDING_DB)


def assert_silent(audio: AudioLike, sr: float | None = None, *, below_db: float = SILENCE_PEAK_DB) -> None:
    """The peak stays under `below_db` dBFS."""
    if checked_number(below_db, "below_db") > 0:
        raise ValueError(f"below_db is a level under full scale, such as -90, not {below_db:g}")

    def judge(audio: Audio) -> Verdict:
        index = max(range(audio.channels), key=lambda i: audio.tracks[i].peak)
        track, limit = audio.tracks[index], 10 ** (below_db / 20)
        _require_known_scale(audio, below_db)
        if track.peak < limit:
            return passed(f"the peak stays under {below_db:g} dBFS")
        loud = [
            audio.origin + start + int(at)
            for start, stop in spans(len(track))
            if len(over := np.flatnonzero(np.abs(track.read(start, stop)) >= limit))
            for at in over[[0, -1]]
        ]
        headline = (
            f"{side('the audio', index, audio.channels)} is not silent: "
            f"it peaks at {amplitude_db(track.peak):.1f} dBFS, above the allowed {below_db:g}"
        )
        note = (
            f"It has {'a constant offset' if track.silent else 'sound'} from {wording.moment(loud[0], audio.sr)} "
            f"to {wording.moment(loud[-1] + 1, audio.sr)}. If that is intended, trim it or raise below_db."
        )
        return failed(headline, Evidence(None, audio), notes=(note,))

    conclude("assert_silent", judge_audio(audio, sr, judge))
