"""`pytest-kudio datasheet` and `pytest-kudio robust`, for a plugin file or a program."""

from __future__ import annotations

import argparse
import json
import shlex
from pathlib import Path
from typing import Any

from ..processors.cases import Case
from ..processors.datasheet import datasheet as measured
from ..processors.isolation import TIMEOUT_SECONDS, Runner
from ..processors.plugins import PLUGIN_SUFFIXES
from ..processors.processor import Processor
from ..processors.robust import CHECKS, robust_verdict
from ..text import failure_text
from .flags import given


def datasheet(arguments: argparse.Namespace) -> int:
    with Runner(_processor(arguments), arguments.timeout or TIMEOUT_SECONDS) as runner:
        sheet = runner(measured, arguments.sr)
    print(json.dumps(dict(sheet), indent=2) if arguments.json else sheet)
    return 0


def robust(arguments: argparse.Namespace) -> int:
    wanted = [check for check in CHECKS if check not in arguments.skip]
    result = robust_verdict(_processor(arguments), wanted, arguments.case, arguments.timeout, _as_flag).result
    print(failure_text(result))
    return 0 if result.passed else 1


def _as_flag(case: Case) -> str:
    return f"add --case {shlex.quote(json.dumps(case.as_dict()))}"


def _processor(arguments: argparse.Namespace) -> Processor:
    keywords: dict[str, Any] = given(arguments, ("channels", "rates"))
    parameters, settings = dict(arguments.parameter), dict(arguments.set)
    if Path(arguments.target[0]).suffix not in PLUGIN_SUFFIXES:
        # A value that is only set is a parameter with one choice.
        parameters = {name: [value] for name, value in settings.items()} | parameters
        keywords |= given(arguments, ["format"])
        return Processor.from_command(arguments.target, parameters=parameters, **keywords).at(**settings)
    if arguments.format or arguments.target[1:]:
        raise ValueError("a plugin takes no --format and no arguments: turn its knobs with --set NAME=VALUE")
    return Processor.from_plugin(arguments.target[0], parameters=parameters or None, **keywords).at(**settings)
