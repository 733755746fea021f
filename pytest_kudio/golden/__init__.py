"""Goldens: what is recorded, how it is compared, and how it is stored."""

from pathlib import Path

FOLDER = "__kudio__"


def folder_of(module: Path) -> Path:
    return module.parent / FOLDER / module.stem
