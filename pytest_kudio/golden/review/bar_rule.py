"""The one rule for bars: a score under a new name is held to every unused bar that it could replace.

A score is named by its golden, its method and its own name, so a change of any of them is held alike.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from ...compare.snapshot import ByChannel
from ...corpus.rows import BASELINE
from ..explain.change import metric_changes
from ..explain.metric_change import LAST_DIGIT_SHARE, MetricChange
from ..modes import MODES
from ..record.bars import at_bar
from ..score_change import ScoreChange
from ..store.format import Entry, records
from ..store.ledger import Update
from ..store.paths import Place
from .renames import references_of


@dataclass(eq=False)
class Series:
    """One named score of one method of a golden, on all its files and channels. `scores.new` has the numbers."""

    place: Place
    entry: Entry
    scores: MetricChange
    last: Mapping[str, ByChannel] = field(default_factory=dict)  # For a bar, these are the scores last recorded.

    def __str__(self) -> str:
        return f"{self.scores.method} {self.scores.title} {self.mean:.5g} {self.scores.unit}".strip()

    @property
    def key(self) -> tuple[str, str]:
        return self.scores.method, self.scores.name

    @cached_property
    def names(self) -> set[str]:
        """Of all the scores of its golden."""
        return {name for fields in records(self.entry).values() for name in fields.get("scores", ())}

    @cached_property
    def material(self) -> set[object]:
        """Its references, so coarsely that they are the same on every machine."""
        return {(own["frames"], round(max(own["level_db"]), 1)) for own in references_of(self.entry)} or {None}

    @cached_property
    def mean(self) -> float:
        return self.scores.means[1] or 0.0

    def could_replace(self, old: Series) -> bool:
        was, now = old.scores, self.scores
        if now.name != was.name:
            units = {own.unit for own in (was, now)}
            is_renamed = was.name not in self.names and now.name not in old.names
            if not is_renamed or len(units) > 1 or now.direction not in ("", was.direction):
                return False
        if self.place.folder == old.place.folder or self.place.function == old.place.function:
            return True
        return not self.material.isdisjoint(old.material)


@dataclass
class Holding:
    """What the rule says of one update."""

    entry: Entry  # It takes over each bar that it misses by no more than the tolerance.
    rivals: set[Place] = field(default_factory=set)  # the goldens whose bars it was held to
    losses: list[tuple[Series, Series]] = field(default_factory=list)  # each bar that is missed, and by which score


def hold(
    stored: Mapping[Place, Entry], updates: Mapping[Place, Update], renames: Mapping[Place, Place]
) -> dict[Place, Holding]:
    """`stored` has the unused goldens, and those that the updates change. `renames` has the old golden of a new one."""
    bars = {place: {own.key: own for own in _bars(place, entry)} for place, entry in stored.items()}
    heirs: dict[Series, list[Series]] = {}
    for place, update in updates.items():
        own = bars.get(renames.get(place, place), {})
        scores = list(_series(place, update.entry))
        kept = {new: own.pop(new.key) for new in scores if new.key in own}
        for new in scores:
            # A bar that has a plain heir holds only that. The check itself has judged a name that its golden has.
            old = kept.get(new) or next((own.pop(key) for key, old in own.items() if old.last == new.scores.new), None)
            if MODES[update.mode].has_bar and not (new in kept and place in stored):
                heirs[new] = [old] if old and old.scores.direction else []
    unclaimed = [old for own in bars.values() for old in own.values() if old.scores.direction]
    unclaimed.sort(key=lambda old: old.mean if old.scores.direction == "lower" else -old.mean)
    holdings = {place: Holding(deepcopy(updates[place].entry)) for place in {new.place for new in heirs}}
    for new, inherited in heirs.items():
        holding, rivals = holdings[new.place], [*filter(new.could_replace, unclaimed), *inherited]
        holding.rivals.update(old.place for old in rivals)
        for old in rivals:
            if not _takes_over(old, new, updates[new.place], holding.entry):
                holding.losses.append((old, new))
                break
    return holdings


def _series(place: Place, entry: Entry) -> Iterator[Series]:
    return (Series(place, entry, scores) for scores in metric_changes(None, entry) if scores.method != BASELINE)


def _bars(place: Place, entry: Entry) -> Iterator[Series]:
    for bar, last in zip(_series(place, at_bar(entry)), _series(place, entry), strict=True):
        yield replace(bar, last=last.scores.new)


def _takes_over(old: Series, new: Series, update: Update, entry: Entry) -> bool:
    """Whether the new score meets the old bar. Where it only just does, that bar goes into its entry."""
    name, metric, direction = new.scores.name, new.scores.metric, old.scores.direction
    given = update.tolerance.get(name, update.tolerance.get(name.partition(".")[0]))
    tolerance = max((metric.tolerance if metric else 0) if given is None else given, LAST_DIGIT_SHARE * abs(old.mean))
    parts = {
        (clip, channel): ScoreChange(before, after, direction, tolerance)
        for clip, values in new.scores.new.items()
        if len(bar := old.scores.new.get(clip, ())) == len(values)
        for channel, (before, after) in enumerate(zip(bar, values, strict=True))
        if before is not None and after is not None
    }
    # Without a file or a number of channels in common, only the means can be compared.
    means = (fmean(own.old for own in parts.values()), fmean(own.new for own in parts.values())) if parts else ()
    mean = ScoreChange(*(means or (old.mean, new.mean)), direction, tolerance)
    by_mean = MODES[update.mode].by_mean and bool(new.scores.method)
    if mean.is_worse or (not by_mean and any(change.is_worse for change in parts.values())):
        return False
    # Otherwise the bar could sink by one small step with each rename.
    for (clip, channel), change in parts.items():
        if (mean if by_mean else change).has_slipped:
            bar = (entry["methods"][new.scores.method][clip] if new.scores.method else entry)["bar"][name]
            if bar[channel] == change.new or ScoreChange(change.old, bar[channel], direction).has_slipped:
                bar[channel] = change.old
    return True
