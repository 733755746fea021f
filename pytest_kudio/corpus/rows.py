"""Scoring one clip, in two steps: all that runs the user's code, and then the rest, which any process can do."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from ..audio.cache import AudioCache
from ..audio.container import Audio, AudioLike, needed_rate, stacked
from ..audio.facts import Outline
from ..audio.pair import Pair, as_audio, require_usable
from ..audio.sketch import WIDE_CELL_SECONDS
from ..compare.baseline import as_baseline, compare_baseline
from ..compare.comparison import Comparison, UnusableError, compare
from ..compare.policy import Policy
from ..compare.snapshot import Scores, Snapshot, scores_of
from ..compare.sources import in_order
from ..dsp.arrays import Floats
from ..errors import AudioError, DependencyError
from ..findings import Finding
from ..metrics.measurement import Measurement
from ..metrics.record import BlockwiseMetric, Metric
from .rates import RETURN_AUDIO, allowing_rounding, require_one_rate, with_rate
from .source import Source, read
from .suppression import compare_with_input

BASELINE = "baseline"
OTHER_BASELINES = ". Or give evaluate() a function of the input as baseline=, or baseline=None for no baseline."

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
    unscored_sr: int | None = None  # An output that has no snapshot is still played at its own rate.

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
    text: str | None = None

    def failed(self, problem: str) -> list[Row]:
        return [Row(method, self.name, problem) for method in self.outputs]


@dataclass(frozen=True)
class ClipScorer:
    metrics: list[Metric]
    policies: Mapping[str, Policy]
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
                scored = self._scored(replace(task, outputs=outputs), method, custom)
                outputs[method] = list(map(_without_functions, scored))
        return replace(task, outputs=outputs)

    def finish(self, task: Task) -> list[Row]:
        task, built_in = _held(_loaded(task)), self.without_user_code().metrics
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
                comparisons.append(replace(comparisons[0].at(whole), measurements=comparisons[0].measurements))
        for metric in metrics:
            if comparisons[0].alignments or not metric.needs_reference:  # Silence has nothing to match.
                metric = metric if task.text is None else metric.saying(task.text)
                comparisons = [_with_score(comparison, metric) for comparison in comparisons]
        return comparisons

    def _compared(self, task: Task, method: str) -> Comparison:
        policy = self.policies[method]
        pair = _baseline_pair(task, policy) if method == BASELINE else _output_pair(task, method, policy)
        given = task.outputs[BASELINE] or task.noisy if method == BASELINE else task.noisy
        policy = allowing_rounding(policy, given if isinstance(given, Audio) else None, pair)
        policy = replace(policy, may_leak=policy.may_leak or task.noisy is not None)

        def lined_up(pair: Pair) -> Comparison:
            if method == BASELINE:
                return compare_baseline(pair, policy, True, OTHER_BASELINES)
            if (comparison := compare(pair, policy, True)).findings:
                from ..diagnosis.failures import refusal  # Diagnosis would add a quarter to each worker's start.

                refused = refusal("", comparison, " to evaluate()").result
                hint = f" {RETURN_AUDIO}" * any(finding.kind == "sample_rate" for finding in refused.findings)
                problem = f"{'; '.join(map(str, refused.findings))}. {refused.notes[-1]}{hint}"
                raise UnusableError(problem, refused.findings)
            return comparison

        return compare_with_input(in_order(pair, policy), _input_of(task, pair, policy), lined_up)


def _output_pair(task: Task, method: str, policy: Policy) -> Pair:
    if task.outputs[method] is None:
        raise AudioError("its output file is missing from the method's folder")
    reference = None if task.reference is None else read(task.reference)
    output = read(task.outputs[method]).held()
    require_one_rate(reference, output, policy)
    rate = None if output.sr else read(task.noisy if reference is None else reference).sr
    return Pair.of(reference, output, rate, policy.resample, warn=False)


def _baseline_pair(task: Task, policy: Policy) -> Pair:
    """The baseline has the shape of the reference, or else of the first output."""
    reference, own = None if task.reference is None else read(task.reference), task.outputs[BASELINE]
    given = read(task.noisy if own is None else own)
    # It takes the rate of the outputs, or a method would gain by merely dropping the top octaves.
    output = _first_output(task) if policy.resample or reference is None else None
    sr = (policy.resample and output and output.sr) or (reference or given).sr
    baseline = as_baseline(given, (reference or output or given).channels, sr, policy.permute and own is None)
    return Pair.of(reference, baseline, None, policy.resample, warn=False)


def _input_of(task: Task, pair: Pair, policy: Policy) -> Audio | None:
    """The noisy input in the shape of a pair. A silent reference cannot be scored without it, and any other can."""
    channels = (pair.given_reference or pair.processed).channels
    try:
        return None if task.noisy is None else as_baseline(read(task.noisy), channels, pair.sr, policy.permute)
    except AudioError:
        if pair.given_reference and all(track.silent for track in pair.reference.tracks):
            raise
        return None


def _without_functions(comparison: Comparison) -> Comparison:
    """To be sent to a worker. A metric of the user's may hold a model, which cannot be pickled."""
    scores = (replace(own, metric=replace(own.metric, function=float)) for own in comparison.measurements)
    return replace(comparison.over(comparison.pair), measurements=tuple(scores))


def _unfinished(outputs: Mapping[str, object]) -> list[str]:
    return [method for method, output in outputs.items() if not isinstance(output, Row)]


def _first_output(task: Task) -> Audio | None:
    """The first output of a method that can be read."""
    for method, output in task.outputs.items():
        if method != BASELINE and isinstance(output, Source):
            with suppress(AudioError):
                return read(output)
    return None


def spool_key(method: str, clip: str) -> str:
    return repr((method, clip))


def _loaded(task: Task) -> Task:
    """The task with its reference and its noisy file read, once for all methods."""
    if task.reference is not None:
        try:
            require_usable(reference := read(task.reference), "the reference")
        except AudioError as error:
            return replace(task, reference=None, outputs={row.method: row for row in task.failed(str(error))})
        task = replace(task, reference=reference)
    with suppress(AudioError):  # Each row that needs the noisy file reports the error itself.
        task = replace(task, noisy=None if task.noisy is None else read(task.noisy))
    return task


def _held(task: Task) -> Task:
    """All rows of a clip then share what is derived from its inputs."""
    reference, noisy = (side.held() if isinstance(side, Audio) else side for side in (task.reference, task.noisy))
    return replace(task, reference=reference, noisy=noisy)


def _output_of(function: Function, task: Task) -> Audio:
    source = read(task.reference if task.noisy is None else task.noisy)
    sr = needed_rate(source.sr, "a corpus")
    output = copy.deepcopy(as_audio(function(stacked(source.tracks), sr)))  # The function may reuse its buffer.
    return with_rate(output, source.frames, sr)


@contextmanager
def _problems(outputs: dict[str, Source | list[Comparison] | Row | None], task: Task, method: str) -> Iterator[None]:
    try:
        yield
    except DependencyError:
        raise
    except (Exception, SystemExit) as error:  # A method may raise anything.
        from ..diagnosis.failures import error_failure

        findings = error_failure(error).result.findings
        sr = output.sr if isinstance(output := outputs[method], Audio) else None
        outputs[method] = Row(method, task.name, _described(error), findings, unscored_sr=sr)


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
    snapshot = Snapshot(audio.sr, coarse)
    if method != BASELINE:
        source = _input_of(task, comparison.pair, comparison.policy)
        snapshot = Snapshot.of_audio(audio, WIDE_CELL_SECONDS).with_fingerprints(audio, comparison, source)
        snapshot = snapshot.with_checksums(audio).with_bands_of(comparison.pair.given_reference)
    problem = "; ".join(found.problems[0] for found in comparison.measurements if found.problems)
    whole = scores_of(scored[1]) if len(scored) > 1 else None
    snapshot = snapshot.with_comparison(comparison, reference)
    snapshot = snapshot if method == BASELINE else snapshot.with_prosody(audio)
    return Row(method, task.name, problem or None, (), snapshot, whole, coarse)
