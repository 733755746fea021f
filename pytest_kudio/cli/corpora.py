"""`evaluate`."""

from __future__ import annotations

import re
from argparse import Namespace
from pathlib import Path

from ..corpus.evaluate import evaluate as evaluate_corpus
from ..corpus.pairing import Corpus
from ..metrics.registry import MetricKeywords
from ..results import to_json

KEYWORDS = ("metrics", "jobs", "inverted", "length_tolerance", "match", *MetricKeywords.__annotations__)


def evaluate(arguments: Namespace) -> int:
    corpus, methods = _corpus(arguments), {}
    for method in arguments.method:
        name, _, folder = method.partition("=") if "=" in method else (Path(method).name, "", method)
        if name in methods:
            raise ValueError(f"two methods are named {name!r}: name each, as in --method NAME=FOLDER")
        methods[name] = folder
    # Before the work, which may take long.
    columns = corpus[0].columns if corpus else {}
    for column in arguments.by or ():
        if column.lower() not in columns:
            raise ValueError(f"--by {column}: the manifest's other columns are {', '.join(columns) or 'none'}")
    if arguments.csv and (
        Path(arguments.csv).resolve() == Path(arguments.reference or "-").resolve()
        or not Path(arguments.csv).parent.is_dir()
    ):
        raise ValueError(f"--csv {arguments.csv} must be in a folder that exists, and must not be the manifest")
    delays = dict(arguments.delay or ())
    delays = dict.fromkeys(methods, delays.pop("", 0)) | delays
    evaluation = evaluate_corpus(corpus, methods, delay=delays, **{name: getattr(arguments, name) for name in KEYWORDS})
    if arguments.csv:
        evaluation.to_csv(arguments.csv)
    if arguments.json:
        print(to_json({"summary": evaluation.summary(arguments.by), "per_file": evaluation.per_file()}, 2))
    else:
        print(evaluation.table(arguments.by))
    return any(row.problem is not None for row in evaluation.rows)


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
        return Corpus(reference, arguments.noisy, key=arguments.key)
    except re.error as error:
        raise ValueError(f"--key is not a regular expression: {error}") from None
