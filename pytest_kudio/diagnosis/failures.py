"""The verdict on a pair that fails: its causes, and the keywords that would declare them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from ..alignment.findings import length_finding
from ..alignment.fits import is_reversed
from ..alignment.phase import Expected
from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..compare.comparison import Comparison, UnusableError
from ..compare.policy import Policy
from ..compare.timing import align_channels
from ..errors import AudioError
from ..findings import Finding, Trait, causes_first, next_step
from ..metrics.record import MATCHES, Metric
from ..metrics.registry import BUILTIN
from ..results import Score
from ..verdict import Evidence, Found, Verdict, explained, failed
from .explain import Explanation, diagnose
from .unlike.rebuilt import rebuilt_findings

__tracebackhide__ = True

NOTABLE_TOLERANCES = 4  # A cause that costs fewer of the metric's tolerances (0.2 dB) is not why the score is low.
MOST_TRIED_FRAMES = 1 << 22  # Trying another match on a longer clip takes more memory than advice is worth.
WITHOUT_REFERENCE = "If the two are not meant to line up, pass None as the reference, with metrics that need none."


def judge_pair(
    reference: AudioLike | None,
    processed: AudioLike,
    sr: float | None,
    judge: Callable[[Pair], Found],
    resample: bool = False,
) -> Found | Verdict:
    """Bad audio becomes a failed verdict, with what can be said and heard of it. A wrong call stays an error."""
    pair = None
    try:
        pair = Pair.of(reference, processed, sr, resample)
        return judge(pair)
    except AudioError as error:
        return error_failure(error, Evidence(pair.given_reference, pair.processed) if pair else None)


def error_failure(error: BaseException, evidence: Evidence | None = None) -> Verdict:
    """The failure that an error amounts to, with its causes if it is one of unusable audio."""
    headline, findings, pair = str(error), tuple[Finding, ...](), None
    if isinstance(error, UnusableError):
        findings, pair = error.findings, error.pair
    failure = failed(headline, evidence, findings)
    if pair is None:
        return failure
    return explained(failure, lambda: failed(headline, evidence, _root_causes(pair, Expected(), [])))


def with_root_causes(comparison: Comparison) -> Comparison:
    """A wrong rate, a gap or mixed channels may lie behind what looks like other audio, or like one odd channel.

    The findings are replaced by such causes, but never by none, so the verdict stays as it is.
    """
    mismatches = [finding for finding in comparison.findings if finding.kind == "different_recording"]
    has_odd_channel = any(finding.has(Trait.TIMING) and finding.channel is not None for finding in comparison.findings)
    has_odd_channel &= not comparison.policy.permute  # Sources leak into each other, whatever their timing.
    pair, has_speed = comparison.pair, _has(comparison.findings, "sample_rate", "drift")
    # A held note at a new pitch fits another speed too, though it keeps its length.
    may_be_retuned = has_speed and pair.processed.frames == pair.reference.frames
    if comparison.policy.match != "waveform" or not (mismatches or has_odd_channel or may_be_retuned):
        return comparison
    roots = _root_causes(pair, comparison.policy.expecting(0), mismatches)
    if not (mismatches or has_odd_channel or _has(roots, "pitch")):
        return comparison
    return replace(comparison, findings=causes_first(roots) or comparison.findings)


def _has(findings: Iterable[Finding], *kinds: str) -> bool:
    return any(finding.kind in kinds for finding in findings)


def _root_causes(pair: Pair, expected: Expected, mismatches: list[Finding]) -> tuple[Finding, ...]:
    try:
        findings = diagnose(pair, BUILTIN["snr"], expected, by_design=True).findings
    except AudioError:
        return ()
    if mismatches and _has(findings, "different_recording"):
        return ()  # Whatever else was fitted to other audio means nothing.
    roots = (f for f in findings if f.has(Trait.BREAKS_PAIR) or any(_fills(f, place) for place in mismatches))
    return tuple(replace(finding, undone="") for finding in roots)


def _fills(fault: Finding, place: Finding) -> bool:
    """Whether a local fault accounts for at least half of a stretch that does not match."""
    if fault.start is None or fault.end is None or place.start is None or place.end is None:
        return False
    overlap = min(fault.end, place.end) - max(fault.start, place.start)
    return fault.has(Trait.GLITCH) and not fault.has(Trait.SPREAD) and 2 * overlap >= place.end - place.start


def evidence_of(comparison: Comparison) -> Evidence:
    return Evidence(comparison.pair.given_reference, comparison.pair.processed, comparison.delay)


def refusal(headline: str, comparison: Comparison, where: str = "") -> Verdict:
    """The failure of a pair that does not line up. Its last note says what to do."""

    def explain() -> Verdict:
        rooted = with_root_causes(comparison)
        return failed(headline, evidence_of(rooted), rooted.findings, advice(rooted, where))

    return explained(failed(headline, evidence_of(comparison), comparison.findings), explain)


def advice(comparison: Comparison, where: str = "") -> tuple[str, ...]:
    """What to do about a pair that does not line up: the keywords that would declare it, or a looser match."""
    if all(finding.has(Trait.TIMING) for finding in comparison.findings):
        keywords = dict(filter(None, (_keyword(finding, comparison) for finding in comparison.findings)))
        if keywords:
            verb = "is" if len(keywords) == 1 else "are"
            return (f"If this {' and '.join(keywords)} {verb} intended, pass {', '.join(keywords.values())}{where}.",)
    if any(finding.kind == "channel_swap" for finding in comparison.findings) and not comparison.policy.permute:
        way_out = f"If the channels are sources in any order, pass permute=True{where or ' to a check of scores'}."
        return (*next_step(comparison.findings), way_out)
    if _has_named_bug(comparison):  # A looser match may be blind to it, but is no remedy for it.
        return next_step(comparison.findings)
    looser = MATCHES[MATCHES.index(comparison.policy.match) + 1 :]
    if looser and comparison.pair.processed.frames > MOST_TRIED_FRAMES:
        way_out = f"If only the {looser[0]} is meant to match, pass match={looser[0]!r}{where}."
        return (*next_step(comparison.findings), way_out)
    for match in looser:
        if not align_channels(comparison.pair.from_first_sound(), Policy(delays=None, match=match))[1]:
            way_out = f"The pair has the same {match}. If that is all that is intended, pass match={match!r}{where}."
            return (*next_step(comparison.findings), way_out)
    return (*next_step(comparison.findings), WITHOUT_REFERENCE)


def _has_named_bug(comparison: Comparison) -> bool:
    """Audio that is merely unlike the reference may be rebuilt on purpose."""
    if any(f.has(Trait.BUG) and f.kind != "different_recording" for f in comparison.findings):
        return True
    pair = comparison.pair
    return any(is_reversed(pair.reference.tracks[k], pair.processed.tracks[k]) for k in comparison.alignments)


def _keyword(finding: Finding, comparison: Comparison) -> tuple[str, str] | None:
    if finding.kind == "delay":
        delays = [round(found.measured_delay, 2) for found in comparison.alignments.values()]
        low, high = min(delays), max(delays)
        return "latency", f"delay=({low:.10g}, {high:.10g})" if high - low > 0.1 else f"delay={low:.10g}"
    if finding.kind == "length":
        return "length", f"length_tolerance={abs(finding.value)}"
    if comparison.policy.permute:  # A separator that is trained on SI-SDR gives each source a sign of its own.
        return "polarity", "inverted='auto'"
    if len(finding.value) == len(comparison.alignments):
        return "polarity", f"inverted={not comparison.policy.inverted}"
    return None


def score_failure(
    headline: str, comparison: Comparison, metric: Metric, needed: float | None, scores: tuple[Score, ...]
) -> Verdict:
    """Timing first, then faults, then whatever else keeps the score from reaching `needed`."""
    failure = failed(headline, evidence_of(comparison), comparison.findings, scores=scores)
    return explained(failure, lambda: _explain_score(headline, comparison, metric, needed, scores))


def _explain_score(
    headline: str, comparison: Comparison, metric: Metric, needed: float | None, scores: tuple[Score, ...]
) -> Verdict:
    comparison = with_root_causes(comparison)
    causes, explanation, pair = list(comparison.findings), None, comparison.pair
    frames = pair.processed.frames
    # An output that is longer by its delay has the right length, but a reader would wonder, so that is said too.
    if (
        [finding.kind for finding in causes] == ["delay"]
        and comparison.delay
        and frames == pair.reference.frames + comparison.delay
    ):
        causes.append(length_finding(pair.reference.frames, frames, frames, pair.clock))
    if comparison.alignments and not any(finding.has(Trait.BREAKS_PAIR) for finding in causes):
        if comparison.policy.match == "waveform":
            explanation = diagnose(comparison.pair, metric, comparison.expected, by_design=True)
            found = _costly(explanation, needed)
        else:
            found = [f for f in rebuilt_findings(comparison.pair, comparison.policy.match) if not f.has(Trait.TIMING)]
        causes += [finding for finding in found if not _has(comparison.findings, finding.kind)]
    notes = advice(comparison) if comparison.findings else next_step(causes)
    if _has(comparison.findings, "delay", "polarity"):
        with suppress(AudioError):
            corrected = metric.format(comparison.as_measured().scored([metric]).measurements[0].whole().worst())
            if corrected != metric.format(comparison.scored([metric]).measurements[-1].whole().worst()):
                notes = (f"Lined up, it scores {corrected}. {notes[0]}", *notes[1:])
    return failed(headline, evidence_of(comparison), tuple(causes), notes, scores, explanation)


def _costly(explanation: Explanation, needed: float | None) -> list[Finding]:
    """Every bug, and what differs by design only where it costs the score."""
    metric, score, causes = explanation.metric, explanation.score, []
    for finding in explanation.findings:
        after = finding.score_undone
        short = needed is not None and (score is None or metric.gain(score, needed) < 0)
        costly = after is None or score is None or metric.gain(after, score) > NOTABLE_TOLERANCES * metric.tolerance
        if finding.kind not in ("length", "polarity") and (finding.has(Trait.BUG) or (short and costly)):
            causes.append(finding)
        score = score if after is None else after
    return causes
