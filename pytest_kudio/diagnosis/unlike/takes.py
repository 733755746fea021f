"""Output that is not the reference's waveform: rebuilt, retuned, wavering, another take, or another recording.

This runs before the delay is reported, because an unrelated pair has a best lag too.
"""

from __future__ import annotations

import numpy as np

from ... import finding_of, wording
from ...alignment.findings import fault_findings, mismatch_finding
from ...alignment.fits import APART_SHARE, RIVAL_MISFIT, Misfits
from ...alignment.identity import CLOSE_CORRELATION, MIN_CORRELATION, NEAR_COPY, Mismatch, find_mismatch
from ...alignment.spectrum import match_spectrum
from ...alignment.survey import survey
from ...alignment.time_map.model import TimeMap
from ...alignment.warping import match_content
from ...audio.track import Track, shared_part
from ...dsp.decibels import power_db
from ...findings import Finding
from ..local.gaps import GAP_OUTPUT_SHARE
from ..scene import SAME_WAVEFORM, Scene
from .pitch import pitch_finding

UNRELATED_SHARE = 0.9  # Where a filter leaves more than this share of the output, nothing may be fitted to it.
LOCAL_FAULT_SECONDS = 1.2  # The sample-level causes place a shorter fault better than the survey does, and may name it.
PROVABLE_SECONDS = 0.5  # A shorter clip lacks the two segments that could vouch for each other.


def other_waveform(scene: Scene) -> None:
    live = scene.live
    found = {index: finding for index in live if (finding := _judge(scene, index))}
    scene.finished = bool(found) and not any(scene.known[index].any() for index in live)
    if scene.finished:  # What was fitted to unrelated audio means nothing.
        scene.findings = [f for f in scene.findings if f.kind not in ("splice", "drift", "sample_rate", "channel_mix")]
    if scene.finished and len(found) == scene.channels and len({finding.kind for finding in found.values()}) == 1:
        scene.report(found[0])
    else:
        scene.report(*(finding.on_channel(index, scene.channels) for index, finding in found.items()))


def _judge(scene: Scene, index: int) -> Finding | None:
    x, y, alignment = Track(scene.model[index]), Track(scene.observed[index]), scene.alignment(index, index)
    if alignment.correlation > SAME_WAVEFORM:
        return None
    sr, unlike = scene.clock.sr, Mismatch(0, len(x), alignment.correlation, whole=True)
    mismatch, misfits = find_mismatch(x, y, sr, alignment.delay, MIN_CORRELATION), Misfits.of(x, y, alignment.delay, sr)

    def throughout(finding: Finding) -> Finding:
        scene.known[index][:] = False
        return finding

    if mismatch and mismatch.is_reversed:
        return throughout(mismatch_finding(mismatch, scene.clock))
    if alignment.correlation < NEAR_COPY and (retuned := pitch_finding(x, y, sr)):
        scene.weaker_match = "spectrum"
        return throughout(retuned)
    if max(misfits.wavering, 1 - SAME_WAVEFORM) < RIVAL_MISFIT * misfits.filtered and misfits.swing_samples >= 0.5:
        swing = wording.samples_and_time(round(misfits.swing_samples, 1), sr)
        what = f"processed wavers in time by about {swing} either way, all through the clip"
        return throughout(finding_of.unexplained(what, power_db(2 * (1 - alignment.correlation))))
    shares_little = 2 * len(shared_part(x, y, alignment.delay)[0]) < min(len(x), len(y))
    if shares_little and (mismatch or alignment.correlation < NEAR_COPY):
        mismatch = unlike  # Some part of anything matches.
    elif mismatch and (_cannot_tell(scene, index) if mismatch.whole else _is_local(scene, index, mismatch)):
        mismatch = None
    if mismatch is None and misfits.filtered < APART_SHARE:
        return None
    whole = mismatch if mismatch and mismatch.whole else None
    if min(misfits.filtered, 1 - alignment.correlation) > UNRELATED_SHARE:
        whole = whole or unlike
    spectral, other_spectrum = match_spectrum(x, y, sr, scene.expected)
    paces = _paces(other_spectrum, len(x), scene) if mismatch else []
    if paces and (paces[0].start is not None or not whole):  # Another take has its own pace throughout.
        return throughout(paces[0])
    if not other_spectrum:
        is_rephased = Misfits.of(x, y, spectral.delay, sr).rephased <= RIVAL_MISFIT * misfits.filtered
        # An echo or a reverb leaves much that no short filter explains, but the waveform is still there under it.
        if not whole and (not is_rephased or survey(x, y, sr, alignment.delay).segments.keeps_phase):
            return None
        scene.weaker_match = "spectrum"
        return throughout(finding_of.phase(scene.clock.against))
    if whole and not match_content(x, y, sr, scene.expected)[1]:
        scene.weaker_match = "content"
        how = f"processed is another take: {scene.clock.against}'s sounds, at a pace of their own"
        return throughout(finding_of.different_recording(how, alignment.correlation))
    if whole:
        return throughout(mismatch_finding(whole, scene.clock))
    return _foreign_stretch(scene, index, mismatch) if mismatch else None


def pace_findings(x: Track, y: Track, scene: Scene) -> list[Finding]:
    """The changes of pace that the envelopes show. A time stretcher keeps no waveform that could show them."""
    return _paces(match_spectrum(x, y, scene.clock.sr, scene.expected)[1], len(x), scene)


def _paces(fault: Mismatch | TimeMap | None, length: int, scene: Scene) -> list[Finding]:
    return [found for found in fault_findings(fault, scene.clock, length) if found.kind == "pace"] if fault else []


def _cannot_tell(scene: Scene, index: int) -> bool:
    """A note, a hit or a steady tone holds too little to prove that it is the same. That does not make it another."""
    alignment = scene.alignment(index, index)
    is_short = len(scene.model[index]) < scene.clock.samples(PROVABLE_SECONDS)
    on_time = scene.expected.distance(alignment.delay) < scene.clock.samples(0.001)
    return on_time and alignment.correlation > (MIN_CORRELATION if is_short else CLOSE_CORRELATION)


def _is_local(scene: Scene, index: int, mismatch: Mismatch) -> bool:
    """Whether it is a fault for the sample-level causes to name."""
    x, y, delay = scene.model[index], scene.observed[index], scene.alignment(index, index).delay
    if mismatch.silent or mismatch.stop - mismatch.start <= min(scene.clock.samples(LOCAL_FAULT_SECONDS), 0.4 * len(y)):
        return True
    share = np.var(y[mismatch.start + delay : mismatch.stop + delay]) / np.var(y)  # A dropout may lie under noise.
    return bool(share < GAP_OUTPUT_SHARE * np.var(x[mismatch.start : mismatch.stop]) / np.var(x))


def _foreign_stretch(scene: Scene, index: int, mismatch: Mismatch) -> Finding:
    delay = scene.alignment(index, index).delay
    start, stop = mismatch.start + delay, mismatch.stop + delay
    margin = scene.clock.samples(PROVABLE_SECONDS)  # The change lies somewhere in the segments on either side.
    scene.known[index][max(start - margin, 0) : stop + margin] = False
    return mismatch_finding(Mismatch(start, stop, mismatch.correlation), scene.clock)
