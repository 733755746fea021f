"""Commands for the user to paste into a shell."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from ..golden.store.paths import shown


def pytest_command(module: Path, test: str, start: Path, *flags: str) -> str:
    if "[" in shown(module.parent, start):  # pytest takes a bracket in a path for the start of a parameter id
        return f"(cd {argument(shown(module.parent, start))} && {pytest_command(module, test, module.parent, *flags)})"
    return " ".join(["pytest", argument(f"{shown(module, start)}::{test}"), *flags])


def accept_command(report: Path, start: Path) -> str:
    return f"pytest-kudio accept {argument(shown(report, start))}"


def argument(path: str) -> str:
    if path.startswith(("-", "@")):  # it would be read as an option, or as a file of options
        path = os.path.join(os.curdir, path)
    if os.name != "nt":
        return shlex.quote(path)
    return path if re.fullmatch(r"[\w.:/\\-]+", path) else '"' + path.replace('"', r"\"") + '"'
