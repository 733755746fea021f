"""Findings for what alignment measures: a delay, a length, other audio, and what a time map shows."""

from __future__ import annotations

from .. import finding_of, wording
from ..clock import Clock
from ..findings import Finding
from .delay import Alignment
from .identity import Mismatch
from .time_map.model import TimeMap
from .time_map.speed import LARGEST_DRIFT

SAME_DELAY = 0.1  # Channels whose delays differ by less than this many samples share one.
SAME_SLOPE = 0.2  # Pieces whose slopes differ by less than this share of the largest have one speed.


def delay_findings(wrong: dict[int, Alignment], sounding: int, channels: int) -> list[Finding]:
    """One finding if all the sounding channels share the delay, and otherwise one for each."""
    findings = {
        index: finding_of.delay(found.measured_delay, found.sr).adding(f"correlation {found.correlation:.3f}")
        for index, found in sorted(wrong.items())
    }
    delays = [found.measured_delay for found in wrong.values()]
    if len(wrong) == sounding and max(delays, default=0) - min(delays, default=0) < SAME_DELAY:
        return list(findings.values())[:1]
    return [finding.on_channel(index, channels) for index, finding in findings.items()]


def length_finding(reference: int, processed: int, natural: int, clock: Clock, cause: str = "delay") -> Finding:
    """`natural` is the length that the cause alone would give."""
    low, high = sorted((reference, natural))
    if processed < low:
        why = f"a tail of {wording.samples_and_time(low - processed, clock.sr)} is lost"
    elif processed > high:
        why = f"{wording.samples_and_time(processed - high, clock.sr)} of padding"
    else:
        why = f"the {cause} accounts for it"
    return finding_of.length(processed, reference, why, clock.against)


def mismatch_finding(mismatch: Mismatch, clock: Clock) -> Finding:
    figure, place = f"correlation {mismatch.correlation:.2f}", clock.place(mismatch.start, mismatch.stop)
    if mismatch.is_reversed:
        how = f"processed is {clock.against} played backwards, so the two do not look like the same recording"
    elif mismatch.whole:
        how = f"processed and {clock.against} do not look like the same recording ({figure}, allowing for a filter)"
    else:
        what = "is silent" if mismatch.silent else f"has other audio ({figure})"
        how = f"processed {what} {place.during}, so the two do not look like the same recording"
    return finding_of.different_recording(how, mismatch.correlation, None if mismatch.whole else place)


def map_findings(
    found: TimeMap, clock: Clock, length: int, least_drift: float = 0, least_jump: float = 1
) -> list[Finding]:
    """The speeds and splices of a map, for a reference of `length` samples. Moves of fewer samples are left out."""
    slopes = [piece.line.ratio - 1 for piece in found.pieces]
    if max(slopes) - min(slopes) <= SAME_SLOPE * max(map(abs, slopes)):
        is_off = slopes[0] and abs(slopes[0]) * length >= least_drift
        findings = [_speed_finding(1 + slopes[0], found.is_rough, length, clock)] if is_off else []
    else:
        end = found.pieces[-1].line.place(length)
        stops = [*(piece.start for piece in found.pieces[1:]), end]
        findings = [
            finding_of.pace(1 + slope, clock.against, clock.place(max(piece.start, 0), stop, int(end)))
            for piece, stop, slope in zip(found.pieces, stops, slopes, strict=True)
            if slope and abs(slope) * (stop - piece.start) >= least_drift
        ]
    for piece, jump in found.joints():
        if abs(jump) >= least_jump:
            place = clock.place(piece.start, piece.start + (piece.doubt or max(jump, 0)))
            splice = finding_of.splice(jump, place, is_located=not piece.doubt)
            findings.append(splice.adding("roughly") if found.is_rough else splice)
    return findings


def fault_findings(fault: Mismatch | TimeMap, clock: Clock, length: int) -> list[Finding]:
    """For whatever keeps one channel from lining up at one delay."""
    return [mismatch_finding(fault, clock)] if isinstance(fault, Mismatch) else map_findings(fault, clock, length)


def _speed_finding(ratio: float, is_rough: bool, length: int, clock: Clock) -> Finding:
    if is_rough:
        return finding_of.pace(ratio, clock.against)
    if abs(ratio - 1) <= LARGEST_DRIFT:
        return finding_of.drift((ratio - 1) * 1e6, length)
    return finding_of.sample_rate(ratio, clock.sr, clock.against)
