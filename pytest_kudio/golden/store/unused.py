"""Finding the goldens that provably no test uses. What a run did not see proves nothing."""

from __future__ import annotations

import ast
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from .folder import Folder
from .paths import FOLDER, Place, folder_of, function_of

DEFINE_ANY_NAME = ("*", "globals", "setattr")  # With these, a module can make tests that its source does not name.


@dataclass
class ModuleRun:
    """What a run saw of one test module.

    `collected` maps each class chain that was collected without error ("" for the module) to all its
    children's names, selected or not. `used` has the golden names of each test that passed whole.
    """

    path: Path
    collected: dict[str, set[str]] = field(default_factory=dict)
    used: dict[str, set[str]] = field(default_factory=dict)

    def deleted(self) -> Iterator[Place]:
        """The entries of functions and classes that no longer exist."""
        is_deleted = cache(self._is_deleted)
        return (stored for stored in self._stored if is_deleted(function_of(stored.test)))

    def unchecked(self) -> Iterator[Place]:
        """Names and parameters that a living function did not use. An option or another machine may enable them."""
        passed_whole = cache(self._passed_whole)
        for stored in self._stored:
            if stored.test in self.used or passed_whole(function_of(stored.test)):
                yield stored

    def uncollected(self) -> Iterator[Place]:
        """Parameters that a living function did not have in this run, whichever of its cases were selected."""
        cases_of = cache(lambda function: set(self._cases(function.split("::"))))
        for stored in self._stored:
            function = function_of(stored.test)
            case = function.split("::")[-1] + stored.test.removeprefix(function)
            if cases_of(function) and case not in cases_of(function):
                yield stored

    def _cases(self, chain: list[str]) -> list[str]:
        return [child for child in self.collected.get("::".join(chain[:-1]), ()) if function_of(child) == chain[-1]]

    def _passed_whole(self, function: str) -> bool:
        cases = self._cases(chain := function.split("::"))
        return bool(cases) and all("::".join([*chain[:-1], case]) in self.used for case in cases)

    def _is_deleted(self, function: str) -> bool:
        chain = function.split("::")
        for depth in range(1, len(chain) + 1):
            if "::".join(chain[: depth - 1]) not in self.collected:
                return False
            if not self._cases(chain[:depth]):
                return not self._may_define(chain[:depth])
        return False

    def _may_define(self, chain: list[str]) -> bool:
        """A doctest, or a test under `if sys.platform == ...`, lives although this run did not collect it."""
        try:
            source = ast.parse(self.path.read_bytes())
        except (OSError, SyntaxError, ValueError):
            return True
        is_doctest = not chain[0].isidentifier() or (
            chain == [self.path.stem] and ">>>" in (ast.get_docstring(source) or "")
        )
        names = set(map(_name, ast.walk(source)))
        return is_doctest or not names.isdisjoint(DEFINE_ANY_NAME) or _defines(source, chain, names)

    @cached_property
    def _stored(self) -> list[Place]:
        """All but those that passed, whose files need not be read again."""
        return list(Folder(folder_of(self.path)).all(but={(t, name) for t, own in self.used.items() for name in own}))


def _name(node: ast.AST) -> str:
    """The name of a definition, an import or a variable, and nothing for other nodes."""
    return getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", "")


def _defines(scope: ast.AST, chain: list[str], module_names: set[str]) -> bool:
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
            if _name(node) == chain[0] or _defines(node, chain, module_names):
                return True
        elif node.name == chain[0]:
            may_inherit = getattr(node, "bases", ()) and chain[-1] in module_names
            if len(chain) == 1 or may_inherit or _defines(node, chain[1:], module_names):
                return True
    return False


def orphans(directory: Path) -> Iterator[Place]:
    """The entries of modules that were renamed or deleted."""
    stems = {path.stem for path in directory.iterdir() if not path.is_dir()}
    for folder in sorted((directory / FOLDER).glob("*")):
        if folder.name not in stems and not (directory / f"{folder.name}.py").exists():
            yield from Folder(folder).all()


def linked(entries: Iterable[Place], searched: Iterable[Path]) -> set[Place]:
    """The entries that lie behind a link, or that a link under `searched` leads to. Other modules may use them."""
    targets = set()
    for parent, folders, files in itertools.chain.from_iterable(map(os.walk, searched)):
        folders[:] = [name for name in folders if not name.startswith(".") and "pyvenv.cfg" not in files]
        names = folders + files if FOLDER in Path(parent).parts else {FOLDER}.intersection(folders)
        targets |= {Path(parent, name).resolve() for name in names if os.path.islink(Path(parent, name))}
    return {
        stored
        for stored in entries
        if (real := stored.file.resolve()) != stored.module.parent.resolve().joinpath(*stored.file.parts[-3:])
        or targets.intersection((real, *real.parents))
    }
