"""Changing golden files. This is the only code that writes or deletes one."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import GoldenError
from . import format
from .format import Entry, Tests
from .paths import FOLDER, STAGED, real_file

ATTRIBUTES = ".gitattributes"
MERGE_RULE = b"# Each item of a golden stands alone, so a merge can keep both sides.\n*.json merge=union\n"
REFUSED_LOSS = "it lowers the bar, which needs --kudio-allow-worse"


@dataclass(frozen=True)
class Proposal:
    """An entry to write. `replaces` is the digest of the entry that the test saw."""

    function: str
    test: str
    name: str
    entry: Entry
    replaces: str | None
    change: str  # old -> new, in words
    waveform: bytes | None = field(default=None, repr=False)  # the file that the entry names
    lowers_bar: bool = False
    mode: str = "strict"  # the mode of the check

    def place(self, module: Path) -> Stored:
        return Stored(format.file_of(module, self.function), self.test, self.name, self.replaces)


@dataclass(frozen=True)
class Stored:
    """An entry in a file, and its digest when it was found unused."""

    path: Path
    test: str
    name: str
    digest: str | None

    @property
    def module(self) -> Path:
        return self.path.parents[2] / f"{self.path.parent.name}.py"


@dataclass
class Applied:
    """Each proposal is given with its test module."""

    written: list[tuple[Path, Proposal]] = field(default_factory=list)
    present: list[tuple[Path, Proposal]] = field(default_factory=list)  # These were already stored as proposed.
    refused: list[tuple[Path, Proposal, str]] = field(default_factory=list)  # with the reason
    removed: list[Stored] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def apply(
    proposals: Iterable[tuple[Path, Proposal]], unused: Iterable[Stored] = (), allow_worse: bool = False
) -> Applied:
    """Write each test module's proposals, and remove unused entries. If a write fails, nothing changes."""
    applied, plan = Applied(), _Plan()
    edits: dict[Path, list[tuple[Path, Proposal] | Stored]] = defaultdict(list)
    for module, proposal in proposals:
        if proposal.lowers_bar and not allow_worse:
            applied.refused.append((module, proposal, REFUSED_LOSS))
        else:
            edits[real_file(format.file_of(module, proposal.function))].append((module, proposal))
    for stored in unused:
        edits[real_file(stored.path)].append(stored)
    try:
        with ExitStack() as locks:
            for directory in sorted({path.parent.parent.parent for path in edits}):
                locks.enter_context(_locked(directory))
            for path in sorted(edits):
                try:
                    _edit(path, edits[path], plan, applied)
                except GoldenError as error:
                    applied.errors.append(str(error))
            plan.carry_out()
    except OSError as error:
        state = "some were written: run this again" if plan.begun else "none was changed"
        reason = f"{error.strerror or error}: {error.filename or plan.current}"
        return Applied(errors=[*applied.errors, f"the goldens could not be written ({reason}); {state}"])
    return applied


def _edit(path: Path, edits: list[tuple[Path, Proposal] | Stored], plan: _Plan, applied: Applied) -> None:
    tests = format.read(path)  # Read it again under the lock, since another run may have written to it.
    before, changed = _waveforms(tests), False
    for edit in edits:
        if isinstance(edit, Stored):
            if format.digest(tests.get(edit.test, {}).get(edit.name)) == edit.digest:
                del tests[edit.test][edit.name]
                applied.removed.append(edit)
                changed = True
            continue
        module, new = edit
        current = format.digest(tests.get(new.test, {}).get(new.name))
        is_stored = current == format.digest(new.entry)
        lacks_waveform = new.waveform is not None and not path.with_name(new.entry["file"]).exists()
        if not is_stored and current != new.replaces:
            applied.refused.append((module, new, "its golden has changed since the test ran: run the test again"))
        elif is_stored and not lacks_waveform:
            applied.present.append(edit)
        else:
            if new.waveform and lacks_waveform:
                plan.writes[path.with_name(new.entry["file"])] = new.waveform
            tests.setdefault(new.test, {})[new.name], changed = new.entry, True
            applied.written.append(edit)
    tests = {test: entries for test, entries in tests.items() if entries}
    if changed:
        if tests:
            plan.writes[path] = format.serialise(tests)
            if (top := path.parent.parent).name == FOLDER and not (top / ATTRIBUTES).exists():
                plan.writes[top / ATTRIBUTES] = MERGE_RULE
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
            for folder in sorted(folders, reverse=True):
                with suppress(OSError):  # a folder that still holds something stays
                    for leftover in folder.glob("*" + STAGED):
                        leftover.unlink()
                    folder.rmdir()
                    if folder.parent.name == FOLDER:  # A link may lead into a folder of the user's, which must stay.
                        _remove_if_empty(folder.parent)


def _remove_if_empty(top: Path) -> None:
    if list(top.iterdir()) == [top / ATTRIBUTES] and (top / ATTRIBUTES).read_bytes().split() == MERGE_RULE.split():
        (top / ATTRIBUTES).unlink()
    top.rmdir()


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
