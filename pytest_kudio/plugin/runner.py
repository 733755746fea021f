"""The side that runs tests. It gathers each test's checks and proposals, and sends them on its last report."""

from __future__ import annotations

import functools
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..golden import folder_of
from ..sink import collecting
from .options import Options

if TYPE_CHECKING:
    from ..golden.fixture import Golden
    from ..results import CheckResult
    from ..verdict import Evidence
    from .attempt import Attempt, Shared

__tracebackhide__ = True


class Runner:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self._item: pytest.Item | None = None
        self._attempt: Attempt | None = None
        self._has_goldens = functools.cache(lambda path: os.path.isdir(folder_of(path)))
        self._reports: list[tuple[pytest.TestReport, BaseException | None]] = []

    @functools.cached_property
    def _shared(self) -> Shared:
        from .attempt import Shared

        return Shared(self._config, self._options)

    def _current(self) -> Attempt:
        """Made on first need, so that a test without audio costs next to nothing."""
        from .attempt import Attempt

        assert self._item is not None
        if self._attempt is None:
            self._attempt = Attempt(self._item, self._shared, self._reports)
        return self._attempt

    def golden(self) -> Golden:
        return self._current().golden()

    def _collect(self, result: CheckResult, evidence: tuple[Evidence, ...]) -> CheckResult:
        return result if self._item is None else self._current().collect(result, evidence)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with collecting(self._collect):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._item, self._attempt, self._reports = item, None, []  # again at each rerun
        if item.get_closest_marker("kudio"):
            self._options.settings_of(item)  # a misspelt key is an error even if no golden reads it
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        try:
            yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException:
            if self._attempt:
                self._attempt.raise_deferred(alone=False)
            raise
        if self._attempt:
            self._attempt.raise_deferred(alone=True)

    # Outermost, to see the outcome that xfail and other plugins settle on. Each subtest passes through here too.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item is self._item:
            self._reports.append((report, call.excinfo and call.excinfo.value))
            if report.when == "teardown":
                if self._attempt or self._has_goldens(Path(item.path)):
                    self._current().attach(report)
                self._item, self._attempt, self._reports = None, None, []
        return report
