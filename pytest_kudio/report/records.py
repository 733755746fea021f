"""What a finished test hands to the summary and the report, and its JSON where it leaves the process."""

from __future__ import annotations

import base64
import functools
import itertools
import json
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ..golden.store import Proposal
from ..results import CheckResult


@dataclass
class Check:
    result: CheckResult
    excerpt: dict[str, Any] | None = None  # a failure's audio, already as JSON


@dataclass(frozen=True)
class Unsettled:
    """A golden that a test would change, failed on, or did not reach."""

    test: str
    name: str
    proposal: Proposal | None
    obstacle: str = ""  # why it may not be written
    expected: bool = False  # the test meant its check to fail, so nothing is left to do


@dataclass(frozen=True)
class FinishedTest:
    module: str  # its path where it ran, with forward slashes
    function: str
    test: str
    outcome: Literal["passed", "failed", "other"]  # passed means whole: no skip, xfail or failed subtest
    used: tuple[str, ...]  # the names of the goldens that it checked
    unsettled: tuple[Unsettled, ...]
    checks: tuple[Check, ...]
    clip: str | None  # the corpus's file that it is parametrised with
    remarks: tuple[str, ...] = ()  # of corpus checks that passed


def encode(record: object) -> str:
    return json.dumps(record, default=_plain)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.tolist()


_field_types = functools.cache(get_type_hints)


def decode(shape: Any, value: Any) -> Any:
    """Parsed JSON as the type `shape`."""
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (Union, UnionType):
        return None if value is None else decode(arguments[0], value)
    if origin is tuple:
        return tuple(map(decode, itertools.repeat(arguments[0]) if arguments[-1] is ... else arguments, value))
    if isinstance(shape, type) and is_dataclass(shape):
        return shape(**{name: decode(_field_types(shape)[name], item) for name, item in dict(value).items()})
    if shape is str and not isinstance(value, str):
        raise TypeError(f"{value!r:.20} is not text")
    return base64.b64decode(value) if shape is bytes else value
