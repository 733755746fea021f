"""Scores as properties in the file that `--junitxml` writes."""

from __future__ import annotations

import pytest

from ..golden.store.paths import DEFAULT_NAME
from ..report.records import FinishedTest
from ..report.terminal import printable


def add_scores(config: pytest.Config, report: pytest.TestReport, test: FinishedTest) -> None:
    """The schema of the xunit2 family allows properties only on the suite, so there each name ends in its test's id."""
    if config.getini("junit_family") != "xunit2":
        report.user_properties += _properties(test).items()
        return
    # The public way to this writer, the fixture record_testsuite_property, does not work under xdist.
    for plugin in config.pluginmanager.get_plugins():
        if hasattr(plugin, "add_global_property"):
            for name, value in _properties(test).items():
                plugin.add_global_property(f"{name}@{printable(report.nodeid)}", value)


def _properties(test: FinishedTest) -> dict[str, float]:
    properties: dict[str, float] = {}
    for position, result in enumerate((check.result for check in test.checks), 1):
        prefix = "kudio" if result.name in ("", DEFAULT_NAME) else f"kudio.{result.name}"
        for score in result.scores:
            for channel, value in enumerate(score.values):
                key = printable(f"{prefix}.{score.metric}" + (f".channel{channel}" if len(score.values) > 1 else ""))
                if value is not None:
                    properties[f"{key}.check{position}" if key in properties else key] = float(value)
    return properties
