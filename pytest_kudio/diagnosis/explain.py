"""`explain`: fit a cause, undo it, and look at what remains."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import finding_of, wording
from ..alignment.delay import measure_alignment
from ..alignment.phase import Expected
from ..audio.container import AudioLike
from ..audio.pair import Pair, as_audio, bad_samples, require_usable
from ..audio.track import Track, shared_part
from ..clock import Clock
from ..dsp.arrays import TINY, Floats, cell_means, dot, spans
from ..dsp.decibels import power_db
from ..findings import Finding, Trait, next_step
from ..metrics.measurement import measure
from ..metrics.record import CEILING_DB, MATCHES, PERFECT_DB, Channel, Match, Metric
from ..metrics.registry import BUILTIN, MetricLike, resolve
from ..text import text
from .causes import STRUCTURAL_CAUSES
from .fitting.samples import sample_faults
from .scene import Scene, worst_score
from .spectral.impulse import impulse_response
from .time import timing
from .unlike.rebuilt import rebuilt_findings

MOST_DIAGNOSED_SAMPLES = 1 << 24  # Of more, over all channels, only the excerpt with the largest error is examined.
TIMELINE_CELLS = 48


@dataclass(frozen=True)
class Explanation:
    """Why two signals differ. `findings` come most important first, and are empty for mere rounding.

    `score` is `metric` on the pair as given, for the worst channel. `unexplained_db` is the level,
    against the signal, of what no named cause accounts for. `timeline` is the error's size along
    the processed audio, from 0 to 1, once it is lined up.
    """

    findings: tuple[Finding, ...]
    metric: Metric
    score: float | None = None
    unexplained_db: float | None = None
    timeline: tuple[float, ...] = ()
    timeline_end: str = ""
    delay: int = 0
    match: Match = "waveform"

    def __str__(self) -> str:
        if not self.findings:
            return (
                "no difference beyond rounding" if self.match == "waveform" else f"no fault shows in the {self.match}"
            )
        score = "" if self.score is None else f": {self.metric.title} is {self.metric.format(self.score)}"
        notes = (*self.remainder_note(), *next_step(self.findings))
        return text(
            f"processed differs from the reference{score}",
            self.findings,
            self.timeline,
            self.timeline_end,
            notes,
        )

    def remainder_note(self) -> tuple[str, ...]:
        if self.unexplained_db is None or any(finding.kind == "unexplained" for finding in self.findings):
            return ()
        if self.unexplained_db < -PERFECT_DB:
            return ("Nothing stays unexplained.",)
        return (f"What stays unexplained is {-self.unexplained_db:.0f} dB below the signal.",)


def explain(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    metric: MetricLike | None = None,
    match: Match = "waveform",
) -> Explanation:
    """Name the causes of the difference between two signals. Bad processed audio is a finding, not an error.

    With `match` "spectrum" or "content", nothing is fitted to the waveforms, and another phase or pace is no finding.
    `metric` scores the pair. It is SNR unless given, and under those two matches there is then no score.
    """
    if match not in MATCHES:
        raise ValueError(wording.unknown("match", match, MATCHES))
    record = BUILTIN["snr"] if metric is None else _one_metric(metric, match)
    output, source = as_audio(processed), as_audio(reference, sr, "the reference")
    if source.sr and output.sr and source.sr != output.sr:
        return Explanation((finding_of.stated_rate(output.sr, source.sr),), record)
    pair = Pair.of(source, output, sr)
    if match == "waveform":
        explanation = diagnose(pair, record)
    elif pair.processed.channels != pair.channels:
        explanation = Explanation((finding_of.channel_count(pair.processed.channels, pair.channels),), record)
    else:
        findings = tuple(rebuilt_findings(pair, match))
        score = None if metric is None else _score_as_given(pair, record, match)
        explanation = Explanation(findings, record, score, match=match)
    if metric is not None and explanation.score is None:
        _require_measurable(record, pair)
    return explanation


def _one_metric(metric: MetricLike, match: Match) -> Metric:
    if not isinstance(metric, (str, Metric)):
        raise TypeError(f"metric is one name or one Metric, not {metric!r}")
    (record,) = resolve(metric)
    record.require(match)
    return record


def _score_as_given(pair: Pair, metric: Metric, match: Match) -> float | None:
    if pair.processed.frames == 0 or any(map(bad_samples, pair.processed.tracks)):
        return None
    tracks = zip(pair.reference.tracks, pair.processed.tracks, strict=True)
    return worst_score(metric, [both if match == "content" else shared_part(*both) for both in tracks], pair.sr)


def _require_measurable(metric: Metric, pair: Pair) -> None:
    """Broken output has no score, and its findings say why. A metric that cannot score a perfect copy is refused."""
    loudest = max(pair.reference.tracks, key=lambda track: track.variance)
    measure(metric, {0: Channel(loudest, loudest, pair.sr)}, 1).whole()


def diagnose(pair: Pair, metric: Metric, expected: Expected | None = None, by_design: bool = False) -> Explanation:
    """An expected delay or inversion is undone without a finding.

    Where processed differs `by_design`, its noise is undone last, so that each fault's score is a real one.
    """
    require_usable(pair.reference, "the reference")
    if pair.processed.frames == 0 or pair.processed.channels == 0:
        return Explanation((finding_of.length(0, pair.reference.frames, "it is empty", pair.against),), metric)
    with np.errstate(all="ignore"):  # Broken audio divides by zero here and there, which must not fail under -W error.
        origin, model, observed = _excerpt(pair)
        clock = Clock(pair.sr, pair.origin + origin, pair.against)
        scene = Scene(model, observed, clock, metric, expected or Expected())
        whole = len(observed[0]) == pair.processed.frames
        explanation = _examine(scene, ("unexplained", "noise") if by_design else (), whole)
    if not scene.weaker_match or scene.findings[:-1] or pair.processed.channels != pair.channels:
        return explanation
    # What was expected is no finding, and the first finding has said how the recording differs.
    said = {"different_recording", scene.findings[0].kind}
    rebuilt = [
        finding
        for finding in rebuilt_findings(pair, scene.weaker_match)
        if finding.kind not in said and not (finding.has(Trait.TIMING) and scene.expected != Expected())
    ]
    return replace(explanation, findings=(*explanation.findings, *rebuilt))


def _examine(scene: Scene, residue: tuple[str, ...], whole: bool) -> Explanation:
    metric = scene.metric
    score = None if any(bad_samples(Track(samples)) for samples in scene.observed) else scene.score()
    for cause in STRUCTURAL_CAUSES:
        cause(scene)
        if scene.finished:
            return Explanation(_with_scores(scene.findings, metric, score), metric, score)
        if cause is timing.delay_and_polarity and not scene.findings:
            score = scene.score()  # Only what was expected has been undone so far.
    errors = _errors(scene)
    signal = sum(dot(y, y) for y in scene.observed)
    impulse_response(scene)
    residuals = sample_faults(scene, residue)
    findings = _with_scores(scene.findings, metric, score)
    named = any(finding.kind in ("noise", "quantisation") for finding in findings)
    left_db = None if named or not signal else max(power_db(sum(dot(r, r) for r in residuals) / signal), -CEILING_DB)
    shown = whole and errors.sum() > 1e-9 * signal and shows_in_time(findings)
    cells, end = timeline(np.pad(errors, (scene.skipped, 0))) if shown else (), scene.clock.moment(len(errors))
    return Explanation(findings, metric, score, left_db, cells, end, scene.delay)


def _errors(scene: Scene) -> Floats:
    """The power of the difference at each sample, allowing for a gain, wherever the reference reaches."""
    errors = np.zeros(len(scene.observed[0]))
    for x, y, known, span in zip(scene.model, scene.observed, scene.known, scene.covered, strict=True):
        gain = dot(x * known, y) / max(dot(x * known, x), TINY)
        errors[span] += (y[span] - gain * x[span]) ** 2
    return errors


def _with_scores(findings: list[Finding], metric: Metric, score: float | None) -> tuple[Finding, ...]:
    def words(value: float | None) -> str:
        if value is None:
            return ""
        perfect = metric.unit == "dB" and value > PERFECT_DB
        return f"{metric.title} over {PERFECT_DB:g} dB" if perfect else f"{metric.title} {metric.format(value)}"

    worded = []
    for finding in findings:
        after = None if finding.kind == "unexplained" else finding.score_undone
        worded.append(replace(finding, score_undone=after, undone="" if words(after) == words(score) else words(after)))
        score = score if after is None else after
    return tuple(worded)


def shows_in_time(findings: tuple[Finding, ...]) -> bool:
    """Whether a picture of the error along the clip would add anything."""
    return any(finding.start is not None or finding.has(Trait.SPREAD) for finding in findings)


def timeline(error_power: Floats) -> tuple[float, ...]:
    """The RMS of each stretch, against the largest."""
    levels = np.sqrt(cell_means(error_power, -(-len(error_power) // TIMELINE_CELLS)))
    return tuple(np.round(levels / max(levels.max(), TINY), 3).tolist())


def _excerpt(pair: Pair) -> tuple[int, list[Floats], list[Floats]]:
    start, size = 0, MOST_DIAGNOSED_SAMPLES // max(pair.channels, pair.processed.channels)
    lengths = pair.reference.frames, pair.processed.frames
    if max(lengths) > size:
        size //= 4
        start = max(min(_worst_place(pair) - size // 2, min(lengths) - size), 0)
    model, observed = (
        [t.cut(start, start + size).read() for t in side.tracks] for side in (pair.reference, pair.processed)
    )
    return start, model, observed


def _worst_place(pair: Pair) -> int:
    """Where the error against the signal's level stands out most, or the first sample that is no number."""
    places = []
    for reference, processed in zip(pair.reference.tracks, pair.processed.tracks, strict=False):
        if found := bad_samples(processed):
            return found[0]
        x, y = shared_part(reference, processed, measure_alignment(reference, processed, None).delay)
        for start, stop in spans(len(x)):
            a, b = x.read(start, stop), y.read(start, stop)
            places.append((dot(b, b) - dot(a, b) ** 2 / max(dot(a, a), TINY) if b.any() else dot(a, a), start))
    return max(places, default=(0, 0))[1]
