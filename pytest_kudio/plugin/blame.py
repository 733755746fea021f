"""What made a test fail: which of its checks, or what other error."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

import pytest

from ..errors import AudioAssertionError

MESSAGE_CHARACTERS = 2000


def origins(error: BaseException | None, failures: Set[int], seen: Set[int] = frozenset()) -> Iterator[int | None]:
    """Yield those of `failures` (ids of failed checks' results) that led to this error, and None for other causes."""
    if error is None or id(error) in seen:
        yield None
        return
    seen = seen | {id(error)}
    if isinstance(error, AudioAssertionError) and id(error.result) in failures:
        yield id(error.result)
        yield from filter(
            None, origins(error.__context__, failures, seen)
        )  # An earlier check failed, and this one ran in `finally`.
    elif isinstance(
        members := getattr(error, "exceptions", None), tuple
    ):  # This is an ExceptionGroup, or its backport.
        for member in members:
            yield from origins(member, failures, seen)
    elif isinstance(raised := getattr(error, "exc_info", None), tuple):  # A doctest wraps its exception so.
        yield from origins(raised[1], failures, seen)
    elif isinstance(error, AssertionError):
        # An assertion about a caught failure, such as pytest.raises(match=...), fails in its own right.
        yield from origins(error.__cause__, failures, seen)
    else:
        yield from origins(error.__cause__ or error.__context__, failures, seen)


def failure_message(report: pytest.TestReport | pytest.CollectReport) -> str:
    """The exception's own message, or else the end of the text, where a collection error has it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message[:MESSAGE_CHARACTERS] if crash else report.longreprtext[-MESSAGE_CHARACTERS:]
    return re.sub(r"\x1b\[[\d;]*m", "", text).strip()
