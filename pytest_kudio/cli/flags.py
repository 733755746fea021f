"""The command's flags, and the keywords that they become. A flag is honoured or refused, never ignored."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterable
from typing import Any, NoReturn

from .. import __version__, wording
from ..metrics.hookspec import BACKENDS

# The metrics that each flag changes.
METRIC_FLAGS = {
    "pesq_mode": ("pesq",),
    "pesq_scale": ("pesq",),
    "pesq_split": ("pesq",),
    "backend": ("stoi", "estoi", "sdr"),
}
# The parser names them itself, so that --help loads no numpy.
ROBUST_CHECKS = ("finite", "blocks", "state", "tail", "rates", "automation")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="pytest-kudio",
        description="Compare audio files, score a corpus, test a plugin or a program, or review goldens.",
    )
    top.add_argument("--version", action="version", version=f"pytest-kudio {__version__}")
    commands = top.add_subparsers(dest="command", required=True)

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
    evaluate.add_argument("noisy", nargs="?", help="a folder of noisy inputs; A+B joins folders of channels, anywhere")
    evaluate.add_argument(
        "--method",
        action="append",
        default=[],
        metavar="NAME=FOLDER",
        help="a method's outputs; may be repeated",
    )
    evaluate.add_argument("--text", metavar="CSV", help="what each clip says, in the columns name and text; adds wer")
    evaluate.add_argument("--transcribe", metavar="MODEL", help="the recogniser of wer: a name on the hub, or a folder")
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
    evaluate.add_argument("--inverted", action="store_true", default=None, help="the outputs are inverted on purpose")
    evaluate.add_argument(
        "--any-polarity", action="store_const", const="auto", dest="inverted", help="each channel may be inverted"
    )
    evaluate.add_argument("--permute", action="store_true", default=None, help="channels are sources, in any order")
    evaluate.add_argument("--no-baseline", action="store_true", help="do not score the noisy inputs")
    evaluate.add_argument("--length-tolerance", type=int, metavar="SAMPLES")
    for sub in (score, evaluate):
        sub.add_argument("--metrics", nargs="+", action="extend", metavar="NAME", help="such as si_sdr stoi pesq")
        sub.add_argument("--pesq-mode", choices=("auto", "nb", "wb"))
        sub.add_argument("--pesq-scale", choices=("lqo", "raw"))
        sub.add_argument(
            "--pesq-split", action="store_true", default=None, help="score a long clip as a mean of pieces"
        )
        sub.add_argument("--backend", choices=BACKENDS)
    accept = command("accept", "accept", "take the goldens that a report proposes into the project here")
    accept.add_argument("report", metavar="DIR", help="the folder that --kudio-report wrote")
    accept.add_argument(
        "-k",
        action="append",
        default=[],
        metavar="PATTERN",
        help="only tests whose id holds this text; * is a wildcard; may be repeated",
    )
    accept.add_argument("--force", action="store_true", help="take a report of another branch too")
    accept.add_argument(
        "--allow-worse", "--kudio-allow-worse", action="store_true", help="take losses under no_worse or on_average too"
    )
    diff = command("diff", "diff", "list what the goldens say now against a git revision; exit 1 if one is unreadable")
    diff.add_argument("revision", nargs="?", default="HEAD", metavar="REV", help="a commit or a branch (default: HEAD)")
    diff.add_argument("--markdown", action="store_true", help="print Markdown, for a pull request")
    sheet = command("datasheet", "processors", "measure a plugin file or a program that pipes raw PCM")
    sheet.add_argument("--sr", type=int, default=48000, help="the sample rate (default: 48000)")
    sheet.add_argument("--json", action="store_true", help="print JSON")
    sheet.set_defaults(parameter=[], rates=None)
    robust = command("robust", "processors", "search a plugin file or a program for faults; exit 1 if it has any")
    robust.add_argument(
        "--parameter",
        action="append",
        default=[],
        type=parameter,
        metavar="NAME=LOW:HIGH",
        help="a range, or choices as NAME=A,B,C; may be repeated; replaces a plugin's own",
    )
    robust.add_argument("--rates", type=rates, metavar="HZ,HZ", help="default: six from 8 to 192 kHz")
    robust.add_argument("--skip", action="append", default=[], choices=ROBUST_CHECKS, help="may be repeated")
    robust.add_argument("--case", type=json.loads, metavar="JSON", help="repeat one case, as a failure prints it")
    for sub in (sheet, robust):
        sub.add_argument("target", nargs="+", metavar="PLUGIN | -- COMMAND", help="a command may hold {sr} and {NAME}")
        sub.add_argument("--set", action="append", default=[], type=setting, metavar="NAME=VALUE", help="turn a knob")
        sub.add_argument("--channels", type=int, help="inputs (default: 1 for a program, 2 for a plugin that takes 2)")
        sub.add_argument("--format", help="what a program pipes: f32le (default), f64le, s16le or s32le")
        sub.add_argument("--timeout", type=seconds, metavar="SECONDS", help="after this it hangs (default: 60)")
    return top


def setting(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    return name, _plain(value)


def parameter(text: str) -> tuple[str, Any]:
    name, values = text.split("=", 1)
    return name, tuple(map(float, values.split(":"))) if ":" in values else list(map(_plain, values.split(",")))


def rates(text: str) -> list[int]:
    return list(map(int, text.split(",")))


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _plain(text: str) -> Any:
    """A number, true or false, or else the text itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def delay(text: str) -> tuple[str, str | float]:
    method, _, value = text.rpartition("=")
    return method, value if value == "auto" else float(value)


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """A flag that is left out is no keyword, so that the function's own default holds."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def metric_keywords(arguments: argparse.Namespace, metrics: Iterable[str]) -> dict[str, Any]:
    """Raises ValueError for a flag that changes none of these metrics."""
    keywords, scored = given(arguments, METRIC_FLAGS), set(metrics)
    for name in keywords:
        if scored.isdisjoint(METRIC_FLAGS[name]):
            flag, changed = "--" + name.replace("_", "-"), wording.listed(METRIC_FLAGS[name])
            raise ValueError(f"{flag} changes only {changed}, which --metrics does not name: leave {flag} out")
    return keywords | {"resample": arguments.resample}
