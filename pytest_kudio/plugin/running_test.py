"""One run of one test: its checks, its goldens, and the record of them when it has finished."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..golden.store.folder import Folder
from ..golden.store.ledger import Ledger
from ..golden.store.paths import Place
from ..report.listening.lineup import Lineup, has_samples, is_golden
from ..report.records import Check, FinishedTest, Unsettled
from ..report.terminal import pytest_command
from ..results import CheckResult
from .blame import failure_message, origins
from .collection import id_of
from .failure_files import FailureFiles
from .options import Options

if TYPE_CHECKING:
    from ..audio.cache import AudioCache
    from ..golden.fixture import Golden
    from ..golden.record.kept import KeptOutputs
    from ..golden.review.base import Pairs
    from ..golden.settings import Settings
    from ..golden.store.format import Entry
    from ..verdict import Evidence

    Phases = Sequence[tuple[pytest.TestReport, BaseException | None]]  # setup, subtests, call and teardown

__tracebackhide__ = True


class RunningTest:
    def __init__(
        self, options: Options, folders: Callable[[Path], Folder], failure_files: FailureFiles, item: pytest.Item
    ) -> None:
        self._item, self._options, self._failure_files = item, options, failure_files
        self.has_golden = False
        self._checks: list[Check] = []
        self._failures: list[CheckResult] = []  # These are the very objects that the exceptions hold.
        self._ledger = Ledger(
            folder=folders(item.path),
            test=id_of(item),
            updating=options.update,
            command=self._command,
            allow_worse=options.allow_worse,
        )

    def golden(self, cache: AudioCache | None) -> Golden:
        from ..golden.fixture import Golden

        self.has_golden = True
        return Golden(self._ledger, self._options.settings_of(self._item), cache, self._hear_change)

    def _hear_change(self, name: str, entry: Entry, pairs: Pairs, kept: KeptOutputs, settings: Settings) -> None:
        """Gives a golden check that passed the audio of its change since `--kudio-base`."""
        if not (base := self._options.base):
            return
        from ..report.listening.players import players

        with suppress(Exception):  # Looking changes no outcome. The page says that this change has no audio.
            change, heard = base.heard(
                Place(self._ledger.folder.path, self._ledger.test, name), entry, pairs, kept, settings
            )
            (check,) = (own for own in self._checks if is_golden(own.result) and own.result.name == name)
            lineups = [(evidence, Lineup.of(check.result, evidence)) for evidence in heard]
            check.change, (check.players, check.brief_players) = change, players(check.result, lineups)

    def _command(self, *flags: str) -> str:
        if isinstance(self._item, pytest.DoctestItem):
            flags = ("--doctest-modules", *flags)
        return pytest_command(self._item.path, self._ledger.test, self._item.config.invocation_params.dir, *flags)

    def collect(self, result: CheckResult, heard: tuple[Evidence, ...]) -> CheckResult:
        self._checks.append(check := Check(result))
        if not result.passed:
            result = self._with_audio(check, heard)
            self._failures.append(result)
        return result

    def _with_audio(self, check: Check, heard: tuple[Evidence, ...]) -> CheckResult:
        result = check.result
        lineups = [(evidence, Lineup.of(result, evidence)) for evidence in heard if has_samples(evidence.processed)]
        if self._options.report:
            from ..report.listening.players import players

            check.players, check.brief_players = players(result, lineups)
        note = self._failure_files.write(self._item.name.partition("[")[0], result, lineups)
        return replace(result, notes=(*result.notes, note)) if note else result

    def finish(self, phases: Phases) -> FinishedTest:
        failed = any(report.failed for report, _ in phases)
        ran = any(report.when == "call" for report, _ in phases)
        whole = ran and all(report.passed and not hasattr(report, "wasxfail") for report, _ in phases)
        unsettled = [*self._concluded(phases), *(self._not_reached() if failed else ())]
        ledger, clip = self._ledger, self._clip_name()
        goldens = [own.result for own in self._checks if is_golden(own.result)]
        return FinishedTest(
            module=self._item.path.as_posix(),
            test=ledger.test,
            outcome="failed" if failed else "passed" if whole else "other",
            used=tuple(ledger.used),
            unsettled=tuple(unsettled),
            checks=tuple(self._checks) if self._options.report or self._options.junit or clip is not None else (),
            clip=clip,
            remarks=tuple(note for result in goldens if result.passed for note in result.notes),
            other_error=self._other_error(phases) if self._options.report else "",
        )

    def _other_error(self, phases: Phases) -> str:
        failures = set(map(id, self._failures))
        others = (report for report, error in phases if report.failed and error and None in origins(error, failures))
        return next(map(failure_message, others), "")

    def _concluded(self, phases: Phases) -> Iterator[Unsettled]:
        """Each golden that the test failed on or would change, with the reason if it may not be written."""
        conclusions = self._ledger.conclusions
        failures = {id(conclusion.failure) for conclusion in conclusions if conclusion.failure}
        errors = [error for report, error in phases if report.failed]
        errors = [error for error in errors if error] or errors  # A failed subtest fails its parent with no error.
        causes = {cause for error in errors for cause in origins(error, failures)}
        # A subtest that is skipped or xfails holds back no check that ran. The test's own call is reported last.
        reports = {report.when: report for report, _ in phases}.values()
        for conclusion in conclusions:
            proposal, failure, expected = conclusion.proposal, conclusion.failure, False
            if any(hasattr(report, "wasxfail") for report in reports):
                obstacle, expected = "its test is marked xfail", True
            elif failure and id(failure) not in causes and conclusion.thread != threading.get_ident():
                obstacle = "it failed in a thread whose exception did not fail the test"
            elif failure and id(failure) not in causes:
                obstacle, expected = "its test caught the failure", None not in causes
            elif failure and not proposal:
                obstacle = f"it cannot be recorded: {failure.findings[0] if failure.findings else failure.headline}"
            elif None in causes:
                obstacle = "its test failed for another reason"
            elif any(report.skipped for report in reports):
                obstacle, expected = "its test was skipped", not failure
            else:
                obstacle = ""
            if proposal and (obstacle or not (self._options.update or self._options.report)):
                proposal = replace(proposal, waveform=None)  # Nothing will write it, so free the memory.
            yield Unsettled(self._ledger.test, conclusion.name, proposal, obstacle, expected, failure is None)

    def _not_reached(self) -> Iterator[Unsettled]:
        ledger = self._ledger
        for place in ledger.folder.places:
            if place.test == ledger.test and place.name not in ledger.used:
                yield Unsettled(ledger.test, place.name, None, "its test failed before it checked this one")

    def _clip_name(self) -> str | None:
        module = sys.modules.get("pytest_kudio.corpus.clip")
        values = self._item.callspec.params.values() if module and hasattr(self._item, "callspec") else ()
        return next((value.name for value in values if module and isinstance(value, module.Clip)), None)
