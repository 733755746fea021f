"""Finding the goldens that provably no test uses. What a run did not see proves nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..errors import GoldenError
from . import FOLDER, folder_of, format
from .store import Stored


@dataclass
class ModuleRun:
    """What a run saw of one test module.

    `collected` maps each class chain that was collected without error ("" for the module) to all its
    children's names, selected or not. `used` has the golden names of each test that passed whole.
    """

    path: Path
    collected: dict[str, set[str]] = field(default_factory=dict)
    used: dict[str, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._dead_functions: dict[str, bool] = {}

    def unused(self) -> Iterator[Stored]:
        for path, test, name, entry in _entries(folder_of(self.path)):
            if name not in self.used[test] if test in self.used else self._is_gone(test):
                yield Stored(path, test, name, format.digest(entry))

    def _is_gone(self, test: str) -> bool:
        function = test.partition("[")[0]
        if function not in self._dead_functions:
            self._dead_functions[function] = self._has_no_other_case(function.split("::"))
        return self._dead_functions[function]

    def _has_no_other_case(self, chain: list[str]) -> bool:
        """Whether every case that this function still has passed whole."""
        for depth, name in enumerate(chain):
            parent = "::".join(chain[:depth])
            if parent not in self.collected:
                return False
            cases = [child for child in self.collected[parent] if child.partition("[")[0] == name]
            if not cases:  # a test or class under `if sys.platform == ...` is not collected here, but lives
                return not _is_defined(self._source, chain[: depth + 1])
        return all("::".join([*chain[:-1], case]) in self.used for case in cases)

    @cached_property
    def _source(self) -> ast.AST | None:
        try:
            return ast.parse(self.path.read_bytes())
        except (OSError, SyntaxError, ValueError):
            return None


def _is_defined(scope: ast.AST | None, chain: list[str]) -> bool:
    if scope is None or not chain:
        return True
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
            if node.name == chain[0] and _is_defined(node, chain[1:]):
                return True
        elif isinstance(node, (ast.alias, ast.Name)):
            if chain[0] == (node.asname or node.name if isinstance(node, ast.alias) else node.id):
                return True
        elif _is_defined(node, chain):
            return True
    return False


def orphans(directory: Path) -> Iterator[Stored]:
    """The entries of modules that were renamed or deleted."""
    stems = {path.stem for path in directory.iterdir() if not path.is_dir()}
    for folder in sorted((directory / FOLDER).glob("*")):
        if folder.name not in stems and not (directory / f"{folder.name}.py").exists() and not folder.is_symlink():
            yield from (Stored(path, test, name, format.digest(entry)) for path, test, name, entry in _entries(folder))


def _entries(folder: Path) -> Iterator[tuple[Path, str, str, format.Entry]]:
    for path in sorted(folder.glob("*.json")):
        try:
            tests = format.read(path)
        except GoldenError:
            continue  # the tests that use it fail, and say so
        yield from ((path, test, name, entry) for test, entries in tests.items() for name, entry in entries.items())
