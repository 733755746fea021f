"""What a run's tests said of their goldens, and the writing, pruning and listing at its end."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..golden.store import format, writer
from ..golden.store.paths import FOLDER, GoldenRecord, label, real_file, repository_of
from ..golden.store.unused import ModuleRun, function_of, linked, orphans
from ..golden.store.writer import Stored
from ..report.records import FinishedTest, Unsettled
from ..report.terminal import SummaryLine, ignored_by_git, listing, pytest_command
from .collection import locate, shares_our_files
from .options import Options

if TYPE_CHECKING:
    from .renames import Succession

PRUNE_FLAG = "--kudio-prune-golden"
DISPUTED = "tests that share it disagree: give each its own golden, or record from one alone"
COLOURS_OF_WRITTEN = {
    "recorded": "green",
    "renamed": "green",
    "changed": "yellow",
    "renamed with a change": "yellow",
    "recorded with a LOSS against an unused one": "purple",
    "renamed with a LOSS": "purple",
}


class GoldenChanges:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options, self._start = config, options, config.invocation_params.dir
        self._modules: dict[Path, ModuleRun] = {}
        self._directories: set[Path] = set()
        self._tests: dict[tuple[Path, str, Any], FinishedTest] = {}
        self._successions: dict[Stored, Succession] = {}  # by new golden
        self.unsettled: list[tuple[Path, Unsettled]] = []  # `settle` puts here what it did not write.

    def _module(self, path: Path) -> ModuleRun:
        return self._modules.setdefault(path, ModuleRun(path))

    def add_test(self, test: FinishedTest, worker: Any) -> None:
        module = locate(test.module, self._config, worker)
        if module is None:
            lost = tuple(replace(g, obstacle="its worker's module is not found here") for g in test.unsettled)
            module, test = Path(test.module), replace(test, unsettled=lost)
        elif test.outcome == "passed":
            self._module(module).used.setdefault(test.test, set()).update(test.used)
        self._tests[module, test.test, worker] = replace(test, checks=())  # A rerun replaces the attempt before it.

    def add_collection(self, children: Iterable[Any], directories: list[str], worker: Any) -> None:
        for path, chain, names in children:
            if module := locate(path, self._config, worker):
                self._module(module).collected.setdefault(chain, set()).update(names)
                if path.rpartition("/")[0] in directories:
                    self._directories.add(module.parent)
        if shares_our_files(worker):
            self._directories.update(map(Path, directories))

    def settle(self, interrupted: bool) -> list[SummaryLine]:
        """Writes and prunes as the flags say. Whatever was changed is listed in full."""
        options, ready, goldens = self._options, [], list(self._without_disputes())
        if interrupted:
            self.unsettled += [(m, replace(g, obstacle=g.obstacle or "the run was interrupted")) for m, _, g in goldens]
            changing = options.update or options.prune
            return [("The run was interrupted, so no golden was changed.", "yellow")] if changing else []
        (unused, kept), bars = self._unused(), set[Stored]()
        self._find_successions([(module, g.proposal) for module, _, g in goldens if g.proposal], unused)
        for module, test, golden in goldens:
            is_ready = options.update and test.outcome != "failed" and not golden.obstacle
            if golden.proposal and (found := self._successions.get(golden.proposal.place(module))):
                golden = replace(golden, proposal=found.told_in(golden.proposal))
                if found.lowers_bar and not (is_ready and options.allow_worse):
                    bars.update(found.olds)
            if is_ready and golden.proposal:
                ready.append((module, golden.proposal))
            else:
                self.unsettled.append((module, golden))
        kept += [f"{self._label(s.module, s)}: it is the bar for a renamed test" for s in bars.intersection(unused)]
        unused = [stored for stored in unused if stored not in bars]
        applied = writer.apply(ready, unused if options.prune else (), options.allow_worse)
        self.unsettled += [(module, Unsettled(p.test, p.name, p, reason)) for module, p, reason in applied.refused]
        lines = self._recorded(applied) if options.update else self._moved()
        if options.prune:
            removed = listing("removed", [self._label(s.module, s) for s in applied.removed], "yellow")
            lines += (removed or [("No unused golden was removed.", "")]) + self._shortened("kept", kept)
        else:
            lines += self._shortened(
                f"unused (remove with {PRUNE_FLAG})", [self._label(s.module, s) for s in unused], most=3
            )
        if options.update:
            lines += ignored_by_git((module for (module, _, _), test in self._tests.items() if test.used), self._start)
        return lines + [(f"ERROR: {error}", "red") for error in applied.errors]

    def _without_disputes(self) -> Iterable[tuple[Path, FinishedTest, Unsettled]]:
        """Through a link, or on several workers, two tests can check one golden. Neither may overrule the other."""
        file_of = functools.cache(lambda module, function: real_file(format.file_of(module, function)))
        wanted: dict[tuple[Path, str, str], set[str | None]] = defaultdict(set)
        for (module, _, _), test in self._tests.items():
            proposed = {golden.name: golden.proposal.entry for golden in test.unsettled if golden.proposal}
            for name in test.used:
                wanted[file_of(module, test.function), test.test, name].add(format.digest(proposed.get(name)))
        for (module, _, _), test in sorted(self._tests.items(), key=lambda item: item[0][:2]):
            for golden in test.unsettled:
                disputed = len(wanted[file_of(module, test.function), test.test, golden.name]) > 1
                yield module, test, replace(golden, obstacle=golden.obstacle or DISPUTED) if disputed else golden

    def _unused(self) -> tuple[list[Stored], list[str]]:
        """The goldens that pruning removes, and a line with the reason for each that only looks unused."""
        targets = (argument.partition("::") for argument in self._config.args)
        named = {(Path(os.path.abspath(self._start / path)), test) for path, _, test in targets}
        unused = [stored for folder in self._directories if (folder / FOLDER).is_dir() for stored in orphans(folder)]
        kept = []
        for module, run in self._modules.items():
            unused += run.deleted()
            for stored in run.unchecked():
                if named & {(module, function_of(stored.test)), (module, stored.test)}:
                    unused.append(stored)
                else:
                    command = pytest_command(module, function_of(stored.test), self._start, PRUNE_FLAG)
                    kept.append(f"{self._label(module, stored)}: if no other run uses it either, run: {command}")
        if unused:
            project = repository_of(self._config.rootpath) or self._config.rootpath
            # Searching the whole project for links is slow, so only a run that prunes does it.
            shared = linked(unused, [project] if self._options.prune else self._directories)
            kept += [f"{self._label(s.module, s)}: other tests may use it through a link" for s in shared]
            unused = [stored for stored in unused if stored not in shared]
        return unused, kept

    def _find_successions(self, proposals: list[tuple[Path, writer.Proposal]], unused: list[Stored]) -> None:
        """Match new goldens to old ones. This deletes nothing, so any golden that the run did not use may match."""
        new = {proposal.place(module): proposal for module, proposal in proposals if not proposal.replaces}
        if not new:
            return
        folders = {stored.module.parent for stored in new}
        idle = {*unused, *(stored for folder in folders if (folder / FOLDER).is_dir() for stored in orphans(folder))}
        idle.update(stored for run in self._modules.values() for stored in (*run.unchecked(), *run.uncollected()))
        if idle:
            from .renames import successions  # It loads numpy.

            self._successions = successions(idle, new, lambda stored: self._label(stored.module, stored))

    def _recorded(self, applied: writer.Applied) -> list[SummaryLine]:
        written: dict[str, list[str]] = {state: [] for state in COLOURS_OF_WRITTEN}
        for module, proposal in applied.written:
            found = self._successions.get(proposal.place(module))
            state = found.state if found else "changed" if proposal.replaces else "recorded"
            written[state].append(f"{self._label(module, proposal)}: {proposal.change}")
        lines = [
            line for state, colour in COLOURS_OF_WRITTEN.items() for line in listing(state, written[state], colour)
        ]
        left = []
        for module, golden in self.unsettled:
            lowers_bar = golden.proposal and golden.proposal.lowers_bar and not self._options.allow_worse
            reason = golden.obstacle or (writer.REFUSED_LOSS if lowers_bar else "another check of its test failed")
            left.append(f"{self._label(module, golden)}: {reason}{self._if_renamed(module, golden)}")
        is_error = any(not golden.expected for _, golden in self.unsettled)
        lines += self._shortened("not recorded", left, "red" if is_error else "yellow")
        return lines or [("No golden was changed.", "")]

    def _moved(self) -> list[SummaryLine]:
        moved, missing, others = [], [], []
        for module, golden in self.unsettled:
            label = self._label(module, golden)
            if golden.expected:
                continue
            if not golden.proposal:
                others.append(f"{label}: {golden.obstacle}")
            elif golden.proposal.replaces:
                moved.append(f"{label}: {golden.proposal.change}")
            else:
                missing.append(label + self._if_renamed(module, golden))
        lines = self._shortened("moved", moved) + self._shortened(
            "missing (record with --kudio-update-golden)", missing
        )
        return lines + self._shortened("not compared", others)

    def _if_renamed(self, module: Path, golden: Unsettled) -> str:
        found = golden.proposal and self._successions.get(golden.proposal.place(module))
        return f"; {found.change}" if found else ""

    def _shortened(self, state: str, goldens: list[str], colour: str = "yellow", most: int = 20) -> list[SummaryLine]:
        return listing(state, goldens, colour, None if self._config.getoption("verbose", 0) > 0 else most)

    def _label(self, module: Path, golden: GoldenRecord) -> str:
        return label(module, golden, self._start)
