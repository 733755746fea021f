"""Measuring each channel's delay and polarity, and holding them and the length to a policy."""

from __future__ import annotations

from collections.abc import Iterable

from .. import finding_of
from ..alignment.delay import Alignment, confirmed, max_lag, measure_alignment
from ..alignment.envelopes import VOCODER_FRAME_SECONDS
from ..alignment.findings import delay_findings, fault_findings, length_finding
from ..alignment.identity import Mismatch, find_mismatch
from ..alignment.phase import ON_TIME, Expected
from ..alignment.spectrum import match_spectrum
from ..alignment.time_map.model import TimeMap
from ..alignment.warping import match_content
from ..audio.pair import Pair
from ..audio.track import Track
from ..dsp.frames import NOMINAL_RATE
from ..findings import Finding
from .policy import Policy

# A delay that nobody declared may push any common latency out of the output, but not a part of the take.
LOSS_SECONDS, LOSS_SHARE, LEAST_LOSS_SECONDS = 0.25, 0.1, 0.05


def align_channels(pair: Pair, policy: Policy) -> tuple[dict[int, Alignment], list[Finding]]:
    """Each sounding channel's alignment, the loudest first; and where one is not the reference's sound."""
    max_lag(policy.max_seconds, pair.sr)
    alignments: dict[int, Alignment] = {}
    faults = {}
    for index, (x, y) in sorted(pair.audible().items(), key=lambda item: -item[1][0].variance):
        leader = next((found.measured_delay for found in alignments.values()), 0)
        expected = policy.expecting(policy.stored_delays.get(index, leader))
        alignments[index], fault = _align(x, y, pair.sr, expected, policy)
        faults[index] = fault_findings(fault, pair.clock, len(x)) if fault else []
    return alignments, [found.on_channel(index, pair.channels) for index in sorted(faults) for found in faults[index]]


def _align(
    x: Track, y: Track, sr: int | None, expected: Expected, policy: Policy
) -> tuple[Alignment, Mismatch | TimeMap | None]:
    if policy.match != "waveform":
        return (match_content if policy.match == "content" else match_spectrum)(x, y, sr, expected)
    whole = round(expected.low)
    quick = expected.low == expected.high == whole and policy.delay_tolerance >= ON_TIME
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

    def is_late(index: int, found: Alignment) -> bool:
        off, doubt = (
            _allowed(alignments, index, policy).distance(found.fractional_delay),
            found.uncertainty + shared_doubt,
        )
        if policy.match == "spectrum":  # Its doubt is milliseconds long, and would swamp a tolerance if it were added.
            return off > max(policy.delay_tolerance, doubt)
        return off > policy.delay_tolerance + max(doubt, 1e-3)

    late = {index: found for index, found in alignments.items() if is_late(index, found)}
    channels = pair.processed.channels
    findings = delay_findings(late, len(alignments), channels)
    flipped = sorted(index for index, found in alignments.items() if found.inverted != policy.inverted)
    if flipped and policy.inverted is not None:
        findings.append(finding_of.polarity(flipped, channels, is_inverted=not policy.inverted))
    # Declared delays count as measured ones do: a filter may read a sample off its nominal latency.
    delays = [*(found.delay for found in alignments.values()), *declared_delays(alignments, policy).values()]
    return findings + (length_findings(pair, delays, policy) or _undeclared_loss(pair, alignments, policy))


def length_findings(pair: Pair, delays: Iterable[float], policy: Policy) -> list[Finding]:
    """A late output may keep the reference's length, or be longer by up to any of these delays."""
    reference, processed = pair.reference.frames, pair.processed.frames
    ends = [0, *(round(delay + half) for delay in delays for half in (-0.49, 0.49))]
    shortest, longest, slack = reference + min(ends), reference + max(ends), _slack(pair, policy)
    if processed < shortest - slack or (processed > longest + slack and not policy.any_padding):
        return [length_finding(reference, processed, shortest if processed < shortest else longest, pair.clock)]
    return []


def _slack(pair: Pair, policy: Policy) -> float:
    frame = VOCODER_FRAME_SECONDS * (pair.sr or NOMINAL_RATE) if policy.match == "spectrum" else 0
    rounding = 1 if pair.resampled_from else 0  # Resamplers round a length either way.
    return (frame if policy.length_tolerance is None else policy.length_tolerance) + rounding


def _undeclared_loss(pair: Pair, alignments: dict[int, Alignment], policy: Policy) -> list[Finding]:
    reference, rate = pair.reference.frames, pair.sr or NOMINAL_RATE
    spare = max(min(LOSS_SECONDS * rate, LOSS_SHARE * reference), LEAST_LOSS_SECONDS * rate)
    for index, found in alignments.items() if policy.delays is None else ():
        shared = min(reference, pair.processed.frames - found.delay) - max(-found.delay, 0)
        if reference - shared > max(spare, abs(policy.stored_delays.get(index, 0)) + 1) + _slack(pair, policy):
            left = f"which leaves only {shared / reference:.0%} of the reference to compare"
            finding = finding_of.delay(found.delay, pair.sr).adding(left)
            is_alone = len({other.delay for other in alignments.values()}) > 1
            return [finding.on_channel(index, pair.channels) if is_alone else finding]
    return []
