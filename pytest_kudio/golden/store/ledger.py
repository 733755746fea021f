"""One test's dealings with its goldens. It only reads: what it would write, it proposes."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from . import format
from .folder import Folder
from .paths import DEFAULT_NAME, Place, folder_of, shown

if TYPE_CHECKING:
    from ...results import CheckResult
    from ...verdict import Verdict

__tracebackhide__ = True

UPDATE_FLAG = "--kudio-update-golden"


@dataclass(frozen=True)
class Update:
    """What recording would write. `change` says old -> new."""

    entry: format.Entry
    change: str
    waveform: bytes | None = field(default=None, repr=False)  # the file that the entry names
    lowers_bar: bool = False  # a score gets worse under `no_worse` or `on_average`
    bar: format.Entry | None = None  # the entry with the scores that stay the bar, where some have slipped
    mode: str = "strict"  # The fixture fills in the check's mode and tolerances.
    tolerance: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Predecessor:
    """An unused golden that a new one takes over from. Its folder is relative to the new one's."""

    folder: str
    test: str
    name: str
    digest: str | None

    @classmethod
    def of(cls, old: Place, entry: format.Entry, new: Place) -> Predecessor:
        return cls(Path(shown(old.folder, new.folder)).as_posix(), old.test, old.name, format.digest(entry))


@dataclass(frozen=True, kw_only=True)
class Proposal(Update):
    """An update, and the golden that it is for."""

    test: str
    name: str
    replaces: str | None  # the digest of the entry that the test saw
    predecessors: tuple[Predecessor, ...] = ()

    def place(self, module: Path) -> Place:
        return Place(folder_of(module), self.test, self.name)

    def predecessors_of(self, module: Path) -> dict[Place, str | None]:
        """The digest of each, by its place."""
        return {
            Place(Path(os.path.normpath(folder_of(module) / old.folder)), old.test, old.name): old.digest
            for old in self.predecessors
        }


@dataclass(frozen=True)
class Conclusion:
    """How a check ended that failed, has something to record, or both."""

    name: str
    proposal: Proposal | None
    failure: CheckResult | None
    thread: int = field(default_factory=threading.get_ident)


@dataclass
class Ledger:
    folder: Folder
    test: str  # the class chain, and the test's name with its parameter id
    updating: bool
    command: Callable[..., str]  # It gives the command that runs this test with the given flags.
    allow_worse: bool = False
    used: list[str] = field(default_factory=list)
    conclusions: list[Conclusion] = field(default_factory=list)

    def claim(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"name must be a string that is not empty, not {name!r}")
        if name in self.used:
            which = "a golden" if name == DEFAULT_NAME else f"the golden {name!r}"
            raise ValueError(f"this test has already checked {which}: give each check its own name=")
        self.used.append(name)

    def stored(self, name: str) -> format.Entry | None:
        return recording.entry if (recording := self.folder.get(self.test, name)) else None

    def conclude(self, check: str, name: str, verdict: Verdict, update: Update | None) -> None:
        """Publish a check's record, propose its update, and raise if it failed."""
        from ...verdict import failure_of

        proposal = None
        if update:
            replaces = format.digest(self.stored(name))
            proposal = Proposal(**vars(update), test=self.test, name=name, replaces=replaces)
            if not verdict.result.passed:
                purpose = "If the change is intended" if replaces else "To record it"
                flags = [UPDATE_FLAG, "--kudio-allow-worse"] if update.lowers_bar else [UPDATE_FLAG]
                verdict = verdict.noting(f"{purpose}, run: {self.command(*flags)}")
        failure = failure_of(check, verdict, name)
        if proposal or failure:
            self.conclusions.append(Conclusion(name, proposal, failure.result if failure else None))
        if failure:
            raise failure
