"""Changing golden files. This is the only code that writes or deletes one."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import GoldenError
from . import format, old_formats
from .folder import Folder, Recording
from .format import REPLACED_BY, Entry
from .ledger import Proposal
from .paths import FOLDER, STAGED, Place

REFUSED_LOSS = "it lowers the bar, which needs --kudio-allow-worse"


@dataclass
class Applied:
    """Each proposal is given with its test module."""

    written: list[tuple[Path, Proposal]] = field(default_factory=list)
    present: list[tuple[Path, Proposal]] = field(default_factory=list)  # These were already stored as proposed.
    refused: list[tuple[Path, Proposal, str]] = field(default_factory=list)  # with the reason
    removed: list[Place] = field(default_factory=list)
    replaced: list[Place] = field(default_factory=list)  # These were marked as replaced.
    moved: list[Path] = field(default_factory=list)  # These files of an older format became one for each golden.
    errors: list[str] = field(default_factory=list)


def apply(
    proposals: Iterable[tuple[Path, Proposal]],
    unused: Mapping[Place, Entry] | None = None,
    allow_worse: bool = False,
    checked: Iterable[Place] = (),
) -> Applied:
    """Write each module's proposals, remove unused entries, and bring `checked` ones to the present format.

    If a write fails, nothing changes.
    """
    proposals, unused, checked, plan = list(proposals), unused or {}, list(checked), _Plan()
    places = [*unused, *checked]
    for module, proposal in proposals:
        places += [proposal.place(module), *proposal.predecessors_of(module)]
    folders = {plan.folder(place.folder).path for place in places}
    try:
        with ExitStack() as locks:
            for directory in sorted({folder.parent.parent for folder in folders if folder.parent.parent.is_dir()}):
                locks.enter_context(_locked(directory))
            for place in checked:
                with plan.noting_errors():
                    plan.move(place)
            for place, entry in unused.items():
                with plan.noting_errors():
                    plan.remove(place, entry)
            for module, proposal in proposals:
                with plan.noting_errors():
                    plan.propose(module, proposal, allow_worse)
            plan.carry_out(folders)
    except OSError as error:
        state = "some were written: run this again" if plan.begun else "none was changed"
        reason = f"{error.strerror or error}: {error.filename or plan.current}"
        return Applied(errors=[*plan.applied.errors, f"the goldens could not be written ({reason}); {state}"])
    return plan.applied


class _Plan:
    """Every file is staged before any takes its place, and a kill between two steps leaves each golden old or new.

    So a waveform comes before the entry that names it, and an old file's entries are copied as they are, and the old
    file is removed, before any of them changes.
    """

    def __init__(self) -> None:
        self.applied, self.begun = Applied(), False
        self.current: Path | None = None
        self._steps: list[tuple[Path, bytes | Path | None]] = []  # a file, and its bytes, its source or its removal
        self._planned: dict[Place, Recording | None] = {}
        # A folder is first read under the lock, since another run may have written to it.
        real = functools.cache(Folder)
        self.folder = functools.cache(lambda path: real(Path(os.path.realpath(path))))

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except GoldenError as error:
            self.applied.errors += {str(error)}.difference(self.applied.errors)

    def move(self, place: Place) -> None:
        """If this golden lies in a file of an older format, give every entry of that file its own."""
        folder = self.folder(place.folder)
        if not (old := folder.old.get((place.test, place.name))) or old.file in self.applied.moved:
            return
        shared = {key: own for key, own in folder.old.items() if own.file == old.file}
        now = {key: folder.get(*key) for key in shared}  # It raises before anything is planned.
        for key, recording in shared.items():
            if now[key] is recording:  # Otherwise a run that was killed has copied it already.
                source = recording.waveform if recording.waveform and recording.waveform.exists() else None
                self._write(Place(folder.path, *key), recording.entry, source)
        self._steps += [(path, None) for path in sorted({own.waveform for own in shared.values() if own.waveform})]
        self._steps.append((old.file, None))
        self.applied.moved.append(old.file)

    def remove(self, place: Place, seen: Entry) -> None:
        if (stored := self._stored(place)) and stored.entry == seen:
            self._change(place, None)
            self.applied.removed.append(place)

    def propose(self, module: Path, new: Proposal, allow_worse: bool) -> None:
        stored = self._stored(place := new.place(module))
        current = format.digest(stored and stored.entry)
        is_stored = current == format.digest(new.entry)
        if new.lowers_bar and not allow_worse:
            self.applied.refused.append((module, new, REFUSED_LOSS))
        elif not is_stored and current != new.replaces:
            self.applied.refused.append((module, new, "its golden has changed since the test ran: run the test again"))
        elif is_stored and not (stored and stored.waveform and not stored.waveform.exists()):
            self.applied.present.append((module, new))
        else:
            self._change(place, new.entry, new.waveform)
            self.applied.written.append((module, new))
            for old, seen in new.predecessors_of(module).items():
                if (was := self._stored(old)) and format.digest(was.entry) == seen:
                    self._change(old, was.entry | {REPLACED_BY: new.test})
                    self.applied.replaced.append(old)

    def _real(self, place: Place) -> Place:
        return replace(place, folder=self.folder(place.folder).path)

    def _stored(self, place: Place) -> Recording | None:
        return self._planned.get(self._real(place), self.folder(place.folder).get(place.test, place.name))

    def _change(self, place: Place, entry: Entry | None, waveform: bytes | None = None) -> None:
        self.move(place)
        before = self._stored(place := self._real(place))
        if entry:
            self._write(place, entry, waveform)
        else:
            self._steps.append((place.file, None))
            self._planned[place] = None
        if before and before.waveform and before.entry["file"] != (entry or {}).get("file"):
            self._steps.append((before.waveform, None))

    def _write(self, place: Place, entry: Entry, waveform: bytes | Path | None) -> None:
        self._planned[place] = Recording.at(place, entry)
        if waveform:
            self._steps.append((place.waveform(entry["file"]), waveform))
        self._steps.append((place.file, format.serialise(place.test, place.name, entry)))

    def carry_out(self, folders: set[Path]) -> None:
        try:
            staged = {at: self._stage(at, path, data) for at, (path, data) in enumerate(self._steps) if data}
            for at, (path, data) in enumerate(self._steps):
                if data:
                    os.replace(staged[at], path)
                else:
                    path.unlink(missing_ok=True)
                self.begun = True
            # A link may lead into a folder of the user's, which is not ours to tidy.
            for top in {folder.parent for folder in folders if folder.parent.name == FOLDER}:
                for path, text in old_formats.attributes_due(top).items():
                    os.replace(self._stage(0, path, text), path) if text else path.unlink()
        finally:
            for folder in folders:
                for leftover in [*folder.glob("*" + STAGED), *folder.parent.glob("*" + STAGED)]:
                    leftover.unlink(missing_ok=True)
                with suppress(OSError):  # A folder that still holds something stays.
                    folder.rmdir()
                    if folder.parent.name == FOLDER:
                        folder.parent.rmdir()

    def _stage(self, number: int, path: Path, data: bytes | Path) -> Path:
        self.current, staged = path, path.with_name(f"{number}{STAGED}")
        path.parent.mkdir(parents=True, exist_ok=True)
        staged.unlink(missing_ok=True)
        with staged.open("xb") as file:
            file.write(data.read_bytes() if isinstance(data, Path) else data)
            file.flush()
            os.fsync(file.fileno())
        return staged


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
