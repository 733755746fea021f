"""A corpus's table for the page: each file against its golden, the worst first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..results import Score
from .gathering import natural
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
        figures = [
            tuple(
                ScoreCells.of(Score("", "", metric["unit"], (value,), "", (golden,), metric["direction"]))
                for metric, value, golden in zip(metrics, row["values"], row["golden"], strict=True)
            )
            for row in corpus["rows"]
        ]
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
        rows.sort(
            key=lambda row: (not row.problem, not any(row.shares), -sum(row.shares), row.method, natural(row.name))
        )
        return cls(tuple(f"{m['label']} ({m['unit']})" if m["unit"] else m["label"] for m in metrics), tuple(rows))
