"""`assert_separation`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..compare.comparison import Comparison, compare
from ..compare.policy import Policy, TimingKeywords
from ..compare.sources import pairing, shared_blocks
from ..diagnosis.failures import score_failure
from ..errors import AudioError
from ..keywords import check_keywords, checked_flag
from ..metrics.registry import BUILTIN
from ..metrics.separation import Sources, as_sources, score_sources
from ..verdict import Verdict, conclude, judged, passed
from .limits import Limit
from .scores import checked_threshold

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

SEPARATION_LABELS = {
    "si_sdr": "SI-SDR",
    "si_sir": "SI-SIR",
    "si_sar": "SI-SAR",
    "si_sdri": "SI-SDRi",
    "sdr": "SDR",
    "sir": "SIR",
    "sar": "SAR",
}


def assert_separation(
    references: Sources,
    estimates: Sources,
    minimum: float,
    sr: float | None = None,
    *,
    metric: str = "si_sdr",
    mixture: AudioLike | None = None,
    permute: bool = True,
    scaling: bool = True,
    any_polarity: bool = False,
    **keywords: Unpack[TimingKeywords],
) -> None:
    """Every estimate lines up with its reference, and the worst source's `metric` reaches `minimum` dB.

    `any_polarity` is for methods that cannot know a source's sign.
    """
    check_keywords("assert_separation", keywords, TimingKeywords)
    timing, least = Policy.of(keywords), Limit(checked_threshold(minimum, "minimum"), unit="dB")
    if timing.inverted is None:
        raise ValueError("to leave each source's sign open, pass any_polarity=True in place of inverted='auto'")
    if timing.match != "waveform" or timing.resample:
        raise ValueError("separation scores need waveforms at one rate: leave out match= and resample=")
    if metric not in SEPARATION_LABELS:
        raise ValueError(wording.unknown("separation metric", metric, SEPARATION_LABELS))
    if (metric == "si_sdri") != (mixture is not None):
        raise ValueError("si_sdri is the gain over the mixture: pass both metric='si_sdri' and mixture=, or neither")
    checked_flag(permute, "permute")
    if not checked_flag(scaling, "scaling") and not metric.startswith("si_"):
        raise ValueError(f"{metric} allows any gain, so it cannot be scored with scaling=False")
    if checked_flag(any_polarity, "any_polarity") and ("inverted" in keywords or not scaling):
        raise ValueError("any_polarity leaves the sign open, which inverted= and scaling=False do not: pass one")

    def judge() -> Verdict:
        sides = as_sources(references, estimates, mixture, sr)
        delay, best = pairing(sides, timing)
        order = best if permute else tuple(range(len(best)))
        for at, estimate in enumerate(sides[1]):
            if all(track.silent for track in estimate.tracks):
                raise AudioError(f"estimate {at} is silent: check that the output is written")
        pairs = [_compared(Pair(sides[0][j], sides[1][k]), timing, delay, any_polarity) for j, k in enumerate(order)]
        first, second, mixed = shared_blocks(sides, delay, next(iter(pairs[0].delays.values())) - delay)
        bss_eval = not metric.startswith("si_")
        scores, problems = score_sources(first, -second if timing.inverted else second, mixed, order, scaling, bss_eval)
        if problems:
            raise AudioError(f"{problems[0]}: check the output, or pass only the channels to score")
        values = scores[metric].reshape(len(first), -1)
        off = [j for j, lined in enumerate(pairs) if lined.findings]
        source, channel = map(int, np.unravel_index(np.nanargmin(values), values.shape))
        reached = values[source, channel] >= least.low
        if reached and off:
            source, channel = off[0], int(np.nanargmin(values[off[0]]))
        value = values[source, channel]
        headline = f"{SEPARATION_LABELS[metric]} of source {source} (estimate {order[source]}) is {value:.2f} dB"
        headline += wording.on_channel(channel, values.shape[1])
        records = tuple(
            least.score(f"{metric}.source{j}", f"{SEPARATION_LABELS[metric]}, source {j}", row)
            for j, row in enumerate(values)
        )
        if reached and not off:
            return passed(headline, records)
        headline += ", but it does not line up with its reference" if reached else f", {least.breach(value)}"
        sir, sar = (scores[name].reshape(values.shape)[source, channel] for name in ("si_sir", "si_sar"))
        blame = (
            "" if pairs[source].findings else f", so {'other sources leak in' if sir < sar else 'artefacts dominate'}"
        )
        others = wording.listed([f"{np.nanmin(row):.2f}" for row in values], 12)
        verdict = score_failure(headline, pairs[source], BUILTIN["si_sdr"], None, records)
        return verdict.noting(
            f"Its SI-SIR is {sir:.2f} dB and its SI-SAR {sar:.2f} dB{blame}. The sources score {others} dB."
        )

    conclude("assert_separation", judged(judge))


def _compared(pair: Pair, timing: Policy, delay: int, any_polarity: bool) -> Comparison:
    policy = replace(timing, inverted=None if any_polarity else timing.inverted, may_leak=True)
    comparison = compare(pair, policy)
    if timing.delays is None and not comparison.findings and abs(comparison.delay - delay) > 1:
        return compare(pair, replace(policy, delays=(delay, delay)))  # All sources must share one latency.
    return comparison
