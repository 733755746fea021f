"""Records as aligned text and as CSV."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


def plain_table(lines: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < text_columns else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )


def csv_text(records: Sequence[Record]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow([_cell(key, "name") for key in records[0]])
    writer.writerows([_cell(value, key) for key, value in record.items()] for record in records)
    return buffer.getvalue()


def _cell(value: Any, key: str) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return "" if value is None or math.isnan(value) else value
    is_number = key not in ("name", "method") and re.fullmatch(r"[-+]?\d+([.,]\d+)?", value)
    return "'" + value if re.match(r"\s*[-+=@]|[\t\r]", value) and not is_number else value
