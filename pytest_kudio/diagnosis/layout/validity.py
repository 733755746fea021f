"""Output that is not audio: NaN, infinity, or silence."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...audio.pair import BLOWN_UP, bad_samples, describe_silence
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
        finding = finding_of.non_finite(*found[1:], scene.clock.place(first, stop))
        findings.append(finding.on_channel(index, scene.channels))
    scene.finished = not any(known.any() for known in scene.known)
    scene.report(*findings)


def total_silence(scene: Scene) -> None:
    loudest = max((Track(model) for model in scene.model), key=lambda track: track.variance)
    silences = [describe_silence(loudest, Track(samples)) for samples in scene.observed]
    if all(silences) and not loudest.silent:
        scene.finished = True
        scene.report(_silence(scene, str(silences[0])))


def silent_channels(scene: Scene) -> None:
    for index in scene.live:
        if silence := describe_silence(Track(scene.model[index]), Track(scene.observed[index])):
            scene.known[index][:] = False
            scene.report(_silence(scene, silence).on_channel(index, scene.channels))


def _silence(scene: Scene, how: str) -> Finding:
    length = len(scene.observed[0])
    return finding_of.silence(scene.clock.place(0, length, length), how)
