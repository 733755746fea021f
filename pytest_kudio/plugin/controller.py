"""The side that hears of every test. It alone writes goldens and the report, once, at the end."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import pytest

from .collection import Collection
from .options import Options

if TYPE_CHECKING:
    from .outcome import RunOutcome


class Controller:
    def __init__(self, config: pytest.Config, options: Options, collection: Collection) -> None:
        self._config, self._options, self._collection = config, options, collection
        self._interrupted = False
        self._lines: list[tuple[str, str]] = []

    @functools.cached_property
    def _outcome(self) -> RunOutcome:
        from .outcome import RunOutcome

        return RunOutcome(self._config, self._options)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if message := vars(report).pop("kudio", None):  # popped, because pytest keeps every report
            self._outcome.add_test(report.nodeid, message, getattr(report, "node", None))
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if report.failed and self._options.report:
            self._outcome.failed_tests.add(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        children, directories = getattr(node, "workeroutput", {}).get("kudio", ((), ()))
        if children or directories:
            self._outcome.add_collection(children, directories, node)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # -x under xdist and collection errors come here too, as subclasses.
        self._interrupted = excinfo.type in (KeyboardInterrupt, pytest.exit.Exception)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        collection, options = self._collection, self._options
        if collection.children or collection.directories:
            self._outcome.add_collection(collection.children, collection.directories, None)
        dry_run = any(
            self._config.getoption(name, False)
            for name in ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
        )
        if dry_run or not ("_outcome" in vars(self) or options.update or options.prune or options.report):
            return
        self._lines = self._outcome.finish(self._interrupted or session.exitstatus == pytest.ExitCode.INTERNAL_ERROR)
        if any(colour == "red" for _, colour in self._lines) and session.exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("kudio")
        for line, colour in self._lines:
            terminalreporter.line(line, **({colour: True} if colour else {}))
