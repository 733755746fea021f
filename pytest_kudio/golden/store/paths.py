"""Where goldens lie, how the user reads their paths, and how another machine finds them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

FOLDER = "__kudio__"
DEFAULT_NAME = "default"
STAGED = ".kudio-staged"  # A file has this suffix until it is whole.


class GoldenRecord(Protocol):
    """Any record of a golden: the test that checks it, and the name of that check."""

    @property
    def test(self) -> str: ...
    @property
    def name(self) -> str: ...


def folder_of(module: Path) -> Path:
    return module.parent / FOLDER / module.stem


def with_name(title: str, name: str) -> str:
    """A title, and the check's name if the user gave it one."""
    return title if name in ("", DEFAULT_NAME) else f"{title} ({name})"


def label(module: Path, golden: GoldenRecord, start: Path) -> str:
    return with_name(f"{shown(module, start)}::{golden.test}", golden.name)


def real_file(path: Path) -> Path:
    """One name for a golden file that links give several."""
    return Path(os.path.realpath(path.parent), path.name)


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
