"""`assert_level`."""

from __future__ import annotations

import math

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import side
from ..audio.track import Track
from ..dsp.decibels import amplitude_db
from ..errors import AudioError
from ..measure.figures import FLOOR_DB, floored_db
from ..measure.level import CELL_SECONDS, peak_db, rms_db, steady_part, true_peak_db
from ..results import Curve, Plot
from ..verdict import Evidence, Verdict, conclude, judge_audio
from .limits import (
    LEVEL_TOLERANCE_DB,
    PLOTTED_POINTS,
    Lane,
    Limit,
    LimitLike,
    Miss,
    lanes,
    left_out,
    level_tolerance,
    score_of,
    verdict_on,
)

__tracebackhide__ = True

LABELS = {"peak": "the peak", "true_peak": "the true peak", "rms": "the RMS level"}
ROUNDING_DB = 0.001  # a sample that is clamped to the ceiling and stored in 16 bits may lie this far above it
SILENT_DB = -90.0  # as in assert_silent
QUIET_DB = -60.0  # a ceiling this low asks for quiet, so silence meets it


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
            (name, lane, figure)
            for name, limit in limits.items()
            for lane, figure in zip(lanes(tracks), figures[name], strict=True)
            if limit.excess(figure) > ROUNDING_DB
        ]
        misses = [_miss(name, lane, figure, limits[name], audio) for name, lane, figure in missed]
        scores = [score_of(name, LABELS[name], figures[name], limit) for name, limit in limits.items()]
        plots = (_plot(name, limits[name], missed, audio) for name in dict.fromkeys(name for name, _, _ in missed))
        return verdict_on(misses, scores, plots, note, Evidence(None, audio))

    conclude("assert_level", judge_audio(audio, sr, judge))


def _require_sound(audio: Audio, ceiling_db: float) -> None:
    """For ceilings alone, which a dead output would meet."""
    loudest_db = max(map(peak_db, audio.tracks))
    if loudest_db <= ceiling_db < loudest_db - amplitude_db(audio.narrowest_full_scale) and loudest_db > FLOOR_DB:
        raise AudioError(
            "the audio is ambiguous: its int32 samples are so small that they may hold 16- or 24-bit values. "
            "Divide them by their full scale, such as 32768"
        )
    for index, track in enumerate(audio.tracks):
        if ceiling_db > QUIET_DB and (track.silent or peak_db(track) < SILENT_DB):
            raise AudioError(
                f"{side('the audio', index, audio.channels)} is silent, which meets any ceiling: check that the output "
                "is written. If silence is intended, use assert_silent, and pass only the channels with sound here"
            )


def _loudest(track: Track) -> int:
    return int(np.argmax(np.abs(track.read())))


def _miss(name: str, lane: Lane, figure: float, limit: Limit, audio: Audio) -> Miss:
    text, track = lane.outside(LABELS[name], figure, limit), audio.tracks[lane.index]
    if figure <= FLOOR_DB:
        return Miss(text, lane.finding("silence", "the audio is silent"))
    excess_db = float(limit.excess(figure))
    if figure < limit.low:
        is_target = name != "rms" and limit.high < math.inf
        advice = f"Next: check the gain. If the limit is meant as a ceiling, write {name}=(None, highest)."
        return Miss(text, lane.finding("gain", f"{excess_db:.2f} dB too low", -excess_db), advice if is_target else "")
    if name == "rms":
        return Miss(text, lane.finding("gain", f"{excess_db:.2f} dB too high", excess_db))
    over = audio.origin + np.flatnonzero(np.abs(track.read()) > 10 ** ((limit.high + ROUNDING_DB) / 20))
    if not len(over):
        message = f"{excess_db:.2f} dB over between the samples, which peak at {peak_db(track):.2f} dBFS"
        advice = "Next: oversample the limiter's detector, or lower its ceiling."
        return Miss(text, lane.finding("gain", message, excess_db), advice)
    message = (
        f"{wording.count(len(over), 'sample')} over the ceiling, the first at {wording.moment(over[0], audio.sr)} "
        f"and the highest at {wording.moment(audio.origin + _loudest(track), audio.sr)}"
    )
    times = (float(over[0] / audio.sr), float((over[-1] + 1) / audio.sr)) if audio.sr else (None, None)
    advice = "Next: check the gain, and a limiter's look-ahead and attack."
    return Miss(text, lane.finding("gain", message, excess_db, *times), advice)


def _plot(name: str, limit: Limit, missed: list[tuple[str, Lane, float]], audio: Audio) -> Plot:
    rate = audio.sr or 1
    size = max(-(-audio.frames // PLOTTED_POINTS), round(CELL_SECONDS * rate) if name == "rms" else 1)
    starts = np.arange(0, audio.frames, size)

    def curve(lane: Lane) -> Curve:
        track, times = audio.tracks[lane.index], (audio.origin + starts) / rate
        if name == "rms":
            power = 2 * track.cell_energies(size) / np.diff(starts, append=audio.frames)
            return lane.curve("RMS", times, floored_db(power))
        return lane.curve("peak", times, floored_db(np.maximum.reduceat(np.abs(track.read()), starts) ** 2))

    def place(lane: Lane) -> float:
        return (audio.origin + (audio.frames / 2 if name == "rms" else _loudest(audio.tracks[lane.index]))) / rate

    return Plot(
        "Level along the clip",
        "s" if audio.sr else "samples",
        "dBFS",
        tuple(map(curve, lanes(audio.tracks))),
        (limit.over(audio.origin / rate, (audio.origin + audio.frames) / rate),),
        tuple((place(lane), figure, LABELS[name] + lane.on) for which, lane, figure in missed if which == name),
    )
