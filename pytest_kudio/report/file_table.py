"""A corpus's table for the page: each file against its golden, in the order that the record has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..corpus.rows import BASELINE
from ..results import Score
from .numbers import ScoreCells


@dataclass(frozen=True)
class FileRow:
    method: str
    name: str
    problem: str
    figures: tuple[ScoreCells, ...]  # There is one for each metric.
    shares: tuple[float, ...]  # Each loss is a share of its metric's largest change.


@dataclass(frozen=True)
class FileTable:
    metrics: tuple[str, ...]
    rows: tuple[FileRow, ...]

    @classmethod
    def of(cls, corpus: dict[str, Any]) -> FileTable:
        """From the table as results.json has it."""
        metrics = corpus["metrics"]
        figures = [_figures(metrics, row) for row in corpus["rows"]]
        largest = [max(abs(cell.loss) for cell in column) or 1 for column in zip(*figures, strict=True)]
        rows = [
            FileRow(
                row["method"],
                row["name"],
                row["problem"] or "",
                own,
                tuple(cell.loss / most for cell, most in zip(own, largest, strict=True)),
            )
            for row, own in zip(corpus["rows"], figures, strict=True)
        ]
        return cls(tuple(f"{m['label']} ({m['unit']})" if m["unit"] else m["label"] for m in metrics), tuple(rows))


def _figures(metrics: list[dict[str, str]], row: dict[str, Any]) -> tuple[ScoreCells, ...]:
    sides = zip(metrics, row["by_channel"]["values"], row["by_channel"]["golden"], strict=True)
    is_input = row["method"] == BASELINE  # Easier inputs are no gain.
    return tuple(
        ScoreCells.of(
            Score("", "", metric["unit"], now or (None,), "", golden, "" if is_input else metric["direction"])
        )
        for metric, now, golden in sides
    )
