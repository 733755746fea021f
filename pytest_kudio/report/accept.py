"""Taking the goldens that a report proposes. A report is a download, so nothing in it is trusted."""

from __future__ import annotations

import base64
import json
import tempfile
from pathlib import Path
from typing import Any

from ..errors import GoldenError
from ..golden import folder_of, format, store
from ..golden.store import Proposal
from ..golden.waveforms import read_waveform
from .folder import FORMAT, SIGNATURE

PROJECT_MARKS = (".git", "pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini", "setup.py")


def read_proposals(folder: Path) -> list[tuple[list[str], Proposal]]:
    """Each with the ways to spell its test module's path."""
    path = folder / "proposals.json"
    try:
        document = json.loads(path.read_bytes())
        if document["generator"] != SIGNATURE or document["format"] != FORMAT:
            raise GoldenError(
                f"{path} has format {document['format']}, and this release reads {FORMAT}: upgrade pytest-kudio"
            )
        return [_checked(dict(fields)) for fields in document["proposals"]]
    except OSError as error:
        raise GoldenError(
            f"{path} cannot be read ({error.strerror}): pass the folder that --kudio-report wrote"
        ) from None
    except (ValueError, KeyError, TypeError) as error:
        raise GoldenError(f"{path} is damaged ({error}): download the report again") from None


def _checked(fields: dict[str, Any]) -> tuple[list[str], Proposal]:
    spellings, proposal = list(fields.pop("module")), Proposal(**fields)
    if not all(
        isinstance(text, str) for text in (*spellings, proposal.function, proposal.test, proposal.name, proposal.change)
    ):
        raise ValueError("a name is not text")
    format.check_entry(proposal.entry)
    format.serialise({proposal.test: {proposal.name: proposal.entry}})
    if (proposal.entry["kind"] == "audio") != (proposal.waveform is not None):
        raise ValueError("a waveform is missing, or has no entry")
    if proposal.waveform is not None:
        if proposal.entry["file"].partition(".")[0] != format.slug(proposal.function):
            raise ValueError("a waveform is named after another test")
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, proposal.entry["file"])).write_bytes(base64.b64decode(proposal.waveform))
            read_waveform(path, proposal.entry["sr"])
    return spellings, proposal


def accept(proposals: list[tuple[list[str], Proposal]], start: Path) -> store.Outcome:
    """Into the project that `start` is, or lies in."""
    start = start.resolve()
    projects = [folder for folder in (start, *start.parents) if any((folder / mark).exists() for mark in PROJECT_MARKS)]
    located, errors = [], []
    for spellings, proposal in proposals:
        modules = (
            base / spelling
            for base in (start, *projects[:1])
            for spelling in spellings
            if _is_module_under(base / spelling, base)
        )
        if module := next(modules, None):
            located.append((module, proposal))
        else:
            errors.append(
                f"{proposal.test} is left out: its module {''.join(spellings[:1])} is not in the project at {start}"
            )
    outcome = store.apply(located)
    outcome.errors += errors
    return outcome


def _is_module_under(module: Path, base: Path) -> bool:
    if not (
        module.suffix == ".py"
        and module.stem.strip(".")
        and module.is_file()
        and module.parent.resolve().is_relative_to(base)
    ):
        return False
    return folder_of(module).resolve() == folder_of(module.parent.resolve() / module.name)  # no link leads away
