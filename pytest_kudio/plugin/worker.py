"""The side that runs tests. It gathers each test's checks and proposals, and sends them on its last report."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..golden.store.paths import folder_of
from ..sink import collecting
from .options import Options

if TYPE_CHECKING:
    from ..audio.cache import AudioCache
    from ..golden.fixture import Golden
    from ..results import CheckResult
    from ..verdict import Evidence
    from .running_test import RunningTest

__tracebackhide__ = True

CACHE_NAME = "kudio-audio"


class Worker:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self._controller_pid = None if hasattr(config, "workerinput") else os.getpid()
        self._item: pytest.Item | None = None
        self._test: RunningTest | None = None
        self._has_goldens = functools.cache(lambda path: os.path.isdir(folder_of(path)))
        # These are made on first need. They are not properties, because pytest 8.0 reads every attribute of a plugin.
        self._audio_cache = functools.cache(self._open_cache)
        self._test_factory = functools.cache(self._new_test_factory)
        self._phases: list[tuple[pytest.TestReport, BaseException | None]] = []

    def _new_test_factory(self) -> Callable[[pytest.Item], RunningTest]:
        from ..golden.store.folder import Folder
        from .failure_files import FailureFiles
        from .running_test import RunningTest

        folders = functools.cache(lambda module: Folder(folder_of(module)))  # Each is listed only once.
        return functools.partial(RunningTest, self._options, folders, FailureFiles(self._config))

    def _open_cache(self) -> AudioCache | None:
        from ..audio.cache import GIT_PATTERNS, AudioCache
        from ..golden.store.git import keep_out_of_git

        folder = self._options.kept_bytes and (self._options.audio_cache or self._folder_in_pytests_cache())
        if not folder:
            return None
        with suppress(OSError):  # A read-only folder still gives the outputs that it holds.
            while not keep_out_of_git(folder, GIT_PATTERNS):  # The .gitignore there is the user's, so go one deeper.
                folder /= CACHE_NAME
        cache = AudioCache(folder, self._options.kept_bytes)
        self._config.add_cleanup(cache.trim)
        if self._options.base:
            with suppress(Exception):  # Looking changes no outcome.
                self._options.base.spare(cache)
        return cache

    def _folder_in_pytests_cache(self) -> Path | None:
        """None where that cache is turned off, or cannot be written."""
        if hasattr(self._config, "cache"):
            with suppress(OSError), warnings.catch_warnings():
                warnings.simplefilter("ignore", pytest.PytestCacheWarning)
                # Before pytest 8.2, the cache gets its own .gitignore only if `set` is what creates it.
                self._config.cache.set(CACHE_NAME, None)
                return self._config.cache.mkdir(CACHE_NAME)
        return None

    def _current(self) -> RunningTest:
        """Made on first need, so that a test without audio costs next to nothing."""
        assert self._item is not None
        if self._test is None:
            self._test = self._test_factory()(self._item)
        return self._test

    def golden(self) -> Golden:
        return self._current().golden(self._audio_cache())

    def _collect(self, result: CheckResult, evidence: tuple[Evidence, ...]) -> CheckResult:
        return result if self._item is None else self._current().collect(result, evidence)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with collecting(self._collect):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._item, self._test, self._phases = item, None, []  # A rerun starts afresh here too.
        yield
        if item.get_closest_marker("kudio"):
            self._options.settings_of(item)  # A misspelt key is an error even if no golden reads it.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        yield
        # The marker of a class or a module may be meant for its other tests.
        if any(marker.name == "kudio" for marker in item.own_markers) and not (self._test and self._test.has_golden):
            raise TypeError(
                "the kudio marker sets how goldens are compared, and this test does not use kudio_golden: "
                "remove the marker, and give an assertion its limit as an argument"
            )

    # This wraps all other plugins, to see the outcome after xfail has changed it. Each subtest passes here too.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item is self._item:
            self._phases.append((report, call.excinfo and call.excinfo.value))
            if report.when == "teardown":
                if self._test or self._has_goldens(Path(item.path)):
                    self._send(report)
                self._item, self._test, self._phases = None, None, []
        return report

    def _send(self, report: pytest.TestReport) -> None:
        from ..report.records import encode

        record = self._current().finish(self._phases)
        vars(report)["kudio"] = record if os.getpid() == self._controller_pid else encode(record)
