"""Changing golden files. This is the only code that writes or deletes one."""

from __future__ import annotations

import base64
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import GoldenError
from . import format
from .format import Entry, Tests

STAGED = ".kudio-staged"


@dataclass(frozen=True)
class Proposal:
    """An entry to write, as plain JSON. `replaces` is the digest of the entry that the test saw."""

    function: str
    test: str
    name: str
    entry: Entry
    replaces: str | None
    change: str  # old -> new, in words
    waveform: str | None = None  # base64 of the file that the entry names


@dataclass(frozen=True)
class Stored:
    """An entry in a file, and its digest when it was found unused."""

    path: Path
    test: str
    name: str
    digest: str | None


@dataclass
class Outcome:
    written: list[tuple[Path, Proposal]] = field(default_factory=list)
    removed: list[Stored] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def label(path: Path, test: str, name: str) -> str:
    return f"{path.parent.name}.py::{test}" + ("" if name == "default" else f" ({name})")


def apply(proposals: Iterable[tuple[Path, Proposal]], unused: Iterable[Stored] = ()) -> Outcome:
    """Write each test module's proposals, and remove unused entries. If a write fails, nothing changes."""
    edits: dict[Path, list[Proposal | Stored]] = defaultdict(list)
    for module, proposal in sorted(proposals, key=lambda item: (item[1].test, item[1].name)):
        edits[format.file_of(module, proposal.function)].append(proposal)
    for stored in unused:
        edits[stored.path].append(stored)
    outcome, plan = Outcome(), _Plan()
    try:
        with ExitStack() as locks:
            for directory in sorted({path.parents[2].resolve() for path in edits}):
                locks.enter_context(_locked(directory))
            for path in sorted(edits):
                try:
                    _edit(path, edits[path], plan, outcome)
                except GoldenError as error:
                    outcome.errors.append(str(error))
            plan.carry_out()
    except OSError as error:
        state = "some were written: run this again" if plan.begun else "none was changed"
        reason = f"{error.strerror or error}: {error.filename or plan.current}"
        return Outcome(errors=[*outcome.errors, f"the goldens could not be written ({reason}); {state}"])
    return outcome


def _edit(path: Path, edits: list[Proposal | Stored], plan: _Plan, outcome: Outcome) -> None:
    tests = format.read(path)  # again, under the lock: another run may have written since
    before, changed = _waveforms(tests), False
    for edit in edits:
        entries = tests.setdefault(edit.test, {})
        current = entries.get(edit.name)
        if isinstance(edit, Stored):
            if current and format.digest(current) == edit.digest:
                del entries[edit.name]
                outcome.removed.append(edit)
                changed = True
            continue
        lacks_waveform = edit.waveform is not None and not path.with_name(edit.entry["file"]).exists()
        if current != edit.entry and format.digest(current) != edit.replaces:
            outcome.errors.append(
                f"{label(path, edit.test, edit.name)} is left alone, because its golden has changed since "
                "the test ran: run the test again"
            )
        elif current != edit.entry or lacks_waveform:
            if edit.waveform and lacks_waveform:
                plan.writes[path.with_name(edit.entry["file"])] = base64.b64decode(edit.waveform)
            entries[edit.name], changed = edit.entry, True
            outcome.written.append((path, edit))
    tests = {test: entries for test, entries in tests.items() if entries}
    if changed:
        if tests:
            plan.writes[path] = format.serialise(tests)
        else:
            plan.removals.append(path)
        plan.removals += [path.with_name(name) for name in sorted(before - _waveforms(tests))]


def _waveforms(tests: Tests) -> set[str]:
    return {entry["file"] for entries in tests.values() for entry in entries.values() if entry["kind"] == "audio"}


class _Plan:
    """Writes in order, a waveform before the entry that names it, and then removals."""

    def __init__(self) -> None:
        self.writes: dict[Path, bytes] = {}
        self.removals: list[Path] = []
        self.current: Path | None = None
        self.begun = False

    def carry_out(self) -> None:
        folders = {path.parent for path in [*self.writes, *self.removals]}
        try:
            for path, data in self.writes.items():
                self.current = path
                path.parent.mkdir(parents=True, exist_ok=True)
                staged = path.with_name(path.name + STAGED)
                staged.unlink(missing_ok=True)
                with staged.open("xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            for path in self.writes:
                os.replace(path.with_name(path.name + STAGED), path)
                self.begun = True
            for path in self.removals:
                path.unlink(missing_ok=True)
                self.begun = True
        finally:
            for folder in folders:
                with suppress(OSError):  # a folder that still holds something stays
                    for leftover in folder.glob("*" + STAGED):
                        leftover.unlink()
                    folder.rmdir()
                    folder.parent.rmdir()


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    """The system frees the lock if the process dies, and no lock file stays in the user's tree."""
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(directory / ".kudio.lock"):
            yield
    else:
        import fcntl

        descriptor = os.open(directory, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
