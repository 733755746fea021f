"""Faults that one delay for each channel cannot show: a splice, drift, or swapped channels.

The survey of the pair settles most of them. The diagnosis, which costs fifty times as much, runs only on an excerpt
around a place that the survey finds suspect and cannot name.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...alignment.delay import Alignment
from ...alignment.identity import MIN_CORRELATION, PRESENT_SIGMAS, is_impulse
from ...alignment.phase import Expected
from ...alignment.slips import slips
from ...alignment.survey import ERROR_RISE, NEAR_LAG, SURE_SIGMAS, Segments, survey
from ...audio.pair import Pair
from ...audio.track import shared_part
from ...clock import Clock
from ...findings import Finding
from ..layout import channels
from ..scene import Scene
from . import speed, splices

EXCERPT_SAMPLES = 1 << 18  # what the diagnosis can take within the memory of the other checks
MOST_EXCERPTS = 3  # an effect can make every place suspect
CLOSE_MATCH, ROUNDING = 0.99, 0.9999  # correlations: above the first an error stands out, above the second it is none


def structure_findings(
    pair: Pair, alignments: dict[int, Alignment], expected: Expected, tolerance: float
) -> list[Finding]:
    """A delay that moves by more than `tolerance` samples, and a wrong channel order."""
    if swaps := _swaps(pair, next(iter(alignments.values())).delay):
        return swaps
    allowed = 2 * tolerance + expected.high - expected.low
    moved = {index: _moves(pair, index, found.delay, allowed) for index, found in alignments.items()}
    if all(moved.values()):
        return next(iter(moved.values()))
    return [replace(finding, channel=index) for index, findings in moved.items() for finding in findings]


def _moves(pair: Pair, index: int, delay: int, allowed: float) -> list[Finding]:
    reference, processed = pair.reference.tracks[index], pair.processed.tracks[index]
    x, y = shared_part(reference, processed, delay)
    if np.isinf(allowed) or len(x) == 0 or x.silent or y.silent or is_impulse(x):
        return []
    found = survey(reference, processed, pair.sr, delay).segments
    if findings := slips(x, y, found, pair.sr, pair.origin + max(delay, 0), allowed):
        return findings
    samples_per_unit = {"splice": 1.0, "drift": 1e-6 * len(x), "sample_rate": len(x)}
    for place in _suspect_places(found):
        findings = _without_repeats(_diagnose(pair, [index], place, delay, speed.stretch, splices.splices))
        if findings := [f for f in findings if abs(f.value) * samples_per_unit[f.kind] >= allowed]:
            return findings
    return []


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """A block that plays again in place of the next looks inserted and at once lost, but moves nothing."""
    for first, second in itertools.pairwise(findings):
        start, end = first.start or 0, first.end or 0
        if first.value == -second.value > 0 and (second.start or 0) - end <= end - start:
            findings = [finding for finding in findings if finding not in (first, second)]
    return findings


def _suspect_places(found: Segments) -> list[int]:
    """Where sound starts or stops fitting worse than a steady lag would let it: the worst first, an excerpt apart."""
    sound, error, sure = found.sound, found.error, found.peak > SURE_SIGMAS
    suspect = np.where(
        sure, np.abs(found.lag) > NEAR_LAG, (found.correlation < MIN_CORRELATION) & (found.presence < PRESENT_SIGMAS)
    )
    if np.count_nonzero(sound & (found.correlation > CLOSE_MATCH)) > np.count_nonzero(sound) / 4:
        # A segment that is sure of its lag can hide only a short stretch at another; a tone can hide any.
        ordered = np.sort(error[sound])
        usual = np.where(sure, ordered[3 * (len(ordered) - 1) // 4], ordered[len(ordered) // 4])
        suspect |= (error > ERROR_RISE * usual) & (found.correlation < ROUNDING)
    if not (suspect := suspect[sound]).any():
        return []
    edges = np.flatnonzero(sound)[suspect & ~(np.r_[False, suspect[:-1]] & np.r_[suspect[1:], False])]
    places = {place // EXCERPT_SAMPLES: place for place in found.start[edges[np.argsort(error[edges])]].tolist()}
    return list(places.values())[::-1][:MOST_EXCERPTS]


def _swaps(pair: Pair, delay: int) -> list[Finding]:
    """Fits the routing only if a channel is not plainly most like its own reference."""
    sides = [shared_part(x, y, delay) for x, y in zip(pair.reference.tracks, pair.processed.tracks, strict=True)]
    if not 1 < pair.channels <= channels.MAX_CHANNELS or len(sides[0][0]) == 0:
        return []
    size = EXCERPT_SAMPLES // pair.channels
    start = size * int(np.argmax(sum(x.cell_energies(size) for x, _ in sides)))
    samples = np.array([tracks[side].centred().cut(start, start + size).read() for side in (1, 0) for tracks in sides])
    norms = np.sqrt(np.einsum("ij,ij->i", samples, samples)) + 1e-100
    alike = np.abs(samples[: pair.channels] @ samples[pair.channels :].T) / np.outer(*np.split(norms, 2))
    if np.all(alike.diagonal() >= np.maximum(alike.max(axis=1) - 1e-9, MIN_CORRELATION * alike.any(axis=0))):
        return []
    findings = _diagnose(pair, list(range(pair.channels)), start + size // 2, delay, channels.routing)
    return [finding for finding in findings if finding.kind == "channel_swap"]


def _diagnose(
    pair: Pair, indices: list[int], place: int, delay: int, *causes: Callable[[Scene], None]
) -> list[Finding]:
    """What these causes find in an excerpt of these channels, around a place in the part that both sides share."""
    size = EXCERPT_SAMPLES // len(indices)
    start = max(min(place - size // 2, min(pair.reference.frames, pair.processed.frames) - abs(delay) - size), 0)
    first, second = (start + max(-delay, 0), start + max(delay, 0)) if start else (0, 0)
    model = [pair.reference.tracks[index].cut(first, first + size).read() for index in indices]
    observed = [pair.processed.tracks[index].cut(second, second + size).read() for index in indices]
    lag = delay + first - second
    scene = Scene(model, observed, Clock(pair.sr, pair.origin + second), lambda *_: None, Expected(lag, lag))
    with np.errstate(all="ignore"):
        for cause in causes:
            cause(scene)
    return scene.findings
