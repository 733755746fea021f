"""Taking the goldens that a report proposes, each beside the module that proposed it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import GoldenError
from ..golden.store import paths, writer
from ..golden.store.paths import counterparts, folder_of, repository_of
from .proposals import Module, Offer

PROJECT_MARKS = (".git", "pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini", "setup.py")


@dataclass
class Accepted:
    """A line for each golden."""

    taken: list[str] = field(default_factory=list)
    expected: list[str] = field(default_factory=list)  # left alone, as their tests intend
    errors: list[str] = field(default_factory=list)


def accept(offers: list[Offer], start: Path, allow_worse: bool) -> Accepted:
    """Into the project that `start` is, or lies in."""
    start, accepted, located = start.resolve(), Accepted(), []

    def label(module: Path, golden: writer.Proposal) -> str:
        return paths.label(module, golden.test, golden.name, start)

    for offer in offers:
        golden, reason = offer.golden, offer.golden.obstacle
        if golden.proposal:
            try:
                located.append((_locate(offer.module, golden.proposal, start), golden.proposal))
                continue
            except GoldenError as error:
                reason = str(error)
        name = paths.label(start / offer.module.name, golden.test, golden.name, start)
        (accepted.expected if golden.expected else accepted.errors).append(f"{name} is left alone, because {reason}")
    applied = writer.apply(located, allow_worse=allow_worse)
    accepted.taken += [
        f"{'changed' if p.replaces else 'recorded'} {label(m, p)}: {p.change}" for m, p in applied.written
    ]
    accepted.taken += [f"already accepted {label(m, p)}" for m, p in applied.present]
    accepted.errors += [f"{label(m, p)} is left alone, because {reason}" for m, p, reason in applied.refused]
    accepted.errors += applied.errors
    return accepted


def _locate(ran: Module, proposal: writer.Proposal, start: Path) -> Path:
    """A monorepo has many a tests/test_model.py, so a matching end of the path is not proof enough."""
    projects = [folder for folder in (start, *start.parents) if any((folder / mark).exists() for mark in PROJECT_MARKS)]
    repository = repository_of(start)
    top = repository or next(iter(projects), start)
    if repository and ran.in_repository and (repository / ran.in_repository).is_file():
        # The golden that it replaces is a second witness, which the store checks.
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
    if not module.stem.strip(".") or not folder_of(module).resolve().is_relative_to(top):
        raise GoldenError(f"its golden folder lies outside the project at {top}")
    return module
