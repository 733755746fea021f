"""What each kind of golden check is given, and what it concludes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..results import Score
from ..verdict import Evidence, Verdict, failed, passed
from .format import Entry
from .ledger import Update
from .settings import Settings


@dataclass
class Case:
    """One check against its stored entry. The check leaves in `update` what may be recorded."""

    stored: Entry | None
    file: Path
    settings: Settings
    updating: bool
    update: Update | None = None

    def missing(self, update: Update, scores: tuple[Score, ...], evidence: Evidence | None = None) -> Verdict:
        return self.changed(
            update,
            scores,
            lambda: failed(f"there is no golden yet ({update.change})", evidence, scores=scores),
        )

    def changed(self, update: Update, scores: tuple[Score, ...], failure: Callable[[], Verdict]) -> Verdict:
        """`failure` runs the diagnosis, which an update has no use for."""
        self.update = update
        return passed(f"recorded: {update.change}", scores) if self.updating else failure()
