"""Where goldens lie, how the user reads their paths, and how another machine finds them."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

FOLDER = "__kudio__"
DEFAULT_NAME = "default"
STAGED = ".kudio-staged"  # A file has this suffix until it is whole.
GOLDEN_NAME = re.compile(r"[a-z0-9_-]+\.[0-9a-f]{10}\.json")
# A longer title keeps this many characters of each end. Windows allows 260 for a whole path.
TITLE_END = 24
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


class GoldenRecord(Protocol):
    """Any record of a golden: the test that checks it, and the name of that check."""

    @property
    def test(self) -> str: ...
    @property
    def name(self) -> str: ...


@dataclass(frozen=True, order=True)
class Place:
    """Which golden: its module's folder, the test with its classes and case, and the name of the check."""

    folder: Path
    test: str
    name: str

    @property
    def module(self) -> Path:
        return self.folder.parents[1] / f"{self.folder.name}.py"

    @property
    def function(self) -> str:
        return function_of(self.test).split("::")[-1]

    @property
    def file(self) -> Path:
        """The title is for people. The digest tells apart keys that differ only in what the title leaves out."""
        title = "-".join(re.findall(r"[a-z0-9_]+", with_name(self.test, self.name).lower()))
        if len(title) > 2 * TITLE_END + 2:
            title = f"{title[:TITLE_END]}--{title[-TITLE_END:]}"
        key = hashlib.sha256(json.dumps([self.test, self.name]).encode()).hexdigest()[:10]
        return self.folder / f"{slug(title)}.{key}.json"

    def waveform(self, ending: str) -> Path:
        """No two goldens share a waveform, or one branch could remove what another has begun to use."""
        return self.file.with_suffix(f".{ending}")


def function_of(test: str) -> str:
    return test.partition("[")[0]


def slug(text: str) -> str:
    """Lower case, because two names that differ only by case are one file on macOS and Windows."""
    name = re.sub(r"[^a-z0-9_-]", "_", text.lower())[:80] or "_"
    return name + "_" if _WINDOWS_DEVICES.fullmatch(name) else name


def folder_of(module: Path) -> Path:
    return module.parent / FOLDER / module.stem


def with_name(title: str, name: str) -> str:
    """A title, and the check's name if the user gave it one."""
    return title if name in ("", DEFAULT_NAME) else f"{title} ({name})"


def label(module: Path, golden: GoldenRecord, start: Path) -> str:
    return with_name(f"{shown(module, start)}::{golden.test}", golden.name)


def real_folder(module: Path) -> Path:
    """One name for a module's folder of goldens, where links give it several."""
    return Path(os.path.realpath(folder_of(module)))


def shown(path: Path, start: Path) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:  # on Windows, no relative path leads to another drive
        return str(path)


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that no other process ever sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{os.getpid()}{STAGED}")
    staged.write_bytes(data)
    staged.replace(path)


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def counterparts(foreign: str, bases: Iterable[Path]) -> list[Path]:
    """The files under `bases` whose paths end most like another machine's path. More than one is a tie."""
    parts = foreign.split("/")
    endings = (base.joinpath(*parts[start:]) for base in bases for start in range(1, len(parts)))
    found = dict.fromkeys(filter(os.path.isfile, endings))
    for length in range(len(parts), 0, -1):
        if alike := [path for path in found if path.as_posix().split("/")[-length:] == parts[-length:]]:
            return alike
    return []
