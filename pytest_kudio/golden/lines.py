"""Format 2's layout: every line of the JSON stands alone, so that git can merge any two sets of them.

A line is a path into the nested entries, and some fields of what lies there. Scores come first and base64 last.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from statistics import fmean
from typing import Any

SECTIONS = ("means", "scores", "facts", "sketches")
_SECTION_OF = {"scores": "scores", "sketch": "sketches", "fingerprint": "sketches"}
MEAN_DIGITS = 5


def to_lines(tests: dict[str, Any], version: int) -> str:
    lines: dict[str, list[str]] = {section: [] for section in SECTIONS}
    for test, name in sorted((test, name) for test, entries in tests.items() for name in entries):
        for section, path, fields in _split([test, name], tests[test][name]):
            lines[section].append(json.dumps([*path, fields], ensure_ascii=False, allow_nan=False, sort_keys=True))
    # The empty list at the end lets every real line end in a comma.
    sections = [f'"{section}": [\n' + "".join(f"{line},\n" for line in own) + "[]]" for section, own in lines.items()]
    return f'{{"format": {version},\n' + ",\n".join(sections) + "}\n"


def _split(path: list[str], fields: dict[str, Any]) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    nested = ("reference", "references", "methods")
    for section in SECTIONS:
        if own := {k: v for k, v in fields.items() if k not in nested and _SECTION_OF.get(k, "facts") == section}:
            yield section, path, own
    if "reference" in fields:
        yield from _split([*path, "reference"], fields["reference"])
    for clip, reference in sorted(fields.get("references", {}).items()):
        yield from _split([*path, "references", clip], reference)
    for method, clips in sorted(fields.get("methods", {}).items()):
        yield "means", [*path, method], {"files": len(clips), "scores": _means(clips)}
        for clip in sorted(clips):
            yield from _split([*path, "methods", method, clip], clips[clip])


def _means(clips: dict[str, Any]) -> dict[str, float]:
    by_metric: dict[str, list[float]] = {}
    for fields in clips.values():
        for metric, values in fields["scores"].items():
            by_metric.setdefault(metric, []).append(fmean(value for value in values if value is not None))
    return {metric: float(f"{fmean(values):.{MEAN_DIGITS}g}") for metric, values in by_metric.items()}


def from_lines(document: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError. The means are there for people, and a merge may leave them stale, so they are not read."""
    tests: dict[str, Any] = {}
    for section in SECTIONS[1:]:
        if not isinstance(document.get(section), list):
            raise ValueError(f"the file lacks {section!r}")
        for line in filter(None, document[section]):
            *path, fields = line if isinstance(line, list) else [line]
            node: Any = tests
            for key in path:
                node = node.setdefault(key, {}) if isinstance(node, dict) and isinstance(key, str) else None
            if not (len(path) > 1 and isinstance(node, dict) and isinstance(fields, dict)):
                raise ValueError(f"a line of {section!r} is not a path and its fields")
            if any(node.setdefault(key, value) != value for key, value in fields.items()):
                raise ValueError(f"{' '.join(path)} stands twice, as after merging two branches that both changed it")
    return tests
