"""New goldens that take the place of unused ones. Otherwise renaming a test would hide a loss."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from .. import wording
from ..errors import GoldenError
from ..golden.review.bar_rule import Holding, hold
from ..golden.review.changes import entry_change
from ..golden.review.renames import find_renames
from ..golden.store.format import REPLACED_BY, Entry
from ..golden.store.ledger import Proposal
from ..golden.store.paths import Place
from ..report.review import in_one_line

MOST_NAMED_LOSSES = 3


@dataclass(frozen=True)
class Succession:
    proposal: Proposal  # It carries all that was found, so that `accept` says and refuses the same as an update.
    note: str  # what it was renamed from, and which bars it misses
    state: str  # the heading that the summary lists it under, if not the usual one
    bars: set[Place]  # These must stay until it is recorded.


def successions(
    stored: Mapping[Place, Entry], proposals: Mapping[Place, Proposal], label: Callable[[Place], str]
) -> dict[Place, Succession]:
    """`stored` has the unused goldens, and those that the proposals change."""
    # A replaced golden has handed on its bar. If a test uses it again, it counts as new.
    stored = {place: entry for place, entry in stored.items() if REPLACED_BY not in entry}
    unused = {place: entry for place, entry in stored.items() if place not in proposals}
    renames = find_renames(unused, {place: own.entry for place, own in proposals.items() if place not in stored})
    holdings = hold(stored, proposals, renames)
    # If a golden drops a score that another fails to take over, it must keep it, or the next update would pass.
    needed = {old.place: place for place, own in holdings.items() for old, _ in own.losses if old.place != place}
    found = {}
    for place, proposal in proposals.items():
        holding, notes, state = holdings.get(place, Holding(proposal.entry)), [], ""
        if was := renames.get(place):
            with suppress(GoldenError):  # The old golden's fingerprint is damaged, which leaves its bar intact.
                change = entry_change(stored[was], proposal.entry)
                notes.append(f"renamed from {label(was)}: {in_one_line(change)}")
                state = "renamed" + (" with a LOSS" if change.has_loss else "" if change.is_empty else " with a change")
        if any(old.place != was or "LOSS" not in state for old, _ in holding.losses):
            notes.append(_missed(holding, label))
            state = "recorded with a LOSS against an unused one"
        if place in needed:
            notes.append(f"it drops the bar for {label(needed[place])}")
        proposal = replace(
            proposal,
            entry=proposal.entry if holding.losses else holding.entry,
            change="; ".join(notes if was and notes and not proposal.replaces else [proposal.change, *notes]),
            lowers_bar=proposal.lowers_bar or bool(holding.losses) or place in needed,
        )
        found[place] = Succession(proposal, "; ".join(notes), state, holding.rivals)
    return found


def _missed(holding: Holding, label: Callable[[Place], str]) -> str:
    named = [f"{new} misses the bar {old} of {label(old.place)}" for old, new in holding.losses]
    return wording.listed(named, MOST_NAMED_LOSSES)
