"""The noisy input as a baseline. A late or wrong one scores so badly that anything would improve on it."""

from __future__ import annotations

from dataclasses import replace

from ..audio.container import Audio
from ..audio.pair import Pair, require_usable
from ..audio.resampling import resampled
from ..errors import AudioError
from ..metrics.registry import BUILTIN
from .comparison import Comparison, compare
from .policy import Policy
from .sources import with_tracks

NOTABLE_DB = 0.5  # Lining up has to gain this much before a guessed timing counts.


def as_baseline(noisy: Audio, channels: int, sr: int | None, are_sources: bool = False) -> Audio:
    """The input in the output's shape. Where its channels are not the output's, the first one stands for each."""
    require_usable(noisy, "noisy")
    if are_sources or noisy.channels != channels:
        noisy = with_tracks(noisy, noisy.tracks[:1] * channels)
    return resampled(noisy, sr) if sr and noisy.sr and noisy.sr != sr else noisy


def compare_baseline(
    pair: Pair, policy: Policy, reference_may_be_silent: bool = False, way_out: str = ""
) -> Comparison:
    """Of the declared timing, only the length tolerance is about the input too."""
    try:
        timing = Policy(length_tolerance=policy.length_tolerance, throughout=False)
        comparison = compare(pair, timing, reference_may_be_silent)
        for finding in comparison.findings:
            if finding.kind not in ("delay", "polarity") or _gains_by_lining_up(comparison):
                raise AudioError(f"{finding}, so it is no baseline: pass the input as it lies against the reference")
    except AudioError as error:
        raise AudioError(str(error).replace("processed", "noisy") + way_out) from None
    return replace(comparison, findings=())


def _gains_by_lining_up(comparison: Comparison) -> bool:
    """Under heavy noise or reverberation the timing is a guess, and counts only if it costs the score."""
    given, best = (c.scored([BUILTIN["snr"]]).measurements[0].whole() for c in (comparison, comparison.as_measured()))
    flipped_alone = any(finding.kind == "polarity" and finding.channel is not None for finding in comparison.findings)
    return flipped_alone or any(best.values[index] - value > NOTABLE_DB for index, value in given.measured().items())
