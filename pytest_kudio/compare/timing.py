"""Measuring each channel's delay and polarity, and holding them and the length to a policy."""

from __future__ import annotations

from collections.abc import Iterable

from .. import wording
from ..alignment.confirm import confirmed
from ..alignment.delay import Alignment, max_lag, measure_alignment
from ..alignment.findings import delay_findings, length_finding, polarity_finding
from ..alignment.identity import Mismatch, find_mismatch
from ..alignment.parts import Spliced
from ..alignment.phase import Expected
from ..alignment.spectrum import match_spectrum
from ..alignment.warping import match_content
from ..audio.pair import Pair
from ..audio.track import Track
from ..dsp.frames import NOMINAL_RATE
from ..findings import Finding
from .policy import Policy

# What a delay that nobody declared may push out of the output: any common latency, but not a part of the take.
LOSS_SECONDS, LOSS_SHARE, LEAST_LOSS_SECONDS = 0.25, 0.1, 0.05
CONFIRMED_SAMPLES = 0.25  # confirming an expected delay is good to this, and costs a tenth of a search
VOCODER_FRAME_SECONDS = 0.04  # vocoders and speech codecs give whole frames, of up to this length


def align_channels(pair: Pair, policy: Policy) -> tuple[dict[int, Alignment], list[Finding]]:
    """Each sounding channel's alignment, the loudest first; and where one is not the reference's sound."""
    max_lag(policy.max_seconds, pair.sr)
    alignments: dict[int, Alignment] = {}
    mismatches = {}
    for index, (x, y) in sorted(pair.audible().items(), key=lambda item: -item[1][0].variance):
        leader = next((found.measured_delay for found in alignments.values()), 0)
        expected = policy.expecting(policy.stored_delays.get(index, leader))
        alignments[index], mismatch = _align(x, y, pair.sr, expected, policy)
        if mismatch:
            mismatches[index] = mismatch.shifted(pair.origin).finding(pair.sr, index, pair.channels)
    return alignments, [mismatches[index] for index in sorted(mismatches)]


def _align(x: Track, y: Track, sr: int | None, expected: Expected, policy: Policy) -> tuple[Alignment, Mismatch | None]:
    if policy.match == "content":
        return match_content(x, y, sr, expected)
    if policy.match == "spectrum":
        rough, lost = match_spectrum(x, y, sr, expected)
        # A tail that is cut off is a matter of length, which a test can declare.
        is_tail = isinstance(lost, Spliced) and lost.stop == len(x) and len(y) - rough.delay < (lost.start + len(x)) / 2
        return rough, None if is_tail else lost
    whole = round(expected.low)
    quick = expected.low == expected.high == whole and policy.delay_tolerance >= CONFIRMED_SAMPLES
    found = (quick and confirmed(x, y, sr, whole, expected.inverted)) or measure_alignment(x, y, sr, expected)
    # Unrelated audio has a best lag too, which must be neither reported nor compensated.
    moved = policy.delays is None or expected.distance(found.delay) > 0 or found.inverted != expected.inverted
    in_doubt = moved and found.correlation < policy.min_correlation
    if not (policy.min_correlation and (policy.throughout or in_doubt)):
        return found, None
    mismatch = find_mismatch(x, y, sr, found.delay, policy.min_correlation)
    return found, mismatch if mismatch and (policy.throughout or mismatch.whole) else None


def declared_delays(alignments: dict[int, Alignment], policy: Policy) -> dict[int, float]:
    """The allowed delay that is nearest to each channel's own. Only a waveform has a fraction to undo."""
    delays = {index: _allowed(alignments, index, policy).nearest(a.measured_delay) for index, a in alignments.items()}
    return delays if policy.match == "waveform" else {index: round(delay) for index, delay in delays.items()}


def _allowed(alignments: dict[int, Alignment], index: int, policy: Policy) -> Expected:
    leader = index if policy.each_channel else next(iter(alignments))
    return policy.expecting(alignments[leader].measured_delay)


def timing_findings(pair: Pair, alignments: dict[int, Alignment], policy: Policy) -> list[Finding]:
    if policy.match == "content":
        return []
    shared_doubt = next(iter(alignments.values())).uncertainty if policy.delays is None else 0
    late = {
        index: found
        for index, found in alignments.items()
        if _allowed(alignments, index, policy).distance(found.fractional_delay)
        > policy.delay_tolerance + max(found.uncertainty + shared_doubt, 1e-3)
    }
    channels = pair.processed.channels
    findings = delay_findings(late, len(alignments), channels)
    flipped = sorted(index for index, found in alignments.items() if found.inverted != policy.inverted)
    if flipped and policy.inverted is not None:
        findings.append(polarity_finding(flipped, channels, not policy.inverted))
    # Declared delays count as measured ones do: a filter may read a sample off its nominal latency.
    delays = [*(found.delay for found in alignments.values()), *declared_delays(alignments, policy).values()]
    return findings + (length_findings(pair, delays, policy) or _undeclared_loss(pair, alignments, policy))


def length_findings(pair: Pair, delays: Iterable[float], policy: Policy) -> list[Finding]:
    """A late output may keep the reference's length, or be longer by up to any of these delays."""
    reference, processed = pair.reference.frames, pair.processed.frames
    ends = [0, *(round(delay + half) for delay in delays for half in (-0.49, 0.49))]
    shortest, longest, slack = reference + min(ends), reference + max(ends), _slack(pair, policy)
    if processed < shortest - slack or (processed > longest + slack and not policy.any_padding):
        return [length_finding(reference, processed, shortest if processed < shortest else longest, pair.sr)]
    return []


def _slack(pair: Pair, policy: Policy) -> float:
    frame = VOCODER_FRAME_SECONDS * (pair.sr or NOMINAL_RATE) if policy.match == "spectrum" else 0
    return policy.length_tolerance + frame + bool(pair.resampled_from)  # resamplers round a length either way


def _undeclared_loss(pair: Pair, alignments: dict[int, Alignment], policy: Policy) -> list[Finding]:
    reference, rate = pair.reference.frames, pair.sr or NOMINAL_RATE
    spare = max(min(LOSS_SECONDS * rate, LOSS_SHARE * reference), LEAST_LOSS_SECONDS * rate)
    for index, found in alignments.items() if policy.delays is None else ():
        shared = min(reference, pair.processed.frames - found.delay) - max(-found.delay, 0)
        if reference - shared > max(spare, abs(policy.stored_delays.get(index, 0)) + 1) + _slack(pair, policy):
            alone = len({other.delay for other in alignments.values()}) > 1
            subject = wording.channel(index, pair.processed.channels) if alone else "processed"
            left = f"which leaves only {shared / reference:.0%} of the reference to compare"
            return [Finding("delay", f"{subject} {wording.lag(found.delay, pair.sr)}, {left}", value=found.delay)]
    return []
