"""Output that is not audio: NaN, infinity, silence, or another recording."""

from __future__ import annotations

import numpy as np

from .. import wording
from ..alignment.identity import Mismatch, find_mismatch
from ..audio.pair import BLOWN_UP, bad_samples, describe_bad_samples, describe_silence
from ..audio.track import Track, shared_part
from ..findings import Finding
from .scene import Scene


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


def other_recording(scene: Scene) -> None:
    """Runs before the delay is reported, because an unrelated pair has a best lag too."""
    for index, (model, samples) in enumerate(zip(scene.model, scene.observed, strict=True)):
        if not scene.known[index].any() or Track(model).silent:
            continue
        alignment = scene.alignment(index, index)
        if alignment.correlation > 0.999:
            continue
        mismatch = find_mismatch(Track(model), Track(samples), scene.clock.sr, alignment.delay, 0.5)
        shared = len(shared_part(Track(model), Track(samples), alignment.delay)[0])
        if 2 * shared < min(len(model), len(samples)) and (mismatch or alignment.correlation < 0.9):
            mismatch = Mismatch(0, len(model), alignment.correlation, whole=True)  # some part of anything matches
        if mismatch is None or mismatch.silent:
            continue
        start, stop = mismatch.start + alignment.delay, mismatch.stop + alignment.delay
        if mismatch.whole:
            scene.known[index][:] = False
            message = mismatch.describe(scene.clock.sr, scene.subject(index))
            finding = Finding("different_recording", message, scene.channel_or_none(index), value=mismatch.correlation)
        else:
            level = np.std(samples[start:stop]) / np.std(samples)
            if level < 0.3 * np.std(model[mismatch.start : mismatch.stop]) / np.std(model):
                continue  # a dropout under noise
            # The change lies somewhere in the segments on either side.
            margin = scene.clock.samples(0.5)
            scene.known[index][max(start - margin, 0) : stop + margin] = False
            when = f"from about {scene.clock.moment(start)} to {scene.clock.moment(stop)}"
            message = f"{scene.subject(index)} holds other audio {when} (correlation {mismatch.correlation:.2f})"
            times = scene.clock.seconds(start), scene.clock.seconds(stop)
            finding = Finding(
                "different_recording", message, scene.channel_or_none(index), *times, mismatch.correlation
            )
        scene.finished = not any(known.any() for known in scene.known)
        if scene.finished:  # what was fitted to unrelated audio means nothing
            scene.findings = [f for f in scene.findings if f.kind not in ("splice", "drift", "sample_rate")]
        scene.report(finding)


def empty(reference_frames: int) -> Finding:
    message = f"processed is empty, and the reference has {wording.count(reference_frames, 'sample')}"
    return Finding("length", message, value=-reference_frames)
