"""`kudio_golden.check_audio`: a waveform against the stored one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import wording
from ..alignment.lineup import Timing, line_up
from ..assertions.null import mismatch
from ..audio.container import Audio
from ..audio.facts import outline, tone_facts
from ..audio.pair import Pair
from ..audio.sketch import cell_size
from ..audio.spectra import NOMINAL_RATE, moving_mean
from ..audio.track import Track, power_db, spans
from ..diagnosis.merging import on_channel
from ..errors import AudioError, AudioFileNotFoundError, GoldenError
from ..findings import Finding
from ..verdict import Evidence, Verdict, passed
from .allowance import Allowance
from .facts import level_changes, shape_changes
from .format import Entry
from .judgement import Case
from .ledger import Update
from .settings import Settings
from .waveforms import read_waveform, waveform_file

GAP_SHARE = 1e-3  # no codec takes 30 dB from a passage with sound


def check_audio(case: Case, audio: Audio, allow_silence: bool) -> Verdict:
    if not allow_silence and all(track.silent for track in audio.tracks):
        raise AudioError("the audio is silent: check that the output is written, or pass allow_silence=True")
    stored = _stored_audio(case)
    shape = f"{wording.duration(audio.frames, audio.sr)} in {wording.count(audio.channels, 'channel')}"
    if stored is None:
        return case.missing(_update(case, audio, f"the waveform, {shape}"), (), Evidence(None, audio))
    settings = replace(case.settings, mode="strict") if case.settings.mode == "no_worse" else case.settings
    old, new = _facts(stored), _facts(audio)
    changes = shape_changes(old, new)
    if not changes:
        changes = _waveform_changes(stored, audio, old, new, settings)
        changes = (
            _lossy_changes(stored, audio, settings) if changes and settings.mode == "lossy" else changes
        ) + level_changes(old, new, settings)
    if not changes:
        return passed("matches its golden")

    def failure() -> Verdict:
        headline = "your output changed since its golden was recorded"
        verdict = mismatch(headline, Pair(Audio(stored.samples, audio.sr, time_axis=0), audio))
        named = verdict.result.findings
        if stored.sr != audio.sr or not named:
            return replace(verdict, result=replace(verdict.result, findings=tuple(changes), notes=()))
        return verdict

    return case.changed(_update(case, audio, "; ".join(map(str, changes))), (), failure)


def _facts(audio: Audio) -> Entry:
    return {"sr": audio.sr, **outline(audio), **tone_facts(audio)}


def _update(case: Case, audio: Audio, change: str) -> Update:
    file, data = waveform_file(case.file.stem, audio)
    return Update(
        {"kind": "audio", "sr": audio.sr, "frames": audio.frames, "channels": audio.channels, "file": file},
        change,
        data,
    )


def _stored_audio(case: Case) -> Audio | None:
    if case.stored is None:
        return None
    path = case.file.with_name(case.stored["file"])
    recover = (
        "It is left alone: restore it from version control, or delete it and record it again with --kudio-update-golden"
    )
    try:
        return read_waveform(path, case.stored["sr"])
    except AudioFileNotFoundError:
        if case.updating:
            return None
        raise GoldenError(
            f"the golden's waveform {path} is missing: check that .gitignore lets it be committed, "
            "or record it again with --kudio-update-golden"
        ) from None
    except AudioError as error:
        raise GoldenError(f"{error}. {recover}") from None


def _waveform_changes(stored: Audio, audio: Audio, old: Entry, new: Entry, settings: Settings) -> list[Finding]:
    cell, findings = cell_size(1, audio.sr or NOMINAL_RATE), []
    for index, (before, after) in enumerate(zip(stored.tracks, audio.tracks, strict=True)):
        pieces = (Track(after.read(*span) - before.read(*span)) for span in spans(audio.frames, 256 * cell))
        errors = np.concatenate([piece.cell_energies(cell) for piece in pieces])
        allowance = Allowance.of(old, new, index, settings)
        changed = np.flatnonzero(allowance.exceeded(errors, before.cell_energies(cell), cell, audio.frames))
        if len(changed):
            level_db = power_db(errors.max() / min(cell, audio.frames)) - power_db(allowance.power)
            start = wording.moment(changed[0] * cell, audio.sr)
            message = f"the waveform differs from {start} on, by up to {level_db:+.0f} dB against the clip's level"
            findings.append(on_channel(Finding("waveform", message, value=level_db), index, audio.channels))
    return findings


def _lossy_changes(stored: Audio, audio: Audio, settings: Settings) -> list[Finding]:
    """With no scores to watch, chaotic output must at least be the same take, in time and without gaps."""
    try:
        lined = line_up(Pair(stored, audio), Timing(), settings.of_fact("delay"))
    except AudioError as error:
        return [Finding("silence", str(error))]
    findings = list(lined.findings) or lined.other_recording()
    cell = max(1, (audio.sr or NOMINAL_RATE) // 400)
    for index in lined.alignments:
        before, after = (moving_mean(side.tracks[index].cell_energies(cell), 2) for side in (stored, audio))
        gaps = np.flatnonzero((before > 0.003 * before.mean()) & (after < GAP_SHARE * before))
        if len(gaps):
            findings.append(
                on_channel(
                    Finding("dropout", f"a gap at {wording.moment(gaps[0] * cell, audio.sr)}"),
                    index,
                    audio.channels,
                )
            )
    return findings
