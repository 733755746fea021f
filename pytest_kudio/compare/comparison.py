"""`compare`: the one place that decides whether a pair lines up."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from .. import finding_of
from ..alignment.delay import Alignment, refuse_past_bound
from ..alignment.phase import Expected
from ..audio.pair import Pair, require_usable, side
from ..audio.resampling import delayed
from ..audio.track import Track, shared_part
from ..clock import Clock
from ..dsp.frames import NOMINAL_RATE
from ..errors import AudioError
from ..findings import Finding, causes_first
from ..metrics.measurement import Measurement, channels_of, measure
from ..metrics.record import Channel, Metric
from .policy import Policy
from .structure import structure_findings
from .timing import LOSS_SECONDS, align_channels, declared_delays, length_findings, timing_findings

SOURCE_PAUSE_SHARE = 0.25  # Where a source has less than this share of its power, the others may outweigh it.
DROWNED_CORRELATION = 0.2  # A source keeps this correlation even 14 dB under the others.


@dataclass(frozen=True)
class Comparison:
    """How processed lies against its reference. It lines up if there are no `findings`.

    `delays` has, for each channel to score, the delay that the policy declares, whether or not it is true.
    """

    pair: Pair
    policy: Policy
    alignments: dict[int, Alignment]
    delays: dict[int, float]
    findings: tuple[Finding, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    # Metrics leave their common work here. The key tells whole channels from the parts that both sides share.
    _channels: dict[bool, dict[int, Channel]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def delay(self) -> int:
        """The loudest channel's measured delay."""
        return next((found.delay for found in self.alignments.values()), 0)

    @property
    def expected(self) -> Expected:
        return self.policy.expecting(self.delay)

    def scored(self, metrics: Iterable[Metric]) -> Comparison:
        """With these scores added, of what both sides share once the declared delay and inversion are undone."""
        found = [measure(metric, self._channels_for(metric), self.pair.processed.channels) for metric in metrics]
        return replace(self, measurements=(*self.measurements, *found))

    def _channels_for(self, metric: Metric) -> dict[int, Channel]:
        if not ((alone := not metric.needs_reference) or self.alignments):
            raise AudioError(f"the reference is silent, so {metric.title} cannot be measured: check the input")
        if alone not in self._channels:
            whole = {index: (self.pair.processed.tracks[index],) * 2 for index in self.delays}
            self._channels[alone] = channels_of(whole if alone else self.tracks(), self.pair.sr)
        return self._channels[alone]

    def at(self, delays: Mapping[int, float], inverted: bool | None = None) -> Comparison:
        """To be scored at other delays."""
        policy = self.policy if inverted is None else replace(self.policy, inverted=inverted)
        return replace(self, policy=policy, delays={**self.delays, **delays}, measurements=(), _channels={})

    def over(self, pair: Pair) -> Comparison:
        """To be scored on a part of the audio."""
        return replace(self, pair=pair, measurements=(), _channels={})

    def as_measured(self) -> Comparison:
        """To be scored with the measured delays, and the loudest channel's polarity, undone."""
        delays = {index: found.measured_delay for index, found in self.alignments.items()}
        return self.at(delays, next(iter(self.alignments.values())).inverted)

    def tracks(self) -> dict[int, tuple[Track, Track]]:
        tracks = {}
        for index, delay in self.delays.items():
            x, y = self.pair.reference.tracks[index], self.pair.processed.tracks[index]
            if fraction := delay - round(delay):
                x = Track(delayed(x.read(), fraction, len(x)))
            inverted = self.alignments[index].inverted if self.policy.inverted is None else self.policy.inverted
            y = y.scaled(-1) if inverted else y
            tracks[index] = (x, y) if self.policy.match == "content" else shared_part(x, y, round(delay))
        return tracks


class UnusableError(AudioError):
    """Processed cannot be compared at all. Either `findings` say why, or `pair` is there to be diagnosed."""

    def __init__(self, message: str, findings: tuple[Finding, ...] = (), pair: Pair | None = None) -> None:
        super().__init__(message)
        self.findings, self.pair = findings, pair


def compare(pair: Pair, policy: Policy, reference_may_be_silent: bool = False) -> Comparison:
    """A silent reference stands for a clip of noise alone, which a metric that needs none can score."""
    if usable(pair).given_reference is None or (reference_may_be_silent and _is_silence(pair)):
        return _alone(pair, policy)
    sounding = pair.from_first_sound()
    try:
        alignments, findings = align_channels(sounding, policy)
    except AudioError as error:
        raise UnusableError(str(error), pair=pair) from None
    if policy.throughout and policy.match == "waveform":
        findings = structure_findings(sounding, alignments, policy) or findings
    if policy.may_leak and policy.throughout and findings and all(_is_leak(finding, pair) for finding in findings):
        lenient = compare(pair, replace(policy, throughout=False))
        # Other audio has a best lag too, which is no latency.
        if not lenient.findings or min(found.correlation for found in alignments.values()) > DROWNED_CORRELATION:
            return lenient
    if not findings:
        for found in alignments.values():
            refuse_past_bound(found, policy.max_seconds)
        findings = timing_findings(pair, alignments, policy)
    return Comparison(pair, policy, alignments, declared_delays(alignments, policy), causes_first(findings))


def usable(pair: Pair) -> Pair:
    """Refuses empty or non-finite audio, and unequal channel counts."""
    try:
        if pair.given_reference is None:
            require_usable(pair.processed, "processed")
        else:
            pair.usable()
    except AudioError as error:
        raise UnusableError(str(error), pair=None if pair.given_reference is None else pair) from None
    return pair


def _is_leak(finding: Finding, pair: Pair) -> bool:
    """Whether other sounds only drown the reference or fill its pauses."""
    if finding.kind != "different_recording":
        return False
    if finding.start is None or finding.end is None or pair.sr is None:
        return True
    source = pair.reference.tracks[finding.channel or 0]
    part = source.cut(*(round(time * pair.sr) - pair.processed.origin for time in (finding.start, finding.end)))
    return len(part) == 0 or part.power < SOURCE_PAUSE_SHARE * source.power or finding.value > DROWNED_CORRELATION


def _is_silence(pair: Pair) -> bool:
    return all(track.silent for track in pair.reference.tracks)


def _alone(pair: Pair, policy: Policy) -> Comparison:
    processed = pair.processed
    for index, track in enumerate(processed.tracks):
        if track.silent and pair.given_reference is None:
            message = f"{side('processed', index, processed.channels)} is silent"
            silence = finding_of.silence(Clock(pair.sr, processed.origin).place(0, len(track), len(track)))
            alone = "pass silence as the reference of a clip of noise alone"
            way_out = alone if processed.channels == 1 else "pass only the channels with sound"
            raise UnusableError(
                f"{message}: check that it is written, or {way_out}", (silence.on_channel(index, processed.channels),)
            )
    findings = []
    if pair.given_reference is not None and policy.match != "content":  # Silence has no delay, but it has a length.
        findings = length_findings(pair, policy.delays or [LOSS_SECONDS * (pair.sr or NOMINAL_RATE)], policy)
    return Comparison(pair, policy, {}, dict.fromkeys(range(processed.channels), 0), tuple(findings))
