"""`assert_improves`: processed against the noisy input that it was made from."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import Pair, as_audio
from ..audio.track import Track, correlation, shared_part
from ..compare.baseline import as_baseline, compare_baseline
from ..compare.comparison import Comparison, compare
from ..compare.policy import ScoreKeywords, read_keywords
from ..compare.sources import in_order
from ..diagnosis.failures import evidence_of, judge_pair, score_failure
from ..metrics.registry import MetricLike
from ..verdict import Verdict, conclude, failed, passed
from .limits import Limit
from .scores import NOT_LINED_UP, checked_threshold

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

UNTOUCHED_CORRELATION = 1 - 1e-6  # Signals that correlate this well agree to 57 dB.


def assert_improves(
    reference: AudioLike | None,
    noisy: AudioLike,
    processed: AudioLike,
    by: float,
    sr: float | None = None,
    *,
    metric: MetricLike = "si_sdr",
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """Processed beats noisy by `by` on every channel, over one span. `delay=` is about processed alone."""
    (unsettled,), policy = read_keywords("assert_improves", [metric], keywords, reference is not None)
    by = checked_threshold(by, "by")

    def judge(pair: Pair) -> Verdict:
        pair, given = in_order(pair, policy), as_audio(noisy)
        if not (policy.resample and given.sr):
            given = as_audio(given, pair.resampled_from or pair.sr, "noisy")
        # Noisy is scored at the output's rate, or dropping the noise of the top octaves would count as a gain.
        given = as_baseline(given, (pair.given_reference or pair.processed).channels, pair.sr, policy.permute)
        source = Pair.of(pair.given_reference, given, None)
        pair = pair if pair.sr else Pair.of(pair.given_reference, pair.processed, source.sr)
        settled, channels = unsettled.at_rate(pair.sr), pair.processed.channels
        source = replace(source, resampled_from=pair.resampled_from)
        output = compare(pair, policy, not settled.needs_reference)
        baseline = compare_baseline(source, policy, not settled.needs_reference)
        baseline, spanned = _over_one_span(baseline, output)
        before, after = (side.scored([unsettled]).measurements[0].whole() for side in (baseline, spanned))
        gains = {i: settled.gain(value, before.values[i]) for i, value in after.measured().items()}
        index, least = min(gains, key=lambda i: gains[i]), Limit(by, unit=settled.unit)
        names, values = (f"{settled.name}_improvement", f"{settled.title} improvement"), map(gains.get, range(channels))
        scores = (least.score(*names, values), after.record())
        headline = (
            f"{settled.title} improves by {settled.format(gains[index])}{wording.on_channel(index, channels)} "
            f"(from {settled.format(before.values[index])} to {settled.format(after.values[index])})"
        )
        heard = source.processed.tracks[index]
        untouched = not output.findings and _are_alike(heard, pair.processed.tracks[index], output.delay)
        # An input that is returned as it came beats nothing, even where the bar is zero.
        is_clean = source.given_reference is not None and _are_alike(source.reference.tracks[index], heard, 0)
        bypassed = untouched and by == 0 == round(gains[index], 6) and not is_clean
        if gains[index] >= by and not (output.findings or bypassed):
            return passed(headline, scores)
        if gains[index] < by:
            headline += f", {least.breach(gains[index])}"
        elif not untouched:
            headline += NOT_LINED_UP
        if untouched:
            note = "Processed is the noisy input, untouched: check that the processor runs and its result is used."
            return failed(headline, evidence_of(output), (), (note,), scores)
        return score_failure(headline, output, settled, before.values[index] + settled.gain(by, 0), scores)

    conclude("assert_improves", judge_pair(reference, processed, sr, judge, policy.resample))


def _are_alike(first: Track, second: Track, delay: int) -> bool:
    return correlation(*shared_part(first, second, delay)) > UNTOUCHED_CORRELATION


def _over_one_span(baseline: Comparison, output: Comparison) -> tuple[Comparison, Comparison]:
    """Both cut to the part of the reference that both cover."""
    if not output.alignments or output.policy.match == "content":
        return baseline, output
    delays = [round(delay) for delay in output.delays.values()]
    start = max(-min(delays), 0)
    stop = min(output.pair.processed.frames - max(delays), baseline.pair.processed.frames)
    cut = Pair(baseline.pair.reference.cut(start, stop), baseline.pair.processed.cut(start, stop))
    covered = replace(output.pair, given_reference=output.pair.reference.cut(0, stop))
    return baseline.over(cut), output.over(covered)
