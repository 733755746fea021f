"""Formats 1 and 2, in which all goldens of a test function share one file. Nothing else knows of them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ...errors import GoldenError
from .format import Entry, check_entry, reading
from .paths import function_of, slug

OLD_NAME = re.compile(r"[a-z0-9_-]+\.json")
UNION_LINES = (b"# Each item of a golden stands alone, so a merge can keep both sides.", b"*.json merge=union")
# While old files still need that rule, this line exempts the others, whose names have a second dot.
EXEMPTION = b"*.*.json !merge"
# Where two branches created one file of format 2, git may have put one whole text after the other.
_SEAM = re.compile(rb'"end"\]\}\s*\n\{"format": 2, "lines": \[')


def name_of(test: str) -> str:
    """The name of the file that has this test's goldens."""
    return f"{slug(function_of(test).split('::')[-1])}.json"


def parse(data: bytes, where: str) -> dict[tuple[str, str], tuple[Entry, str | None]]:
    """By test and name, each entry as the present format has it, and the name of its waveform's file."""
    found: dict[tuple[str, str], tuple[Entry, str | None]] = {}
    with reading(_SEAM.sub(b"", data), where) as document:
        tests = document.get("tests") if document["format"] == 1 else _from_lines(document.get("lines"), where)
        if not (isinstance(tests, dict) and all(isinstance(entries, dict) for entries in tests.values())):
            raise ValueError("it lacks its tests")
        for test, entries in tests.items():
            for name, entry in entries.items():
                waveform = str(entry["file"]) if isinstance(entry, dict) and "file" in entry else None
                if waveform is not None:
                    entry["file"] = re.sub(r"^[a-z0-9_-]+\.", "", waveform)
                check_entry(entry)
                found[test, name] = entry, waveform
    return found


def _from_lines(items: Any, where: str) -> dict[str, Any]:
    """Format 2 is one flat list, in which a path into the nested entries is followed by fields of what lies there."""
    if not isinstance(items, list):
        raise ValueError("the file lacks 'lines'")
    tests: dict[str, Any] = {}
    ids: dict[tuple[str, ...], Any] = {}
    path: list[Any] = []
    for item in items:
        if isinstance(item, list):
            path = item
        elif isinstance(item, str) or (isinstance(item, dict) and "means" in item):
            continue
        elif not (isinstance(item, dict) and len(path) > 1 and all(isinstance(key, str) for key in path)):
            raise ValueError("a line is not a path, or the fields of one")
        else:
            node, recording = tests, item.pop("id", None)
            for key in path:
                if not isinstance(node := node.setdefault(key, {}), dict):
                    raise ValueError(f"{key!r} is not an object")
            is_other = ids.setdefault(tuple(path), recording) != recording
            if is_other or any(node.setdefault(key, value) != value for key, value in item.items()):
                raise GoldenError(
                    f"{where} holds two recordings of one golden (near {path[0]}), as after merging branches that "
                    "both changed it, and is left alone: take one side with `git checkout BRANCH -- FILE`, then run "
                    "its tests with --kudio-update-golden"
                )
    return tests


def attributes_due(top: Path) -> dict[Path, bytes]:
    """The new text of a __kudio__ folder's .gitattributes, if our lines in it have to change. The user's lines stay."""
    path = top / ".gitattributes"
    lines = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
    texts = [line.strip() for line in lines]
    if UNION_LINES[1] not in texts:
        return {}
    if not any(OLD_NAME.fullmatch(file.name) for file in top.glob("*/*.json")):
        return {path: b"".join(line for line in lines if line.strip() not in (*UNION_LINES, EXEMPTION))}
    if EXEMPTION in texts or not any(top.glob("*/*.*.json")):
        return {}
    at = texts.index(UNION_LINES[1])
    lines[at] = UNION_LINES[1] + (b"\r\n" if b"\r\n" in lines[0] else b"\n") + lines[at].replace(texts[at], EXEMPTION)
    return {path: b"".join(lines)}
