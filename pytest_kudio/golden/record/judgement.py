"""What a golden check found, and the whole policy on what an update does with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...results import Score
from ...verdict import Evidence, Verdict, explained, failed, passed
from ..store.ledger import Update
from .reruns import advice

ADDS_FINGERPRINT = "adds the fingerprint, or the part of it that shows the pitch and how the channels relate"
NEEDS_ALLOW_WORSE = "This lowers or gives up the bar, so an update records it only with --kudio-allow-worse."


@dataclass(frozen=True)
class Judgement:
    """`failure` is the verdict as decided, and `explain` gives it again with its causes.

    `explain` and `update` are work that a run may not need. Without `update`, nothing can be recorded.
    """

    scores: tuple[Score, ...] = ()
    failure: Verdict | None = None
    explain: Callable[[], Verdict] | None = None
    update: Callable[[], Update] | None = None
    headline: str = "matches its golden"
    remarks: tuple[str, ...] = ()  # They are shown with the verdict.
    corpus: dict[str, Any] | None = None  # the table of a corpus's files

    @classmethod
    def missing(cls, update: Update, scores: tuple[Score, ...], evidence: Evidence | None = None) -> Judgement:
        failure = failed(f"there is no golden yet ({update.change})", evidence, scores=scores)
        return cls(scores, failure, update=lambda: update)

    def verdict(self) -> Verdict:
        if self.failure is None:
            return passed(self.headline, self.scores).noting(*self.remarks)
        verdict = explained(self.failure, self.explain) if self.explain else self.failure
        return verdict.noting(*advice(verdict.result.findings), *self.remarks)

    def decide(self, updating: bool, allow_worse: bool) -> tuple[Verdict, Update | None]:
        update = self.update() if self.update and (updating or self.failure) else None
        if updating and update and (allow_worse or not update.lowers_bar):
            return passed(f"recorded: {update.change}", self.scores), update
        if update and update.lowers_bar:
            refused = failed(f"not recorded: {update.change}", None, scores=self.scores)
            return (self.verdict() if self.failure else refused).noting(NEEDS_ALLOW_WORSE), update
        return self.verdict(), update
