"""`Evaluation`: the rows of `evaluate`, as tables."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from .. import wording
from ..errors import require
from ..metrics.record import Metric
from ..results import channel_mean
from .outputs import Outputs
from .rows import BASELINE, Row
from .tables import Record, csv_text, plain_table

MOST_PROBLEMS = 10  # A table lists this many, and counts the rest.
_OWN_COLUMNS = ("method", "problem", "problems", "files", "left_out")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Every method's scores on every clip. Printing it gives the summary, and what could not be scored."""

    rows: tuple[Row, ...]
    metrics: list[Metric]
    methods: list[str]
    columns: Mapping[str, Mapping[str, str]]  # These are a manifest's other columns, by clip.
    outputs: Outputs = field(default_factory=Outputs, compare=False)

    def per_file(self) -> list[Record]:
        """`method`, `name`, each metric (NaN where a `problem` says why not), and its improvement over the baseline."""
        baseline = {row.name: self._scores([row]) for row in self.rows if row.method == BASELINE}
        return [
            {
                "method": row.method,
                "name": row.name,
                **{self._key(column): value for column, value in self.columns[row.name].items()},
                **self._against(self._scores([row]), baseline.get(row.name)),
                "problem": row.problem,
            }
            for row in self.rows
        ]

    def summary(self, by: str | Sequence[str] | None = None) -> list[Record]:
        """Each method's means, for each value of the manifest columns `by`.

        They cover the `files` that every method has scores for. `left_out` counts the others, and `problems` the
        files on which this method lacks a score. A metric that ran on fewer files says how many in `<metric>_files`.
        """
        columns = [column.lower() for column in ([by] if isinstance(by, str) else by or [])]
        known = next(iter(self.columns.values()))
        if columns and not known:
            raise ValueError("only a manifest has columns to group by")
        if unknown := [column for column in columns if column not in known]:
            raise ValueError(wording.unknown("manifest column", unknown[0], known))
        unscored = {metric.name: self._left_out(metric) for metric in self.metrics}
        left_out = set.intersection(*unscored.values()) if unscored else set()
        groups: dict[tuple[str, ...], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows:
            groups[tuple(self.columns[row.name][column] for column in columns)][row.method].append(row)
        records = []
        for group in sorted(groups, key=lambda values: [_numbers_first(value) for value in values]):
            baseline = None
            for method, rows in groups[group].items():
                shared = [row for row in rows if row.name not in left_out and row.snapshot]
                covered = {
                    m: [r for r in shared if m in r.scores and r.name not in lost] for m, lost in unscored.items()
                }
                means = {name: self._scores(own)[name] for name, own in covered.items()}
                baseline = means if method == BASELINE else baseline
                counts = {
                    "files": len(shared),
                    "left_out": len(rows) - len(shared),
                    "problems": sum(r.problem is not None for r in rows),
                }
                counts |= {f"{m}_files": len(own) for m, own in covered.items() if unscored[m] != left_out}
                keys = dict(zip(map(self._key, columns), group, strict=True))
                records.append({"method": method, **keys, **counts, **self._against(means, baseline)})
        return records

    def to_csv(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        summary: bool = False,
        by: str | Sequence[str] | None = None,
    ) -> str:
        """The per-file table, or the summary, as CSV text, which is also written to `path` if one is given."""
        text = csv_text(self.summary(by) if summary or by else self.per_file())
        if path is not None:
            # Excel takes a file for UTF-8 only if it has a byte order mark.
            Path(path).write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig", "backslashreplace"))
        return text

    def to_pandas(self, *, summary: bool = False, by: str | Sequence[str] | None = None) -> Any:
        """The per-file table, or the summary, as a DataFrame."""
        return require("pandas", "to_pandas").DataFrame(self.summary(by) if summary or by else self.per_file())

    def table(self, by: str | Sequence[str] | None = None) -> str:
        """The summary as text, with each improvement in brackets, and then the problems."""
        records = self.summary(by)
        keys = list(records[0])[: list(records[0]).index("files")]
        header = [*keys, "files", *(f"{m.title} ({m.unit})" if m.unit else m.title for m in self.metrics)]
        lines = [
            [
                *(record[key] for key in keys),
                f"{record['files']} of {record['files'] + record['left_out']}",
                *(_cell(record, m) for m in self.metrics),
            ]
            for record in records
        ]
        problems = [f"{row.method}, {row.name}: {row.problem}" for row in self.rows if row.problem is not None]
        text = [plain_table([header, *lines], len(keys))]
        if problems:
            text += ["", f"{wording.count(len(problems), 'output')} could not be scored:", *problems[:MOST_PROBLEMS]]
        if len(problems) > MOST_PROBLEMS:
            text.append(f"and {len(problems) - MOST_PROBLEMS} more")
        return "\n".join(text)

    def __repr__(self) -> str:
        return self.table()

    def _left_out(self, metric: Metric) -> set[str]:
        """The files that some method has no score for. One that fails everywhere must not empty the others' means."""
        working = {row.method for row in self.rows if metric.name in row.scores}
        return {
            row.name for row in self.rows if metric.name not in row.scores and (row.method in working or not working)
        }

    def _scores(self, rows: list[Row]) -> dict[str, float]:
        values = {
            m.name: [v for row in rows if (v := channel_mean(row.scores.get(m.name, ()))) is not None]
            for m in self.metrics
        }
        return {name: fmean(found) if found else math.nan for name, found in values.items()}

    def _against(self, scores: dict[str, float], baseline: dict[str, float] | None) -> dict[str, float]:
        if not baseline:
            return scores
        return scores | {f"{m.name}_improvement": m.gain(scores[m.name], baseline[m.name]) for m in self.metrics}

    def _key(self, column: str) -> str:
        """A manifest's column keeps its name, unless a table has one of that name already."""
        of_metrics = [metric.name + end for metric in self.metrics for end in ("", "_improvement", "_files")]
        return f"manifest_{column}" if column in (*_OWN_COLUMNS, *of_metrics) else column


def _cell(record: Record, metric: Metric) -> str:
    value, gain = record[metric.name], record.get(f"{metric.name}_improvement", math.nan)
    if math.isnan(value):
        return "-"
    shown = "" if math.isnan(gain) or record["method"] == BASELINE else f" ({metric.format(gain, '+', unit=False)})"
    files = record.get(f"{metric.name}_files", record["files"])
    return metric.format(value, unit=False) + shown + (f" of {files}" if files != record["files"] else "")


def _numbers_first(value: str) -> tuple[float, str]:
    try:
        return float(value), value
    except ValueError:
        return math.inf, value
