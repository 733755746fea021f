"""Reading the goldens of one test module, from the disk or from a revision."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import GoldenError
from . import format, old_formats
from .format import Entry
from .paths import GOLDEN_NAME, Place


@dataclass(frozen=True)
class Recording:
    """An entry, and the files that it was read from."""

    entry: Entry
    file: Path
    waveform: Path | None

    @classmethod
    def at(cls, place: Place, entry: Entry) -> Recording:
        return cls(entry, place.file, place.waveform(entry["file"]) if "file" in entry else None)


class Folder:
    """`names`, `read` and `shown` stand in for the disk."""

    def __init__(
        self,
        path: Path,
        names: list[str] | None = None,
        read: Callable[[Path], bytes] = Path.read_bytes,
        shown: Callable[[Path], str] = str,
    ) -> None:
        self.path, self._given_names, self._read, self._shown = path, names, read, shown
        self.problems: dict[Path, str] = {}  # of the files that were left out, because they cannot be read

    def get(self, test: str, name: str) -> Recording | None:
        """Raises GoldenError if the golden is damaged."""
        old, place = self.old.get((test, name)), Place(self.path, test, name)
        if problem := self.problems and self.problems.get(self.path / old_formats.name_of(test)):
            raise GoldenError(problem)
        own = self._own(place.file)
        return self._agreed(place, own[1], old) if own else old

    def all(self, but: Collection[tuple[str, str]] = ()) -> dict[Place, Recording]:
        """Every golden that can be read, but for those of the given tests and names."""
        found = {Place(self.path, *key): recording for key, recording in self.old.items() if key not in but}
        skipped = {Place(self.path, *key).file.name for key in but}
        for file in (self.path / name for name in self._names if name not in skipped and GOLDEN_NAME.fullmatch(name)):
            try:
                if own := self._own(file):
                    found[own[0]] = self._agreed(*own, found.pop(own[0], None))
            except GoldenError as error:
                self.problems[file] = str(error)
        return found

    @functools.cached_property
    def places(self) -> list[Place]:
        return sorted(self.all())

    @functools.cached_property
    def old(self) -> dict[tuple[str, str], Recording]:
        """The entries that lie in files of an older format, by test and name."""
        found: dict[tuple[str, str], Recording] = {}
        for file in (self.path / name for name in self._names if old_formats.OLD_NAME.fullmatch(name)):
            try:
                data = self._bytes(file)
                entries = {} if data is None else old_formats.parse(data, self._shown(file))
            except GoldenError as error:
                self.problems[file] = str(error)
                continue
            for key, (entry, waveform) in entries.items():
                if key not in found or file.name == old_formats.name_of(key[0]):  # A user's copy of a file gives way.
                    found[key] = Recording(entry, file, self.path / waveform if waveform else None)
        return found

    @functools.cached_property
    def _names(self) -> list[str]:
        with suppress(OSError):  # Reading a golden gives the reason, unless the folder just does not exist.
            return sorted(self._given_names or (file.name for file in self.path.iterdir()))
        return []

    def _own(self, file: Path) -> tuple[Place, Recording] | None:
        if (data := self._bytes(file)) is None:
            return None
        test, name, entry = format.parse(data, self._shown(file))
        recording = Recording.at(place := Place(self.path, test, name), entry)
        if recording.file != file:
            raise GoldenError(
                f"{self._shown(file)} holds the golden of {test!r} ({name}), which belongs in {recording.file.name}, "
                "and is left alone: move it there, or delete it"
            )
        return place, recording

    def _agreed(self, place: Place, own: Recording, old: Recording | None) -> Recording:
        """Moving a file copies its entries exactly, so a difference means that one side was changed since."""
        if old and old.entry != own.entry:
            raise GoldenError(
                f"{self._shown(own.file)} and the older {self._shown(old.file)} hold two recordings of {place.test}, "
                "as after merging a branch from before the upgrade, and both are left alone: delete the file that "
                "you do not want, then run the tests with --kudio-update-golden"
            )
        return own

    def _bytes(self, file: Path) -> bytes | None:
        try:
            return self._read(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise GoldenError(f"{self._shown(file)} cannot be read ({error.strerror})") from None
