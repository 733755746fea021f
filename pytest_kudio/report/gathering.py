"""A run's check records, kept until the report is written."""

from __future__ import annotations

from typing import Any

HELD_CHARACTERS = 400_000_000  # of encoded audio: about what fills the report's own limit


class Gathering:
    """Audio is kept for the first failures by test id, so the report does not depend on the order of the run."""

    def __init__(self) -> None:
        self._tests: dict[str, list[dict[str, Any]]] = {}
        self._held: dict[tuple[str, int], int] = {}
        self._cutoff: tuple[str, int] | None = None

    def add(self, nodeid: str, checks: list[dict[str, Any]], test_failed: bool) -> None:
        for position in range(len(self._tests.get(nodeid, ()))):  # a rerun
            self._held.pop((nodeid, position), None)
        self._tests[nodeid] = checks
        for position, check in enumerate(checks):
            check.update(test=nodeid, outcome="passed" if check["passed"] else "failed" if test_failed else "expected")
            if check["outcome"] != "failed":
                check.pop("excerpt", None)
            elif "excerpt" in check:
                self._held[nodeid, position] = sum(map(len, check["excerpt"]["signals"].values()))
                self._shed()

    def _shed(self) -> None:
        while self._held and (
            sum(self._held.values()) > HELD_CHARACTERS or (self._cutoff and max(self._held) >= self._cutoff)
        ):
            nodeid, position = last = max(self._held)
            self._cutoff = min(last, self._cutoff or last)
            self._tests[nodeid][position]["excerpt"] = None
            del self._held[last]

    def checks(self) -> list[dict[str, Any]]:
        """Failures first, and then by test id."""
        ordered = [check for _, checks in sorted(self._tests.items()) for check in checks]
        return sorted(ordered, key=lambda check: check["outcome"] != "failed")
