"""Assertions on timing and identity."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import finding_of, wording
from ..alignment.identity import MIN_CORRELATION, checked_share
from ..alignment.survey import AUDIBLE_SHARE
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

DELAY_TOLERANCE = 0.25  # Half a sample of delay takes a perfect copy of music down to an SNR of 9 dB.
LAST_BLOCK_SECONDS, LAST_BLOCK_SHARE = 0.1, 0.05  # A block processor may drop its last block: the shorter of these.
LATENCY_SHARE = 0.25  # A delay may push this share of the take out of a buffer of the same length.
EXTRA_SECONDS, EXTRA_SHARE = 0.5, 0.5  # Longer and louder extra audio is no codec's padding and no reverb's tail.


def assert_aligned(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    tolerance: float | None = None,
    **keywords: Unpack[TimingKeywords],
) -> None:
    """Every channel is the same recording, `delay` ± `tolerance` samples late, with the right polarity and length.

    The tolerance is 0.25 unless given. Under match="spectrum" it is as fine as the pair's envelopes allow.
    """
    check_keywords("assert_aligned", keywords, TimingKeywords)
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more samples, not {tolerance!r}")
    policy = replace(Policy.of(keywords), delay_tolerance=DELAY_TOLERANCE if tolerance is None else tolerance)
    if policy.match == "content" and tolerance is not None:
        raise ValueError("match='content' does not judge the delay: leave tolerance out")

    def judge(pair: Pair) -> Verdict:
        comparison = compare(pair, policy)
        if comparison.findings:
            return refusal("processed does not line up with the reference", comparison)
        doubt = max(found.uncertainty for found in comparison.alignments.values())
        if policy.match == "spectrum" and tolerance is not None and tolerance < doubt:
            raise ValueError(
                f"match='spectrum' can time this pair only to {math.ceil(doubt)} samples, "
                f"and not to tolerance={tolerance:g}: raise it, or leave it out"
            )
        return passed(f"processed {next(iter(comparison.alignments.values()))}")

    conclude("assert_aligned", judge_pair(needed_reference(reference), processed, sr, judge, policy.resample))


def assert_same_recording(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    min_correlation: float | None = None,
    match: Match = "waveform",
    resample: bool = False,
) -> None:
    """Processed is this take from start to end, at any delay, gain or polarity, filtered, coded or with noise."""
    least = MIN_CORRELATION if min_correlation is None else min_correlation
    checked_share(least, "min_correlation")
    if match != "waveform" and min_correlation is not None:
        raise ValueError(f"match={match!r} does not judge min_correlation: leave that keyword out")
    declared = Policy.of({"delay": "auto", "match": match, "resample": resample})
    # No bound on the timing, which may even move along the clip.
    policy = replace(
        declared, inverted=None, length_tolerance=math.inf, delay_tolerance=math.inf, min_correlation=least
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
    rate = sr or NOMINAL_RATE
    block = min(LAST_BLOCK_SECONDS * rate, LAST_BLOCK_SHARE * len(reference))
    allowed = block if len(processed) < len(reference) - block else LATENCY_SHARE * len(reference)
    for end, part in (
        ("first", reference.cut(0, -delay)),
        ("last", reference.cut(len(processed) - delay, len(reference))),
    ):
        if len(part) > allowed and part.variance * len(part) > AUDIBLE_SHARE * reference.variance * block:
            why = f"it is cut short, and lacks the {end} {wording.duration(len(part), sr)}"
            return [finding_of.length(len(processed), len(reference), why)]
    shared = shared_part(reference, processed, delay)[1]
    for end, part in (
        ("before", processed.cut(0, delay)),
        ("after", processed.cut(len(reference) + delay, len(processed))),
    ):
        if len(part) > EXTRA_SECONDS * rate and part.variance > EXTRA_SHARE * shared.variance:
            why = f"it has {wording.duration(len(part), sr)} of other audio {end} the take"
            return [finding_of.length(len(processed), len(reference), why)]
    return []
