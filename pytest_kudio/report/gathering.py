"""A run's check records, kept until the report is written."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Literal

from ..golden.store.paths import with_name
from ..results import CheckResult
from ..wording import natural
from .records import FinishedTest, Player, decode, encode

HELD_BYTES = 100_000_000  # Full players may take this much memory, and brief ones too. No report has room for more.

Outcome = Literal["failed", "passed", "expected"]


@dataclass
class ReportedCheck:
    """One check, as the report shows it."""

    nodeid: str
    test: FinishedTest
    outcome: Outcome
    result: CheckResult
    players: tuple[Player, ...]
    brief_players: tuple[Player, ...]
    sizes: tuple[int, int]  # the bytes of the full and the brief players, even after they are dropped
    change: str = ""  # as in `Check`

    @property
    def title(self) -> str:
        return with_name(self.nodeid, self.result.name)


class Gathering:
    """Audio is kept for the first failures by test id, so the report does not depend on the order of the run."""

    def __init__(self) -> None:
        self._entries: dict[str, list[ReportedCheck]] = {}

    def add(self, nodeid: str, test: FinishedTest) -> None:
        entries = self._entries[nodeid] = []  # A rerun replaces the attempt before it.
        for check in test.checks:
            outcome: Outcome = "passed" if check.result.passed else "failed" if test.outcome == "failed" else "expected"
            full, brief = (check.players, check.brief_players) if outcome != "expected" else ((), ())
            check.players = check.brief_players = ()  # Only the entry may hold them, so that it can free them.
            # A result goes through JSON under xdist. Doing that always gives one report with and without it.
            result = decode(CheckResult, json.loads(encode(check.result)))
            sizes = sum(player.size for player in full), sum(player.size for player in brief)
            bare = replace(test, unsettled=(), checks=())
            entries.append(ReportedCheck(nodeid, bare, outcome, result, full, brief, sizes, check.change))
        if any(entry.players for entry in entries):
            self._drop_surplus_audio()

    def _drop_surplus_audio(self) -> None:
        holding = [entry for entries in self._entries.values() for entry in entries if any(entry.sizes)]
        if sum(entry.sizes[0] for entry in holding) <= HELD_BYTES:
            return
        full_bytes = brief_bytes = 0
        for entry in sorted(holding, key=lambda entry: (entry.outcome != "failed", natural(entry.nodeid))):
            if (full_bytes := full_bytes + entry.sizes[0]) > HELD_BYTES:
                entry.players = ()
            if (brief_bytes := brief_bytes + entry.sizes[1]) > HELD_BYTES:
                entry.brief_players = ()

    def entries(self) -> list[ReportedCheck]:
        """Failures first, and then by test id."""
        entries = [entry for nodeid in sorted(self._entries, key=natural) for entry in self._entries[nodeid]]
        return sorted(entries, key=lambda entry: entry.outcome != "failed")
