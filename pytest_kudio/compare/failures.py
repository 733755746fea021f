"""Failures of a pair, with their causes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..diagnosis.explain import diagnose
from ..errors import AudioError
from ..findings import Finding
from ..metrics.registry import BUILTIN
from ..verdict import Evidence, Verdict, failed

__tracebackhide__ = True


def judge_pair(
    reference: AudioLike, processed: AudioLike, sr: float | None, judge: Callable[[Pair], Verdict]
) -> Verdict:
    """As `judged`, with what can be said and heard of the bad audio."""
    pair = None
    try:
        pair = Pair.of(reference, processed, sr)
        return judge(pair)
    except AudioError as error:
        return failed(str(error), Evidence(pair.reference, pair.processed) if pair else None, _causes(pair))


def _causes(pair: Pair | None) -> tuple[Finding, ...]:
    """Why processed cannot be measured, where the fault is in processed."""
    try:
        findings = diagnose(pair, BUILTIN["snr"], by_design=True).findings if pair else ()
    except AudioError:
        return ()
    kinds = ("non_finite", "silence", "channel_count", "channel_swap", "channel_mix")
    return tuple(replace(finding, undone="") for finding in findings if finding.kind in kinds)
