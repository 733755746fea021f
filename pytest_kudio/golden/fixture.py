"""`Golden`, the object that the `kudio_golden` fixture gives a test."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ..audio.container import AudioLike
from ..compare.failures import judge_pair
from ..errors import GoldenError
from ..metrics.record import Metric
from ..metrics.registry import REGRESSION_METRICS, MetricLike, known_names
from ..metrics.scoring import ScoreKeywords, settle
from ..verdict import Verdict, failed, judge_audio
from .check_audio import check_audio
from .check_scores import check_scores
from .judgement import Case
from .ledger import DEFAULT_NAME, Ledger
from .settings import Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..corpus.evaluation import Evaluation

__tracebackhide__ = True

METHODS = {"scores": "check", "audio": "check_audio", "corpus": "check_corpus"}


class Golden:
    """Compares a test's output with what `--kudio-update-golden` recorded.

    Every method takes `name`, which a second check in one test needs; `mode`, which is `strict`,
    `no_worse` or `lossy`; and `tolerance`, which maps a metric, `waveform`, `level`, `bands` or
    `delay` to how far it may move.
    """

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings = ledger, settings

    def check(
        self,
        reference: AudioLike,
        processed: AudioLike,
        sr: float | None = None,
        *,
        metrics: MetricLike | Iterable[MetricLike] | None = None,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
        **keywords: Unpack[ScoreKeywords],
    ) -> None:
        """Scores, measured after lining up, with the facts that scores cannot see."""
        records, timing = settle("check", REGRESSION_METRICS if metrics is None else metrics, keywords, delay="auto")

        def judge(case: Case) -> Verdict:
            return judge_pair(reference, processed, sr, lambda pair: check_scores(case, pair, records, timing))

        self._run("scores", name, self._settled(mode, tolerance, records), judge)

    def check_audio(
        self,
        audio: AudioLike,
        sr: float | None = None,
        *,
        allow_silence: bool = False,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
    ) -> None:
        """The waveform itself, stored losslessly: for output that has no reference."""

        def judge(case: Case) -> Verdict:
            return judge_audio(audio, sr, lambda converted: check_audio(case, converted, allow_silence))

        self._run("audio", name, self._settled(mode, tolerance, ()), judge)

    def check_corpus(
        self,
        evaluation: Evaluation,
        *,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
    ) -> None:
        """Every file's scores and facts, and each method's means."""
        from ..corpus.evaluation import Evaluation
        from .check_corpus import check_corpus

        if not isinstance(evaluation, Evaluation):
            raise TypeError(f"check_corpus takes what evaluate() returns, not {type(evaluation).__name__}")
        self._run(
            "corpus",
            name,
            self._settled(mode, tolerance, evaluation.metrics),
            lambda case: check_corpus(case, evaluation),
        )

    def _settled(self, mode: str | None, tolerance: Mapping[str, float] | None, metrics: Sequence[Metric]) -> Settings:
        settings = self._settings.overridden(mode, tolerance)
        if settings.tolerance:
            settings.check_tolerances([*known_names(), *(metric.name for metric in metrics)])
        return settings

    def _run(self, kind: str, name: str, settings: Settings, judge: Callable[[Case], Verdict]) -> None:
        ledger, update = self._ledger, None
        ledger.claim(name)
        try:
            stored = ledger.stored(name)
            case = Case(stored if stored and stored["kind"] == kind else None, ledger.file, settings, ledger.updating)
            verdict, update = judge(case), case.update
        except GoldenError as error:
            verdict = failed(str(error), None)
        ledger.conclude(f"kudio_golden.{METHODS[kind]}", name, verdict, update)
