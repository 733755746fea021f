"""Finding the audio files of a folder, and the names by which they pair."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TypeAlias

from .. import wording
from ..audio.formats.signatures import SUFFIXES
from ..errors import CorpusError
from .source import Source, of_files

PairingKey: TypeAlias = str | re.Pattern[str] | Callable[[Path], object] | None


def plain_name(path: Path) -> str:
    """Without the suffix, and spelt the same on every system."""
    return unicodedata.normalize("NFC", path.with_suffix("").as_posix())


def names_of(paths: Sequence[Path]) -> list[str]:
    """Each file's path below the folder that they all share."""
    shared = os.path.commonpath([path.parent for path in paths])
    return [plain_name(path.relative_to(shared)) for path in paths]


def index(folders: Sequence[Path], key: PairingKey) -> dict[str, Source]:
    """The audio files under a folder, by name. Of several folders, each holds the next channels of every clip."""
    found = [_index(folder, key) for folder in folders]
    for own, (folder, other) in product(found, zip(folders, found, strict=True)):
        require_partners(own, other, folder)
    return {name: of_files([own[name] for own in found]) for name in found[0]}


def require_partners(own: Mapping[str, Source], other: Mapping[str, Source], folder: object) -> None:
    if alone := [str(source) for name, source in own.items() if name not in other]:
        remedy = "add what is missing" if len(alone) < len(own) else "if the names differ, pass key="
        raise CorpusError(f"no partner in {folder} for {wording.listed(alone, 3)}: {remedy}")


def _index(folder: Path, key: PairingKey) -> dict[str, Path]:
    if not folder.is_dir():
        what = "is a file (for a manifest, use Corpus.from_manifest)" if folder.exists() else "does not exist"
        raise CorpusError(f"the folder {folder} {what}")

    def refuse(error: OSError) -> None:
        raise CorpusError(f"{error.filename} cannot be listed ({error.strerror})")

    found: dict[str, Path] = {}
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and found.setdefault(name := _name(path, folder, key), path) != path:
                raise CorpusError(f"{found[name]} and {path} have the same key {name!r}: remove one, or change key=")
    if not found:
        raise CorpusError(f"the folder {folder} is empty: it holds no audio files")
    return dict(sorted(found.items()))


def _name(path: Path, folder: Path, key: PairingKey) -> str:
    relative = path.relative_to(folder)
    if key is None:
        return plain_name(relative)
    if callable(key):
        name = key(path)
    else:
        match = re.search(key, plain_name(relative)) or re.search(key, relative.as_posix())
        name = match and ("_".join(filter(None, match.groups())) or match[0])
    if name is None or name == "":
        raise CorpusError(f"key= finds nothing in {path}: change it, or move the file away")
    return str(name)
