"""What a finished test hands to the summary and the report, and its JSON where it leaves the process."""

from __future__ import annotations

import base64
import functools
import itertools
import json
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ..findings import Finding
from ..golden.store.ledger import Proposal
from ..results import CheckResult, Plot


@dataclass(frozen=True)
class Signal:
    name: str  # reference, before, processed or difference
    label: str
    meaning: str
    sr: int
    file_sr: int
    gain_db: int  # Its files are written with this gain.


@dataclass(frozen=True)
class Passage:
    start: float
    end: float
    label: str
    files: tuple[tuple[bytes, ...], ...]  # FLAC, by signal; the channels of a signal's files follow each other


@dataclass(frozen=True)
class Player:
    """A failure's audio, or that of one file of a corpus. Times are seconds on the whole clip's clock."""

    name: str
    findings: tuple[Finding, ...]  # Only a corpus's file has findings and plots of its own.
    plots: tuple[Plot, ...]
    tail: Finding | None  # a finding of another length, with the place of what is lost or added
    signals: tuple[Signal, ...]
    passages: tuple[Passage, ...]
    channels: tuple[str, ...]
    start: float
    end: float
    focus: float  # the first fault
    has_rate: bool
    lacks_before: bool
    outline: tuple[int, ...]  # the last signal's level along the whole clip, from 0 to 100
    remarks: tuple[str, ...]

    @property
    def size(self) -> int:
        return sum(len(file) for passage in self.passages for files in passage.files for file in files)


@dataclass
class Check:
    result: CheckResult
    players: tuple[Player, ...] = ()
    brief_players: tuple[Player, ...] = ()  # with shorter passages
    change: str = ""  # If the check passed, its players are of the change since the base that has this id.


@dataclass(frozen=True)
class Unsettled:
    """A golden that a test would change, failed on, or did not reach."""

    test: str
    name: str
    proposal: Proposal | None
    obstacle: str = ""  # why it may not be written
    expected: bool = False  # the test meant its check to fail, so nothing is left to do
    passed: bool = False  # its check did not fail


@dataclass(frozen=True)
class FinishedTest:
    module: str  # its path where it ran, with forward slashes
    test: str
    outcome: Literal["passed", "failed", "other"]  # A skip or an xfail anywhere in the test makes it "other".
    used: tuple[str, ...]  # the names of the goldens that it checked
    unsettled: tuple[Unsettled, ...]
    checks: tuple[Check, ...]
    clip: str | None  # the corpus's file that it is parametrised with
    remarks: tuple[str, ...] = ()  # the notes of golden checks that passed
    other_error: str = ""  # what failed it besides its audio checks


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
