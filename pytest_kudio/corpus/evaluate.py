"""`evaluate`: every method on every clip."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeAlias

from ..audio.container import AudioLike
from ..errors import CorpusError
from ..metrics.registry import REGRESSION_METRICS, MetricLike
from ..metrics.scoring import ScoreKeywords, settle
from .clip import Source
from .evaluation import Evaluation
from .pairing import Corpus, Files
from .rows import BASELINE, Scorer, Task
from .workers import run_tasks

if TYPE_CHECKING:
    from typing_extensions import Unpack

Method: TypeAlias = Files | Callable[[Any, int], AudioLike]


def evaluate(
    corpus: Corpus,
    methods: Mapping[str, Method],
    *,
    metrics: MetricLike | Iterable[MetricLike] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[ScoreKeywords],
) -> Evaluation:
    """Score each method, and the noisy input as `baseline`.

    A method is a folder, a list of files, or a function `(samples, sr) -> samples` of the noisy input
    (of the reference, in a corpus without one). `jobs` is the number of processes: all cores by
    default, and with 1 none but this one. A pair that does not line up gets a `problem`, not a score.
    """
    from tqdm import tqdm

    if not isinstance(corpus, Corpus) or not isinstance(methods, Mapping):
        raise TypeError("evaluate takes a Corpus, and a dict from each method's name to its folder, files or function")
    if jobs is not None and not (isinstance(jobs, numbers.Integral) and jobs >= 1):
        raise ValueError(f"jobs must be 1 or more, or None for all cores, not {jobs!r}")
    if len(corpus) == 0:
        raise CorpusError("the corpus is empty")
    records, timing = settle("evaluate", REGRESSION_METRICS if metrics is None else metrics, keywords)
    outputs = _outputs(corpus, methods)
    scorer = Scorer({name: method for name, method in methods.items() if callable(method)}, records, timing)
    tasks = [Task(clip, {name: files[at] for name, files in outputs.items()}) for at, clip in enumerate(corpus)]
    with closing(run_tasks(scorer, tasks, jobs, executor)) as results:
        by_clip = list(tqdm(results, total=len(tasks), unit="clip", leave=False, disable=None))
    rows = tuple(row for of_method in zip(*by_clip, strict=True) for row in of_method)
    rates = {row.facts["sr"] for row in rows if row.problem is None}
    if len({str(metric.at_rate(sr).options) for metric in records if metric.name == "pesq" for sr in rates}) > 1:
        raise CorpusError("the corpus mixes 8 and 16 kHz, so PESQ would mix its modes: pass pesq_mode='nb'")
    settled = [metric.at_rate(min(rates)) if rates else metric for metric in records]
    return Evaluation(rows, settled, list(outputs), {clip.name: clip.columns for clip in corpus})


def _outputs(corpus: Corpus, methods: Mapping[str, Method]) -> dict[str, list[Source | None]]:
    nothing: list[Source | None] = [None] * len(corpus)
    outputs = {} if corpus[0].noisy_source is None else {BASELINE: nothing}
    for name, method in methods.items():
        if not isinstance(name, str) or name == BASELINE:
            raise ValueError(
                f"a method's name is a string other than {BASELINE!r}, which is the noisy input, not {name!r}"
            )
        outputs[name] = nothing if callable(method) else corpus.outputs(method, name)
    if not outputs:
        raise ValueError("there is nothing to evaluate: pass a method, or a corpus with a noisy side")
    return outputs
