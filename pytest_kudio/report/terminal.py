"""Text for a terminal: the lines at the end of a pytest run, and commands for the user to paste."""

from __future__ import annotations

import math
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from .. import wording
from ..golden.explain.metric_change import MetricChange
from ..golden.store.git import ignored_goldens
from ..golden.store.paths import FOLDER, shown, with_name
from ..results import Score, channel_mean
from .records import FinishedTest

MOST_NAMED_FILES = 3
GIST_CHARACTERS = 200

SummaryLine = tuple[str, str]  # This is the text and its colour. A red line fails the run.


def printable(text: str) -> str:
    """Escape control characters, so that a test id or a downloaded report cannot steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def gist(test: str, message: str) -> str:
    """An error's first words. A module that could not be collected has them in its last line."""
    first, _, rest = message.partition("\n")
    if "::" not in test:
        return message.rpartition("\n")[2]
    # Some messages, such as numpy's, start on the line below the exception's name.
    return " ".join(f"{first} {rest}".split())[:GIST_CHARACTERS] if first.rstrip().endswith(":") else first


def listing(state: str, goldens: list[str], colour: str, most: int | None = None) -> list[SummaryLine]:
    items = sorted(goldens)[:most]
    if len(items) < len(goldens):
        items.append(f"and {len(goldens) - len(items)} more (-v lists all)")
    heading = f"{wording.count(len(goldens), 'golden')} {state}:"
    return [(heading, colour), *((f"  {printable(item)}", "") for item in items)] if goldens else []


def ignored_by_git(modules: Iterable[Path], start: Path) -> list[SummaryLine]:
    """A warning, if a golden file of these test modules would be missing from the next commit."""
    if not (ignored := ignored_goldens(modules)):
        return []
    heading = f"Git ignores {wording.count(len(ignored), 'golden file')}, which CI and other checkouts will lack:"
    files = [printable(f"  {shown(path, start)}: by {rule}") for path, rule in sorted(ignored.items())]
    advice = f"Put !{FOLDER}/ and !**/{FOLDER}/** on two lines at the end of .gitignore, or use git add --force."
    return [(heading, "yellow"), *((line, "") for line in files), (advice, "yellow")]


class ClipScores:
    """The scores of tests that are parametrised over a corpus's files, and the notes of goldens that passed."""

    def __init__(self) -> None:
        self._tests: dict[str, dict[str, list[tuple[str, Score]]]] = defaultdict(dict)
        self._remarks: dict[str, tuple[str, ...]] = {}

    def add(self, nodeid: str, test: FinishedTest) -> None:
        if test.remarks:
            self._remarks[nodeid] = test.remarks
        if (clip := test.clip) is None:
            return
        function, _, case = nodeid.partition("[")
        # Other parameters, such as the method, each get their own line.
        others = case.removesuffix("]").replace(clip, "", 1).strip("-") if clip in case else ""
        self._tests[f"{function}[{others}]" if others else function][clip] = [
            (check.result.name, score) for check in test.checks for score in check.result.scores
        ]

    def lines(self) -> Iterator[str]:
        for test, remarks in sorted(self._remarks.items()):
            yield from (f"{test} passed, with a note:", *(f"  {remark}" for remark in remarks))
        for test, clips in sorted(self._tests.items()):
            by_metric: dict[tuple[str, str], dict[str, Score]] = defaultdict(dict)
            for clip, scores in sorted(clips.items()):
                for name, score in scores:
                    by_metric[name, score.label][clip] = score
            if by_metric:
                yield f"{test}, over {wording.count(len(clips), 'file')}:"
            for (name, label), by_clip in by_metric.items():
                yield f"  {with_name(label, name)}: {_describe(by_clip, len(clips))}"


def _describe(scores: dict[str, Score], files: int) -> str:
    first = next(iter(scores.values()))
    old, new = ({clip: _finite(getattr(own, side)) for clip, own in scores.items()} for side in ("golden", "values"))
    own = MetricChange(first.metric, None, first.direction, old, new, method=first.label)
    scored = len(own.files or scores)
    text = f"mean {own.means[1] or 0:.4g} {first.unit}".rstrip() + f" of {scored} scored" * (scored < files)
    if any(change.difference for change in own.files.values()):
        text += f", {own.shift.describe(first.unit)}"
        worst = [f"{clip} ({change.difference:+.3g})" for clip, change in own.files.items()]
    else:
        values = {clip: channel_mean(new[clip]) or 0.0 for clip in new}
        ranked = sorted(values, key=lambda clip: values[clip] if first.direction == "higher" else -values[clip])
        worst = [f"{clip} ({values[clip]:.4g})" for clip in ranked]
    return f"{text}; worst: {', '.join(worst[:MOST_NAMED_FILES])}"


def _finite(values: tuple[float | None, ...]) -> tuple[float | None, ...]:
    return tuple(value if value is not None and math.isfinite(value) else None for value in values)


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
