"""Output that is not audio: NaN, infinity, or silence."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...audio.pair import BLOWN_UP, bad_samples, describe_bad_samples, describe_silence
from ...audio.track import Track
from ...findings import Finding
from ..scene import Scene


def non_finite(scene: Scene) -> None:
    findings = []
    for index, samples in enumerate(scene.observed):
        if not (found := bad_samples(Track(samples))):
            continue
        usable = np.abs(samples) < BLOWN_UP
        first, stop = found[0], len(samples) - int(np.argmin(usable[::-1]))
        # An unstable filter grows for a while before it overflows.
        if found[2] == "overflowing":
            usable &= np.abs(samples) < 1e5 * max(Track(model).peak for model in scene.model)
        scene.known[index] &= usable
        scene.observed[index] = np.where(usable, samples, 0)
        what = describe_bad_samples((scene.clock.origin + first, *found[1:]), scene.clock.sr)
        start, end = scene.clock.seconds(first), scene.clock.seconds(stop)
        message = f"{scene.subject(index)} has {what}"
        findings.append(Finding("non_finite", message, scene.channel_or_none(index), start, end, start))
    scene.finished = not any(known.any() for known in scene.known)
    scene.report(*findings)


def total_silence(scene: Scene) -> None:
    loudest = max((Track(model) for model in scene.model), key=lambda track: track.variance)
    silences = [describe_silence(loudest, Track(samples)) for samples in scene.observed]
    if all(silences) and not loudest.silent:
        scene.finished = True
        start = scene.clock.seconds(0)
        scene.report(scene.clock.local("silence", f"processed is {silences[0]}", 0, len(scene.observed[0]), start))


def silent_channels(scene: Scene) -> None:
    for index, (model, samples) in enumerate(zip(scene.model, scene.observed, strict=True)):
        silence = not Track(model).silent and describe_silence(Track(model), Track(samples))
        if silence and scene.known[index].any():
            scene.known[index][:] = False
            start, end = scene.clock.seconds(0), scene.clock.seconds(len(samples))
            scene.report(Finding("silence", f"{scene.subject(index)} is {silence}", index, start, end, start))


def empty(reference_frames: int) -> Finding:
    message = f"processed is empty, and the reference has {wording.count(reference_frames, 'sample')}"
    return Finding("length", message, value=-reference_frames)
