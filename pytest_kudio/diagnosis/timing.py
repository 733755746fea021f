"""Delay, polarity and length."""

from __future__ import annotations

import math

import numpy as np

from .. import wording
from ..alignment.delay import SMALLEST_FRACTION, Alignment
from ..audio.track import Track
from ..results import Finding
from .resampling import delayed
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


def delay_findings(wrong: dict[int, Alignment], sounding: int, channels: int) -> list[Finding]:
    """One finding if all the sounding channels share the delay, and otherwise one for each."""
    together = len(wrong) == sounding and np.ptp([alignment.measured_delay for alignment in wrong.values()] or 0) < 0.1
    findings = []
    for index, alignment in list(wrong.items())[: 1 if together else None]:
        subject = "processed" if together else wording.channel(index, channels)
        timing = wording.lag(alignment.measured_delay, alignment.sr)
        message = f"{subject} {timing}, correlation {alignment.correlation:.3f}"
        findings.append(Finding("delay", message, None if together else index, value=alignment.measured_delay))
    return findings


def polarity_finding(wrong: list[int], channels: int, inverted: bool = True) -> Finding:
    state = "inverted" if inverted else "not inverted, although inverted=True says so"
    if len(wrong) == channels:
        message = f"processed has its polarity {state}" if inverted else f"processed is {state}"
    else:
        message = f"{wording.listed([wording.channel(index, channels) for index in wrong])} {state}"
    return Finding("polarity", message, wrong[0] if len(wrong) == 1 < channels else None, value=tuple(wrong))


def length(scene: Scene) -> None:
    frames = len(scene.observed[0])
    slack = 2 if scene.interpolated else 0
    if frames != scene.reference_length and abs(frames - scene.natural_end) > slack:
        scene.report(length_finding(scene.reference_length, frames, round(scene.natural_end), scene.clock.sr))


def length_finding(reference: int, processed: int, natural: int, sr: int | None) -> Finding:
    """`natural` is the length that delay, splices and stretch would give."""
    low, high = sorted((reference, natural))
    if processed < low:
        what = f"a tail of {wording.samples_and_time(low - processed, sr)} is lost"
    elif processed > high:
        what = f"{wording.samples_and_time(processed - high, sr)} of padding"
    else:
        what = "the delay accounts for it" if processed == natural else "the delay accounts for only part of it"
    message = f"processed has {processed} samples and the reference {reference}: {what}"
    return Finding("length", message, value=processed - reference)
