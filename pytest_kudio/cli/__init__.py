"""The command `pytest-kudio`. Exit status: 0 done, 1 a verdict against the input, 2 bad input."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..errors import DependencyError, GoldenError, KudioWarning


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pytest-kudio", description="Compare audio files, score a corpus, or review and accept goldens."
    )
    parser.add_argument("--version", action="version", version=f"pytest-kudio {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(module=module)
        if module == "pairs":
            sub.add_argument("reference")
            sub.add_argument("processed")
        if module in ("pairs", "corpora"):
            sub.add_argument(
                "--match",
                default="waveform",
                choices=("waveform", "spectrum", "content"),
                help="what the two sides share",
            )
            sub.add_argument("--resample", action="store_true", help="let the two sides have different rates")
            sub.add_argument("--json", action="store_true", help="print JSON")
        return sub

    align = command("align", "pairs", "measure delay and polarity; exit 1 for different recordings")
    align.add_argument("--metrics", action="store_true", help="add SI-SDR before and after lining up")
    score = command("score", "pairs", "score a pair as it is")
    command("explain", "pairs", "name the causes of a pair's difference")
    evaluate = command("evaluate", "corpora", "score methods on a corpus; exit 1 if a file cannot be scored")
    evaluate.add_argument("reference", nargs="?", help="a folder of references, or a CSV manifest; - for none")
    evaluate.add_argument("noisy", nargs="?", help="a folder of noisy inputs")
    evaluate.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="NAME=FOLDER",
        help="a method's outputs; may be repeated",
    )
    evaluate.add_argument("--key", metavar="REGEX", help="the part of a file's name that pairs it")
    evaluate.add_argument("--by", action="append", metavar="COLUMN", help="group the means by a manifest column")
    evaluate.add_argument("--jobs", type=int, help="processes (default: all cores)")
    evaluate.add_argument("--csv", metavar="FILE", help="write each file's scores")
    evaluate.add_argument(
        "--delay",
        action="append",
        type=delay,
        metavar="[NAME=]SAMPLES",
        help="the latency of all outputs or of one method's, or 'auto'",
    )
    evaluate.add_argument("--inverted", action="store_true", help="the outputs are inverted on purpose")
    evaluate.add_argument("--length-tolerance", type=int, default=0, metavar="SAMPLES")
    for sub in (score, evaluate):
        sub.add_argument("--metrics", nargs="+", action="extend", metavar="NAME", help="such as si_sdr stoi pesq")
        sub.add_argument("--pesq-mode", default="auto", choices=("auto", "nb", "wb"))
        sub.add_argument("--pesq-scale", default="lqo", choices=("lqo", "raw"))
        sub.add_argument("--pesq-split", action="store_true", help="score a long clip as a mean of pieces")
        sub.add_argument("--backend", choices=("builtin", "reference"))
    accept = command("accept", "goldens", "take the goldens that a report proposes into the project here")
    accept.add_argument("report", metavar="DIR", help="the folder that --kudio-report wrote")
    accept.add_argument(
        "-k", metavar="PATTERN", default="", help="only tests whose id holds this text; * is a wildcard"
    )
    accept.add_argument(
        "--allow-worse", "--kudio-allow-worse", action="store_true", help="take losses under no_worse or on_average too"
    )
    diff = command(
        "diff", "review", "list what the goldens say now against a git revision; exit 1 if one is unreadable"
    )
    diff.add_argument("revision", nargs="?", default="HEAD", metavar="REV", help="a commit or a branch (default: HEAD)")
    diff.add_argument("--markdown", action="store_true", help="print Markdown, for a pull request")
    return parser


def delay(text: str) -> tuple[str, str | float]:
    method, _, value = text.rpartition("=")
    return method, value if value == "auto" else float(value)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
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
        except BrokenPipeError:  # as after `| head`; Python would fail again when it flushes at the exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except (ValueError, OSError, GoldenError, DependencyError) as error:
            print("pytest-kudio: error:", *str(error).splitlines(), file=sys.stderr)
            return 2
    for warning in caught:
        print(f"pytest-kudio: warning: {warning.message}", file=sys.stderr)
    return status
