"""The time map of a clip of any length, from the lag that the survey measured in each segment.

The survey needs sound with a wide spectrum, and sees no jump longer than its frames. Where it finds a place suspect
and cannot say why, an excerpt around that place is mapped sample by sample, which costs fifty times as much.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...audio.track import Track, shared_part
from ...dsp.arrays import Floats
from ...dsp.frames import NOMINAL_RATE
from ..delay import measure_alignment
from ..identity import CLOSE_CORRELATION, MIN_CORRELATION, PRESENT_SIGMAS, is_impulse
from ..phase import Expected
from ..survey import ERROR_RISE, NEAR_LAG, SURE_SIGMAS, Segments, survey
from .model import LagLine, Piece, TimeMap, cheapest_runs, sloped_lines
from .sampled import locate_jump, sampled_map
from .speed import LARGEST_DRIFT

SLOPE_SEGMENTS, SLOPE_SECONDS = 5, 1.0  # Over a shorter stretch, a phaser's sweep is a straight line too.
SLOPE_SCATTER = 0.06  # Drift scatters by less than this share of its whole change. A step leaves three times as much.
SMALLEST_STEP = 0.7  # A splice moves the lag by at least one whole sample.
WHOLE_SHARE, WHOLE_ERROR = 0.8, 0.1  # Lags count as whole if this share of them is within this many samples of one.
SEGMENT_JOINT_COST = (
    0.7  # A segment costs up to 1, so a new lag needs one segment at an end of the clip and two inside.
)
TAIL_SHARE = 0.02  # Under this share of the loudest segment's power the sound is over, and an echo has its own lag.
MOST_LAGS = 256  # This bounds the table of costs in a long clip.
LEAD_SEGMENTS = 4  # This many segments before a joint show the pair's filter.
MAPPED_SAMPLES = 1 << 18  # Mapping more sample by sample would take more memory than the other checks do.
MOST_EXCERPTS = 3  # An effect can make every place suspect.
ROUNDED_CORRELATION = 0.9999  # In a segment that correlates this well, the error is mere rounding.


def time_maps(reference: Track, processed: Track, sr: int | None, delay: int) -> Iterator[TimeMap]:
    """Maps that fit better than `delay` does: that of the whole clip first, and then those of suspect excerpts."""
    x, y = shared_part(reference, processed, delay)
    if len(x) == 0 or x.silent or y.silent or is_impulse(x):
        return
    segments, offsets = survey(reference, processed, sr, delay).segments, (max(-delay, 0), max(delay, 0))
    if found := _surveyed_map(x, y, segments, sr or NOMINAL_RATE):
        yield found.shifted(*offsets)
    for place in _suspect_places(segments):
        start = max(min(place - MAPPED_SAMPLES // 2, len(x) - MAPPED_SAMPLES), 0)
        first, second = (start + offsets[0], start + offsets[1]) if start else (0, 0)
        a, b = reference.cut(first, first + MAPPED_SAMPLES), processed.cut(second, second + MAPPED_SAMPLES)
        direct = measure_alignment(a, b, sr, Expected.at(delay + first - second))
        if found := sampled_map(a.read(), b.read(), direct):
            yield found.shifted(first, second)


def _surveyed_map(x: Track, y: Track, segments: Segments, sr: int) -> TimeMap | None:
    sure = np.flatnonzero(segments.peak > SURE_SIGMAS)
    lags, starts, stops = segments.lag[sure], segments.start[sure], segments.stop[sure]
    if len(sure) < 2 or np.ptp(lags) < WHOLE_ERROR:
        return None
    middles = (starts + stops) / 2
    if drift := _straight_line(middles, lags, sr):
        return TimeMap((Piece(drift),))
    # A phaser, a reverb or a codec moves the lag by a few samples too, but not by whole ones.
    are_whole = np.quantile(np.abs(lags - lags.round()), WHOLE_SHARE) < WHOLE_ERROR
    reach = np.maximum(segments.lag_doubt[sure], SMALLEST_STEP if are_whole else NEAR_LAG)
    if np.ptp(lags) < reach.min():
        return None
    values, counts = np.unique(lags.round(), return_counts=True)
    lines = [LagLine(float(lag)) for lag in values[np.argsort(counts)[-MOST_LAGS:]]]
    lines += sloped_lines(middles, lags, LARGEST_DRIFT)
    weights = np.minimum(segments.peak[sure] / np.median(segments.peak[sure]), 1)
    weights[segments.wanted[sure] < TAIL_SHARE * segments.wanted.max()] *= SEGMENT_JOINT_COST
    costs = np.stack([weights * np.minimum(((lags - line.lags(middles)) / reach) ** 2, 1) for line in lines], axis=1)
    slope_costs = np.array([0 if line.ratio == 1 else SEGMENT_JOINT_COST for line in lines])
    pieces: list[Piece] = []
    previous = sure[:0]
    for run in cheapest_runs(costs, SEGMENT_JOINT_COST, slope_costs):
        own = run.start + np.flatnonzero((costs[:, run.line] < weights)[run.start : run.stop])
        line = _straight_line(middles[own], lags[own], sr) if lines[run.line].ratio != 1 else None
        line = line or LagLine(float(np.median(lags[own])))
        if not pieces:
            pieces.append(Piece(line))
        else:
            least = np.median(reach[own]) if min(len(own), len(previous)) > 1 else max(NEAR_LAG, *reach[own])
            if np.abs(line.lags(middles[own]) - pieces[-1].line.lags(middles[own])).max() >= least:
                lead, span = starts[previous[-LEAD_SEGMENTS:][0]], (starts[previous[-1]], stops[own[0]])
                pieces.append(_joined(x, y, pieces[-1].line, line, int(lead), *map(int, span)))
        previous = own
    return TimeMap(tuple(pieces)) if len(pieces) > 1 else None


def _straight_line(sources: Floats, lags: Floats, sr: int) -> LagLine | None:
    """The line through these lags, if they lie on it as closely as only drift does."""
    if len(lags) < SLOPE_SEGMENTS or np.ptp(sources) <= SLOPE_SECONDS * sr:
        return None
    slope, lag = np.polyfit(sources, lags, 1)
    is_straight = np.std(lags - slope * sources) < SLOPE_SCATTER * abs(slope) * np.ptp(sources)
    return LagLine(float(lag), float(1 + slope)) if is_straight else None


def _joined(x: Track, y: Track, old: LagLine, new: LagLine, lead: int, start: int, stop: int) -> Piece:
    """The piece that takes over between `start` and `stop`. From `lead` up to there, the old line holds."""
    if (meeting := old.meeting(new, lead, 2 * stop - lead)) is not None:
        return Piece(new, round(meeting))
    if old.ratio != 1 or new.ratio != 1 or stop - start > MAPPED_SAMPLES:  # A splice in a long pause has no one place.
        return Piece(new, start, stop - start)
    first, settled = max(lead, start - MAPPED_SAMPLES), (stop - start) // 2
    a, b, before = x.cut(first, stop + settled), y.cut(first, stop + settled), max(start - first, settled)
    # The survey's lags are right against each other, but they share an unknown offset.
    lag = measure_alignment(a.cut(0, before), b.cut(0, before), None, Expected.at(round(old.lag))).delay
    cut = locate_jump(a.read(), b.read(), lag, lag + round(new.lag - old.lag), before, start - first, stop - first)
    return Piece(new, first + cut)


def _suspect_places(segments: Segments) -> list[int]:
    """Where sound starts or stops fitting worse than a steady lag would let it: the worst first, an excerpt apart."""
    sound, error, sure = segments.sound, segments.error, segments.peak > SURE_SIGMAS
    absent = (segments.correlation < MIN_CORRELATION) & (segments.presence < PRESENT_SIGMAS)
    suspect = np.where(sure, np.abs(segments.lag) > NEAR_LAG, absent)
    if np.count_nonzero(sound & (segments.correlation > CLOSE_CORRELATION)) > np.count_nonzero(sound) / 4:
        # A segment that is sure of its lag can hide only a short stretch at another lag. A tone can hide any.
        low, high = np.quantile(error[sound], [0.25, 0.75], method="lower")
        suspect |= (error > ERROR_RISE * np.where(sure, high, low)) & (segments.correlation < ROUNDED_CORRELATION)
    if not (suspect := suspect[sound]).any():
        return []
    is_inner = np.r_[False, suspect[:-1]] & np.r_[suspect[1:], False]
    edges = np.flatnonzero(sound)[suspect & ~is_inner]
    places = {place // MAPPED_SAMPLES: place for place in segments.start[edges[np.argsort(error[edges])]].tolist()}
    return list(places.values())[::-1][:MOST_EXCERPTS]
