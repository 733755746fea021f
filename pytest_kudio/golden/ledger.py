"""One test's dealings with its goldens. It only reads: what it would write, it proposes."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import AudioAssertionError
from . import format
from .store import Proposal

if TYPE_CHECKING:
    from ..verdict import Verdict

__tracebackhide__ = True

DEFAULT_NAME = "default"


@dataclass(frozen=True)
class Update:
    """What recording would write. `change` says old -> new."""

    entry: format.Entry
    change: str
    waveform: bytes | None = None
    lowers_bar: bool = False  # a score gets worse under `no_worse` or `on_average`


@dataclass
class Ledger:
    module: Path
    function: str
    test: str  # the class chain, and the test's name with its parameter id
    updating: bool
    read: Callable[[Path], format.Tests]
    command: Callable[[], str]  # that records this test
    defer: Callable[[AudioAssertionError], bool]  # takes a failure to raise later, or declines
    allow_worse: bool = False
    used: list[str] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)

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
        from ..verdict import failure_of

        if update:
            replaces = format.digest(self.stored(name))
            waveform = base64.b64encode(update.waveform).decode() if update.waveform else None
            self.proposals.append(
                Proposal(self.function, self.test, name, update.entry, replaces, update.change, waveform)
            )
            if not verdict.result.passed:
                command = self.command() + " --kudio-allow-worse" * update.lowers_bar
                verdict = verdict.noting(
                    f"{'If the change is intended' if replaces else 'To record it'}, run: {command}"
                )
        if (failure := failure_of(check, verdict, name)) and not (update and self.defer(failure)):
            raise failure
