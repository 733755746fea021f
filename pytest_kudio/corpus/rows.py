"""Scoring one clip. This is the part that runs in a worker."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..alignment.lineup import LineUp, Timing, line_up
from ..audio.container import Audio, AudioLike, stacked
from ..audio.facts import outline
from ..audio.pair import Pair, as_audio, require_usable
from ..audio.track import Floats
from ..errors import AudioError, DependencyError
from ..metrics.baseline import line_up_baseline
from ..metrics.record import BlockwiseMetric, Metric
from ..metrics.scored import scored
from .clip import Clip, Source

BASELINE = "baseline"


@dataclass(frozen=True)
class Row:
    """One method on one clip: its scores and facts, or the reason why it has none."""

    method: str
    name: str
    problem: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    reference: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """A clip, and the methods to score on it, each with its output file if it has one."""

    clip: Clip
    outputs: dict[str, Source | None]


@dataclass(frozen=True)
class Scorer:
    functions: Mapping[str, Callable[[Floats, int], AudioLike]]
    metrics: list[Metric]
    timing: Timing

    @property
    def runs_user_code(self) -> bool:
        return bool(self.functions) or not all(isinstance(metric, BlockwiseMetric) for metric in self.metrics)

    def __call__(self, task: Task) -> list[Row]:
        try:
            reference = as_audio(task.clip.reference_source)
            require_usable(reference, "the reference")
        except AudioError as error:
            return [Row(method, task.clip.name, str(error)) for method in task.outputs]
        rows, reference_outline = [], outline(reference)
        for method in task.outputs:
            try:
                lined = self._line_up(task, method, reference)
                facts = {**scored(lined, self.metrics), **outline(lined.pair.processed)}
                rows.append(Row(method, task.clip.name, None, facts, reference_outline))
            except DependencyError:
                raise
            except (Exception, SystemExit) as error:  # a method or a custom metric may raise anything
                problem = str(error) if isinstance(error, AudioError) else f"{type(error).__name__}: {error}"
                rows.append(Row(method, task.clip.name, problem))
        return rows

    def _line_up(self, task: Task, method: str, reference: Audio) -> LineUp:
        clip, output = task.clip, task.outputs[method]
        if method in self.functions:
            source = reference if clip.noisy_source is None else clip.read_noisy(reference.sr)
            assert reference.sr is not None
            output = as_audio(self.functions[method](stacked(source.tracks), reference.sr))
        elif method == BASELINE and output is None and clip.noisy_source is not None:
            return line_up_baseline(reference, clip.read_noisy(reference.sr), self.timing)
        elif output is None:
            raise AudioError("its output file is missing from the method's folder")
        lined = line_up(Pair.of(reference, output, None), self.timing)
        if lined.findings:
            raise AudioError("; ".join(map(str, lined.findings)))
        return lined
