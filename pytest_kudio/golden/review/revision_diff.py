"""All goldens of the working tree against those of a revision, worst first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ...errors import GoldenError
from ...findings import Finding
from ..store.format import Entry
from ..store.revisions import Goldens
from ..store.writer import Stored
from .changes import Change, entry_change, score_changes, snapshots_of, waveform_change
from .renames import find_renames

State: TypeAlias = Literal["worse", "changed", "removed", "better", "renamed", "added", "rewritten"]
STATES: tuple[State, ...] = ("worse", "changed", "removed", "better", "renamed", "added", "rewritten")


@dataclass(frozen=True)
class GoldenDifference:
    state: State
    golden: Stored
    entry: Entry
    change: Change
    renamed_from: Stored | None = None
    rivals: list[Stored] = field(default_factory=list)  # removed goldens that an added one may replace


def compare_goldens(old: Goldens, new: Goldens) -> list[GoldenDifference]:
    """What cannot be read is left in the `problems` of its side, and counts as neither added nor removed."""
    for side, other in ((old, new), (new, old)):
        for stored, entry in side.entries.items():
            try:
                if entry != other.entries.get(stored):
                    snapshots_of(entry)
            except GoldenError as error:
                side.problems[stored.path] = f"{side.name(stored.path)}: {error}"
    unreadable = old.problems.keys() | new.problems.keys()
    before, after = ({s: e for s, e in side.entries.items() if s.path not in unreadable} for side in (old, new))
    kept = {stored: stored for stored in after if stored in before and before[stored]["kind"] == after[stored]["kind"]}
    removed, added = ({s: entry for s, entry in side.items() if s not in kept} for side in (before, after))
    renames = find_renames(removed, added)
    items = [item for now, was in (kept | renames.certain).items() for item in _changed(old, was, new, now)]
    for stored in removed.keys() - renames.certain.values():
        items.append(GoldenDifference("removed", stored, removed[stored], Change(score_changes(removed[stored], None))))
    for stored in added.keys() - renames.certain.keys():
        if added[stored]["kind"] == "audio":
            new.waveform(stored)
        change = Change(score_changes(None, added[stored]))
        items.append(GoldenDifference("added", stored, added[stored], change, rivals=renames.rivals.get(stored, [])))
    return sorted(items, key=_rank)


def _changed(old: Goldens, was: Stored, new: Goldens, now: Stored) -> Iterator[GoldenDifference]:
    before, after, change = old.entries[was], new.entries[now], Change()
    if after["kind"] == "audio":
        audio = new.waveform(now)  # Read it in any case, since it can be damaged while its entry is the same.
        if before["file"].split(".")[1] != after["file"].split(".")[1]:
            earlier = old.waveform(was)
            if earlier is None or audio is None:
                yield GoldenDifference("changed", now, after, Change([], [Finding("waveform", "the waveform changed")]))
                return
            change = waveform_change(earlier, audio)
    elif before != after:
        change = entry_change(before, after)
    if not change.is_empty:
        state: State = "worse" if change.is_worse else "better" if change.is_better else "changed"
        yield GoldenDifference(state, now, after, change, None if was == now else was)
    elif was != now:
        yield GoldenDifference("renamed", now, after, Change(), was)
    elif before != after:
        yield GoldenDifference("rewritten", now, after, Change())


def _rank(item: GoldenDifference) -> tuple[object, ...]:
    change, golden = item.change, item.golden
    size = {"worse": -change.loss, "better": change.size}.get(item.state, -change.size)
    return STATES.index(item.state), not change.has_fault, size, golden.path, golden.test, golden.name
