"""`kudio_golden.check_audio`: a waveform against the stored one."""

from __future__ import annotations

from dataclasses import replace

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
from ..modes import STRICT
from ..record.judgement import Judgement
from ..settings import Settings
from ..store.folder import Recording
from ..store.ledger import Update
from ..store.waveforms import read_waveform, waveform_file

SAME_PHASE_CORRELATION = 0.95  # A codec's reruns reach this, and then the delay and the polarity can be judged.
# Reruns of a parametric codec stay under this correlation, and their delay wanders by up to this much.
IDENTICAL_CORRELATION, WANDER_SAMPLES = 0.999, 2.5
MOST_CELLS = 10**9  # The snapshot is not stored, so its cells can stay short in a long clip.


def check_audio(stored: Audio | None, audio: Audio, allow_silence: bool, settings: Settings) -> Judgement:
    def update(change: str) -> Update:
        file, data = waveform_file(audio)
        shape = {"sr": audio.sr, "frames": audio.frames, "channels": audio.channels}
        return Update({"kind": "audio", **shape, "file": file}, change, data)

    if not allow_silence and all(track.silent for track in audio.tracks):
        raise AudioError("the audio is silent: check that the output is written, or pass allow_silence=True")
    if stored is None:
        shape = f"{wording.duration(audio.frames, audio.sr)} in {wording.count(audio.channels, 'channel')}"
        return Judgement.missing(update(f"the waveform, {shape}"), (), Evidence(None, audio))
    if settings.mode.has_bar:  # There is no score to improve.
        settings = replace(settings, mode=STRICT)
    old, new = (replace(Snapshot.of_audio(side, most_cells=MOST_CELLS), waveform=side) for side in (stored, audio))
    if settings.mode.reruns_differ or "waveform" in settings.tolerance:
        old, new = old.with_fingerprints(stored), new.with_fingerprints(audio)
    found = diff(old, new, (), settings)
    if settings.mode.reruns_differ and old.is_comparable(new):
        found = replace(found, changes=(*_timing_changes(stored, audio, settings), *found.changes))
    if not found.changes:
        return Judgement()
    evidence = Evidence(None, audio, before=stored)

    def explain() -> Verdict:
        return explain_against(stored, evidence, found.changes, found.spans, settings).showing(band_plots(old, new))

    summary = "; ".join(map(str, found.changes))
    return Judgement((), plain_failure(evidence, found.changes), explain, lambda: update(summary))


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
