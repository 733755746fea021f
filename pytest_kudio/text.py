"""Findings and failures as about ten lines of text."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from .findings import Finding
from .results import CheckResult

MOST_FINDINGS = 6
BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-:=+*#"


def failure_text(result: CheckResult) -> str:
    return text(result.headline, result.findings, result.timeline, result.timeline_end, result.notes)


def text(headline: str, findings: Sequence[Finding], timeline: Sequence[float], end: str, notes: Sequence[str]) -> str:
    rows = [(f.kind, f.message + (f" (undone: {f.undone})" if f.undone else "")) for f in findings[:MOST_FINDINGS]]
    if rest := findings[MOST_FINDINGS:]:
        rows.append(("more", f"{len(rest)} not shown: {', '.join(dict.fromkeys(f.kind for f in rest))}"))
    if timeline:
        bars = _bars()
        picture = "".join(bars[min(int(level * len(bars)), len(bars) - 1)] for level in timeline)
        rows.append(("error", f"0 |{picture}| {end}"))
    width = max((len(label) for label, _ in rows), default=0)
    lines = [f"{label:{width}}  {message}" for label, message in rows]
    return "\n  ".join([headline, *lines, *notes])


def _bars() -> str:
    # The real stream, because pytest's capture always claims UTF-8.
    encoding = getattr(sys.__stdout__, "encoding", None) or "ascii"
    return BARS if len(BARS.encode(encoding, "ignore")) >= len(BARS) else ASCII_BARS
