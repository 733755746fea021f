"""What a run comes to, for each of the report's files."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from .. import __version__, wording
from .folder import RESULTS_FORMAT, SIGNATURE
from .gathering import Entry
from .media import Media

OUTCOME_WORDS = {"failed": "failed", "passed": "passed", "expected": "failed as expected"}


@dataclass(frozen=True)
class Summary:
    entries: list[Entry]  # failures first
    media: list[Media]  # of those failures
    other_failures: dict[str, str]  # each test's message
    remarks: list[str]
    proposed: int

    @property
    def failures(self) -> list[Entry]:
        return self.entries[: len(self.media)]

    @property
    def totals(self) -> dict[str, int]:
        counts = Counter[str](entry.outcome for entry in self.entries)
        return {outcome: counts[outcome] for outcome in OUTCOME_WORDS}

    @property
    def verdict(self) -> str:
        words = ", ".join(f"{count} {OUTCOME_WORDS[outcome]}" for outcome, count in self.totals.items() if count)
        others = f"; {wording.count(len(self.other_failures), 'other failure')}" if self.other_failures else ""
        return (words or "none ran") + others

    def as_json(self, assets: list[str]) -> dict[str, Any]:
        checks = [asdict(e.result) | {"test": e.nodeid, "outcome": e.outcome, "media": None} for e in self.entries]
        for check, media in zip(checks, self.media, strict=False):
            check["media"] = media.as_json()
        return {
            "generator": SIGNATURE,
            "format": RESULTS_FORMAT,
            "version": __version__,
            "verdict": self.verdict,
            "totals": self.totals,
            "remarks": self.remarks,
            "checks": sorted(checks, key=lambda check: (check["outcome"] != "failed", check["test"])),
            "other_failures": sorted(self.other_failures),
            "other_messages": self.other_failures,
            "proposals": self.proposed,
            "assets": assets,
        }
