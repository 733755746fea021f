"""`diff`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..golden.review.revision_diff import compare_goldens
from ..golden.store.revisions import Repository
from ..report.review import as_markdown, as_text


def diff(arguments: Namespace) -> int:
    repository = Repository(Path.cwd())
    old, new = repository.at(arguments.revision), repository.working_tree()
    items = compare_goldens(old, new)
    problems = [problem for side in (new, old) for _, problem in sorted(side.problems.items())]
    print((as_markdown if arguments.markdown else as_text)(items, problems, arguments.revision))
    return bool(problems)
