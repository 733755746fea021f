"""All goldens of the working tree against those of a revision, worst first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from ... import finding_of
from ...errors import GoldenError
from ..explain.change import Change, metric_changes
from ..explain.metric_change import badness
from ..record.bars import at_bar, with_bar
from ..store.format import REPLACED_BY, Entry
from ..store.paths import Place
from ..store.revisions import Goldens
from .changes import entry_change, snapshots_of, waveform_change
from .renames import find_renames

State: TypeAlias = Literal["worse", "mixed", "changed", "removed", "better", "renamed", "added", "rewritten"]
STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True)
class GoldenDifference:
    state: State
    golden: Place
    entry: Entry
    change: Change
    renamed_from: Place | None = None
    old: Entry | None = None  # It is None unless both sides have the golden.


def compare_goldens(old: Goldens, new: Goldens) -> list[GoldenDifference]:
    """What cannot be read is left in the `problems` of its side, and counts as neither added nor removed."""
    before, after = readable(old, new)
    origins = origins_of(before, after)
    items = [item for now, was in origins.items() for item in _changed(old, was, new, now)]
    for place in before.keys() - origins.values():
        items.append(GoldenDifference("removed", place, before[place], Change(metric_changes(before[place], None))))
    for place in after.keys() - origins.keys():
        if after[place]["kind"] == "audio":
            new.waveform(place)
        items.append(GoldenDifference("added", place, after[place], Change(metric_changes(None, after[place]))))
    return sorted(items, key=_rank)


def readable(old: Goldens, new: Goldens) -> list[dict[Place, Entry]]:
    """The entries of each side, without those that are damaged on either."""
    for side, other in ((old, new), (new, old)):
        for place, recording in side.recordings.items():
            try:
                if recording != other.recordings.get(place):
                    snapshots_of(recording.entry)
            except GoldenError as error:
                side.problems[recording.file] = f"{side.name(recording.file)}: {error}"
    files = old.problems.keys() | new.problems.keys()
    unreadable = {p for side in (old, new) for p, own in side.recordings.items() if {p.file, own.file} & files}
    return [{p: own.entry for p, own in side.recordings.items() if p not in unreadable} for side in (old, new)]


def origins_of(before: Mapping[Place, Entry], after: Mapping[Place, Entry]) -> dict[Place, Place]:
    """The old place of each golden that both sides have, under its own name or another."""
    kept = {place: place for place in after if place in before and before[place]["kind"] == after[place]["kind"]}
    removed, added = ({p: entry for p, entry in side.items() if p not in kept} for side in (before, after))
    replaced = {place: before[place] for place in kept if REPLACED_BY in after[place].keys() - before[place].keys()}
    return kept | find_renames(removed | replaced, added)


def _changed(old: Goldens, was: Place, new: Goldens, now: Place) -> Iterator[GoldenDifference]:
    before, after, change = old.recordings[was].entry, new.recordings[now].entry, Change()
    if after["kind"] == "audio":
        audio = new.waveform(now)  # Read it in any case, since it can be damaged while its entry is the same.
        change = waveform_change(before, after, None if before["file"] == after["file"] else old.waveform(was), audio)
    elif before != after:
        change = entry_change(before, after)
        if change.is_empty and not (bars := entry_change(at_bar(before), at_bar(after))).is_empty:
            change = replace(bars, general=[finding_of.score("these scores are its bar, which alone has moved")])
    if not change.is_empty:
        yield GoldenDifference(change.heading, now, after, change, None if was == now else was, before)
    elif was != now:
        yield GoldenDifference("renamed", now, after, Change(), was)
    elif before != after and _content(before) != _content(after):
        yield GoldenDifference("rewritten", now, after, Change())


def _content(entry: Entry) -> Entry:
    """What an entry says of the audio, whether or not it spells out its bar."""
    return with_bar(entry, at_bar(entry)) | {REPLACED_BY: None}


def _rank(item: GoldenDifference) -> tuple[object, ...]:
    """Under each heading, new faults come first, and then the score that did worst."""
    worst = [badness(own.overall) for own in item.change.worst_first[:1]]
    return STATES.index(item.state), not item.change.faulty, worst or [0], item.golden
