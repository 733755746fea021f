"""The side that hears of every test. It alone writes goldens and the report, once, at the end."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .collection import Collection
from .options import Options

if TYPE_CHECKING:
    from ..report.gathering import Gathering
    from ..report.terminal import ClipScores, SummaryLine
    from .changes import GoldenChanges

DRY_RUN_OPTIONS = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")


class Controller:
    def __init__(self, config: pytest.Config, options: Options, collection: Collection) -> None:
        self._config, self._options, self._collection = config, options, collection
        self._interrupted = self._tests_were_lost = False
        self._errors: dict[str, str] = {}  # The report shows the message of each test that failed.
        self._lines: list[SummaryLine] = []

    # These three are made on first need, so that a run without audio imports none of them.
    @functools.cached_property
    def _goldens(self) -> GoldenChanges:
        from .changes import GoldenChanges

        return GoldenChanges(self._config, self._options)

    @functools.cached_property
    def _clips(self) -> ClipScores:
        from ..report.terminal import ClipScores

        return ClipScores()

    @functools.cached_property
    def _gathering(self) -> Gathering:
        from ..report.gathering import Gathering

        return Gathering()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._note_failure(report)
            self._tests_were_lost |= report.when not in ("setup", "call", "teardown")  # A worker crashed.
        if sent := vars(report).pop("kudio", None):  # Take it off, since pytest keeps every report in memory.
            from ..report.records import FinishedTest, decode

            test = decode(FinishedTest, json.loads(sent)) if isinstance(sent, str) else sent
            self._goldens.add_test(test, getattr(report, "node", None))
            self._clips.add(report.nodeid, test)
            if self._options.junit:
                from .junit import add_scores

                add_scores(self._config, report, test)
            if self._options.report:
                self._gathering.add(report.nodeid, test)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._note_failure(report)
            self._tests_were_lost = True

    def _note_failure(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if self._options.report:
            from .blame import failure_message

            self._errors.setdefault(report.nodeid, failure_message(report))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        children, directories, users = getattr(node, "workeroutput", {}).get("kudio", ((), (), ()))
        if children or directories:
            self._goldens.add_collection(children, directories, users, node)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # -x under xdist and collection errors come here too, as subclasses.
        self._interrupted = excinfo.type in (KeyboardInterrupt, pytest.exit.Exception)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        collection, options = self._collection, self._options
        if collection.children or collection.directories:
            self._goldens.add_collection(collection.children, collection.directories, collection.users, None)
        dry_run = any(self._config.getoption(name, False) for name in DRY_RUN_OPTIONS)
        is_asked = options.update or options.prune or options.report
        if dry_run and is_asked:
            self._lines = [("No test was run, so no golden was changed and no report was written.", "yellow")]
        if dry_run or not (is_asked or "_goldens" in vars(self)):
            return
        self._interrupted |= session.exitstatus == pytest.ExitCode.INTERNAL_ERROR
        self._tests_were_lost |= bool(session.shouldfail) or session.exitstatus == pytest.ExitCode.INTERRUPTED
        self._lines = self._goldens.settle(self._interrupted) + [(line, "") for line in self._clips.lines()]
        if options.report:
            self._lines += self._write_report(options.report)
        is_green = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if is_green and any(colour == "red" for _, colour in self._lines):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _write_report(self, folder: Path) -> list[SummaryLine]:
        from ..report.folder import ignore_report
        from ..report.proposals import Offers
        from ..report.review import Review
        from ..report.terminal import accept_command
        from ..report.write import write_report

        command = accept_command(folder, self._config.invocation_params.dir)
        try:
            complete = not (self._interrupted or self._tests_were_lost)
            offers = Offers.of(self._goldens.unsettled, self._config.rootpath, complete)
            is_ignored = ignore_report(folder)
            review = Review.against(self._options.base) if self._options.base else None
            write_report(folder, self._gathering, self._errors, offers, self._interrupted, command, review)
        except (OSError, ValueError) as error:
            return [(f"ERROR: the report could not be written to {folder}: {error}", "red")]
        lines = [(line, "") for line in (review.in_brief() if review else ())]
        lines.append((f"Report: {folder / 'index.html'}", ""))
        if not is_ignored:
            lines.append((f"{folder / '.gitignore'} is left to you: make sure that it covers the report.", "yellow"))
        return lines + [(f"To take {what}: {command} {flags}".rstrip(), "") for what, flags in offers.choices]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("kudio")
        for line, colour in self._lines:
            terminalreporter.line(line, **({colour: True} if colour else {}))
        self._lines = []

    def pytest_unconfigure(self) -> None:
        if self._options.update or self._options.prune:  # Not even --no-summary may hide a change.
            for line, _ in self._lines:
                print(line.encode("ascii", "backslashreplace").decode())
