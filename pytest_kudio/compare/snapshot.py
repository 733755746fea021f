"""`Snapshot`: what is left of a comparison once its audio is gone. A golden is a stored one."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ..audio.checksums import checksums
from ..audio.container import Audio
from ..audio.facts import Outline, dc_offset, octave_levels
from ..audio.sketch import CELL_SECONDS, MAX_CELLS
from ..dsp.frames import NOMINAL_RATE
from ..fingerprint.record import Fingerprint
from ..fingerprint.rescan import Earlier
from ..metrics.record import Match, Metric
from ..metrics.registry import backend_version
from ..speech.prosody import Prosody
from ..speech.words import Hearing
from .comparison import Comparison

ByChannel: TypeAlias = tuple[float | None, ...]  # A channel has None where both sides are silent.
Scores: TypeAlias = Mapping[str, ByChannel]

SCORE_DIGITS = 7  # This many digits hold any useful tolerance, and hide what differs between machines.


@dataclass(frozen=True)
class Definition:
    """What a score means, and what it depends on besides the audio."""

    options: Mapping[str, Any] = field(default_factory=dict)
    backend: str = ""
    sr: int | None = None
    # These two are for people who read the golden. A change of them is no change of the score.
    direction: str = ""
    unit: str = ""

    @classmethod
    def of(cls, metric: Metric) -> Definition:
        options = json.loads(json.dumps(dict(metric.options), default=_plain))
        return cls(options, backend_version(metric), metric.sr, metric.direction, metric.unit)


def _plain(option: Any) -> Any:
    # A repr could hold an address, which differs from run to run.
    return option.tolist() if hasattr(option, "tolist") else getattr(option, "__name__", type(option).__name__)


@dataclass(frozen=True)
class Snapshot:
    sr: int | None
    output: Outline
    reference: Outline | None = None
    dc: tuple[float, ...] = ()
    octaves_db: tuple[tuple[float, ...], ...] = ()
    fingerprints: tuple[Fingerprint, ...] = ()
    checksums: tuple[str, ...] = ()
    limits: Mapping[str, float] = field(default_factory=dict)  # These come from reruns.
    delays: ByChannel = ()  # It was scored at these delays.
    measured_delays: ByChannel = ()
    correlations: ByChannel = ()  # These are with the reference, where the waveforms match.
    inverted: bool = False
    match: Match = "waveform"
    resampled_from: int | None = None
    scores: Scores = field(default_factory=dict)
    metrics: Mapping[str, Definition] = field(default_factory=dict)
    hearings: Mapping[int, Hearing] = field(default_factory=dict)  # The key is the channel.
    prosody: Prosody | None = None
    input_dc: float = 0.0  # This is the largest DC offset among the channels of a corpus's input.
    # The rest is never stored.
    origin: int = 0
    delay_doubt: float = 0.0
    waveform: Audio | None = None
    variants: Mapping[str, tuple[Definition, ByChannel]] = field(default_factory=dict)  # See `Metric.variant`.

    @classmethod
    def of_audio(cls, audio: Audio, cell_seconds: float = CELL_SECONDS, most_cells: int = MAX_CELLS) -> Snapshot:
        return cls(
            audio.sr,
            Outline.of(audio, most_cells, cell_seconds),
            origin=audio.origin,
            dc=tuple(map(dc_offset, audio.tracks)),
            octaves_db=tuple(octave_levels(track, audio.sr or NOMINAL_RATE) for track in audio.tracks),
        )

    def with_comparison(self, comparison: Comparison, reference: Outline | None) -> Snapshot:
        """For a snapshot of that comparison's processed audio."""
        alignments, channels = comparison.alignments, range(self.channels)
        return replace(
            self,
            reference=reference,
            delays=tuple(map(comparison.delays.get, channels)),
            measured_delays=tuple(
                round(float(alignments[i].measured_delay), 2) + 0.0 if i in alignments else comparison.delays.get(i)
                for i in channels
            ),
            correlations=tuple(round(alignments[i].correlation, 3) if i in alignments else None for i in channels)
            if alignments and comparison.policy.match == "waveform"
            else (),
            inverted=bool(comparison.policy.inverted),
            match=comparison.policy.match,
            resampled_from=comparison.pair.resampled_from,
            scores=scores_of(comparison),
            metrics={found.metric.name: Definition.of(found.metric) for found in comparison.measurements},
            hearings={index: own for found in comparison.measurements for index, own in found.hearings.items()},
            delay_doubt=max((found.uncertainty for found in alignments.values()), default=0.0),
            variants=_variants_of(comparison),
        )

    def scored_like(self, golden: Snapshot) -> Snapshot:
        """With the scores of a metric's variant in place of its own, where the golden was recorded with that."""
        scores, metrics = dict(self.scores), dict(self.metrics)
        for name, (definition, values) in self.variants.items():
            if name in golden.metrics and golden.metrics[name].options == definition.options:
                scores[name], metrics[name] = values, definition
        return replace(self, scores=scores, metrics=metrics)

    def with_prosody(self, audio: Audio) -> Snapshot:
        """Of the loudest channel, where no reference sets the timing and the pitch."""
        loudest = max(audio.tracks, key=lambda track: track.variance)
        is_free = self.reference is None and not loudest.silent
        return replace(self, prosody=Prosody.of(loudest, audio.sr)) if is_free and audio.sr else self

    def with_checksums(self, audio: Audio) -> Snapshot:
        return replace(self, checksums=tuple(map(checksums, audio.tracks)))

    def with_fingerprints(
        self,
        audio: Audio,
        comparison: Comparison | None = None,
        source: Audio | None = None,
        earlier: Sequence[Earlier] = (),
    ) -> Snapshot:
        """The reference and the noisy `source` tell a glitch of the input from one of the output."""
        fingerprints = []
        for index, track in enumerate(audio.tracks):
            found = comparison.alignments.get(index) if comparison and comparison.policy.match != "content" else None
            reference = comparison.pair.reference.tracks[index] if comparison and found else None
            fits = source is not None and (source.sr, source.channels) == (audio.sr, audio.channels)
            noisy = source.tracks[index] if source and fits else None
            known = earlier[index] if earlier else None
            fingerprints.append(Fingerprint.of(track, audio.sr, reference, noisy, found.delay if found else 0, known))
            if index:
                fingerprints[-1] = fingerprints[-1].beside(fingerprints[-2], audio.tracks[index - 1 : index + 1])
        input_dc = max(abs(dc_offset(track)) for track in source.tracks) if source else 0.0
        return replace(self, fingerprints=tuple(fingerprints), input_dc=input_dc)

    def with_bands_of(self, reference: Audio | None) -> Snapshot:
        """The reference's spectrum tells a lost band from noise that is gone, and its own tones from new ones."""
        if reference is None:
            return self
        sides = zip(self.fingerprints, reference.tracks, strict=True)
        return replace(self, fingerprints=tuple(own.with_bands_of(track) for own, track in sides))

    def as_stored(self) -> Snapshot:
        """With its fingerprints rounded as a golden holds them."""
        return replace(self, fingerprints=tuple(own.as_stored() for own in self.fingerprints))

    @property
    def lacks_fingerprint(self) -> bool:
        """Whether it is a golden of an older format, which has none or only a part of one."""
        return not self.fingerprints or self.fingerprints[0].fine_db is None

    @property
    def channels(self) -> int:
        return len(self.output.levels_db)

    @property
    def whole_delay(self) -> int:
        """One delay for all channels, to line the audio up for listening."""
        return round(next(filter(None, self.delays), 0))

    def is_comparable(self, other: Snapshot) -> bool:
        return (self.sr, self.channels) == (other.sr, other.channels)


def scores_of(comparison: Comparison) -> Scores:
    """Of the metrics that every channel has a score for."""
    return {found.metric.name: found.record().values for found in comparison.measurements if not found.problems}


def _variants_of(comparison: Comparison) -> dict[str, tuple[Definition, ByChannel]]:
    variants = [
        variant for found in comparison.measurements if not found.problems and (variant := found.metric.variant)
    ]
    scores = scores_of(replace(comparison, measurements=()).scored(variants))
    return {variant.name: (Definition.of(variant), scores[variant.name]) for variant in variants}
