"""What a golden check found, and the whole policy on what an update does with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...results import Score
from ...verdict import Evidence, Verdict, failed, passed
from ..store.ledger import Update

ADDS_FINGERPRINT = "adds the fingerprint, which shows local faults in every mode"
LOWERS_BAR = "This lowers or gives up the bar, so an update records it only with --kudio-allow-worse."


@dataclass(frozen=True)
class Judgement:
    """`failure` and `update` are work that a run may not need. Without `update`, nothing can be recorded."""

    scores: tuple[Score, ...] = ()
    failure: Callable[[], Verdict] | None = None
    update: Callable[[], Update] | None = None
    headline: str = "matches its golden"
    remarks: tuple[str, ...] = ()  # on a pass

    @classmethod
    def missing(cls, update: Update, scores: tuple[Score, ...], evidence: Evidence | None = None) -> Judgement:
        headline = f"there is no golden yet ({update.change})"
        return cls(scores, lambda: failed(headline, evidence, scores=scores), lambda: update)

    def decide(self, updating: bool, allow_worse: bool) -> tuple[Verdict, Update | None]:
        update = self.update() if self.update and (updating or self.failure) else None
        if updating and update and (allow_worse or not update.lowers_bar):
            return passed(f"recorded: {update.change}", self.scores), update
        if update and update.lowers_bar:
            verdict = (
                self.failure() if self.failure else failed(f"not recorded: {update.change}", None, scores=self.scores)
            )
            return verdict.noting(LOWERS_BAR), update
        if self.failure:
            return self.failure(), update
        return passed(self.headline, self.scores).noting(*self.remarks), None
