"""Delay, polarity and length."""

from __future__ import annotations

import math

import numpy as np

from ... import finding_of
from ...alignment.delay import SMALLEST_FRACTION
from ...alignment.findings import delay_findings, length_finding
from ...alignment.fits import RIVAL_MISFIT
from ...audio.resampling import delayed
from ...audio.track import Track, correlation, shared_part
from ..amplitude.envelope import other_gain
from ..fitting.fit import BRIEF_SECONDS
from ..scene import Scene

BRIEF_FLIP_SECONDS = 0.05  # A shorter stretch of other audio can be opposite by chance, so it has to be exactly so.


def partial_inversion(scene: Scene) -> None:
    """Runs before the delay is read, because the two parts cancel each other in a correlation."""
    if len(scene.model) != scene.channels:
        return
    found = {index: span for index in range(scene.channels) if (span := _flip_back(scene, index))}
    slack = scene.clock.samples(2 * BRIEF_SECONDS)
    shared = len(found) == scene.channels and np.ptp(list(found.values()), axis=0).max() < slack
    for index, (start, stop) in list(found.items())[: 1 if shared else None]:
        place = scene.clock.place(start, stop, len(scene.observed[index]))
        scene.report(finding_of.polarity(list(found) if shared else [index], scene.channels, place))


def _flip_back(scene: Scene, index: int) -> tuple[int, int] | None:
    """The stretch of the output that is inverted. The model follows it."""
    direct, y = scene.alignment(index, index), scene.observed[index]
    if direct.correlation > 1 - 1e-6:
        return None
    for lag in dict.fromkeys([round(scene.expected.nearest(direct.delay)), direct.delay]):
        x = delayed(scene.model[index], lag, len(y))
        start, stop, inside, outside = other_gain(x, y)
        if not -2 < inside / (outside or 1) < -0.5:
            continue
        if (inside < 0) == scene.expected.inverted and (start == 0 or stop == len(y)):
            start, stop = (stop, len(y)) if start == 0 else (0, start)
        flipped = scene.model[index].copy()
        flipped[max(start - lag, 0) : max(stop - lag, 0)] *= -1
        left = 1 - correlation(*shared_part(Track(flipped), Track(y), lag)) ** 2
        brief = stop - start < scene.clock.samples(BRIEF_FLIP_SECONDS)
        if left < RIVAL_MISFIT ** (4 if brief else 1) * (1 - direct.correlation**2):
            scene.model[index] = flipped
            return start, stop
    return None


def delay_and_polarity(scene: Scene) -> None:
    """Leaves the model at the observed length, with the samples that it does not cover unknown."""
    live = scene.live
    alignments = {index: scene.alignment(index, index) for index in live}
    delays = {index: alignment.measured_delay for index, alignment in alignments.items()}
    usual = next(iter(delays.values()), 0)
    for index, model in enumerate(scene.model):
        delay = delays.get(index, usual)
        scene.model[index] = delayed(model, delay, len(scene.observed[index]))
        scene.covered.append(span := slice(max(math.ceil(delay), 0), max(math.floor(delay) + len(model), 0)))
        scene.known[index][: span.start] = scene.known[index][span.stop :] = False
        scene.interpolated |= delay != round(delay)
    scene.natural_end += usual
    scene.delay = round(usual)
    unexpected = {i: a for i, a in alignments.items() if scene.expected.distance(delays[i]) > SMALLEST_FRACTION}
    scene.report(*delay_findings(unexpected, len(live), scene.channels))
    for index, alignment in alignments.items():
        if alignment.inverted:
            scene.model[index] = -scene.model[index]
    wrong = [index for index, alignment in alignments.items() if alignment.inverted != scene.expected.inverted]
    if wrong:
        scene.report(finding_of.polarity(wrong, scene.channels, is_inverted=not scene.expected.inverted))


def length(scene: Scene) -> None:
    frames = len(scene.observed[0])
    slack = 2 if scene.interpolated else 0
    if frames != scene.reference_length and abs(frames - scene.natural_end) > slack:
        moved = [f.kind for f in scene.findings if f.kind in ("splice", "drift", "sample_rate", "pace")]
        cause = moved[0].replace("_", " ") if moved else "delay"
        wanted, found, natural = (scene.skipped + n for n in (scene.reference_length, frames, round(scene.natural_end)))
        scene.report(length_finding(wanted, found, natural, scene.clock, cause))
