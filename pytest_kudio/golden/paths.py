"""Paths as the user reads them, and as another machine finds them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path


def shown(path: Path, start: Path) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:  # on Windows, no relative path leads to another drive
        return str(path)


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
