"""`diff`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..golden.store.revisions import Repository
from ..report.markdown import review_markdown
from ..report.review import Review


def diff(arguments: Namespace) -> int:
    repository = Repository(Path.cwd(), "diff")
    review = Review.of(repository.at(arguments.revision), repository.working_tree(), arguments.revision)
    print(review_markdown(review) if arguments.markdown else review.as_text())
    return bool(review.problems)
