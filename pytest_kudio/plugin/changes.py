"""What a run's tests said of their goldens, and the writing, pruning and listing at its end."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .. import wording
from ..errors import GoldenError
from ..golden.store import format, writer
from ..golden.store.folder import Folder
from ..golden.store.ledger import Predecessor, Proposal
from ..golden.store.paths import (
    FOLDER,
    GoldenRecord,
    Place,
    folder_of,
    function_of,
    label,
    real_folder,
    repository_of,
    shown,
)
from ..golden.store.unused import ModuleRun, linked, orphans
from ..report.records import FinishedTest, Unsettled
from ..report.terminal import SummaryLine, ignored_by_git, listing, printable, pytest_command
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

Concluded = tuple[Path, FinishedTest, Unsettled]  # a module, one of its tests, and one of that test's goldens


class GoldenChanges:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options, self._start = config, options, config.invocation_params.dir
        self._modules: dict[Path, ModuleRun] = {}
        self._directories: set[Path] = set()
        self._tests: dict[tuple[Path, str, Any], FinishedTest] = {}
        self._users: set[tuple[Path, str]] = set()
        self._folder = functools.cache(Folder)
        self._successions: dict[Place, Succession] = {}  # by new golden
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

    def add_collection(self, children: list[Any], directories: list[str], users: list[Any], worker: Any) -> None:
        modules = functools.cache(lambda path: locate(path, self._config, worker) or Path(path))
        self._users.update((modules(path), test) for path, test in users)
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
        unused, kept = self._unused()
        proposals = {g.proposal.place(module): g.proposal for module, _, g in goldens if g.proposal}
        stored = self._entries(self._within_reach(proposals, unused))
        if proposals:
            from .renames import successions  # It loads numpy.

            self._successions = successions(stored, proposals, lambda place: self._label(place.module, place))
        bars = self._bars_to_keep(goldens, stored)
        for module, test, golden in self._with_successions(goldens, stored, bars):
            if golden.proposal and options.update and test.outcome != "failed" and not golden.obstacle:
                ready.append((module, golden.proposal))
            else:
                self.unsettled.append((module, golden))
        if not options.update:  # No new golden takes over a bar in this run.
            bars |= {old: self._label(new.module, new) for new, own in self._successions.items() for old in own.bars}
        kept += [f"{self._label(p.module, p)}: it may be the bar for {bars[p]}" for p in bars.keys() & unused]
        unused = [place for place in unused if place not in bars]
        pruned = {place: stored[place] for place in stored.keys() & unused if options.prune}
        applied = writer.apply(ready, pruned, options.allow_worse, self._passed() if options.update else ())
        self.unsettled += [(module, Unsettled(p.test, p.name, p, reason)) for module, p, reason in applied.refused]
        lines = self._recorded(applied) if options.update else self._moved()
        if applied.moved:
            lines.append((f"{wording.count(len(applied.moved), 'file')} moved to format {format.FORMAT}:", "yellow"))
            lines += [(f"  {printable(shown(path, self._start))}", "") for path in sorted(applied.moved)]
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

    def _without_disputes(self) -> Iterator[Concluded]:
        """Through a link, or on several workers, two tests can check one golden. Neither may overrule the other."""
        real = functools.cache(real_folder)
        wanted: dict[tuple[Path, str, str], set[str | None]] = defaultdict(set)
        for (module, _, _), test in self._tests.items():
            proposed = {golden.name: golden.proposal.entry for golden in test.unsettled if golden.proposal}
            for name in test.used:
                wanted[real(module), test.test, name].add(format.digest(proposed.get(name)))
        for (module, _, _), test in sorted(self._tests.items(), key=lambda item: item[0][:2]):
            for golden in test.unsettled:
                disputed = len(wanted[real(module), test.test, golden.name]) > 1
                yield module, test, replace(golden, obstacle=golden.obstacle or DISPUTED) if disputed else golden

    def _unused(self) -> tuple[list[Place], list[str]]:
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

    def _passed(self) -> list[Place]:
        used = ((folder_of(module), *pair) for module, run in self._modules.items() for pair in run.used.items())
        return [Place(folder, test, name) for folder, test, names in used for name in sorted(names)]

    def _entries(self, places: Iterable[Place]) -> dict[Place, format.Entry]:
        entries = {}
        for place in sorted(places):
            with suppress(GoldenError):  # Another run has just damaged it.
                if recording := self._folder(place.folder).get(place.test, place.name):
                    entries[place] = recording.entry
        return entries

    @functools.cached_property
    def _waiting(self) -> list[tuple[Path, Place]]:
        """The tests that have no golden, and neither passed nor proposed one: they broke, or were left out."""
        heard = {
            (module, test.test)
            for (module, _, _), test in self._tests.items()
            if test.outcome == "passed" or any(golden.proposal for golden in test.unsettled)
        }
        stored = functools.cache(lambda module: {place.test for place in self._folder(folder_of(module)).places})
        silent = sorted(self._users - heard)
        return [(module, Place(folder_of(module), test, "")) for module, test in silent if test not in stored(module)]

    def _waiting_heir(self, old: Place) -> str:
        """The label of such a test that may be this golden's under a new name, so that its bar is still needed."""
        for module, new in self._waiting:
            if new.folder == old.folder or new.function in (old.function, "") or not old.module.exists():
                return self._label(module, new).removesuffix("::")
        return ""

    def _within_reach(self, proposals: dict[Place, Proposal], unused: list[Place]) -> set[Place]:
        """The goldens that this run may change or remove, and all others that a new one may replace."""
        places = {*unused, *(place for place, proposal in proposals.items() if proposal.replaces)}
        for folder in {place.module.parent for place in proposals}:
            places.update(orphans(folder) if (folder / FOLDER).is_dir() else ())
        for run in self._modules.values() if proposals else ():
            places.update(run.unchecked(), run.uncollected())
        return places

    def _bars_to_keep(self, goldens: list[Concluded], stored: dict[Place, format.Entry]) -> dict[Place, str]:
        """The unused goldens whose bars a test has yet to take over, each with that test's label."""
        options, bars = self._options, {}
        for place, entry in stored.items():
            if any(own.get("scores") for own in format.records(entry).values()) and (heir := self._waiting_heir(place)):
                bars[place] = heir
        for module, test, golden in goldens:
            if golden.proposal and (found := self._successions[golden.proposal.place(module)]).bars:
                is_refused = found.proposal.lowers_bar and not options.allow_worse
                if is_refused or golden.obstacle or (options.update and test.outcome == "failed"):
                    bars |= dict.fromkeys(found.bars, self._label(module, golden))
        return bars

    def _with_successions(
        self, goldens: list[Concluded], stored: dict[Place, format.Entry], bars: dict[Place, str]
    ) -> Iterator[Concluded]:
        """Each unused bar that is free goes to the first new golden that was held to it."""
        taken = {*bars, *self._successions}
        for module, test, golden in goldens:
            if golden.proposal:
                found = self._successions[place := golden.proposal.place(module)]
                olds = () if golden.proposal.replaces else sorted(found.bars - taken)
                taken.update(olds)
                predecessors = tuple(Predecessor.of(old, stored[old], place) for old in olds)
                proposal = replace(found.proposal, waveform=golden.proposal.waveform, predecessors=predecessors)
                golden = replace(golden, proposal=proposal)
            yield module, test, golden

    def _recorded(self, applied: writer.Applied) -> list[SummaryLine]:
        written: dict[str, list[str]] = {state: [] for state in COLOURS_OF_WRITTEN}
        for module, proposal in applied.written:
            found = self._successions.get(proposal.place(module))
            state = (found and found.state) or ("changed" if proposal.replaces else "recorded")
            written[state].append(f"{self._label(module, proposal)}: {proposal.change}")
        lines = [
            line for state, colour in COLOURS_OF_WRITTEN.items() for line in listing(state, written[state], colour)
        ]
        replaced = [self._label(place.module, place) for place in applied.replaced]
        lines += listing(f"marked as replaced (remove with {PRUNE_FLAG})", replaced, "yellow")
        left = []
        for module, golden in self.unsettled:
            lowers_bar = golden.proposal and golden.proposal.lowers_bar and not self._options.allow_worse
            reason = golden.obstacle or (writer.REFUSED_LOSS if lowers_bar else "another check of its test failed")
            left.append(f"{self._label(module, golden)}: {reason}{self._if_renamed(module, golden)}")
        is_error = any(not golden.expected for _, golden in self.unsettled)
        lines += self._shortened("not recorded", left, "red" if is_error else "yellow")
        return lines or [("No golden was changed.", "")]

    def _moved(self) -> list[SummaryLine]:
        moved, missing, others, sunk = [], [], [], []
        for module, golden in self.unsettled:
            label = self._label(module, golden)
            if golden.expected:
                continue
            if not golden.proposal:
                others.append(f"{label}: {golden.obstacle}")
            elif golden.passed:  # Its golden was replaced, and is in use again.
                sunk += [f"{label}: {golden.proposal.change}"] if golden.proposal.lowers_bar else []
            elif golden.proposal.replaces:
                moved.append(f"{label}: {golden.proposal.change}")
            else:
                missing.append(label + self._if_renamed(module, golden))
        lines = self._shortened("moved", moved) + self._shortened(
            "missing (record with --kudio-update-golden)", missing
        )
        lines += self._shortened("below the bar (record with --kudio-allow-worse)", sunk, "red")
        return lines + self._shortened("not compared", others)

    def _if_renamed(self, module: Path, golden: Unsettled) -> str:
        found = golden.proposal and self._successions.get(golden.proposal.place(module))
        return f"; {found.note}" if found and found.note else ""

    def _shortened(self, state: str, goldens: list[str], colour: str = "yellow", most: int = 20) -> list[SummaryLine]:
        return listing(state, goldens, colour, None if self._config.getoption("verbose", 0) > 0 else most)

    def _label(self, module: Path, golden: GoldenRecord) -> str:
        return label(module, golden, self._start)
