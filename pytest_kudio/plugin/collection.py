"""What collection proves about which tests exist. An xdist controller collects nothing, so workers send it."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ..golden.store.paths import FOLDER, counterparts, folder_of


def class_chain(node: pytest.Item | pytest.Collector) -> list[str]:
    return [link.name for link in node.listchain() if isinstance(link, pytest.Class)]


def id_of(item: pytest.Item | pytest.Collector) -> str:
    """A test's id within its module."""
    return "::".join([*class_chain(item), item.name])


def shares_our_files(worker: Any) -> bool:
    """Whether the worker's paths are ours: it is this process (None), or a local xdist worker in our folder."""
    return worker is None or bool(worker.gateway.spec.popen and not worker.gateway.spec.chdir)


def locate(path: str, config: pytest.Config, worker: Any) -> Path | None:
    """Where a worker's file is on the controller. xdist copies the project into a folder of a remote worker's."""
    if shares_our_files(worker):
        return Path(path)
    found = counterparts(path, (config.rootpath, config.invocation_params.dir))
    return found[0] if len(found) == 1 else None


class Collection:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.children: list[tuple[str, str, list[str]]] = []  # a module, a class chain, and all its tests
        self.directories: list[str] = []  # These were searched for tests, and hold goldens.
        # These are the module and id of each test that takes the fixture. A module that was not collected has no id.
        self.users: list[tuple[str, str]] = []

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.failed:
            self.users.append((collector.path.as_posix(), ""))
        for item in report.result:
            if "kudio_golden" in getattr(item, "fixturenames", ()):
                self.users.append((item.path.as_posix(), id_of(item)))
        # --lf reports a file without failures as empty.
        if report.passed and not self._config.getoption("lf", False):
            if isinstance(collector, (pytest.Module, pytest.Class)):
                if os.path.isdir(folder_of(collector.path)):
                    names = [child.name for child in report.result]
                    self.children.append((collector.path.as_posix(), "::".join(class_chain(collector)), names))
            elif (
                isinstance(collector, pytest.Directory)
                and os.path.isdir(collector.path / FOLDER)
                and self._is_searched(collector.path)
            ):
                self.directories.append(collector.path.as_posix())
        return report

    def _is_searched(self, directory: Path) -> bool:
        """Whether the run was given this folder. A CI shard that is given single files may lack the other modules."""
        return any(
            directory.is_relative_to(os.path.abspath(self._config.invocation_params.dir / arg))
            for arg in self._config.args
        )

    def pytest_sessionfinish(self) -> None:
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["kudio"] = self.children, self.directories, self.users
