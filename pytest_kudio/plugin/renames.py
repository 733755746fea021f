"""New goldens that take the place of unused ones. Otherwise renaming a test would hide a loss."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from ..errors import GoldenError
from ..golden.review.changes import Change, entry_change, score_changes, snapshots_of
from ..golden.review.renames import find_renames
from ..golden.store import format
from ..golden.store.writer import Proposal, Stored
from ..report.review import in_one_line, may_replace

MOST_COMPARED = 50  # A golden is compared with this many old ones at most, since a thousand would take minutes.


@dataclass(frozen=True)
class Succession:
    olds: list[Stored]
    is_certain: bool
    change: str  # how it differs from the old goldens, which it names
    state: str  # the heading that the summary lists it under
    lowers_bar: bool

    def told_in(self, proposal: Proposal) -> Proposal:
        """Put the rename into the proposal, so that `accept` says and refuses the same as an update."""
        change = self.change if self.is_certain else f"{proposal.change}; {self.change}"
        return replace(proposal, change=change, lowers_bar=self.lowers_bar)


def successions(
    unused: Iterable[Stored], new: Mapping[Stored, Proposal], label: Callable[[Stored], str]
) -> dict[Stored, Succession]:
    read, old = functools.cache(format.read), {}
    for stored in sorted(unused, key=label):
        with suppress(GoldenError, KeyError):  # It is damaged, or another run has just removed it.
            snapshots_of(entry := read(stored.path)[stored.test][stored.name])
            old[stored] = entry
    renames, found = find_renames(old, {key: proposal.entry for key, proposal in new.items()}), {}
    for key, was in renames.certain.items():
        change = entry_change(old[was], new[key].entry)
        text, lowers_bar = f"renamed from {label(was)}: {in_one_line(change)}", change.lowers_bar(new[key].mode)
        state = "renamed" if change.is_empty else "renamed with a change"
        state = "renamed with a LOSS" if change.is_worse or lowers_bar else state
        found[key] = Succession([was], True, text, state, lowers_bar)
    for key, rivals in renames.rivals.items():
        changes = {was: Change(score_changes(old[was], new[key].entry)) for was in rivals[:MOST_COMPARED]}
        worst = sorted(changes, key=lambda was: -changes[was].loss)
        text = may_replace((f"{label(was)} [{in_one_line(changes[was])}]" for was in worst), len(rivals))
        state = "recorded with a LOSS against an unused one" if changes[worst[0]].is_worse else "recorded"
        # Without a reference, two goldens share only the names of their scores, which is no ground for refusing.
        has_reference = any(snapshot.reference for snapshot in snapshots_of(new[key].entry).values())
        lowers_bar = has_reference and all(change.lowers_bar(new[key].mode) for change in changes.values())
        found[key] = Succession(rivals, False, text, state, lowers_bar)
    return found
