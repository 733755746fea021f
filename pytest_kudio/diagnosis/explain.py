"""`explain`: fit a cause, undo it, and look at what remains."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .. import wording
from ..alignment.delay import measure_alignment
from ..alignment.phase import Expected
from ..audio.container import Audio, AudioLike
from ..audio.pair import Pair, as_audio, bad_samples, require_usable
from ..audio.spectra import cell_means
from ..audio.track import Floats, Track, dot, power_db, shared_part, spans
from ..errors import AudioError
from ..metrics.measure import measure
from ..metrics.record import Channel, Metric
from ..metrics.registry import MetricLike, resolve
from ..results import Finding
from . import channels, speed, splices, timing, validity
from .samples import sample_faults
from .scene import Clock, Scene, Scorer

# In the order in which they must be undone. To add one, write a function of a Scene and list it here.
STRUCTURAL_CAUSES: tuple[Callable[[Scene], None], ...] = (
    validity.non_finite,
    validity.total_silence,
    channels.interleaving,
    speed.stretch,
    splices.splices,
    channels.routing,
    validity.silent_channels,
    validity.other_recording,
    timing.delay_and_polarity,
    timing.length,
)
MAX_SAMPLES = 1 << 24  # over all channels; of more, the excerpt with the largest error is examined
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

    def __str__(self) -> str:
        from .text import explanation_text

        return explanation_text(self)


def explain(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, metric: MetricLike = "snr"
) -> Explanation:
    """Name the causes of the difference between two signals. Bad processed audio is a finding, not an error."""
    record, output = resolve(metric)[0], as_audio(processed)
    source = as_audio(reference, sr, "the reference")
    if source.sr and output.sr and source.sr != output.sr:
        message = f"processed is at {output.sr} Hz and the reference at {source.sr} Hz"
        return Explanation((Finding("sample_rate", message, value=output.sr / source.sr),), record)
    return diagnose(Pair.of(source, output, sr), record)


def diagnose(pair: Pair, metric: Metric, expected: Expected | None = None) -> Explanation:
    """An expected delay or inversion is undone without a finding."""
    require_usable(pair.reference, "the reference")
    if pair.processed.frames == 0 or pair.processed.channels == 0:
        return Explanation((validity.empty(pair.reference.frames),), metric)
    origin, model, observed = _excerpt(pair)
    scene = Scene(model, observed, Clock(pair.sr, origin), _scorer(metric, pair.sr), expected or Expected())
    score = None if any(bad_samples(Track(samples)) for samples in observed) else scene.score()
    for cause in STRUCTURAL_CAUSES:
        cause(scene)
        if scene.finished:
            return Explanation(tuple(scene.findings), metric, score)
    sides = zip(scene.observed, scene.model, scene.known, strict=True)
    errors = sum(((y - x * dot(x, y) / max(dot(x, x), 1e-300)) * known) ** 2 for y, x, known in sides)
    signal = sum(dot(y, y) for y in scene.observed)
    residuals = sample_faults(scene)
    findings = [replace(f, score_undone=None) if f.kind == "unexplained" else f for f in scene.findings]
    named = {f.kind for f in findings} & {"noise", "quantisation"}
    unexplained = None if named or not signal else max(power_db(sum(dot(r, r) for r in residuals) / signal), -150.0)
    shown = origin == 0 and np.sum(errors) > 1e-9 * signal and any(f.start is not None or f.kind in _SPREAD for f in findings)
    end = wording.moment(len(observed[0]), pair.sr)
    return Explanation(tuple(findings), metric, score, unexplained, timeline(np.asarray(errors)) if shown else (), end, scene.delay)


_SPREAD = ("unexplained", "noise", "block_edges", "filter", "quantisation", "tone")


def timeline(error_power: Floats) -> tuple[float, ...]:
    """The RMS of each stretch, against the largest."""
    levels = np.sqrt(cell_means(error_power, -(-len(error_power) // TIMELINE_CELLS)))
    return tuple(np.round(levels / max(levels.max(), 1e-300), 3).tolist())


def _scorer(metric: Metric, sr: int | None) -> Scorer:
    def worst(models: list[Floats], outputs: list[Floats]) -> float | None:
        tracks = {index: (Track(x), Track(y)) for index, (x, y) in enumerate(zip(models, outputs, strict=True))}
        live = {index: Channel(x, y, sr) for index, (x, y) in tracks.items() if len(x) and not x.silent}
        try:
            values = measure(metric, live, len(models)).whole().measured().values() if live else None
        except AudioError:
            return None
        return min(values, key=lambda value: metric.gain(value, 0)) if values else None

    return worst


def _excerpt(pair: Pair) -> tuple[int, list[Floats], list[Floats]]:
    size = MAX_SAMPLES // max(pair.channels, pair.processed.channels)
    sides: tuple[Audio, Audio] = pair.reference, pair.processed
    if max(side.frames for side in sides) <= size:
        return 0, *([track.read() for track in side.tracks] for side in sides)  # type: ignore[return-value]
    start = max(_worst_place(pair) - size // 8, 0)
    start = min(start, max(min(side.frames for side in sides) - size // 4, 0))
    return start, *([track.cut(start, start + size // 4).read() for track in side.tracks] for side in sides)  # type: ignore[return-value]


def _worst_place(pair: Pair) -> int:
    """Where the error against the signal's level stands out most, or the first sample that is no number."""
    places = []
    for reference, processed in zip(pair.reference.tracks, pair.processed.tracks, strict=False):
        if found := bad_samples(processed):
            return found[0]
        x, y = shared_part(reference, processed, measure_alignment(reference, processed, None).delay)
        for start, stop in spans(len(x)):
            a, b = x.read(start, stop), y.read(start, stop)
            places.append((dot(b, b) - dot(a, b) ** 2 / max(dot(a, a), 1e-300) if b.any() else dot(a, a), start))
    return max(places, default=(0, 0))[1]
