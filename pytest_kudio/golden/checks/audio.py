"""`kudio_golden.check_audio`: a waveform against the stored one."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ... import wording
from ...audio.container import Audio
from ...audio.pair import Pair
from ...compare.comparison import compare
from ...compare.policy import Policy
from ...compare.snapshot import Snapshot
from ...errors import AudioError, AudioFileNotFoundError, GoldenError
from ...findings import Finding, Trait
from ...verdict import Evidence, Verdict
from ..explain.causes import explain_against, plain_failure
from ..explain.plots import band_plots
from ..judge.diff import diff
from ..judge.exact import first_difference
from ..modes import STRICT
from ..record.judgement import Judgement
from ..record.reruns import Limits, Reruns, described, need_new_limits, rerun_audio
from ..settings import Settings
from ..store.folder import Recording
from ..store.ledger import Update
from ..store.waveforms import read_waveform, waveform_file

SAME_PHASE_CORRELATION = 0.95  # A codec's reruns reach this, and then the delay and the polarity can be judged.
# Reruns of a parametric codec stay under this correlation, and their delay wanders by up to this much.
IDENTICAL_CORRELATION, WANDER_SAMPLES = 0.999, 2.5
MOST_CELLS = 10**9  # The snapshot is not stored, so its cells can stay short in a long clip.


def check_audio(
    stored: Audio | None, limits: Limits, audio: Audio, allow_silence: bool, settings: Settings, reruns: Reruns
) -> Judgement:
    """`limits` are those that the golden has from reruns."""
    if not allow_silence and all(track.silent for track in audio.tracks):
        raise AudioError("the audio is silent: check that the output is written, or pass allow_silence=True")
    if settings.mode.has_bar:  # There is no score to improve.
        settings = replace(settings, mode=STRICT)
    audio = reruns.safe(audio)
    others = [_snapshot(rerun_audio(own, audio), settings) for own in reruns.outputs()]
    # The very same samples need no fingerprint.
    if stored is not None and not others and _are_identical(stored, audio):
        return Judgement(remarks=reruns.remarks(limits))
    new = _snapshot(audio, settings)

    def update(change: str) -> Update:
        (file, data), own = waveform_file(audio), reruns.limited(new, others, limits).limits
        entry = {"kind": "audio", "sr": audio.sr, "frames": audio.frames, "channels": audio.channels, "file": file}
        change = "; ".join(filter(None, [change, "" if own == limits else described([own])]))
        return Update(entry | ({"limits": own} if own else {}), change, data)

    if stored is None:
        shape = f"{wording.duration(audio.frames, audio.sr)} in {wording.count(audio.channels, 'channel')}"
        return Judgement.missing(update(f"the waveform, {shape}"), (), Evidence(None, audio))
    # The fingerprint is rounded as any golden's is, so that the same limits serve.
    old = replace(_snapshot(stored, settings), limits=limits).as_stored()
    found = diff(old, new, (), settings)
    if settings.mode.reruns_differ and old.is_comparable(new) and (timing := _timing_changes(stored, audio, settings)):
        said = {finding.kind for finding in timing}
        found = replace(found, changes=(*timing, *(own for own in found.changes if own.kind not in said)))
    remarks = reruns.remarks(limits)
    if not found.changes:
        return Judgement(update=partial(update, "") if need_new_limits(old, others) else None, remarks=remarks)
    evidence = Evidence(None, audio, before=stored)

    def explain() -> Verdict:
        verdict = explain_against(stored, evidence, found.changes, found.spans, settings)
        return verdict.showing(band_plots(old, new, settings))

    summary = "; ".join(map(str, found.changes))
    return Judgement((), plain_failure(evidence, found.changes), explain, partial(update, summary), remarks=remarks)


def _are_identical(stored: Audio, audio: Audio) -> bool:
    shapes = [(side.sr, side.frames, side.channels) for side in (stored, audio)]
    return shapes[0] == shapes[1] and not first_difference(stored, audio)


def _snapshot(audio: Audio, settings: Settings) -> Snapshot:
    snapshot = replace(Snapshot.of_audio(audio, most_cells=MOST_CELLS), waveform=audio)
    is_needed = settings.mode.reruns_differ or "waveform" in settings.tolerance
    return snapshot.with_fingerprints(audio) if is_needed else snapshot


def stored_audio(recording: Recording | None, updating: bool) -> Audio | None:
    if recording is None or recording.waveform is None:
        return None
    path, again = recording.waveform, "record it again with --kudio-update-golden"
    try:
        return read_waveform(path, recording.entry["sr"])
    except AudioFileNotFoundError:
        if updating:
            return None
        remedy = f"check that .gitignore lets it be committed, or {again}"
        raise GoldenError(f"the golden's waveform {path} is missing: {remedy}") from None
    except AudioError as error:
        raise GoldenError(
            f"{error}. It is left alone: restore it from version control, or delete it and {again}"
        ) from None


def _timing_changes(stored: Audio, audio: Audio, settings: Settings) -> list[Finding]:
    """The delay is judged to the sample where the two share their phase, and else by their envelopes."""
    pair = Pair(stored, audio)
    policy = Policy(length_tolerance=audio.frames, delay_tolerance=settings.of_fact("delay"))
    try:
        found = compare(pair, replace(policy, min_correlation=0, throughout=False))
        if any(own.correlation < SAME_PHASE_CORRELATION or own.ambiguous for own in found.alignments.values()):
            found = compare(pair, replace(policy, match="spectrum"))
        elif any(own.correlation < IDENTICAL_CORRELATION for own in found.alignments.values()):
            found = compare(pair, replace(found.policy, delay_tolerance=max(WANDER_SAMPLES, policy.delay_tolerance)))
    except AudioError:  # One side is silent, which the levels show.
        return []
    return [finding for finding in found.findings if finding.has(Trait.TIMING) and finding.kind != "length"]
