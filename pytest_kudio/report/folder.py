"""The report's folder, in which only this package's own files are ever replaced or removed."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

from ..golden.store.git import keep_out_of_git
from ..golden.store.paths import write_whole

RESULTS_FORMAT = 1
SIGNATURE = "pytest-kudio report"
PAGES = ("index.html", "results.json", "summary.md", "proposals.json")
ASSETS = "assets"
ASSET_DIGITS = 20


def ignore_report(folder: Path) -> bool:
    """Keep the report out of git. Returns False if the user's own .gitignore has to do that for its pages."""
    keep_out_of_git(folder / ASSETS, [f"/kudio-{'[0-9a-f]' * ASSET_DIGITS}.*"])
    return keep_out_of_git(folder, [f"/{name}" for name in PAGES])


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
    """A name made from the content holds no user's text, and shows whether the file has been edited since."""
    return f"{ASSETS}/kudio-{_digest(data)}{suffix}"


def replace_contents(folder: Path, files: dict[str, bytes]) -> None:
    claim(folder)
    stale = _listed_assets(folder) - files.keys()
    for name, data in files.items():
        write_whole(folder / name, data)
    for path in (folder / name for name in stale):
        if path.is_file() and path.stem.endswith(_digest(path.read_bytes())):
            path.unlink()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:ASSET_DIGITS]


def _listed_assets(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / "results.json").read_bytes())["assets"]
        return {name for name in names if re.fullmatch(rf"{ASSETS}/[\w-]+\.\w+", name)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
