"""The golden file: its name, its JSON, and what makes it valid. docs/golden-format.md specifies it."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import sys
from pathlib import Path
from typing import Any, TypeAlias

from ...errors import GoldenError
from .lines import TwoRecordings, as_one_document, from_lines, to_lines
from .paths import folder_of

FORMAT = 2
LFS_POINTER = b"version https://git-lfs"
WAVEFORM_NAME = re.compile(r"[a-z0-9_-]+\.[0-9a-f]{16}\.(wav|flac)")
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")

Entry: TypeAlias = dict[str, Any]
Tests: TypeAlias = dict[str, dict[str, Entry]]  # test, then the check's name


def slug(function: str) -> str:
    """Lower case, because two names that differ only by case are one file on macOS and Windows."""
    name = re.sub(r"[^a-z0-9_-]", "_", function.lower())[:80] or "_"
    return name + "_" if _WINDOWS_DEVICES.fullmatch(name) else name


def file_of(module: Path, function: str) -> Path:
    return folder_of(module) / f"{slug(function)}.json"


def digest(entry: Entry | None) -> str | None:
    return None if entry is None else hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:32]


def serialise(tests: Tests) -> bytes:
    # A lone surrogate, from a file name that is not UTF-8, becomes its own JSON escape.
    return to_lines(tests, FORMAT).encode("utf-8", "backslashreplace")


def read(path: Path) -> Tests:
    """The entries of a file, or none if it does not exist."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise GoldenError(f"{path} cannot be read ({error.strerror})") from None
    return parse(data, path)


def parse(data: bytes, path: Path | str) -> Tests:
    again = "or delete it and record it again with --kudio-update-golden"
    if re.search(rb"^(<{7}|>{7})", data, re.MULTILINE):
        raise GoldenError(
            f"{path} has an unresolved merge conflict, and is left alone: resolve it by keeping both sides, {again}"
        )
    if data.startswith(LFS_POINTER):
        raise GoldenError(f"{path} is a Git LFS pointer, and is left alone: run `git lfs pull`")
    try:
        document = json.loads(as_one_document(data), object_pairs_hook=_without_duplicates)
        _require(isinstance(document, dict) and type(document.get("format")) is int, "it has no format version")
        if document["format"] > FORMAT:
            raise GoldenError(
                f"{path} has the newer format {document['format']}, and this release reads up to {FORMAT}. "
                "It is left alone: upgrade pytest-kudio"
            )
        tests = document.get("tests") if document["format"] == 1 else from_lines(document.get("lines"))
        _check(tests, {str: {str: dict}}, "the file")
        for entries in tests.values():
            for entry in entries.values():
                check_entry(entry)
    except TwoRecordings as mixed:
        raise GoldenError(
            f"{path} holds two recordings of one golden (near {mixed}), as after merging branches that both changed "
            "it, and is left alone: take one side with `git checkout BRANCH -- FILE`, then run its tests with "
            "--kudio-update-golden"
        ) from None
    except (ValueError, RecursionError) as error:
        raise GoldenError(
            f"{path} is corrupt ({error}), and is left alone: restore it from version control, {again}"
        ) from None
    return tests


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    _require(len(found) == len(pairs), "a key stands twice, as after a bad merge")
    return found


_COUNT, _DIRECTIONS = range(1, 2**40), {"higher", "lower"}
_LEVEL = range(-7000, 3000)  # A float64 can hold these levels in dB.
_RATE = (_COUNT, None)
_OUTLINE = {"frames": _COUNT, "level_db": [_LEVEL], "grid": [{"pcm16", "pcm24", "float16", "fine"}], "sketch": [str]}
# A key that ends in "?" may be missing. A set lists the texts that may stand there.
_SCORED = {
    **_OUTLINE,
    "sr": _RATE,
    "delay": [(float, None)],
    "inverted": bool,
    "scores": {str: [(float, None)]},
    "fractional_delay?": [(float, None)],
    "dc?": [float],
    "octaves_db?": [[_LEVEL]],
    "fingerprint?": [str],
    "match?": {"spectrum", "content"},
    "resampled_from?": int,
    "reference?": _OUTLINE,
}
_METRICS = {str: {"options?": dict, "backend?": str, "sr?": int, "direction?": _DIRECTIONS, "unit?": str}}
_SHAPES: dict[str, Any] = {
    "scores": {**_SCORED, "metrics": _METRICS},
    "values": {"scores": {str: [float]}, "better?": {str: _DIRECTIONS}},
    "audio": {"sr": _RATE, "frames": _COUNT, "channels": _COUNT, "file": str},
    "corpus": {"metrics?": _METRICS, "references?": {str: _OUTLINE}, "methods": {str: {str: _SCORED}}},
}


def check_entry(entry: Any) -> None:
    """Raises ValueError."""
    _require(isinstance(entry, dict) and str(entry.get("kind")) in _SHAPES, "an entry has no known kind")
    _check(entry, _SHAPES[entry["kind"]], "an entry")
    _require(entry["kind"] != "audio" or WAVEFORM_NAME.fullmatch(entry["file"]), "a waveform has a wrong name")


def _check(value: Any, shape: Any, where: str) -> None:
    if isinstance(shape, dict):
        _require(isinstance(value, dict), f"{where} is not an object")
        for key, inner in dict.fromkeys(value, shape[str]).items() if str in shape else shape.items():
            name = key if str in shape else key.removesuffix("?")
            _require(name in value or name != key, f"{where} lacks {name!r}")
            if name in value:
                _check(value[name], inner, repr(name))
        if "sketch" in shape:
            _check_channels(value)
    elif isinstance(shape, list):
        _require(isinstance(value, list) and value, f"{where} is not a list")
        for item in value:
            _check(item, shape[0], where)
    elif isinstance(shape, set):
        _require(isinstance(value, str) and value in shape, f"{where} holds {str(value)[:20]}")
    elif isinstance(shape, range):
        _check(value, int if shape is _COUNT else float, where)
        _require(shape.start <= value < shape.stop, f"{where} holds {str(value)[:20]}")
    elif isinstance(shape, tuple):  # a shape, or null
        if value is not None:
            _check(value, shape[0], where)
    else:
        fits = type(value) is shape or (type(value) is int and shape is float)
        _require(fits and (shape is not float or abs(value) <= sys.float_info.max), f"{where} holds {str(value)[:20]}")


def _check_channels(record: Entry) -> None:
    scores = list(record.get("scores", {}).values())
    lists = [value for value in record.values() if isinstance(value, list)] + scores
    _require(len({len(values) for values in lists}) == 1, "an entry's lists differ in length")
    # A score that is blanked or deleted would never be compared again.
    for values in [*scores, *filter(None, [record.get("fractional_delay")])]:
        _require([v is None for v in values] == [d is None for d in record["delay"]], "a channel with sound has null")
    _require(record.get("metrics", {}).keys() <= record.get("scores", {}).keys(), "a metric has no score")
    for text in record["sketch"]:
        parts = re.fullmatch(r"([1-9]\d*) (16|32) \d\.\de[-+]\d+ (\S+)", text)
        size = parts and -(-record["frames"] // int(parts[1])) * 3 * int(parts[2]) // 8
        _require(parts and len(base64.b64decode(parts[3], validate=True)) == size, "a sketch is damaged")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
