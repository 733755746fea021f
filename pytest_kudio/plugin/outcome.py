"""All that a run's tests sent, and what is done with it at the end."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from .. import wording
from ..golden import FOLDER, store
from ..golden.format import file_of
from ..golden.store import Proposal, Stored
from ..golden.unused import ModuleRun, orphans
from ..report.gathering import Gathering
from ..report.terminal import ClipScores, listing
from .collection import locate, place, shares_our_files
from .options import Options

Line = tuple[str, str]  # the text and its colour; red fails the run


class RunOutcome:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self._modules: dict[Path, ModuleRun] = {}
        self._directories: set[Path] = set()
        self._proposals: dict[tuple[Path, str, str], Proposal] = {}
        self._changes: dict[str, dict[str, tuple[str, bool]]] = {}  # by test, then golden: old -> new, and is it new
        self._lost: set[str] = set()
        self._clips, self._gathering = ClipScores(), Gathering()
        self.failed_tests: set[str] = set()

    def _module(self, path: Path) -> ModuleRun:
        return self._modules.get(path) or self._modules.setdefault(path, ModuleRun(path))

    def add_test(self, nodeid: str, text: str, worker: Any) -> None:
        message = json.loads(text)
        test, module = message["test"], locate(message["module"], self._config, worker)
        if message["clip"] is not None:
            self._clips.add(nodeid, message["clip"], message["checks"])
        if self._options.report:
            self._gathering.add(nodeid, message["checks"], message["failed"])
        if module is None:
            self._lost.update(message["module"][:1] if message["proposals"] else ())
            return
        if message["whole"]:
            self._module(module).used.setdefault(test, set()).update(message["used"])
        for fields in message["proposals"]:
            self._proposals[module, test, fields["name"]] = Proposal(**fields)
        # A rerun replaces what its first attempt said.
        unrecorded = message["changes"] if message["failed"] or (self._options.update and not message["whole"]) else []
        self._changes[nodeid] = {
            store.label(file_of(module, ""), test, name): (change, new) for name, change, new in unrecorded
        }

    def add_collection(self, children: Iterable[Any], directories: Iterable[list[str]], worker: Any) -> None:
        for spellings, chain, names in children:
            if module := locate(spellings, self._config, worker):
                self._module(module).collected.setdefault(chain, set()).update(names)
                if any(Path(directory[0]) == Path(spellings[0]).parent for directory in directories):
                    self._directories.add(module.parent)
        if shares_our_files(worker):
            self._directories.update(Path(directory[0]) for directory in directories)

    def finish(self, interrupted: bool) -> list[Line]:
        options = self._options
        if interrupted and (options.update or options.prune):
            lines = [("The run was interrupted, so no golden was changed.", "yellow")]
        else:
            lines = [] if interrupted else self._settle_goldens()
        lines += [(line, "") for line in self._clips.lines()]
        return lines + (self._write_report(options.report, interrupted) if options.report else [])

    def _settle_goldens(self) -> list[Line]:
        options = self._options
        unused = [stored for run in self._modules.values() for stored in run.unused()]
        unused += [
            stored for directory in self._directories if (directory / FOLDER).is_dir() for stored in orphans(directory)
        ]
        unused.sort(key=lambda stored: (stored.path, stored.test, stored.name))
        proposals = (
            [(module, proposal) for (module, _, _), proposal in self._proposals.items()] if options.update else []
        )
        outcome = store.apply(proposals, unused if options.prune else ())
        written = {store.label(path, p.test, p.name): (p.change, p.replaces is None) for path, p in outcome.written}
        pending = {label: change for changes in self._changes.values() for label, change in changes.items()}
        if options.update:
            lines = self._listed("recorded", _new(written, True), "green") + self._listed(
                "changed", _new(written, False), "yellow"
            )
            lines += self._listed("not recorded, because the test did not pass whole", sorted(pending), "yellow")
            lines = lines or [("No golden was changed.", "")]
        else:
            lines = self._listed("moved", _new(pending, False), "yellow")
            lines += self._listed(
                "missing (record with --kudio-update-golden)",
                [label for label in sorted(pending) if pending[label][1]],
                "yellow",
            )
        if options.prune:
            lines += self._listed("removed", _labels(outcome.removed), "yellow") or [
                ("No unused golden was removed.", "")
            ]
        else:
            lines += self._listed("unused (remove with --kudio-prune-golden)", _labels(unused), "yellow", 3)
        lost = [
            f"a worker's {module} is not found here, so its goldens are not recorded" for module in sorted(self._lost)
        ]
        return lines + [(f"ERROR: {error}", "red") for error in outcome.errors + lost * options.update]

    def _listed(self, state: str, items: list[str], colour: str, most: int = 20) -> list[Line]:
        if not items:
            return []
        shown = listing(items, None if self._config.option.verbose > 0 else most)
        return [(f"{wording.count(len(items), 'golden')} {state}:", colour), *((line, "") for line in shown)]

    def _write_report(self, folder: Path, interrupted: bool) -> list[Line]:
        from ..report.write import write_report

        proposals = [
            {"module": place(module, self._config)[1:], **vars(proposal)}
            for (module, _, _), proposal in sorted(self._proposals.items())
            if not (interrupted or self._options.update)
        ]
        try:
            write_report(folder, self._gathering, self.failed_tests, proposals, interrupted)
        except (OSError, ValueError) as error:
            return [(f"ERROR: the report could not be written to {folder}: {error}", "red")]
        shown = os.path.relpath(folder, self._config.invocation_params.dir)
        accept = [
            (
                f"To take its {wording.count(len(proposals), 'proposed golden')}: pytest-kudio accept {shown}",
                "",
            )
        ]
        return [(f"Report: {folder / 'index.html'}", ""), *(accept if proposals else [])]


def _new(changes: dict[str, tuple[str, bool]], new: bool) -> list[str]:
    return [f"{label}: {change}" for label, (change, is_new) in sorted(changes.items()) if is_new == new]


def _labels(entries: list[Stored]) -> list[str]:
    return [store.label(stored.path, stored.test, stored.name) for stored in entries]
