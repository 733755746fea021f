"""What a run comes to, for each of the report's files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from .. import __version__, wording
from .folder import RESULTS_FORMAT, SIGNATURE
from .gathering import ReportedCheck
from .page.media import Media
from .proposals import Offers
from .review import Review

OUTCOME_WORDS = {"failed": "failed", "passed": "passed", "expected": "failed as expected"}


@dataclass(frozen=True)
class Summary:
    entries: list[ReportedCheck]  # failures first
    media: list[Media]  # one for each failure
    other_failures: dict[str, str]  # each test's message
    remarks: list[str]
    proposed: int
    is_complete: bool
    review: Review | None = None
    review_media: dict[str, Media] = field(default_factory=dict)  # by the id of a change

    @classmethod
    def of(
        cls, entries: list[ReportedCheck], media: list[Media], errors: dict[str, str], offers: Offers, interrupted: bool
    ) -> Summary:
        tests = sorted(errors.keys() - {entry.nodeid for entry in entries[: len(media)]}, key=wording.natural)
        remarks = list(_remarks(media, offers, interrupted))
        return cls(entries, media, {test: errors[test] for test in tests}, remarks, offers.proposed, offers.complete)

    @property
    def failures(self) -> list[ReportedCheck]:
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

    @property
    def outcome(self) -> str:
        """It is empty for a run that proves nothing, because no check ran or it broke off."""
        if self.media or self.other_failures:
            return "failed"
        return "passed" if self.entries and self.is_complete else ""

    def _review_json(self, review: Review) -> dict[str, Any]:
        goldens = [
            own.as_json() | {"media": self.review_media.get(own.change_id, Media()).as_json()} for own in review.goldens
        ]
        return {"verdict": review.headline, "unreadable": review.problems, "goldens": goldens}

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
            "base": self.review and self._review_json(self.review),
            "proposals": self.proposed,
            "assets": assets,
        }


def _remarks(media: list[Media], offers: Offers, interrupted: bool) -> Iterator[str]:
    if interrupted:
        yield "The run was interrupted, so this report is incomplete."
    if left := sum(bool(offer.golden.obstacle) and not offer.golden.expected for offer in offers.goldens):
        yield f"{wording.count(left, 'golden')} cannot be accepted from here: pytest-kudio accept says why."
    for what, count in (
        ("Audio is cut shorter", sum(own.is_shortened for own in media)),
        ("Pictures and audio are left out", sum(own.is_incomplete for own in media)),
    ):
        if count:
            yield (
                f"{what} for {wording.count(count, 'failure')}, to keep the report under 100 MB. "
                "Run fewer tests to get more."
            )
