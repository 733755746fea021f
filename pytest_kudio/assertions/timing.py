"""Assertions on timing and identity."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import wording
from ..alignment.identity import MIN_CORRELATION, checked_share
from ..alignment.lineup import LATENCY_SHARE, LineUp, Timing, TimingKeywords, line_up, measure_channels
from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..audio.spectra import NOMINAL_RATE
from ..audio.track import Track, shared_part
from ..compare.failures import judge_pair
from ..diagnosis.explain import diagnose
from ..diagnosis.structure import structure_findings
from ..findings import Finding
from ..keywords import check_keywords
from ..metrics.registry import BUILTIN
from ..verdict import Evidence, Verdict, conclude, failed, passed
from .causes import advice, timing_causes, without_scores

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

FRAME_SECONDS, FRAME_SHARE = (
    0.1,
    0.05,
)  # a block processor may drop its last frame: up to the smaller of these
SOUND_SHARE = 10 ** (-25 / 10)
EXTRA_SECONDS, EXTRA_SHARE = 0.5, 0.5  # more audio, and louder, is no codec's padding and no reverb's tail


def assert_aligned(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    tolerance: float = 0.25,
    **keywords: Unpack[TimingKeywords],
) -> None:
    """Every channel is the same recording, `delay` ± `tolerance` samples late, with the right polarity and length."""
    check_keywords("assert_aligned", keywords, TimingKeywords)
    timing = Timing.of(keywords)
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more samples, not {tolerance!r}")

    def judge(pair: Pair) -> Verdict:
        lined = line_up(pair, timing, tolerance)
        findings = tuple(dict.fromkeys([*lined.findings, *lined.other_recording()]))
        findings = findings or tuple(
            structure_findings(lined.pair, lined.alignments, lined.expected, tolerance, thorough=True)
        )
        if not findings:
            return passed(f"processed {next(iter(lined.alignments.values()))}")
        return timing_failure("processed does not line up with the reference", lined, findings)

    conclude("assert_aligned", judge_pair(reference, processed, sr, judge))


def timing_failure(headline: str, lined: LineUp, findings: tuple[Finding, ...]) -> Verdict:
    pair = lined.pair
    explanation = diagnose(pair, BUILTIN["snr"], lined.expected, by_design=True)
    causes = without_scores(timing_causes(lined, findings, explanation))
    evidence = Evidence(pair.reference, pair.processed, explanation.delay)
    return failed(headline, evidence, causes, (advice(lined, causes),), explanation=explanation)


def assert_same_recording(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    min_correlation: float = MIN_CORRELATION,
) -> None:
    """Processed is this take from start to end, at any delay, gain or polarity, filtered, coded or with noise."""
    checked_share(min_correlation, "min_correlation")

    def judge(pair: Pair) -> Verdict:
        lined = LineUp(pair, Timing(None), measure_channels(pair, Timing(None)), {}, ())
        index = next(iter(lined.alignments))
        findings = lined.other_recording(min_correlation) if min_correlation else []
        findings = findings or _uncovered(
            pair.reference.tracks[index], pair.processed.tracks[index], lined.delay, pair.sr
        )
        if not findings:
            return passed(f"processed is the same recording, and {lined.alignments[index]}")
        return timing_failure("processed and the reference do not look like the same recording", lined, tuple(findings))

    conclude("assert_same_recording", judge_pair(reference, processed, sr, judge))


def _uncovered(reference: Track, processed: Track, delay: int, sr: int | None) -> list[Finding]:
    """Sound on either side that lies outside what they share."""
    rate, lengths = (
        sr or NOMINAL_RATE,
        f"processed has {len(processed)} samples and the reference {len(reference)}",
    )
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
