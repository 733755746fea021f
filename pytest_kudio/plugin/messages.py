"""What pytest says of a failure, in short."""

from __future__ import annotations

import re

import pytest

MOST_CHARACTERS = 2000


def failure_message(report: pytest.TestReport | pytest.CollectReport) -> str:
    """The exception's own message, or else the end of the text, where a collection error has it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message[:MOST_CHARACTERS] if crash else report.longreprtext[-MOST_CHARACTERS:]
    return re.sub(r"\x1b\[[\d;]*m", "", text).strip()
