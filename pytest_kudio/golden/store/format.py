"""A golden's file: its JSON, and what makes it valid. docs/internals/golden-format.md specifies it."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any, TypeAlias

from ...errors import GoldenError

FORMAT = 3
LFS_POINTER = b"version https://git-lfs"
WAVEFORM_NAME = re.compile(r"[0-9a-f]{16}\.(wav|flac)")
FIRST_FIELDS = ("scores", "bar")  # A corpus's files have theirs gathered at the top too.
# These hold base64, which nobody reads.
LAST_FIELDS = ("reference", "checksums", "sketch", "fingerprint", "methods", "references", "probes")
# This field marks an unused golden that another has taken over from. Because it changes the old golden's file, git
# reports a conflict if another branch raises that bar.
REPLACED_BY = "replaced_by"
MEAN_DIGITS, ID_DIGITS = 5, 8

Entry: TypeAlias = dict[str, Any]


def records(entry: Entry) -> dict[tuple[str, str], Entry]:
    """The parts of an entry that may hold scores, by method and clip. Outside a corpus that is the entry itself."""
    methods = entry.get("methods", {"": {"": entry}})
    return {(method, clip): fields for method, clips in methods.items() for clip, fields in clips.items()}


def digest(content: object) -> str | None:
    return None if content is None else hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def serialise(test: str, name: str, entry: Entry) -> bytes:
    # Any two recordings differ in the line of the id, so git reports a conflict where it could else blend them.
    heading: Entry = {"format": FORMAT, "test": test, "name": name, "id": str(digest([test, name, entry]))[:ID_DIGITS]}
    fields = json.loads(json.dumps(entry, sort_keys=True))
    for (method, clip), record in records(fields).items() if "methods" in fields else ():
        for key in record.keys() & FIRST_FIELDS:
            fields.setdefault(key, {}).setdefault(method, {})[clip] = record.pop(key)
    if "methods" in fields and "scores" in fields:
        heading["means"] = {method: _means(clips) for method, clips in fields["scores"].items()}
    order = [*FIRST_FIELDS, "kind", *sorted(fields.keys() - LAST_FIELDS), *LAST_FIELDS]
    text = _laid_out(heading | {key: fields[key] for key in order if key in fields}, 0)
    # A lone surrogate, from a file name that is not UTF-8, becomes its own JSON escape.
    return f"{text}\n".encode("utf-8", "backslashreplace")


def _means(clips: dict[str, dict[str, list[float | None]]]) -> dict[str, float]:
    by_metric: dict[str, list[float]] = {}
    for scores in clips.values():
        for metric, values in scores.items():
            by_metric.setdefault(metric, []).append(fmean(value for value in values if value is not None))
    return {metric: float(f"{fmean(values):.{MEAN_DIGITS}g}") for metric, values in by_metric.items()}


def _laid_out(value: Any, depth: int) -> str:
    """Each field, each score and each file of a corpus gets a line of its own."""
    inner = list(value.values()) if isinstance(value, dict) else []
    if not (inner and (depth < 2 or (depth == 2 and all(isinstance(item, dict) for item in inner)))):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    lines = (f"{'  ' * (depth + 1)}{_laid_out(key, 0)}: {_laid_out(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"


def parse(data: bytes, where: str) -> tuple[str, str, Entry]:
    """The test, the check's name and the entry."""
    with reading(data, where) as entry:
        _require(entry.pop("format") == FORMAT, "its format does not fit its name")
        _check(entry, {"test": str, "name": str, "id": str}, "the file")
        test, name, _ = (entry.pop(key) for key in ("test", "name", "id"))
        if "methods" in entry:
            entry.pop("means", None)
            _check(entry, {key: {str: {str: dict}} for key in entry.keys() & {"methods", *FIRST_FIELDS}}, "the file")
            for key in entry.keys() & FIRST_FIELDS:
                for (method, clip), scores in records({"methods": entry.pop(key)}).items():
                    entry["methods"].setdefault(method, {}).setdefault(clip, {})[key] = scores
        check_entry(entry)
    return test, name, entry


@contextmanager
def reading(data: bytes, where: str) -> Iterator[dict[str, Any]]:
    """Gives the JSON of a file in any format. A ValueError in the block counts as damage of that file."""
    if b"\n>>>>>>>" in data or data.startswith(b"<<<<<<<"):
        raise GoldenError(
            f"{where} has an unresolved merge conflict, and is left alone: take one side whole with "
            "`git checkout BRANCH -- FILE`, then run its test with --kudio-update-golden"
        )
    if data.startswith(LFS_POINTER):
        raise GoldenError(f"{where} is a Git LFS pointer, and is left alone: run `git lfs pull`")
    try:
        document = json.loads(data, object_pairs_hook=_without_duplicates)
        _require(isinstance(document, dict) and type(document.get("format")) is int, "it has no format version")
        if document["format"] > FORMAT:
            raise GoldenError(
                f"{where} has the newer format {document['format']}, and this release reads up to {FORMAT}. "
                "It is left alone: upgrade pytest-kudio"
            )
        yield document
    except (ValueError, RecursionError) as error:
        raise GoldenError(
            f"{where} is corrupt ({error}), and is left alone: restore it from version control, "
            "or delete it and record it again with --kudio-update-golden"
        ) from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    _require(len(found) == len(pairs), "a key stands twice, as after a bad merge")
    return found


_COUNT, _DIRECTIONS = range(1, 2**40), {"higher", "lower"}
_LEVEL = range(-7000, 3000)  # A float64 can hold these levels in dB.
_RATE = (_COUNT, None)
_OUTLINE = {"frames": _COUNT, "level_db": [_LEVEL], "grid": [{"pcm16", "pcm24", "float16", "fine"}], "sketch": [str]}
_SLIPS = [{"start": int, "stop": int, "heard": str, "weight": (float, None)}]
# A key that ends in "?" may be missing. A set lists the texts that may stand there.
_SCORED = {
    **_OUTLINE,
    "sr": _RATE,
    "delay": [(float, None)],
    "inverted": bool,
    "scores": {str: [(float, None)]},
    "fractional_delay?": [(float, None)],
    "dc?": [float],
    "input_dc?": float,
    "octaves_db?": [[_LEVEL]],
    "fingerprint?": [str],
    "checksums?": [str],
    "limits?": {str: float},
    "match?": {"spectrum", "content"},
    "resampled_from?": int,
    "reference?": _OUTLINE,
    "words?": {str: {"text": str, "heard": str, "slips?": _SLIPS}},
    "prosody?": {
        "seconds": float,
        "pauses": [[float]],
        "ending_db": float,
        "background_db": float,
        "pitch_hz?": [float],
    },
}
_METRICS = {str: {"options?": dict, "backend?": str, "sr?": int, "direction?": _DIRECTIONS, "unit?": str}}
_SHAPES: dict[str, Any] = {
    "scores": {**_SCORED, "metrics": _METRICS},
    "values": {"scores": {str: [float]}, "better?": {str: _DIRECTIONS}},
    "audio": {"sr": _RATE, "frames": _COUNT, "channels": _COUNT, "file": str, "limits?": {str: float}},
    "processor": {"figures": {str: float}, "probes": {str: _SCORED | {"outputs": [int], "output_count": _COUNT}}},
    "corpus": {"metrics?": _METRICS, "references?": {str: _OUTLINE}, "methods": {str: {str: _SCORED}}},
}


def check_entry(entry: Any) -> None:
    """Raises ValueError."""
    _require(isinstance(entry, dict) and str(entry.get("kind")) in _SHAPES, "its kind is damaged, or needs an upgrade")
    _check(entry, _SHAPES[entry["kind"]], "an entry")
    _require("file" not in entry or WAVEFORM_NAME.fullmatch(str(entry["file"])), "a waveform has a wrong name")
    _require(("methods" in entry) == ("methods" in _SHAPES[entry["kind"]]), "an entry has another kind's fields")
    _require(entry.get("probes", True), "a processor has no probes")
    for record in records(entry).values():
        if "bar" in record:
            _check(record, {"bar": {str: [(float, None)]}, "scores": {str: list}}, "an entry")
            gaps = [{name: [v is None for v in own] for name, own in record[key].items()} for key in FIRST_FIELDS]
            _require(gaps[0] == gaps[1], "its bar does not fit its scores")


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
    _require({*record.get("words", ())} <= {*map(str, range(len(record["sketch"])))}, "words belong to no channel")
    for text in record.get("checksums", ()):
        base64.b64decode(text, validate=True)
    for text in record["sketch"]:
        parts = re.fullmatch(r"([1-9]\d*) (16|32) \d\.\de[-+]\d+ (\S+)", text)
        size = parts and -(-record["frames"] // int(parts[1])) * 3 * int(parts[2]) // 8
        _require(parts and len(base64.b64decode(parts[3], validate=True)) == size, "a sketch is damaged")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
