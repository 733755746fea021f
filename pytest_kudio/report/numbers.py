"""How the report's tables show scores."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def joined(values: Iterable[float | None], sign: str = "") -> str:
    """One number for each channel."""
    return " / ".join("–" if value is None else f"{round(value, 3) + 0.0:{sign}.3f}" for value in values)


def changes(score: dict[str, Any]) -> list[float | None]:
    """Of each channel against its golden."""
    return [
        None if new is None or old is None else new - old
        for new, old in zip(score["values"], score["golden"], strict=False)
    ]
