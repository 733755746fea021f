"""Where goldens lie, how the user reads their paths, and how another machine finds them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

FOLDER = "__kudio__"


def folder_of(module: Path) -> Path:
    return module.parent / FOLDER / module.stem


def label(module: Path, test: str, name: str, start: Path) -> str:
    return f"{shown(module, start)}::{test}" + ("" if name == "default" else f" ({name})")


def real_file(path: Path) -> Path:
    """One name for a golden file that links give several."""
    return Path(os.path.realpath(path.parent), path.name)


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
