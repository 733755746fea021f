"""`assert_improves`: processed against the noisy input that it was made from."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import wording
from ..alignment.lineup import LineUp
from ..audio.container import Audio, AudioLike
from ..audio.pair import Pair, as_audio
from ..audio.track import Track, correlation, shared_part
from ..compare.failures import judge_pair
from ..metrics.baseline import line_up_baseline
from ..metrics.measurement import measure_tracks
from ..metrics.registry import MetricLike
from ..metrics.scoring import ScoreKeywords, settle
from ..results import Score
from ..verdict import Evidence, Verdict, conclude, failed, passed
from .causes import line_up_steadily
from .scores import NOT_LINED_UP, checked_threshold, score_failure

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

UNTOUCHED_CORRELATION = 1 - 1e-6  # the two agree to 57 dB


def assert_improves(
    reference: AudioLike,
    noisy: AudioLike,
    processed: AudioLike,
    by: float,
    sr: float | None = None,
    *,
    metric: MetricLike = "si_sdr",
    **keywords: Unpack[ScoreKeywords],
) -> None:
    """Processed beats noisy by `by` on every channel, over one span. `delay=` is about processed alone."""
    (record,), timing = settle("assert_improves", [metric], keywords)
    by = checked_threshold(by, "by")

    def judge(pair: Pair) -> Verdict:
        source = as_audio(noisy, pair.sr, "noisy")
        pair = Pair.of(pair.reference, pair.processed, source.sr)
        lined, settled = line_up_steadily(pair, timing), record.at_rate(pair.sr)
        inputs = _noisy_tracks(source, lined)
        outputs = {i: (inputs[i][0], y.cut(0, len(inputs[i][0]))) for i, (_, y) in lined.tracks().items()}
        before, after = (measure_tracks(settled, tracks, pair) for tracks in (inputs, outputs))
        gains = {i: settled.gain(value, before.values[i]) for i, value in after.measured().items()}
        index = min(gains, key=lambda i: gains[i])
        values = tuple(gains.get(i) for i in range(pair.channels))
        required = f"{by:g} {settled.unit}".rstrip()
        improvement = Score(
            f"{settled.name}_improvement",
            f"{settled.title} improvement",
            settled.unit,
            values,
            f"at least {required}",
        )
        scores = (improvement, after.record())
        headline = (
            f"{settled.title} improves by {settled.format(gains[index])}{wording.on_channel(index, pair.channels)} "
            f"(from {settled.format(before.values[index])} to {settled.format(after.values[index])})"
        )
        untouched = correlation(inputs[index][1], outputs[index][1]) > UNTOUCHED_CORRELATION and not lined.findings
        # An input that is returned as it came beats nothing, even where the bar is zero.
        bypassed = (
            untouched and by == 0 == round(gains[index], 6) and correlation(*inputs[index]) < UNTOUCHED_CORRELATION
        )
        if gains[index] >= by and not (lined.findings or bypassed):
            return passed(headline, scores)
        headline += f", below the required {required}" if gains[index] < by else NOT_LINED_UP * (not untouched)
        if untouched:
            note = "Processed is the noisy input, untouched: check that the processor runs and its result is used."
            return failed(headline, Evidence(pair.reference, pair.processed, lined.delay), (), (note,), scores)
        return score_failure(headline, lined, settled, before.values[index] + settled.gain(by, 0), scores)

    conclude("assert_improves", judge_pair(reference, processed, sr, judge))


def _noisy_tracks(noisy: Audio, lined: LineUp) -> dict[int, tuple[Track, Track]]:
    """The reference and noisy over the span that processed covers."""
    pair = line_up_baseline(lined.pair.reference, noisy, lined.timing).pair
    tracks = {}
    for index, (covered, _) in lined.tracks().items():
        start = max(-lined.delays[index], 0)
        first, second = (side.tracks[index].cut(start, start + len(covered)) for side in (pair.reference, noisy))
        tracks[index] = shared_part(first, second)
    return tracks
