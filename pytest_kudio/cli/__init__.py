"""The command `pytest-kudio`. Exit status: 0 done, 1 a verdict against the input, 2 bad input."""

from __future__ import annotations

import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from ..errors import DependencyError, GoldenError, KudioWarning
from .flags import parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    if isinstance(getattr(arguments, "metrics", None), list):
        arguments.metrics = [name for names in arguments.metrics for name in names.split(",")]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    run = getattr(importlib.import_module(f".{arguments.module}", __name__), arguments.command)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KudioWarning)
        try:
            status = int(run(arguments))
            sys.stdout.flush()
        except BrokenPipeError:  # This follows `| head`. Python would fail again when it flushes at the exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except (ValueError, OSError, GoldenError, DependencyError) as error:
            print("pytest-kudio: error:", *str(error).splitlines(), file=sys.stderr)
            return 2
    for warning in caught:
        print(f"pytest-kudio: warning: {warning.message}", file=sys.stderr)
    return status
