"""`accept`."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from pathlib import Path

from .. import wording
from ..golden.store import label
from ..report.accept import accept as accept_proposals
from ..report.accept import read_proposals


def accept(arguments: Namespace) -> int:
    proposals = read_proposals(Path(arguments.report))
    pattern = re.compile(".*".join(map(re.escape, arguments.k.split("*"))), re.IGNORECASE)
    chosen = [(paths, p) for paths, p in proposals if pattern.search(f"{''.join(paths[:1])}::{p.test} ({p.name})")]
    if arguments.k and not chosen:
        raise ValueError(
            f"-k {arguments.k} matches none of the report's {wording.count(len(proposals), 'proposed golden')}"
        )
    outcome = accept_proposals(chosen, Path.cwd())
    for path, proposal in outcome.written:
        verb = "recorded" if proposal.replaces is None else "changed"
        print(_printable(f"{verb} {label(path, proposal.test, proposal.name)}: {proposal.change}"))
    for error in outcome.errors:
        print(_printable(f"pytest-kudio: error: {error}"), file=sys.stderr)
    print(f"{len(outcome.written)} of {wording.count(len(chosen), 'proposed golden')} accepted")
    if not proposals:
        print("Only a test that fails on nothing but changed or missing goldens proposes them.")
    return bool(outcome.errors)


def _printable(text: str) -> str:
    """A downloaded report must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
