"""The hook that adds metrics, and what a pytest run sets for them. Every run imports this, so it has no numpy."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy

if TYPE_CHECKING:
    from .record import Metric

BACKENDS = ("builtin", "reference")


@pluggy.HookspecMarker("pytest")
def pytest_kudio_metrics() -> Metric | Iterable[Metric] | None:
    """Return `Metric` records, to be known by their names in every assertion, golden and corpus."""


class RunDefaults(NamedTuple):
    call_hook: Callable[[], list[Any]]
    backend: str


# The last entry is the current run's; pytest can run inside pytest.
runs: list[RunDefaults] = []
