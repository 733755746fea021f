"""Holding a pair to the timing that a test declares. Assertions, goldens and corpora share these rules."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np

from .. import wording
from ..audio.pair import Pair
from ..audio.spectra import NOMINAL_RATE
from ..audio.track import Track, shared_part
from ..findings import Finding
from .confirm import confirmed
from .delay import Alignment, max_lag, measure_alignment, refuse_past_bound
from .findings import delay_findings, length_finding, polarity_finding
from .identity import MIN_CORRELATION, find_mismatch
from .phase import Expected

WHOLE_SAMPLE = 0.5
MIN_OVERLAP = 0.5
LATENCY_SHARE = 0.25  # of the take, which a delay that nobody declared may push out of the output
LATENCY_SECONDS = 0.25  # in a short clip it may push out this much, up to half


class TimingKeywords(TypedDict, total=False):
    delay: float | tuple[float, float] | Literal["auto"]
    inverted: bool
    length_tolerance: int
    max_seconds: float | None


@dataclass(frozen=True)
class Timing:
    """What a test says is intended. `delays` is the allowed range, or None for any one latency."""

    delays: tuple[float, float] | None = (0, 0)
    inverted: bool = False
    length_tolerance: int = 0
    max_seconds: float | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any], delay: object = 0) -> Timing:
        delay, inverted = keywords.get("delay", delay), keywords.get("inverted", False)
        length_tolerance = keywords.get("length_tolerance", 0)
        if not isinstance(inverted, (bool, np.bool_)):
            raise TypeError(f"inverted must be True or False, not {inverted!r}")
        if not (isinstance(length_tolerance, numbers.Real) and float(length_tolerance) >= 0):
            raise ValueError(f"length_tolerance must be 0 or more samples, not {length_tolerance!r}")
        return cls(_delays(delay), bool(inverted), keywords.get("length_tolerance", 0), keywords.get("max_seconds"))

    def expecting(self, likely: float) -> Expected:
        low, high = self.delays or (likely, likely)
        return Expected(low, high, self.inverted)


def _delays(delay: Any) -> tuple[float, float] | None:
    if isinstance(delay, str) and delay == "auto":
        return None
    ends = tuple(delay) if isinstance(delay, (tuple, list)) else (delay, delay)
    numeric = all(isinstance(end, numbers.Real) and not isinstance(end, bool) for end in ends)
    if not (len(ends) == 2 and numeric and -math.inf < ends[0] <= ends[1] < math.inf):
        raise ValueError(f"delay must be a number of samples, a range (low, high) or 'auto', not {delay!r}")
    return float(ends[0]), float(ends[1])


@dataclass(frozen=True)
class LineUp:
    """A pair's measured timing, and where it breaks the declared one.

    `delays` holds each sounding channel's whole-sample delay as declared, whether or not it is true.
    """

    pair: Pair
    timing: Timing
    alignments: dict[int, Alignment]
    delays: dict[int, int]
    findings: tuple[Finding, ...]

    def tracks(self, delays: Mapping[int, int] | None = None) -> dict[int, tuple[Track, Track]]:
        """What the sides share, with the declared delay and inversion undone."""
        return {i: self._shared(i, delay, self.timing.inverted) for i, delay in (delays or self.delays).items()}

    def corrected(self) -> dict[int, tuple[Track, Track]]:
        """What the sides share, with the measured delay and inversion undone."""
        return {i: self._shared(i, found.delay, found.inverted) for i, found in self.alignments.items()}

    def _shared(self, index: int, delay: int, inverted: bool) -> tuple[Track, Track]:
        processed = self.pair.processed.tracks[index]
        return shared_part(self.pair.reference.tracks[index], processed.scaled(-1) if inverted else processed, delay)

    @property
    def delay(self) -> int:
        """The loudest channel's measured delay."""
        return next(iter(self.alignments.values())).delay

    @property
    def expected(self) -> Expected:
        return self.timing.expecting(self.delay)

    def other_recording(self, min_correlation: float = MIN_CORRELATION, whole: bool = False) -> list[Finding]:
        """A finding for each channel that is not its reference's take: anywhere, or as a `whole`."""
        pair, findings = self.pair, []
        for index, found in sorted(self.alignments.items()):
            tracks = pair.reference.tracks[index], pair.processed.tracks[index]
            mismatch = find_mismatch(*tracks, pair.sr, found.delay, min_correlation)
            if mismatch and (mismatch.whole or not whole):
                findings.append(mismatch.finding(pair.sr, index, pair.channels))
        return findings


def measure_channels(
    pair: Pair, timing: Timing, likely: Mapping[int, float] | None = None, roughly: bool = False
) -> dict[int, Alignment]:
    """Each sounding channel's alignment, the loudest first. A tie goes to `likely`, or to the loudest's delay.

    `roughly` is for a verdict in whole samples, where confirming the declared delay is enough.
    """
    max_lag(timing.max_seconds, pair.sr)
    alignments: dict[int, Alignment] = {}
    for index, tracks in sorted(pair.audible().items(), key=lambda item: -item[1][0].variance):
        leader = next((found.measured_delay for found in alignments.values()), 0)
        expected = timing.expecting((likely or {}).get(index, leader))
        quick = roughly and expected.low == expected.high == round(expected.low) and timing.delays is not None
        found = confirmed(*tracks, pair.sr, round(expected.low), timing.inverted) if quick else None
        alignments[index] = found or measure_alignment(*tracks, pair.sr, expected)
    return alignments


def line_up(
    pair: Pair,
    timing: Timing,
    tolerance: float = WHOLE_SAMPLE,
    likely: Mapping[int, float] | None = None,
) -> LineUp:
    """With `likely` delays, as a golden has them, the channels need not share one latency."""
    alignments = measure_channels(pair, timing, likely, roughly=likely is None and tolerance >= WHOLE_SAMPLE)
    leader = next(iter(alignments.values()))
    delays, late = {}, {}
    for index, found in alignments.items():
        expected = timing.expecting((leader if likely is None else found).measured_delay)
        doubt = found.uncertainty + (leader.uncertainty if timing.delays is None else 0)
        delays[index] = round(expected.nearest(found.delay))
        if expected.distance(found.fractional_delay) > tolerance + max(doubt, 1e-3):
            late[index] = found
    findings = delay_findings(late, len(alignments), pair.channels)
    if flipped := sorted(i for i, found in alignments.items() if found.inverted != timing.inverted):
        findings.append(polarity_finding(flipped, pair.channels, not timing.inverted))
    findings += _length(pair, timing, [found.delay for found in alignments.values()])
    lined = LineUp(pair, timing, alignments, delays, tuple(findings))
    # Unrelated audio has a best lag too, which must be neither reported nor compensated.
    doubtful = min(found.correlation for found in alignments.values()) < MIN_CORRELATION
    if doubtful and (findings or timing.delays is None) and (others := lined.other_recording(whole=True)):
        return LineUp(pair, timing, alignments, delays, tuple(others))
    for found in alignments.values():
        refuse_past_bound(found, timing.max_seconds)
    return lined


def _length(pair: Pair, timing: Timing, delays: list[int]) -> list[Finding]:
    reference, processed = pair.reference.frames, pair.processed.frames
    # Declared delays count as measured ones do: a filter may read a sample off its nominal latency.
    nominal = [round(timing.expecting(delay).nearest(delay)) for delay in delays]
    shortest, longest = reference + min(0, *delays, *nominal), reference + max(0, *delays, *nominal)
    if not shortest - timing.length_tolerance <= processed <= longest + timing.length_tolerance:
        return [length_finding(reference, processed, shortest if processed < shortest else longest, pair.sr)]
    shared = min(reference, processed - delays[0]) - max(-delays[0], 0)
    spare = min(max(LATENCY_SHARE * reference, LATENCY_SECONDS * (pair.sr or NOMINAL_RATE)), MIN_OVERLAP * reference)
    if timing.delays is None and reference - shared > spare + timing.length_tolerance:
        lag = wording.lag(delays[0], pair.sr)
        message = f"processed {lag}, which leaves only {shared / reference:.0%} of the reference to compare"
        return [Finding("length", message, value=shared - reference)]
    return []
