"""Keeping a failure's place in the user's code, to raise it when the test has ended."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
from types import FrameType, TracebackType

RUNNERS = ("_pytest", "pluggy", "unittest", "asyncio")


def caller_traceback() -> TracebackType | None:
    """From the test down to its call of this package. None if the test may be catching the failure on purpose."""
    traceback = None
    frame: FrameType | None = sys._getframe()
    while frame and (package := frame.f_globals.get("__name__", "").partition(".")[0]) not in RUNNERS:
        if package != "pytest_kudio":
            if any(frame.f_lineno in lines for lines in _catching_lines(frame.f_code.co_filename)):
                return None
            traceback = TracebackType(traceback, frame, frame.f_lasti, frame.f_lineno)
        frame = frame.f_back
    return traceback if frame else None  # a thread of the test's own has no runner above it


@functools.cache
def _catching_lines(filename: str) -> list[range]:
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(filename)))))
    except SyntaxError:
        return []
    blocks: list[ast.Try | ast.With] = [node for node in nodes if isinstance(node, ast.Try) and node.handlers]
    for node in nodes:
        if isinstance(node, ast.With) and any(
            word in ast.unparse(item).lower() for item in node.items for word in ("raises", "suppress")
        ):
            blocks.append(node)
    return [range(block.lineno, (block.body[-1].end_lineno or 0) + 1) for block in blocks]
