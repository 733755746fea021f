"""Output that is not the reference's waveform: rebuilt, wavering, another take, or another recording.

This runs before the delay is reported, because an unrelated pair has a best lag too.
"""

from __future__ import annotations

import numpy as np

from ... import wording
from ...alignment.identity import MIN_CORRELATION, Mismatch, find_mismatch
from ...alignment.spectrum import match_spectrum
from ...alignment.warping import match_content
from ...audio.track import Track, correlation, shared_part
from ...dsp.decibels import power_db
from ...findings import Finding
from ..scene import Scene
from .likeness import Misfits

COPY = 0.9995  # the correlation of a pair that needs no closer look
APART = 0.4  # of the output: where a filter leaves more, the phases may be new; a reverb leaves as much
UNRELATED = 0.9  # where it leaves more, nothing may be fitted to the waveform
CLEARLY_BETTER = 0.2  # of what the filter leaves; for a reverb the magnitudes leave 0.3 of it, and for noise 0.5
SLIGHT = 5e-4  # of the output: what frames leave of any pair
BRIEF_SECONDS = 1.2  # two segments: the sample-level causes place so short a fault better, and may name it
SHORT_SECONDS = 0.5  # two segments, the least that can vouch for each other
DROPPED = 0.3  # of the level that is due: a dropout under noise


def other_waveform(scene: Scene) -> None:
    live = [i for i in range(scene.channels) if scene.known[i].any() and not Track(scene.model[i]).silent]
    found = {index: finding for index in live if (finding := _judge(scene, index))}
    scene.finished = bool(found) and not any(scene.known[index].any() for index in live)
    if scene.finished:  # what was fitted to unrelated audio means nothing
        scene.findings = [f for f in scene.findings if f.kind not in ("splice", "drift", "sample_rate", "channel_mix")]
    if scene.finished and len(found) == scene.channels and len({finding.kind for finding in found.values()}) == 1:
        scene.report(found[0])
    else:
        scene.report(*(scene.about(finding, index) for index, finding in found.items()))


def _judge(scene: Scene, index: int) -> Finding | None:
    model, observed, alignment = scene.model[index], scene.observed[index], scene.alignment(index, index)
    if alignment.correlation > COPY:
        return None
    x, y, sr = Track(model), Track(observed), scene.clock.sr

    def whole(kind: str, message: str, value: float | None = alignment.correlation) -> Finding:
        scene.known[index][:] = False
        return Finding(kind, message, value=value)

    if len(x) == len(y) and 1 - correlation(Track(model[::-1]), y) < CLEARLY_BETTER**2 * (1 - alignment.correlation):
        return whole("different_recording", "processed is the reference played backwards")
    misfits = Misfits.of(model, observed, alignment.delay, scene.clock)
    if max(misfits.wavering, SLIGHT) < CLEARLY_BETTER * misfits.filtered and misfits.swing_samples >= 0.5:
        swing = wording.samples_and_time(round(misfits.swing_samples, 1), sr)
        level_db = power_db(2 * (1 - alignment.correlation))
        return whole(
            "unexplained", f"processed wavers in time by about {swing} either way, all through the clip", level_db
        )
    mismatch = find_mismatch(x, y, sr, alignment.delay, MIN_CORRELATION)
    if 2 * len(shared_part(x, y, alignment.delay)[0]) < min(len(x), len(y)) and (
        mismatch or alignment.correlation < 0.9
    ):
        mismatch = Mismatch(0, len(x), alignment.correlation, whole=True)  # some part of anything matches
    elif mismatch and (_cannot_tell(scene, index) if mismatch.whole else _is_local(scene, index, mismatch)):
        mismatch = None
    if mismatch is None and misfits.filtered < APART:
        return None
    unrelated = bool(mismatch and mismatch.whole) or (
        misfits.filtered > UNRELATED and alignment.correlation < 1 - UNRELATED
    )
    spectral, other_spectrum = match_spectrum(x, y, sr, scene.expected)
    if not other_spectrum:
        rephased = Misfits.of(model, observed, spectral.delay, scene.clock).rephased
        if not unrelated and rephased > CLEARLY_BETTER * misfits.filtered:
            return None
        scene.weaker_match = "spectrum"
        return whole("phase", "processed has the reference's spectrum, with another waveform", None)
    if unrelated and not match_content(x, y, sr, scene.expected)[1]:
        scene.weaker_match = "content"
        return whole("different_recording", "processed is another take: the reference's sounds, at a pace of their own")
    if unrelated:
        mismatch = mismatch if mismatch and mismatch.whole else Mismatch(0, len(x), alignment.correlation, whole=True)
        return whole("different_recording", mismatch.describe(sr), mismatch.correlation)
    return _foreign_stretch(scene, index, mismatch) if mismatch else None


def _cannot_tell(scene: Scene, index: int) -> bool:
    """A note or a hit holds too little to prove that it is the same. That does not make it another."""
    alignment = scene.alignment(index, index)
    is_short = len(scene.model[index]) < scene.clock.samples(SHORT_SECONDS)
    on_time = scene.expected.distance(alignment.delay) < scene.clock.samples(0.001)
    return is_short and on_time and alignment.correlation > MIN_CORRELATION


def _is_local(scene: Scene, index: int, mismatch: Mismatch) -> bool:
    """Whether it is a fault for the sample-level causes to name."""
    x, y, delay = scene.model[index], scene.observed[index], scene.alignment(index, index).delay
    if mismatch.silent or mismatch.stop - mismatch.start <= min(scene.clock.samples(BRIEF_SECONDS), 0.4 * len(y)):
        return True
    level = np.std(y[mismatch.start + delay : mismatch.stop + delay]) / np.std(y)
    return bool(level < DROPPED * np.std(x[mismatch.start : mismatch.stop]) / np.std(x))


def _foreign_stretch(scene: Scene, index: int, mismatch: Mismatch) -> Finding:
    delay, clock = scene.alignment(index, index).delay, scene.clock
    start, stop = mismatch.start + delay, mismatch.stop + delay
    margin = clock.samples(0.5)  # the change lies somewhere in the segments on either side
    scene.known[index][max(start - margin, 0) : stop + margin] = False
    when = f"from about {clock.moment(start)} to {clock.moment(stop)}"
    message = f"processed holds other audio {when} (correlation {mismatch.correlation:.2f})"
    return clock.local("different_recording", message, start, stop, mismatch.correlation)
