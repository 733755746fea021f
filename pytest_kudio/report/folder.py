"""The report's folder, in which only this package's own files are ever replaced or removed."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

FORMAT = 1
SIGNATURE = "pytest-kudio report"
PAGES = ("index.html", "results.json", "summary.md", "proposals.json")
ASSETS = "assets"


def claim(folder: Path) -> None:
    """Raises ValueError if writing a report there would replace someone else's file."""
    for path in (folder, folder / ASSETS):
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, and the report needs a folder there: choose another one")
    for path in (folder / name for name in PAGES):
        if path.is_symlink() or (
            path.exists() and not (path.is_file() and SIGNATURE.encode() in path.read_bytes()[:300])
        ):
            raise ValueError(f"{path} is not from a report, and would be replaced: choose another folder")


def asset_name(data: bytes, suffix: str) -> str:
    """Named by content, so no user's text gets into a path, and a file shows whether it is still ours."""
    return f"{ASSETS}/{hashlib.sha256(data).hexdigest()[:20]}{suffix}"


def replace_contents(folder: Path, files: dict[str, bytes]) -> None:
    claim(folder)
    stale = _listed_assets(folder) - files.keys()
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_name(f".{path.name}.kudio-staged")
        staged.write_bytes(data)
        staged.replace(path)
    for name in stale:
        path = folder / name
        if path.is_file() and asset_name(path.read_bytes(), path.suffix) == name:
            path.unlink()


def _listed_assets(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / "results.json").read_bytes())["assets"]
        return {name for name in names if re.fullmatch(rf"{ASSETS}/[0-9a-f]{{20}}\.\w+", name)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
