"""Whether a stored score has moved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import wording
from ..findings import Finding
from ..metrics.record import PERFECT_DB, Metric
from .allowance import Allowance, differs_by_rounding
from .format import Entry
from .settings import Settings

ENERGY_RATIOS = ("snr", "si_sdr", "sdr")


def for_storage(scored: Entry) -> Entry:
    """Seven digits hold any useful tolerance, and hide what differs between machines."""
    scores = {name: [v and float(f"{v:.7g}") for v in values] for name, values in scored["scores"].items()}
    return {**scored, "scores": scores}


@dataclass(frozen=True)
class Move:
    """One score against its golden. `gain` is how much better it is, or 0 where the two count as equal."""

    metric: Metric
    channel: int
    channels: int
    old: float
    new: float
    gain: float

    def is_notable(self, settings: Settings) -> bool:
        return abs(self.gain) > settings.of_metric(self.metric)

    def fails(self, settings: Settings) -> bool:
        return self.is_notable(settings) and (settings.mode != "no_worse" or self.gain < 0)

    def __str__(self) -> str:
        old, new = (self.metric.format(value, unit=False) for value in (self.old, self.new))
        if old == new:
            old, new = f"{self.old:.7g}", f"{self.new:.7g}"
        where = wording.on_channel(self.channel, self.channels)
        return f"{self.metric.title} {old} -> {new} {self.metric.unit}".rstrip() + where


def moves(old: Entry, new: Entry, metrics: Sequence[Metric], settings: Settings) -> Iterator[Move]:
    channels = len(new["level_db"])
    for index in range(channels if len(old["level_db"]) == channels else 0):
        rounded = differs_by_rounding(old, new, index, settings)
        for metric in metrics:
            before, after = (entry["scores"].get(metric.name, [None] * channels)[index] for entry in (old, new))
            if before is not None and after is not None:
                equal = rounded or _are_equal(metric, before, after, Allowance.of(old, new, index, settings))
                yield Move(metric, index, channels, before, after, 0.0 if equal else metric.gain(after, before))


def _are_equal(metric: Metric, old: float, new: float, allowance: Allowance) -> bool:
    if metric.unit == "dB" and metric.direction == "higher" and min(old, new) > PERFECT_DB:
        return True
    if metric.name not in ENERGY_RATIOS:
        return False
    # Rounding adds its own power to the error, which is this share of the output.
    shares = [1 / (1 + 10 ** (score / 10)) for score in (old, new)]
    return min(old, new) > 0 and abs(shares[0] - shares[1]) * allowance.power <= allowance.rounding_power()


def definition_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Finding]:
    """Metrics that the golden has no comparable score for."""
    findings = []
    for name, definition in new.items():
        if name not in old:
            findings.append(Finding("metric", f"the golden has no {name} score", value=name))
        elif (before := old[name].get("options", {})) != (after := definition.get("options", {})):
            findings.append(Finding("metric", f"the options of {name} changed: {before} -> {after}", value=name))
    return findings


def backend_notes(old: Mapping[str, Any], new: Mapping[str, Any], moved: Sequence[str]) -> tuple[str, ...]:
    pairs = {name: [side[name].get("backend", "pytest-kudio") for side in (old, new)] for name in moved}
    return tuple(
        f"The back end of {name} changed too, from {before} to {after}."
        for name, (before, after) in pairs.items()
        if before != after
    )
