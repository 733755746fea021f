"""A run's check records, kept until the report is written."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import Any

from ..results import to_json
from .records import FinishedTest

HELD_CHARACTERS = 400_000_000  # of encoded audio: about what fills the report's own limit


class Gathering:
    """Audio is kept for the first failures by test id, so the report does not depend on the order of the run."""

    def __init__(self) -> None:
        self._tests: dict[str, FinishedTest] = {}
        self._held: dict[tuple[str, int], int] = {}  # each excerpt's size, by test and position
        self._shed: set[tuple[str, int]] = set()

    def add(self, nodeid: str, test: FinishedTest) -> None:
        if nodeid in self._tests:  # a rerun
            self._held = {key: size for key, size in self._held.items() if key[0] != nodeid}
        self._tests[nodeid] = replace(test, unsettled=())
        for position, check in enumerate(test.checks):
            if check.excerpt and test.outcome == "failed":
                self._held[nodeid, position] = sum(map(len, check.excerpt["signals"].values()))
            else:
                check.excerpt = None
        while self._held and (
            sum(self._held.values()) > HELD_CHARACTERS or (self._shed and max(self._held) >= min(self._shed))
        ):
            nodeid, position = last = max(self._held)
            self._tests[nodeid].checks[position].excerpt = None
            self._shed.add(last)
            del self._held[last]

    def as_json(self) -> list[dict[str, Any]]:
        """The checks, failures first and then by test id. An `excerpt` of None was left out for size."""
        checks = []
        for nodeid, test in sorted(self._tests.items()):
            for position, check in enumerate(test.checks):
                outcome = "passed" if check.result.passed else "failed" if test.outcome == "failed" else "expected"
                checks.append(json.loads(to_json(asdict(check.result))) | {"test": nodeid, "outcome": outcome})
                if check.excerpt or (nodeid, position) in self._shed:
                    checks[-1]["excerpt"] = check.excerpt
        return sorted(checks, key=lambda check: check["outcome"] != "failed")
