"""Where a check's record goes during a test. Apart from `results`, so that an idle plugin loads less."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import CheckResult
    from .verdict import Evidence

    Sink = Callable[[CheckResult, tuple[Evidence, ...]], CheckResult]

# Not a ContextVar: checks made in a test's own threads belong to that test too.
_sinks: list[Sink] = []


@contextmanager
def collecting(sink: Sink) -> Iterator[None]:
    _sinks.append(sink)
    try:
        yield
    finally:
        _sinks.remove(sink)


def publish(result: CheckResult, evidence: tuple[Evidence, ...]) -> CheckResult:
    """Hand a record to the running test's sink, which may add notes to it."""
    return _sinks[-1](result, evidence) if _sinks else result
