"""`evaluate`."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ..corpus.evaluate import evaluate as evaluate_corpus
from ..corpus.pairing import Corpus
from ..corpus.rates import RETURN_AUDIO
from ..corpus.rows import OTHER_BASELINES
from ..corpus.source import JOINER
from ..results import to_json
from .flags import given, metric_keywords

_FLAGS = {
    r"\b(delay|match)='?(-?\w+(\.\d+)?)'?": r"--\1=\2",
    r"\blength_tolerance=": "--length-tolerance=",
    r"\b(inverted|permute|resample)=True": r"--\1",
    r"\binverted='auto'": "--any-polarity",
    re.escape(OTHER_BASELINES): ", or --no-baseline",
    re.escape(f" {RETURN_AUDIO}"): "",
    r" to evaluate\(\)": "",
}


def evaluate(arguments: Namespace) -> int:
    corpus, methods = _corpus(arguments), {}
    for method in arguments.method:
        name, _, folder = method.partition("=") if "=" in method else (Path(method).name, "", method)
        if name in methods:
            raise ValueError(f"two methods are named {name!r}: name each, as in --method NAME=FOLDER")
        methods[name] = _folders(folder)
    # The flags are checked before the work, which may take long.
    columns = corpus[0].columns if corpus else {}
    for column in arguments.by or ():
        if column.lower() not in columns:
            raise ValueError(f"--by {column}: the manifest's other columns are {', '.join(columns) or 'none'}")
    if arguments.csv and (
        Path(arguments.csv).resolve() in (Path(own or "-").resolve() for own in (arguments.reference, arguments.text))
        or not Path(arguments.csv).parent.is_dir()
    ):
        raise ValueError(f"--csv {arguments.csv} must be in a folder that exists, and must not be the manifest")
    keywords = given(arguments, ("metrics", "jobs", "inverted", "length_tolerance", "match", "transcribe", "permute"))
    keywords |= metric_keywords(arguments, arguments.metrics or ())  # No flag changes a metric that is a default.
    if arguments.text:
        keywords["text"] = Path(arguments.text)
    if arguments.delay:
        keywords["delay"] = _delays(arguments.delay, methods)
    if arguments.no_baseline:
        keywords["baseline"] = None
    evaluation = evaluate_corpus(corpus, methods, **keywords)
    rows = (replace(row, problem=row.problem and _with_flags(row.problem)) for row in evaluation.rows)
    evaluation = replace(evaluation, rows=tuple(rows))
    if arguments.csv:
        evaluation.to_csv(arguments.csv)
    if arguments.json:
        print(to_json({"summary": evaluation.summary(arguments.by), "per_file": evaluation.per_file()}, 2))
    else:
        print(evaluation.table(arguments.by))
    return any(row.problem is not None for row in evaluation.rows)


def _with_flags(problem: str) -> str:
    """A problem names keywords of `evaluate`, and here the user needs their flags."""
    for pattern, flag in _FLAGS.items():
        problem = re.sub(pattern, flag, problem)
    return problem


def _delays(flags: list[tuple[str, str | float]], methods: Collection[str]) -> dict[str, str | float]:
    """Each method's delay. One that is given without a name holds for the methods that have none of their own."""
    delays = dict(flags)
    if len(delays) < len(flags):
        raise ValueError("--delay is given twice for the same outputs: leave one out")
    if "" in delays and delays.keys() >= set(methods):
        raise ValueError("--delay without a name is the latency of no --method here: leave it out")
    return dict.fromkeys(methods, delays.pop("")) | delays if "" in delays else delays


def _folders(text: str) -> str | list[str]:
    """`s1+s2` names one folder for each channel."""
    parts = text.split(JOINER)
    return parts if not Path(text).exists() and any(part and Path(part).is_dir() for part in parts) else text


def _corpus(arguments: Namespace) -> Corpus | None:
    reference = None if arguments.reference == "-" else arguments.reference
    if reference is None and arguments.noisy is None:
        if arguments.key:
            raise ValueError("--key pairs outputs with a corpus: pass one, or leave --key out")
        return None
    if reference and Path(reference).is_file():
        if arguments.noisy or arguments.key:
            raise ValueError("a manifest pairs its files itself: leave out the noisy folder and --key")
        return Corpus.from_manifest(arguments.reference)
    try:
        return Corpus(
            reference and _folders(reference), arguments.noisy and _folders(arguments.noisy), key=arguments.key
        )
    except re.error as error:
        raise ValueError(f"--key is not a regular expression: {error}") from None
