"""Delay, polarity and length."""

from __future__ import annotations

import math

from ..alignment.delay import SMALLEST_FRACTION
from ..alignment.findings import delay_findings, length_finding, polarity_finding
from ..audio.resampling import delayed
from ..audio.track import Track
from .scene import Scene


def delay_and_polarity(scene: Scene) -> None:
    """Leaves the model at the observed length, with the samples that it does not cover unknown."""
    live = [i for i in range(scene.channels) if scene.known[i].any() and not Track(scene.model[i]).silent]
    alignments = {index: scene.alignment(index, index) for index in live}
    delays = {index: alignment.measured_delay for index, alignment in alignments.items()}
    usual = next(iter(delays.values()), 0)
    for index, model in enumerate(scene.model):
        delay = delays.get(index, usual)
        scene.model[index] = delayed(model, delay, len(scene.observed[index]))
        scene.known[index][: max(math.ceil(delay), 0)] = False
        scene.known[index][max(math.floor(delay) + len(model), 0) :] = False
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
        scene.report(polarity_finding(wrong, scene.channels, inverted=not scene.expected.inverted))


def length(scene: Scene) -> None:
    frames = len(scene.observed[0])
    slack = 2 if scene.interpolated else 0
    if frames != scene.reference_length and abs(frames - scene.natural_end) > slack:
        moved = [f.kind for f in scene.findings if f.kind in ("splice", "drift", "sample_rate")]
        cause = moved[0].replace("_", " ") if moved else "delay"
        scene.report(length_finding(scene.reference_length, frames, round(scene.natural_end), scene.clock.sr, cause))
