"""`evaluate`: every method on every clip."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .. import wording
from ..compare.policy import Policy, ScoreKeywords, read_keywords, read_policy
from ..errors import CorpusError
from ..metrics import hookspec
from ..metrics.energy import SUPPRESSION
from ..metrics.record import Metric
from ..metrics.registry import MetricLike
from .evaluation import Evaluation
from .outputs import Outputs, new_spool
from .pairing import Corpus, Files
from .pool import run_here
from .remote import run_on
from .rows import BASELINE, ClipScorer, Function, Row, Task
from .source import Source
from .texts import Texts, texts_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Method: TypeAlias = Files | Function


def evaluate(
    corpus: Corpus | None,
    methods: Mapping[str, Method],
    *,
    metrics: MetricLike | Iterable[MetricLike] | None = None,
    text: Texts | None = None,
    baseline: Function | Literal["input"] | None = "input",
    jobs: int | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[ScoreKeywords],
) -> Evaluation:
    """Score each method, and the noisy input as `baseline`. Without a corpus, the methods' files are scored alone.

    A method is a folder, a list of files, or a function `(samples, sr) -> samples` of the noisy input (of the
    reference, in a corpus without one). Your functions run in this process, in order, unless there is an `executor`.
    `jobs` processes do the scoring: all cores by default. A pair that does not line up gets a `problem`, not a score.

    Where the input has other channels than the reference, its first one is the baseline of each. `baseline` may also
    be a function like a method's, or None for no baseline. A silent reference is scored by `suppression`.

    `text` is what each clip says: a list in the corpus's order, or a dict or a CSV file by name. It adds `wer`.
    """
    from tqdm import tqdm

    if not isinstance(corpus, Corpus | None) or not isinstance(methods, Mapping):
        raise TypeError("evaluate takes a Corpus, and a dict from each method's name to its folder, files or function")
    if jobs is not None and not (isinstance(jobs, numbers.Integral) and jobs >= 1):
        raise ValueError(f"jobs must be 1 or more, or None for all cores, not {jobs!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}")
    if not (baseline is None or callable(baseline) or (isinstance(baseline, str) and baseline == "input")):
        raise TypeError(f"baseline is a function (samples, sr) of the input, or None for no baseline, not {baseline!r}")
    if callable(baseline) and not (corpus and corpus[0].noisy_source is not None):
        raise TypeError("baseline= is a function of the noisy input, and this corpus has none: leave it out")
    if corpus is None:
        if any(map(callable, methods.values())):
            raise TypeError("a function needs inputs: pass Corpus(None, noisy), or the method's files")
        methods = {name: list(files) if isinstance(files, Iterator) else files for name, files in methods.items()}
        corpus = Corpus.of_outputs([files for files in methods.values() if not callable(files)])
    if len(corpus) == 0:
        raise CorpusError("the corpus is empty")
    outputs = _outputs(corpus, methods, baseline is not None)
    shared = {name: value for name, value in keywords.items() if name != "delay"}
    has_reference = corpus[0].reference_source is not None
    records, _ = read_keywords("evaluate", metrics, shared, has_reference, text is not None)
    texts = texts_of(corpus, text, records)
    functions = {name: method for name, method in {BASELINE: baseline, **methods}.items() if callable(method)}
    scorer = ClipScorer(
        records,
        _policies(outputs, keywords, has_reference),
        functions,
        new_spool() if hookspec.runs and functions else None,  # Only goldens read it, and they need a pytest run.
    )
    tasks = [
        Task(
            clip.name,
            clip.reference_source,
            clip.noisy_source,
            {name: files[at] for name, files in outputs.items()},
            texts[at],
        )
        for at, clip in enumerate(corpus)
    ]
    with closing(run_on(executor, scorer, tasks, jobs) if executor else run_here(scorer, tasks, jobs)) as results:
        by_clip = list(tqdm(results, total=len(tasks), unit="clip", leave=False, disable=None))
    rows = tuple(row for of_method in zip(*by_clip, strict=True) for row in of_method)
    columns = {clip.name: clip.columns for clip in corpus}
    records += [SUPPRESSION] * any(SUPPRESSION.name in row.scores for row in rows)
    return Evaluation(rows, _settled(records, rows), list(outputs), columns, Outputs(tasks, scorer))


def _outputs(corpus: Corpus, methods: Mapping[str, Method], has_baseline: bool) -> dict[str, list[Source | None]]:
    nothing: list[Source | None] = [None] * len(corpus)
    outputs = {BASELINE: nothing} if has_baseline and corpus[0].noisy_source is not None else {}
    for name, method in methods.items():
        if not isinstance(name, str) or name == BASELINE:
            raise ValueError(
                f"a method's name is a string other than {BASELINE!r}, which is the noisy input, not {name!r}"
            )
        outputs[name] = nothing if callable(method) else corpus.outputs(method, name)
    if not outputs:
        raise ValueError("there is nothing to evaluate: pass a method, or a corpus with a noisy side")
    return outputs


def _policies(methods: Iterable[str], keywords: Mapping[str, Any], has_reference: bool) -> dict[str, Policy]:
    """`delay` may map a method's name to its own delay. A method that it leaves out is on time."""
    if not isinstance(delays := keywords.get("delay"), Mapping):
        return dict.fromkeys(methods, read_policy("evaluate", keywords, has_reference))
    known = [name for name in methods if name != BASELINE]
    if unknown := [name for name in delays if name not in known]:
        raise ValueError(f"delay= has an {wording.unknown('method', unknown[0], known)}")
    return {
        name: read_policy("evaluate", {**keywords, "delay": delays.get(name, 0)}, has_reference) for name in methods
    }


def _settled(metrics: list[Metric], rows: tuple[Row, ...]) -> list[Metric]:
    """The metrics with the options that the clips' rate chose. A mean over two modes of PESQ would mean nothing."""
    settled = []
    for metric in metrics:
        rates = {row.snapshot.sr for row in rows if row.snapshot and metric.name in row.scores}
        variants = [metric.at_rate(sr) for sr in sorted(filter(None, rates))]
        if any(
            variant.options is not metric.options and variant.options != variants[0].options for variant in variants
        ):
            raise CorpusError("the corpus mixes 8 and 16 kHz, so PESQ would mix its modes: pass pesq_mode='nb'")
        settled.append(variants[0] if variants else metric)
    return settled
