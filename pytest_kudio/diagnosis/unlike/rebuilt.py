"""The diagnosis of a pair that shares no waveform, from what survives. Nothing here is fitted to samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ... import finding_of
from ...alignment.delay import Alignment
from ...alignment.envelopes import BandEnvelopes, overlap
from ...alignment.findings import delay_findings, fault_findings, length_finding
from ...alignment.identity import Mismatch
from ...alignment.phase import Expected
from ...alignment.spectrum import match_spectrum
from ...alignment.warping import warp_envelopes
from ...audio.pair import Pair, bad_samples, describe_silence, require_usable
from ...audio.track import Track
from ...clock import Clock
from ...compare.policy import Policy
from ...compare.timing import length_findings
from ...dsp.arrays import Array
from ...dsp.decibels import power_db
from ...findings import Finding, by_precedence, merged
from ...fingerprint.glitches import new_glitches
from ...fingerprint.record import Fingerprint
from ...glitches.glitch import is_plain
from ..spectral.tones import quiet_tones, tone_findings
from .colouring import CODEC_GAIN_DB, colouring_findings
from .pitch import pitch_finding

LEAST_PACE = {"spectrum": 0.004, "content": 0.1}  # Two takes of one voice differ in pace by less than a tenth.
ONSET_PACE = 0.03  # Up to this change of pace, the onsets measure it better than the warping path does.
JOINT_SECONDS = 0.1  # A click or a gap this near a splice is a part of it.
OPENING_SECONDS = 0.01  # A clip that is cut out of a sound starts with a step, which each system rebuilds its own way.
COLOURED_FRAMES = 1 << 14  # Comparing the bands of more frames adds time, and no accuracy.


@dataclass(frozen=True)
class _Pairing:
    """Which frames belong together, and what is wrong with that."""

    rows: Array
    columns: Array
    findings: list[Finding]
    alignment: Alignment | None = None  # It is given where one delay holds throughout.


def rebuilt_findings(pair: Pair, match: str) -> list[Finding]:
    """The causes, most important first. Under `"content"` neither a delay nor a length is one."""
    require_usable(pair.reference, "the reference")
    if pair.processed.frames == 0:
        return [length_finding(pair.reference.frames, 0, pair.reference.frames, pair.clock)]
    if pair.processed.channels != pair.channels:
        pair.usable()
    sounding = [index for index, track in enumerate(pair.reference.tracks) if not track.silent]
    by_channel: list[list[Finding]] = [[] for _ in range(pair.channels)]
    alignments, part = {}, pair.from_first_sound()
    for index in sounding:
        tracks = part.reference.tracks[index], part.processed.tracks[index]
        by_channel[index], alignment = _channel_findings(*tracks, part.clock, match)
        if alignment and match == "spectrum":
            alignments[index] = alignment
    late = {index: alignment for index, alignment in alignments.items() if abs(alignment.delay) > alignment.uncertainty}
    findings = merged(by_channel) + delay_findings(late, len(sounding), pair.channels)
    if alignments or any(finding.kind == "pitch" for finding in findings):
        findings += length_findings(pair, [found.delay for found in alignments.values()], Policy(match="spectrum"))
    return by_precedence(findings)


def _channel_findings(x: Track, y: Track, clock: Clock, match: str) -> tuple[list[Finding], Alignment | None]:
    sr = clock.sr
    if bad := bad_samples(y):
        return [finding_of.non_finite(bad[1], bad[2], clock.place(bad[0], bad[0]))], None
    if silence := describe_silence(x, y):
        return [finding_of.silence(clock.place(0, len(y), len(y)), silence)], None
    envelopes = BandEnvelopes.of(x, y, sr)
    pairing = _pairing(x, y, clock, envelopes, match)
    is_resampled = len(x) != len(y) and any(finding.kind == "pace" for finding in pairing.findings)
    if match == "spectrum" and not is_resampled and (retuned := pitch_finding(x, y, sr)):
        return [retuned, *_beside_pitch(x, y, clock)], None
    if len(pairing.rows) == 0:
        return pairing.findings, None
    spread = _spread_findings(x, y, sr, envelopes, pairing)
    glitches = _glitches(x, y, clock, pairing.alignment, any(finding.kind == "filter" for finding in spread))
    return _with_glitches(pairing.findings, glitches) + spread, pairing.alignment


def _beside_pitch(x: Track, y: Track, clock: Clock) -> list[Finding]:
    """The bands of the two sides do not belong together, so they show no delay, filter or click."""
    findings = [found for found in _glitches(x, y, clock, None, True) if found.kind in ("dropout", "clipping")]
    if abs(level_db := power_db(y.variance / x.variance)) >= CODEC_GAIN_DB:
        findings.append(finding_of.gain(round(level_db, 1)))
    return findings


def _spread_findings(x: Track, y: Track, sr: int | None, envelopes: BandEnvelopes, pairing: _Pairing) -> list[Finding]:
    """Tones, and then the noise, filter and level of the bands that the tones leave."""
    lines = quiet_tones(x, y, sr)
    usable = np.ones(len(envelopes.reference), dtype=bool)
    for line in lines:
        band = int(np.searchsorted(envelopes.edges, line.frequency)) - 1
        usable[max(band - 2, 0) : band + 3] = False
    step = len(pairing.rows) // COLOURED_FRAMES + 1
    before = envelopes.reference[:, pairing.rows[::step]].astype(float) * x.variance
    now = envelopes.processed[:, pairing.columns[::step]].astype(float) * y.variance
    return tone_findings(lines, sr) + colouring_findings(before, now, envelopes.edges, sr, usable)


def _pairing(x: Track, y: Track, clock: Clock, envelopes: BandEnvelopes, match: str) -> _Pairing:
    """At one delay if that holds, and else along the warping path."""
    alignment, fault = match_spectrum(x, y, clock.sr, Expected())
    lag = round(alignment.delay / envelopes.hop)
    rows, columns = overlap(np.arange(envelopes.reference.shape[1]), np.arange(envelopes.processed.shape[1]), lag)
    if fault is None:
        return _Pairing(rows, columns, [], alignment)
    warped, findings = warp_envelopes(envelopes), fault_findings(fault, clock, len(x))
    # Another pace also looks like a row of splices, and one splice bends the path like another pace.
    is_stretched = abs(warped.ratio - 1) > ONSET_PACE and (isinstance(fault, Mismatch) or len(findings) > 1)
    if warped.mismatch is None and (match == "content" or is_stretched):
        is_off = abs(warped.ratio - 1) > LEAST_PACE[match]
        return _Pairing(warped.rows, warped.columns, [finding_of.pace(warped.ratio, clock.against)] if is_off else [])
    if not isinstance(fault, Mismatch) and match == "spectrum":
        return _Pairing(warped.rows, warped.columns, findings)
    if warped.mismatch and (
        not isinstance(fault, Mismatch) or fault.whole or (match == "content" and not fault.silent)
    ):
        findings = fault_findings(warped.mismatch, clock, len(x))
    # What a lost or foreign stretch leaves is too little, or too uncertain, to say more about.
    return _Pairing(rows[:0], columns[:0], findings)


def _glitches(x: Track, y: Track, clock: Clock, alignment: Alignment | None, filtered: bool) -> list[Finding]:
    delay, sr = alignment.delay if alignment else 0, clock.sr
    if alignment:
        y = y.cut(0, len(x) + delay)  # Padding is no dropout.
    old = Fingerprint.of(Track(x.read(-delay, len(y) - delay)) if delay else x, sr)
    new = Fingerprint.of(y, sr, x, delay=delay)
    edge = max(delay, 0) + clock.samples(OPENING_SECONDS)
    new = replace(new, glitches=tuple(glitch for glitch in new.glitches if glitch.stop > edge))
    found = new_glitches(old, new, sr, same_timing=False, origin=clock.origin)
    # A low-pass takes whole consonants away, so beside a filter a dip in the level is no dropout without a gap in it.
    gaps = [
        finding_of.dropout(clock.place(g.start, g.stop)) for g in new.glitches if g.kind == "dropout" and is_plain(g)
    ]
    return [f for f in found if not filtered or f.kind != "dropout" or any(_meet(f, gap) for gap in gaps)]


def _meet(a: Finding, b: Finding) -> bool:
    if a.start is None or a.end is None or b.start is None or b.end is None:
        return a.kind == b.kind
    return a.start - JOINT_SECONDS <= b.end and b.start - JOINT_SECONDS <= a.end


def _with_glitches(splices: list[Finding], glitches: list[Finding]) -> list[Finding]:
    """A click or a gap at a splice is a part of it. A repeat there says more than that something was inserted."""
    repeats = [glitch for glitch in glitches if glitch.kind == "repeat"]
    kept = [splice for splice in splices if not any(_meet(splice, repeat) for repeat in repeats)]
    return kept + [glitch for glitch in glitches if not any(_meet(glitch, splice) for splice in kept)]
