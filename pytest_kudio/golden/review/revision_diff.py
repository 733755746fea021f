"""All goldens of the working tree against those of a revision, worst first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ... import finding_of
from ...errors import GoldenError
from ..record.bars import at_bar, with_bar
from ..store.format import REPLACED_BY, Entry
from ..store.paths import Place
from ..store.revisions import Goldens
from .changes import Change, entry_change, score_changes, snapshots_of, waveform_change
from .renames import find_renames

State: TypeAlias = Literal["worse", "changed", "removed", "better", "renamed", "added", "rewritten"]
STATES: tuple[State, ...] = ("worse", "changed", "removed", "better", "renamed", "added", "rewritten")


@dataclass(frozen=True)
class GoldenDifference:
    state: State
    golden: Place
    entry: Entry
    change: Change
    renamed_from: Place | None = None


def compare_goldens(old: Goldens, new: Goldens) -> list[GoldenDifference]:
    """What cannot be read is left in the `problems` of its side, and counts as neither added nor removed."""
    for side, other in ((old, new), (new, old)):
        for place, recording in side.recordings.items():
            try:
                if recording != other.recordings.get(place):
                    snapshots_of(recording.entry)
            except GoldenError as error:
                side.problems[recording.file] = f"{side.name(recording.file)}: {error}"
    files = old.problems.keys() | new.problems.keys()
    unreadable = {p for side in (old, new) for p, own in side.recordings.items() if {p.file, own.file} & files}
    before, after = ({p: own.entry for p, own in side.recordings.items() if p not in unreadable} for side in (old, new))
    kept = {stored: stored for stored in after if stored in before and before[stored]["kind"] == after[stored]["kind"]}
    removed, added = ({s: entry for s, entry in side.items() if s not in kept} for side in (before, after))
    replaced = {place: before[place] for place in kept if REPLACED_BY in after[place].keys() - before[place].keys()}
    renames = find_renames(removed | replaced, added)
    items = [item for now, was in (kept | renames).items() for item in _changed(old, was, new, now)]
    for stored in removed.keys() - renames.values():
        items.append(GoldenDifference("removed", stored, removed[stored], Change(score_changes(removed[stored], None))))
    for stored in added.keys() - renames.keys():
        if added[stored]["kind"] == "audio":
            new.waveform(stored)
        change = Change(score_changes(None, added[stored]))
        items.append(GoldenDifference("added", stored, added[stored], change))
    return sorted(items, key=_rank)


def _changed(old: Goldens, was: Place, new: Goldens, now: Place) -> Iterator[GoldenDifference]:
    before, after, change = old.recordings[was].entry, new.recordings[now].entry, Change()
    if after["kind"] == "audio":
        audio = new.waveform(now)  # Read it in any case, since it can be damaged while its entry is the same.
        if before["file"] != after["file"]:
            earlier = old.waveform(was)
            if earlier is None or audio is None:
                yield GoldenDifference("changed", now, after, Change([], [finding_of.waveform()]))
                return
            change = waveform_change(earlier, audio)
    elif before != after:
        change = entry_change(before, after)
        if change.is_empty:  # The bar may have moved alone.
            change = entry_change(at_bar(before), at_bar(after))
    if not change.is_empty:
        state: State = "worse" if change.is_worse else "better" if change.is_better else "changed"
        yield GoldenDifference(state, now, after, change, None if was == now else was)
    elif was != now:
        yield GoldenDifference("renamed", now, after, Change(), was)
    elif _content(before) != _content(after):
        yield GoldenDifference("rewritten", now, after, Change())


def _content(entry: Entry) -> Entry:
    """What an entry says of the audio, whether or not it spells out its bar."""
    return with_bar(entry, at_bar(entry)) | {REPLACED_BY: None}


def _rank(item: GoldenDifference) -> tuple[object, ...]:
    change, golden = item.change, item.golden
    size = {"worse": -change.loss, "better": change.size}.get(item.state, -change.size)
    return STATES.index(item.state), not change.has_fault, size, golden
