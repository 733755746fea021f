"""What the structural causes work on: the observed audio, and a model that they bend to match it.

The observed samples are never resampled or shifted, so a click stays a click and a flat run stays
flat. The model starts as the reference, and ends on the observed time line.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..alignment.delay import Alignment, measure_alignment
from ..alignment.fits import EXACT_CORRELATION, WORTHWHILE_SHARE, is_heard_too
from ..alignment.phase import Expected
from ..audio.resampling import delayed
from ..audio.track import Track, correlation, shared_part, shared_silence
from ..clock import Clock
from ..dsp.arrays import Array, Floats
from ..errors import AudioError
from ..findings import Finding
from ..metrics.measurement import measure
from ..metrics.record import Channel, Metric

SAME_WAVEFORM = 0.9995  # A pair that correlates this well is as near as comparing its frames or its spectra can show.
NEARLY_AS_GOOD = 0.8  # A tone correlates this well with itself, a tenth of a cycle on.
UNRELATED_CORRELATION = 0.05  # Unrelated audio reaches this at some lag.
LEVEL_SECONDS = 0.02  # The power over this time shows a sound's level, and not its cycles.


@dataclass
class Scene:
    model: list[Floats]
    observed: list[Floats]
    clock: Clock
    metric: Metric
    expected: Expected
    findings: list[Finding] = field(default_factory=list)
    finished: bool = False  # If so, nothing further can be compared.
    bandwidth: float = 0.5  # Up to this many cycles per sample, resampling has left the model exact.
    interpolated: bool = False
    stretch: float = 1.0  # The model was made this many times as long.
    delay: int = 0
    skipped: int = 0  # This many samples of silence were cut from the start of both sides.
    covered: list[slice] = field(default_factory=list)  # The lined-up model covers this part of each channel.
    weaker_match: str = ""  # A pair that shares no waveform does line up under this `match`.
    _alignments: dict[tuple[int, int], tuple[Alignment, Floats]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.reference_length = len(self.model[0])
        self.natural_end = float(self.reference_length)  # The reference's end falls here in the observed audio.
        self.known: list[Array] = [np.ones(len(samples), dtype=bool) for samples in self.observed]

    @property
    def channels(self) -> int:
        return len(self.observed)

    @property
    def live(self) -> list[int]:
        """The channels in which something is left to compare."""
        return [k for k in range(self.channels) if self.known[k].any() and not Track(self.model[k]).silent]

    def observe(self, channels: list[Floats]) -> None:
        """Start again, on other observed audio."""
        self.observed, self.known = channels, [np.ones(len(samples), dtype=bool) for samples in channels]
        self._alignments.clear()

    def skip_silence(self) -> None:
        """Start at the first sound on either side, so that no cause depends on how much silence comes before it."""
        if count := shared_silence([Track(samples) for samples in (*self.model, *self.observed)]):
            self.model, self.observed, self.known = (
                [samples[count:] for samples in side] for side in (self.model, self.observed, self.known)
            )
            self.clock, self.skipped = replace(self.clock, origin=self.clock.origin + count), count
            self.reference_length, self.natural_end = self.reference_length - count, self.natural_end - count
            self._alignments.clear()

    def alignment(self, source: int, output: int) -> Alignment:
        model = self.model[source]
        if (key := (id(model), output)) not in self._alignments:
            found = measure_alignment(Track(model), Track(self.observed[output]), self.clock.sr, self.expected)
            # Holding the model keeps its id from being reused.
            self._alignments[key] = self._unless_healthy(found, Track(model), Track(self.observed[output])), model
        return self._alignments[key][0]

    def _unless_healthy(self, found: Alignment, x: Track, y: Track) -> Alignment:
        """The expected alignment, if a healthy processor accounts for the measured one.

        On a tone, a filter's phase reads as an inversion with a delay. A loud echo reads as a delay. And a small
        change of a filter reads as a fraction of a sample, whose undoing gains nothing.
        """
        lag = round(self.expected.nearest(found.delay))
        if found.correlation > EXACT_CORRELATION or found.measured_delay == lag:
            return found
        rival = correlation(*shared_part(x, y, lag)) * (-1 if self.expected.inverted else 1)
        if rival < NEARLY_AS_GOOD * found.correlation - UNRELATED_CORRELATION:
            return found
        if abs(found.measured_delay - lag) < 1 and self.expected.distance(lag) == 0:
            undone = correlation(Track(delayed(x.read(), found.measured_delay, len(y))), y)
            is_healthy = 1 - undone**2 > WORTHWHILE_SHARE * (1 - rival**2)
        else:
            is_flipped = found.inverted != self.expected.inverted
            is_healthy = is_flipped or is_heard_too(x.read(), y.read(), found.delay, lag, found.sr)
        if not is_healthy:
            return found
        return Alignment(lag, lag, abs(rival), self.expected.inverted, True, 0.0, found.sr)

    def loudest(self) -> int:
        return int(np.argmax([np.var(samples) for samples in self.observed]))

    def likely_sources(self, output: int) -> list[int]:
        """The reference channels that an observed one may come from, the likeliest first."""
        own = min(output, len(self.model) - 1)
        if self.alignment(own, output).correlation > 0.9:
            return [own]
        others = [index for index in range(len(self.model)) if index != own][:7]
        return sorted([own, *others], key=lambda index: -self.alignment(index, output).correlation)

    def score(self) -> float | None:
        """The score over the span that both cover, with the samples already accounted for made right."""
        if self.finished or len(self.model) != self.channels:
            return None
        tracks = []
        for model, observed, known in zip(self.model, self.observed, self.known, strict=True):
            covered = np.flatnonzero(known[: len(model)])
            span = slice(covered[0], covered[-1] + 1) if len(covered) else slice(0, 0)
            tracks.append((Track(model[span]), Track(np.where(known[span], observed[span], model[span]))))
        return worst_score(self.metric, tracks, self.clock.sr)

    def report(self, *findings: Finding) -> None:
        """Add findings whose causes have just been undone."""
        if findings:
            score = self.score()
            self.findings += [replace(finding, score_undone=score) for finding in findings]


def worst_score(metric: Metric, tracks: list[tuple[Track, Track]], sr: int | None) -> float | None:
    sounding = {index: Channel(x, y, sr) for index, (x, y) in enumerate(tracks) if len(x) and not x.silent}
    try:
        return measure(metric, sounding, len(tracks)).whole().worst() if sounding else None
    except AudioError:
        return None
