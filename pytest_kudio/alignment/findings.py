"""Findings for a wrong delay, polarity or length."""

from __future__ import annotations

from .. import wording
from ..findings import Finding
from .delay import Alignment


def delay_findings(wrong: dict[int, Alignment], sounding: int, channels: int) -> list[Finding]:
    """One finding if all the sounding channels share the delay, and otherwise one for each."""
    delays = [alignment.measured_delay for alignment in wrong.values()]
    together = len(wrong) == sounding and max(delays, default=0) - min(delays, default=0) < 0.1
    findings = []
    for index, alignment in sorted(wrong.items())[: 1 if together else None]:
        subject = "processed" if together else wording.channel(index, channels)
        timing = wording.lag(alignment.measured_delay, alignment.sr)
        message = f"{subject} {timing}, correlation {alignment.correlation:.3f}"
        findings.append(Finding("delay", message, None if together else index, value=alignment.measured_delay))
    return findings


def polarity_finding(wrong: list[int], channels: int, inverted: bool = True) -> Finding:
    names = wording.listed([wording.channel(index, channels) for index in wrong])
    if inverted:
        message = "processed has its polarity inverted" if len(wrong) == channels else f"{names} inverted"
    else:
        message = f"{'processed' if len(wrong) == channels else names} has the reference's polarity, but should not"
    return Finding("polarity", message, wrong[0] if len(wrong) == 1 < channels else None, value=tuple(wrong))


def length_finding(reference: int, processed: int, natural: int, sr: int | None, cause: str = "delay") -> Finding:
    """`natural` is the length that the cause alone would give."""
    low, high = sorted((reference, natural))
    if processed < low:
        what = f"a tail of {wording.samples_and_time(low - processed, sr)} is lost"
    elif processed > high:
        what = f"{wording.samples_and_time(processed - high, sr)} of padding"
    else:
        what = f"the {cause} accounts for it"
    message = f"processed has {processed} samples and the reference {reference}: {what}"
    return Finding("length", message, value=processed - reference)
