"""`accept`: taking the goldens that a report proposes, each beside the module that proposed it."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .. import wording
from ..errors import GoldenError
from ..golden.store import writer
from ..golden.store.git import Commit
from ..golden.store.ledger import Proposal
from ..golden.store.paths import counterparts, folder_of, label, repository_of, shown
from ..report.folder import ignore_report
from ..report.proposals import Module, Offer, Offers
from ..report.records import Unsettled
from ..report.terminal import ignored_by_git, printable

REFUSED_LOSS = "it lowers the bar, which needs --allow-worse"
PROJECT_MARKS = (".git", "pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini", "setup.py")


def accept(arguments: Namespace) -> int:
    start, report = Path.cwd().resolve(), Path(arguments.report)
    offers = Offers.read(report)
    with suppress(OSError):
        ignore_report(report)  # An upload to CI often drops hidden files, such as the report's .gitignore.
    chosen = _chosen(offers.goldens, arguments.k)
    if chosen and not arguments.force and (doubt := _doubt_of_branch(offers.commit, start)):
        _print_error(f"{doubt}. Nothing was accepted: download this branch's run, or pass --force")
        return 1
    located = []
    left: list[tuple[Path, Unsettled | Proposal, str]] = []
    for offer in chosen:
        try:
            if offer.golden.proposal is None:
                raise GoldenError(offer.golden.obstacle)
            located.append((_locate(offer.module, offer.golden.proposal, start), offer.golden.proposal))
        except GoldenError as reason:
            left.append((start / offer.module.name, offer.golden, str(reason)))
    applied = writer.apply(located, allow_worse=arguments.allow_worse)
    left += [(module, own, REFUSED_LOSS if why == writer.REFUSED_LOSS else why) for module, own, why in applied.refused]

    lines = [f"{'changed' if p.replaces else 'recorded'} {label(m, p, start)}: {p.change}" for m, p in applied.written]
    lines += [f"already accepted {label(module, proposal, start)}" for module, proposal in applied.present]
    taken, errors = len(lines), applied.errors
    lines += [f"marked as replaced {label(place.module, place, start)}" for place in applied.replaced]
    lines += [f"moved {shown(path, start)} to one file for each golden" for path in applied.moved]
    for module, golden, why in left:
        is_intended = isinstance(golden, Unsettled) and golden.expected
        (lines if is_intended else errors).append(f"{label(module, golden, start)} is left alone, because {why}")
    if not offers.complete:
        errors.append("the run did not get through all its tests, so more goldens may have moved")
    lines += [line for line, _ in ignored_by_git((module for module, _ in located), start)]
    for line in lines:
        print(printable(line))
    for error in errors:
        _print_error(error)
    print(f"{taken} of {wording.count(len(chosen), 'golden')} accepted" if chosen else "the report proposes no golden")
    if taken:
        print("A test stops at its first failed check: run the tests again to reach any later ones.")
    return bool(errors)


def _print_error(error: str) -> None:
    print(printable(f"pytest-kudio: error: {error}"), file=sys.stderr)


def _chosen(offers: Sequence[Offer], patterns: Sequence[str]) -> list[Offer]:
    """A pattern that is a golden's whole label, as on the report's page, chooses that golden alone."""
    labels = [offer.label for offer in offers]
    chosen = set() if patterns else set(labels)
    for pattern in patterns:
        search = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.IGNORECASE).search
        if not (matching := [pattern] if pattern in labels else list(filter(search, labels))):
            raise ValueError(f"-k {pattern} matches none of the report's {wording.count(len(offers), 'golden')}")
        chosen.update(matching)
    return [offer for offer in offers if offer.label in chosen]


def _doubt_of_branch(tested: Commit | None, start: Path) -> str | None:
    """Why the report may hold another branch's change. A project outside git has no other branch."""
    if (head := Commit.checked_out(start)) is None:
        return None
    if tested is None:
        return f"the report names no commit, since git could not read one where it ran, and this checkout is at {head}"
    if not tested.belongs_with(head, start):
        return f"the report is of commit {tested}, which is not of the branch that is checked out, at {head}"
    return None


def _locate(ran: Module, proposal: Proposal, start: Path) -> Path:
    """The module here that ran there. A monorepo has several tests/test_model.py, so a like path is no proof."""
    projects = [folder for folder in (start, *start.parents) if any((folder / mark).exists() for mark in PROJECT_MARKS)]
    repository = repository_of(start)
    top = repository or next(iter(projects), start)
    if repository and ran.in_repository and (repository / ran.in_repository).is_file():
        # The writer refuses a proposal whose old golden differs, so a changed golden needs no other proof.
        found, is_certain = [repository / ran.in_repository], proposal.replaces is not None
    else:
        found = counterparts(ran.path, [start, *projects])
        is_certain = found == [Path(ran.path)]
    if not found:
        raise GoldenError(f"its module is not in the project at {top}")
    same = [path for path in found if is_certain or Module.of(path, top).source == ran.source]
    if len(same) != 1:
        raise GoldenError(
            f"{' or '.join(map(str, found))} may not be the module that ran, {ran.path}: "
            "run accept in that module's project, on the commit that was tested"
        )
    (module,) = same
    folders = [folder_of(module), *(place.folder for place in proposal.predecessors_of(module))]
    if not module.stem.strip(".") or not all(folder.resolve().is_relative_to(top) for folder in folders):
        raise GoldenError(f"its golden folder lies outside the project at {top}")
    return module
