"""Format 2's layout: one flat list, so that git can merge any two sets of its items.

An item is a path into the nested entries on one line, some fields of what lies there on the next, and a blank line.
Only the middle line ever changes, so git never sees a change as touching a neighbour that another branch added.
Scores come first and base64 last.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from statistics import fmean
from typing import Any, TypeAlias

SECTIONS = ("means", "scores", "facts", "sketches")
_SECTION_OF = {"scores": "scores", "sketch": "sketches", "fingerprint": "sketches", "reference": "sketches"}
_NESTED = ("references", "methods")
# Where two branches create one file, git may put one whole text after the other.
_SEAM = re.compile(rb'"end"\]\}\s*\n\{"format": 2, "lines": \[')
MEAN_DIGITS, ID_DIGITS = 5, 6

_Item: TypeAlias = tuple[str, list[str], dict[str, Any]]  # a section, a path, and fields unless it is a heading


class TwoRecordings(Exception):
    """Its message is the last path before the second one, which git may have moved past a neighbour."""


def to_lines(tests: dict[str, Any], version: int) -> str:
    texts = {section: [f'"{section}",\n\n'] for section in SECTIONS}
    for test, name in sorted((test, name) for test, entries in tests.items() for name in entries):
        for section, path, fields in _entry_items([test, name], tests[test][name]):
            texts[section].append(f"{_json(path)},\n {_json(fields)},\n\n" if fields else f"{_json(path[-1])},\n\n")
    # The last item lets every other one end in a comma.
    return f'{{"format": {version}, "lines": [\n' + "".join(map("".join, texts.values())) + '"end"]}\n'


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, sort_keys=True)


def _entry_items(path: list[str], entry: dict[str, Any]) -> Iterator[_Item]:
    yield from _items(path, {key: value for key, value in entry.items() if key not in _NESTED})
    if "references" in entry:
        yield "sketches", [*path, "references"], {}
    for clip, reference in sorted(entry.get("references", {}).items()):
        yield from _items([*path, "references", clip], reference, "sketches")
    for method, clips in sorted(entry.get("methods", {}).items()):
        yield "means", [*path, method], {"files": len(clips), "means": _means(clips)}
        # With these headings a clip has the same neighbours in every section, so git keeps all of it or none.
        yield from ((section, [*path, method], {}) for section in SECTIONS[1:])
        for clip in sorted(clips):
            yield from _items([*path, "methods", method, clip], clips[clip])


def _items(path: list[str], fields: dict[str, Any], usual_section: str = "facts") -> Iterator[_Item]:
    """They share an id, so that a merge cannot take the scores of one recording and the sketch of another."""
    recording = hashlib.sha256(json.dumps([path, fields], sort_keys=True).encode()).hexdigest()[:ID_DIGITS]
    for section in SECTIONS:
        if own := {key: value for key, value in fields.items() if _SECTION_OF.get(key, usual_section) == section}:
            yield section, path, {"id": recording, **own}


def _means(clips: dict[str, Any]) -> dict[str, float]:
    by_metric: dict[str, list[float]] = {}
    for fields in clips.values():
        for metric, values in fields["scores"].items():
            by_metric.setdefault(metric, []).append(fmean(value for value in values if value is not None))
    return {metric: float(f"{fmean(values):.{MEAN_DIGITS}g}") for metric, values in by_metric.items()}


def as_one_document(data: bytes) -> bytes:
    return _SEAM.sub(b"", data)


def from_lines(items: Any) -> dict[str, Any]:
    """Raises ValueError. The means are there for people, and a merge may leave them stale, so they are not read."""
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
            node, recording = _node_at(tests, path), item.pop("id", None)
            is_other = ids.setdefault(tuple(path), recording) != recording
            if is_other or any(node.setdefault(key, value) != value for key, value in item.items()):
                raise TwoRecordings(", ".join(key for key in path if key not in ("default", "methods")))
    return tests


def _node_at(node: dict[str, Any], path: list[str]) -> dict[str, Any]:
    for key in path:
        if not isinstance(node := node.setdefault(key, {}), dict):
            raise ValueError(f"{key!r} is not an object")
    return node
