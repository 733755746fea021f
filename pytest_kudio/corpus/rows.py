"""Scoring one clip, in two steps: all that runs the user's code, and then the rest, which any process can do."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from ..audio.cache import AudioCache
from ..audio.container import Audio, AudioLike, needed_rate, stacked
from ..audio.facts import Outline
from ..audio.pair import Pair, as_audio, require_usable
from ..audio.resampling import resampled
from ..audio.sketch import WIDE_CELL_SECONDS
from ..compare.baseline import compare_baseline
from ..compare.comparison import Comparison, UnusableError, compare
from ..compare.policy import Policy
from ..compare.snapshot import Scores, Snapshot, scores_of
from ..diagnosis.failures import error_failure, refusal
from ..dsp.arrays import Floats
from ..errors import AudioError, DependencyError
from ..findings import Finding
from ..metrics.measurement import Measurement
from ..metrics.record import BlockwiseMetric, Metric
from .clip import Source

BASELINE = "baseline"

Function: TypeAlias = Callable[[Floats, int], AudioLike]


@dataclass(frozen=True)
class Row:
    """One method on one clip. A `problem` says why some or all of its scores are missing."""

    method: str
    name: str
    problem: str | None = None
    findings: tuple[Finding, ...] = ()
    snapshot: Snapshot | None = None
    # A golden of format 1 was scored at a whole delay, and has a sketch of a few cells. These are held against it.
    whole_delay_scores: Scores | None = None
    coarse: Outline | None = None

    @property
    def scores(self) -> Scores:
        return self.snapshot.scores if self.snapshot else {}


@dataclass(frozen=True)
class Task:
    """A clip, and how far each method has got on it: None, its output, its comparisons, or its finished row."""

    name: str
    reference: Source | None
    noisy: Source | None
    outputs: Mapping[str, Source | list[Comparison] | Row | None]

    def failed(self, problem: str) -> list[Row]:
        return [Row(method, self.name, problem) for method in self.outputs]


@dataclass(frozen=True)
class ClipScorer:
    metrics: list[Metric]
    policies: Mapping[str, Policy]
    reference_may_be_silent: bool
    functions: Mapping[str, Function] = field(default_factory=dict)
    spool: AudioCache | None = None

    def without_user_code(self) -> ClipScorer:
        return replace(
            self, functions={}, spool=None, metrics=[m for m in self.metrics if isinstance(m, BlockwiseMetric)]
        )

    def run_user_code(self, task: Task) -> Task:
        custom = [metric for metric in self.metrics if not isinstance(metric, BlockwiseMetric)]
        task = _loaded(task) if custom or self.functions else task
        outputs = dict(task.outputs)
        for method in [method for method in _unfinished(outputs) if method in self.functions]:
            with _problems(outputs, task, method):
                outputs[method] = output = _output_of(self.functions[method], task)
                if self.spool:
                    self.spool.keep(spool_key(method, task.name), output)
        for method in _unfinished(outputs) if custom else ():
            with _problems(outputs, task, method):
                outputs[method] = self._scored(replace(task, outputs=outputs), method, custom)
        return replace(task, outputs=outputs)

    def finish(self, task: Task) -> list[Row]:
        task, built_in = _loaded(task), self.without_user_code().metrics
        outputs, outlines = dict(task.outputs), {}
        for method in _unfinished(outputs):
            with _problems(outputs, task, method):
                scored = self._scored(task, method, built_in)
                reference = scored[0].pair.given_reference
                if reference is not None and reference.sr not in outlines:
                    outlines[reference.sr] = Outline.of(reference)
                outputs[method] = _row(task, method, scored, None if reference is None else outlines[reference.sr])
        return [row for row in outputs.values() if isinstance(row, Row)]

    def _scored(self, task: Task, method: str, metrics: list[Metric]) -> list[Comparison]:
        """The comparison; and if its delay has a fraction, the same at a whole delay."""
        comparisons = task.outputs[method]
        if not isinstance(comparisons, list):
            comparisons = [self._compared(task, method)]
            if (whole := {i: round(delay) for i, delay in comparisons[0].delays.items()}) != comparisons[0].delays:
                comparisons.append(comparisons[0].at(whole))
        for metric in metrics:
            comparisons = [_with_score(comparison, metric) for comparison in comparisons]
        return comparisons

    def _compared(self, task: Task, method: str) -> Comparison:
        output, policy = task.noisy if method == BASELINE else task.outputs[method], self.policies[method]
        if output is None:
            raise AudioError("its output file is missing from the method's folder")
        reference, output = None if task.reference is None else as_audio(task.reference), as_audio(output)
        if method == BASELINE and policy.resample and (sr := _output_rate(task)) and sr != output.sr:
            output = resampled(output, sr)  # Otherwise a method would gain by merely dropping the top octaves.
        rate = None if output.sr else as_audio(task.noisy if reference is None else reference).sr
        pair = Pair.of(reference, output, rate, policy.resample, warn=False)
        comparison = (compare_baseline if method == BASELINE else compare)(pair, policy, self.reference_may_be_silent)
        if comparison.findings:
            refused = refusal("", comparison, " to evaluate()").result
            raise UnusableError(f"{'; '.join(map(str, refused.findings))}. {refused.notes[-1]}", refused.findings)
        return comparison


def _unfinished(outputs: Mapping[str, object]) -> list[str]:
    return [method for method, output in outputs.items() if not isinstance(output, Row)]


def _output_rate(task: Task) -> int | None:
    """The rate of the first output that can be read."""
    for output in task.outputs.values():
        if isinstance(output, Audio | Path):
            with suppress(AudioError):
                return as_audio(output).sr
    return None


def spool_key(method: str, clip: str) -> str:
    return repr((method, clip))


def _loaded(task: Task) -> Task:
    """The task with its reference and its noisy file read, once for all methods."""
    if task.reference is not None:
        try:
            require_usable(reference := as_audio(task.reference), "the reference")
        except AudioError as error:
            return replace(task, reference=None, outputs={row.method: row for row in task.failed(str(error))})
        task = replace(task, reference=reference)
    with suppress(AudioError):  # Each row that needs the noisy file reports the error itself.
        task = replace(task, noisy=None if task.noisy is None else as_audio(task.noisy))
    return task


def _output_of(function: Function, task: Task) -> Audio:
    source = as_audio(task.reference if task.noisy is None else task.noisy)
    sr = needed_rate(source.sr, "a corpus")
    output = copy.deepcopy(as_audio(function(stacked(source.tracks), sr)))  # The function may reuse its buffer.
    return output if output.sr else as_audio(output, sr)


@contextmanager
def _problems(outputs: dict[str, Source | list[Comparison] | Row | None], task: Task, method: str) -> Iterator[None]:
    try:
        yield
    except DependencyError:
        raise
    except (Exception, SystemExit) as error:  # A method may raise anything.
        findings = error_failure(error).result.findings
        outputs[method] = Row(method, task.name, _described(error), findings)


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, AudioError) else f"{type(error).__name__}: {error}"


def _with_score(comparison: Comparison, metric: Metric) -> Comparison:
    """A metric that cannot run leaves the others their scores."""
    try:
        return comparison.scored([metric])
    except DependencyError:
        raise
    except Exception as error:
        missing = Measurement(metric, (), (f"{metric.title} failed: {_described(error)}",))
        return replace(comparison, measurements=(*comparison.measurements, missing))


def _row(task: Task, method: str, scored: list[Comparison], reference: Outline | None) -> Row:
    comparison, audio = scored[0], scored[0].pair.processed
    coarse = Outline.of(audio)
    snapshot, source = Snapshot(audio.sr, coarse), task.noisy if isinstance(task.noisy, Audio) else None
    if method != BASELINE:
        snapshot = Snapshot.of_audio(audio, WIDE_CELL_SECONDS).with_fingerprints(audio, comparison, source)
        snapshot = snapshot.with_checksums(audio).with_bands_of(comparison.pair.given_reference)
    problem = "; ".join(found.problems[0] for found in comparison.measurements if found.problems)
    whole = scores_of(scored[1]) if len(scored) > 1 else None
    return Row(method, task.name, problem or None, (), snapshot.with_comparison(comparison, reference), whole, coarse)
