"""One run of one test: its checks, its goldens, and the message that tells the controller of them."""

from __future__ import annotations

import functools
import os
import shlex
import subprocess
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import AudioAssertionError
from ..golden import format
from ..golden.ledger import Ledger
from ..results import CheckResult, to_json
from ..verdict import Evidence
from .collection import class_chain, place
from .deferral import caller_traceback
from .failure_files import FailureFiles
from .options import Options

if TYPE_CHECKING:
    from ..golden.fixture import Golden

__tracebackhide__ = True


class Shared:
    """What the tests of one process share."""

    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.config, self.options = config, options
        self.read = functools.cache(format.read)  # once, or a function with n cases would cost n²
        self.failure_files = FailureFiles(config)


class Attempt:
    def __init__(
        self, item: pytest.Item, shared: Shared, reports: list[tuple[pytest.TestReport, BaseException | None]]
    ) -> None:
        self._item, self._shared, self._reports = item, shared, reports
        self._checks: list[dict[str, Any]] = []
        self._deferred: list[AudioAssertionError] = []
        self._only_goldens_failed: AudioAssertionError | None = None
        self._raised_at_once = False  # the test may have caught that failure, or been cut short by it
        self._ledger = Ledger(
            module=item.path,
            function=getattr(item, "originalname", item.name),
            test="::".join([*class_chain(item), item.name]),
            updating=shared.options.update,
            read=shared.read,
            command=self._command,
            defer=self._defer,
            allow_worse=shared.options.allow_worse,
        )

    def golden(self) -> Golden:
        from ..golden.fixture import Golden

        return Golden(self._ledger, self._shared.options.settings_of(self._item))

    def _command(self) -> str:
        target = f"{os.path.relpath(self._item.path, self._shared.config.invocation_params.dir)}::{self._ledger.test}"
        return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["pytest", target, "--kudio-update-golden"])

    def collect(self, result: CheckResult, heard: tuple[Evidence, ...]) -> CheckResult:
        evidence = heard[0] if heard else None
        self._checks.append(check := asdict(result))
        if result.passed or evidence is None or evidence.processed.frames * evidence.processed.channels == 0:
            return result
        if self._shared.options.report:
            from ..report.excerpt import for_report

            check["excerpt"] = for_report(result, evidence)
        note = self._shared.failure_files.write(self._ledger.function, result, evidence)
        return replace(result, notes=(*result.notes, *filter(None, [note])))

    def _defer(self, failure: AudioAssertionError) -> bool:
        """For a report, the test goes on past a changed golden: only one that passes otherwise may be accepted."""
        in_call = os.environ.get("PYTEST_CURRENT_TEST", "").endswith("(call)")
        traceback = caller_traceback() if self._shared.options.report and in_call else None
        if traceback:
            self._deferred.append(failure.with_traceback(traceback))
        self._raised_at_once |= traceback is None
        return traceback is not None

    def raise_deferred(self, alone: bool) -> None:
        if self._deferred:
            first, *later = self._deferred
            first.args = ("\nA later check failed too: ".join(map(str, [first, *later])),)
            self._only_goldens_failed = first if alone else None
            raise first

    def attach(self, report: pytest.TestReport) -> None:
        """Plain JSON text, which is all that xdist can carry."""
        config, options, ledger = self._shared.config, self._shared.options, self._ledger
        flaws = [error for seen, error in self._reports if not seen.passed or hasattr(seen, "wasxfail")]
        ran = any(seen.when == "call" for seen, _ in self._reports)
        expected = any(hasattr(seen, "wasxfail") for seen, _ in self._reports)
        acceptable = ran and not expected and all(error and error is self._only_goldens_failed for error in flaws)
        acceptable = acceptable and not self._raised_at_once
        clip = self._clip_name()
        message = {
            "module": place(self._item.path, config),
            "test": ledger.test,
            "whole": ran and not flaws,
            "failed": any(seen.failed for seen, _ in self._reports),
            "used": ledger.used,
            "changes": [[p.name, p.change, p.replaces is None] for p in ledger.proposals],
            "proposals": [vars(p) for p in ledger.proposals]
            if acceptable and (options.update or options.report)
            else [],
            "checks": self._checks if options.report or clip is not None else [],
            "clip": clip,
        }
        report.kudio = to_json(message)  # type: ignore[attr-defined]
        if config.getoption("xmlpath", None):
            report.user_properties += self._properties()

    def _clip_name(self) -> str | None:
        module = sys.modules.get("pytest_kudio.corpus.clip")
        values = self._item.callspec.params.values() if module and hasattr(self._item, "callspec") else ()
        return next((value.name for value in values if module and isinstance(value, module.Clip)), None)

    def _properties(self) -> list[tuple[str, object]]:
        properties: dict[str, object] = {}
        for position, check in enumerate(self._checks, 1):
            prefix = "kudio" if check["name"] in ("", "default") else f"kudio.{check['name']}"
            for score in check["scores"]:
                for channel, value in enumerate(score["values"]):
                    key = f"{prefix}.{score['metric']}" + f".channel{channel}" * (len(score["values"]) > 1)
                    if value is not None:
                        properties[f"{key}.check{position}" if key in properties else key] = float(value)
        return list(properties.items())
