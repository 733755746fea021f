"""Assertions on timing and identity."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import wording
from ..alignment.identity import MIN_CORRELATION, checked_share
from ..audio.container import AudioLike
from ..audio.pair import Pair, needed_reference
from ..audio.track import Track, shared_part
from ..compare.comparison import compare
from ..compare.policy import Policy, TimingKeywords
from ..diagnosis.failures import evidence_of, judge_pair, refusal
from ..dsp.frames import NOMINAL_RATE
from ..findings import Finding, next_step
from ..keywords import check_keywords
from ..metrics.record import Match
from ..verdict import Verdict, conclude, failed, passed

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

DELAY_TOLERANCE = 0.25  # half a sample takes a perfect copy of music to 9 dB
FRAME_SECONDS, FRAME_SHARE = 0.1, 0.05  # a block processor may drop its last frame: up to the smaller of these
LATENCY_SHARE = 0.25  # of the take, which a delay may push out of a buffer of the same length
SOUND_SHARE = 10 ** (-25 / 10)  # what is quieter is a pause
EXTRA_SECONDS, EXTRA_SHARE = 0.5, 0.5  # more audio, and louder, is no codec's padding and no reverb's tail


def assert_aligned(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    tolerance: float = DELAY_TOLERANCE,
    **keywords: Unpack[TimingKeywords],
) -> None:
    """Every channel is the same recording, `delay` ± `tolerance` samples late, with the right polarity and length."""
    check_keywords("assert_aligned", keywords, TimingKeywords)
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more samples, not {tolerance!r}")
    policy = replace(Policy.of(keywords), delay_tolerance=tolerance)
    if policy.match == "content" and tolerance != DELAY_TOLERANCE:
        raise ValueError("match='content' does not judge the delay: leave tolerance out")

    def judge(pair: Pair) -> Verdict:
        comparison = compare(pair, policy)
        if comparison.findings:
            return refusal("processed does not line up with the reference", comparison)
        return passed(f"processed {next(iter(comparison.alignments.values()))}")

    conclude("assert_aligned", judge_pair(needed_reference(reference), processed, sr, judge, policy.resample))


def assert_same_recording(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    min_correlation: float = MIN_CORRELATION,
    match: Match = "waveform",
    resample: bool = False,
) -> None:
    """Processed is this take from start to end, at any delay, gain or polarity, filtered, coded or with noise."""
    checked_share(min_correlation, "min_correlation")
    if match != "waveform" and min_correlation != MIN_CORRELATION:
        raise ValueError(f"match={match!r} does not judge min_correlation: leave that keyword out")
    declared = Policy.of({"delay": "auto", "match": match, "resample": resample})
    # No bound on the timing, which may even move along the clip.
    policy = replace(
        declared, inverted=None, length_tolerance=math.inf, delay_tolerance=math.inf, min_correlation=min_correlation
    )
    headline = "processed and the reference do not look like the same recording"

    def judge(pair: Pair) -> Verdict:
        comparison = compare(pair, policy)
        if comparison.findings:
            return refusal(headline, comparison)
        index, found = next(iter(comparison.alignments.items()))
        tracks = pair.reference.tracks[index], pair.processed.tracks[index]
        if match != "content" and (lost := _uncovered(*tracks, found.delay, pair.sr)):
            return failed(headline, evidence_of(comparison), tuple(lost), next_step(lost))
        return passed(f"processed is the same recording, and {found}")

    conclude("assert_same_recording", judge_pair(needed_reference(reference), processed, sr, judge, resample))


def _uncovered(reference: Track, processed: Track, delay: int, sr: int | None) -> list[Finding]:
    """Sound on either side that lies outside what they share."""
    rate, lengths = sr or NOMINAL_RATE, f"processed has {len(processed)} samples and the reference {len(reference)}"
    frame = min(FRAME_SECONDS * rate, FRAME_SHARE * len(reference))
    allowed = frame if len(processed) < len(reference) - frame else LATENCY_SHARE * len(reference)
    for end, part in (
        ("first", reference.cut(0, -delay)),
        ("last", reference.cut(len(processed) - delay, len(reference))),
    ):
        if len(part) > allowed and part.variance * len(part) > SOUND_SHARE * reference.variance * frame:
            message = f"{lengths}: it is cut short, and lacks the {end} {wording.duration(len(part), sr)}"
            return [Finding("length", message, value=len(processed) - len(reference))]
    shared = shared_part(reference, processed, delay)[1]
    for end, part in (
        ("before", processed.cut(0, delay)),
        ("after", processed.cut(len(reference) + delay, len(processed))),
    ):
        if len(part) > EXTRA_SECONDS * rate and part.variance > EXTRA_SHARE * shared.variance:
            message = f"{lengths}: it has {wording.duration(len(part), sr)} of other audio {end} the take"
            return [Finding("length", message, value=len(processed) - len(reference))]
    return []
