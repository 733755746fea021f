"""Faults that one delay for each channel cannot show: a splice, drift, or swapped channels.

The survey of the pair settles most of them. The diagnosis, which costs a hundred times as much, runs only on an
excerpt around a place that the survey finds suspect and cannot name.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..alignment.delay import Alignment
from ..alignment.identity import MIN_CORRELATION, is_impulse
from ..alignment.phase import Expected
from ..alignment.slips import slips
from ..alignment.survey import ERROR_RISE, NEAR_LAG, SURE_SIGMAS, Segments, survey
from ..audio.pair import Pair
from ..audio.track import Floats, Track, shared_part
from ..findings import Finding, Trait
from . import channels, speed, splices
from .scene import Clock, Scene

EXCERPT_SAMPLES = 1 << 18  # what the diagnosis can take within the memory of the other checks
MOST_EXCERPTS = 3  # an effect can make every place suspect
CLOSE_MATCH = 0.99  # where a quarter of a clip matches this well, its error stands out


def structure_findings(
    pair: Pair, alignments: dict[int, Alignment], expected: Expected, tolerance: float, thorough: bool = False
) -> list[Finding]:
    """A delay that moves by more than `tolerance` samples, and a wrong channel order."""
    if swapped := _swaps(pair, next(iter(alignments.values())).delay, expected):
        return swapped
    allowed = 2 * tolerance + expected.high - expected.low
    moved = {
        index: _moves(pair.reference.tracks[index], pair.processed.tracks[index], pair.sr, found.delay, allowed)
        for index, found in alignments.items()
    }
    if all(moved.values()):
        return next(iter(moved.values()))
    return [replace(finding, channel=index) for index, findings in moved.items() for finding in findings]


def _moves(reference: Track, processed: Track, sr: int | None, delay: int, allowed: float) -> list[Finding]:
    x, y = shared_part(reference, processed, delay)
    if len(x) == 0 or x.silent or y.silent or is_impulse(x):
        return []
    if findings := slips(reference, processed, sr, delay, allowed):
        return findings
    for place in _suspect_places(survey(reference, processed, sr, delay).segments)[:MOST_EXCERPTS]:
        start = max(min(place - EXCERPT_SAMPLES // 2, len(x) - EXCERPT_SAMPLES), 0)
        first, second = (start + max(-delay, 0), start + max(delay, 0)) if start else (0, 0)
        model, observed = reference.cut(first, first + EXCERPT_SAMPLES), processed.cut(second, second + EXCERPT_SAMPLES)
        lag = delay + first - second
        found = _diagnose(
            [model.read()], [observed.read()], Clock(sr, second), Expected(lag, lag), speed.stretch, splices.splices
        )
        samples_per_unit = {"splice": 1.0, "drift": 1e-6 * len(x)}
        if findings := [
            f for f in found if f.kind == "sample_rate" or abs(f.value) * samples_per_unit[f.kind] >= allowed
        ]:
            return findings
    return []


def _suspect_places(found: Segments) -> list[int]:
    """Segments with sound that fit worse than a steady lag would let them, the worst first, an excerpt apart."""
    sound, error = found.sound, found.error
    sure = found.peak > SURE_SIGMAS
    suspect = np.where(sure, np.abs(found.lag) > NEAR_LAG, found.correlation < MIN_CORRELATION)
    if sound.any() and np.quantile(found.correlation[sound], 0.75) > CLOSE_MATCH:
        usual = np.where(sure, np.quantile(error[sound], 0.75), np.quantile(error[sound], 0.25))
        suspect |= (error > ERROR_RISE * usual) & (found.correlation < 0.9999)
    suspect = suspect[sound]
    places: list[int] = []
    # A splice lies where a suspect stretch starts or ends.
    edges = np.flatnonzero(sound)[suspect & ~(np.r_[False, suspect[:-1]] & np.r_[suspect[1:], False])]
    for place in found.start[edges[np.argsort(-error[edges])]].tolist():
        if all(abs(place - other) > EXCERPT_SAMPLES // 2 for other in places) and (
            not places or found.stop[-1] > EXCERPT_SAMPLES
        ):
            places.append(place)
    return places


def _swaps(pair: Pair, delay: int, expected: Expected) -> list[Finding]:
    if not 1 < pair.channels <= channels.MAX_CHANNELS:
        return []
    shared = [shared_part(x, y, delay) for x, y in zip(pair.reference.tracks, pair.processed.tracks, strict=True)]
    if len(shared[0][0]) == 0:
        return []
    size = EXCERPT_SAMPLES // pair.channels
    start = (
        size // 2 * int(np.argmax(sum(x.cell_energies(size // 2) for x, _ in shared)))
        if len(shared[0][0]) > size
        else 0
    )
    start = max(min(start, len(shared[0][0]) - size), 0)
    model, observed = ([tracks[side].cut(start, start + size).read() for tracks in shared] for side in (0, 1))
    sounding = np.array([np.ptp(samples) > 0 for samples in model])
    with np.errstate(all="ignore"):
        alike = np.nan_to_num(np.abs(np.corrcoef(observed, model)[: pair.channels, pair.channels :]))
    if (alike.diagonal() >= np.maximum(alike.max(axis=1) - 1e-9, MIN_CORRELATION))[sounding].all():
        return []
    model, observed = (
        [t.cut(start, start + size).read() for t in side.tracks] for side in (pair.reference, pair.processed)
    )
    return _diagnose(model, observed, Clock(pair.sr, start), expected, channels.routing)


def _diagnose(
    model: list[Floats], observed: list[Floats], clock: Clock, expected: Expected, *causes: Callable[[Scene], None]
) -> list[Finding]:
    scene = Scene(model, observed, clock, lambda *_: None, expected)
    with np.errstate(all="ignore"):
        for cause in causes:
            cause(scene)
    return [finding for finding in scene.findings if finding.has(Trait.BREAKS_PAIR)]
