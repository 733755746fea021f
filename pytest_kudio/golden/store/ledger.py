"""One test's dealings with its goldens. It only reads: what it would write, it proposes."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from . import format
from .paths import DEFAULT_NAME
from .writer import Proposal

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
    waveform: bytes | None = None
    lowers_bar: bool = False  # a score gets worse under `no_worse` or `on_average`
    mode: str = "strict"


@dataclass(frozen=True)
class Conclusion:
    """How a check ended that failed, has something to record, or both."""

    name: str
    proposal: Proposal | None
    failure: CheckResult | None
    thread: int = field(default_factory=threading.get_ident)


@dataclass
class Ledger:
    module: Path
    function: str
    test: str  # the class chain, and the test's name with its parameter id
    updating: bool
    read: Callable[[Path], format.Tests]
    command: Callable[..., str]  # It gives the command that runs this test with the given flags.
    allow_worse: bool = False
    used: list[str] = field(default_factory=list)
    conclusions: list[Conclusion] = field(default_factory=list)

    @property
    def file(self) -> Path:
        return format.file_of(self.module, self.function)

    def claim(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"name must be a string that is not empty, not {name!r}")
        if name in self.used:
            which = "a golden" if name == DEFAULT_NAME else f"the golden {name!r}"
            raise ValueError(f"this test has already checked {which}: give each check its own name=")
        self.used.append(name)

    def stored(self, name: str) -> format.Entry | None:
        return self.read(self.file).get(self.test, {}).get(name)

    def conclude(self, check: str, name: str, verdict: Verdict, update: Update | None) -> None:
        """Publish a check's record, propose its update, and raise if it failed."""
        from ...verdict import failure_of

        proposal = None
        if update:
            replaces = format.digest(self.stored(name))
            proposal = Proposal(self.function, self.test, name, replaces=replaces, **vars(update))
            if not verdict.result.passed:
                purpose = "If the change is intended" if replaces else "To record it"
                flags = [UPDATE_FLAG, "--kudio-allow-worse"] if update.lowers_bar else [UPDATE_FLAG]
                verdict = verdict.noting(f"{purpose}, run: {self.command(*flags)}")
        failure = failure_of(check, verdict, name)
        if proposal or failure:
            self.conclusions.append(Conclusion(name, proposal, failure.result if failure else None))
        if failure:
            raise failure
