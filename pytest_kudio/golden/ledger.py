"""One test's dealings with its goldens. It only reads: what it would write, it proposes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import AudioAssertionError
from . import format
from .store import Proposal

__tracebackhide__ = True

DEFAULT_NAME = "default"


@dataclass
class Ledger:
    module: Path
    function: str
    test: str  # the class chain, and the test's name with its parameter id
    updating: bool
    read: Callable[[Path], format.Tests]
    command: Callable[[], str]  # that records this test
    defer: Callable[[AudioAssertionError], bool]  # takes a failure to raise later, or declines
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

    def fail(self, failure: AudioAssertionError, acceptable: bool) -> None:
        if not (acceptable and self.defer(failure)):
            raise failure
