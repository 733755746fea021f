"""Whether a stored score has moved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ... import finding_of, wording
from ...compare.snapshot import SCORE_DIGITS, Definition, Snapshot
from ...findings import Finding
from ...metrics.record import Metric
from ..score_change import ScoreChange
from ..settings import Settings
from .allowance import Allowance, differs_by_rounding

ENERGY_RATIOS = ("snr", "si_sdr", "sdr")


@dataclass(frozen=True, kw_only=True)
class ChannelChange(ScoreChange):
    """The change of one metric's score on one channel."""

    metric: Metric
    channel: int = 0
    channels: int = 1

    def __str__(self) -> str:
        old, new = (self.metric.format(value, unit=False) for value in (self.old, self.new))
        if old == new:
            old, new = f"{self.old:.7g}", f"{self.new:.7g}"
        where = wording.on_channel(self.channel, self.channels)
        return f"{self.metric.title} {old} -> {new} {self.metric.unit}".rstrip() + where


def channel_changes(
    old: Snapshot, new: Snapshot, metrics: Sequence[Metric], settings: Settings, is_within_waveform: bool
) -> Iterator[ChannelChange]:
    shared = [metric for metric in metrics if metric.name in old.scores and metric.name in new.scores]
    for index in range(new.channels if old.channels == new.channels else 0):
        rounded = differs_by_rounding(old.output, new.output, index, settings)
        allowance = Allowance.of(old.output, new.output, index, settings)
        # Only a waveform that has moved can have moved a score. Otherwise the metric has changed.
        has_moved = is_within_waveform and old.output.sketches[index].error_energies(new.output.sketches[index]).any()
        for metric in shared:
            before, after = old.scores[metric.name][index], new.scores[metric.name][index]
            if before is not None and after is not None:
                equal = rounded or _are_equal(metric, before, after, allowance)
                equal = equal or bool(has_moved and settings.follows_waveform(metric.name))
                numbers = before, after, metric.direction, tolerance_of(metric, old, settings), equal
                yield ChannelChange(*numbers, metric=metric, channel=index, channels=new.channels)


def tolerance_of(metric: Metric, old: Snapshot | None, settings: Settings) -> float:
    """Reruns only widen a score's default tolerance, since it is there to catch a collapse."""
    if old is None or metric.name in settings.tolerance or not settings.mode.reruns_differ:
        return settings.of_metric(metric)
    return max(settings.of_metric(metric), old.limits.get(score_limit_name(metric.name), 0))


def score_limit_name(metric_name: str) -> str:
    return f"score {metric_name}"


def with_scores_of_golden(new: Snapshot, changes: Iterable[ChannelChange]) -> Snapshot:
    scores = {name: list(values) for name, values in new.scores.items()}
    for change in changes:
        if (
            scores[change.metric.name][change.channel] == change.new
        ):  # A score of the metric's variant is no bar for it.
            scores[change.metric.name][change.channel] = change.old
    return replace(new, scores={name: tuple(values) for name, values in scores.items()})


def stored_score(score: float) -> float:
    return float(f"{score:.{SCORE_DIGITS}g}")


def _are_equal(metric: Metric, old: float, new: float, allowance: Allowance) -> bool:
    if stored_score(new) == old or (metric.is_perfect(old) and metric.is_perfect(new)):
        return True
    if metric.name not in ENERGY_RATIOS:
        return False
    # Rounding adds its own power to the error, which is this share of the output.
    shares = [1 / (1 + 10 ** (score / 10)) for score in (old, new)]
    return min(old, new) > 0 and abs(shares[0] - shares[1]) * allowance.power <= allowance.rounding_power()


def definition_changes(old: Mapping[str, Definition], new: Mapping[str, Definition]) -> list[Finding]:
    """Metrics that the golden has no comparable score for."""
    findings = []
    for name, now in new.items():
        if name not in old:
            findings.append(finding_of.metric(f"the golden has no {name} score", name))
        elif (was := old[name]).options != now.options:
            findings.append(finding_of.metric(f"the options of {name} changed: {was.options} -> {now.options}", name))
        elif was.sr != now.sr:
            before, after = (f"at {side.sr} Hz" if side.sr else "at the audio's own rate" for side in (was, now))
            findings.append(finding_of.metric(f"{name} is measured {after}, and was {before}", name))
    return findings


def dropped_metrics(old: Mapping[str, Definition], new: Mapping[str, Definition]) -> str:
    return f"no longer holds {wording.listed(dropped)}" if (dropped := sorted(old.keys() - new.keys())) else ""


def rescored_metrics(old: Snapshot, new: Snapshot) -> str:
    """What an update changes if the golden was recorded with a variant of a metric, which gives other scores."""
    as_recorded = new.scored_like(old).scores
    names = [name for name, values in new.scores.items() if values != as_recorded[name]]
    return f"scores {wording.listed(names)} with the options {dict(new.metrics[names[0]].options)}" if names else ""


def backend_notes(old: Mapping[str, Definition], new: Mapping[str, Definition], moved: Iterable[str]) -> list[str]:
    pairs = {
        name: [side[name].backend or "pytest-kudio" for side in (old, new)]
        for name in moved
        if name in old and name in new
    }
    return [
        f"The back end of {name} changed too, from {was} to {now}." for name, (was, now) in pairs.items() if was != now
    ]
