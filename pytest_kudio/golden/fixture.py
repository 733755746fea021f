"""`Golden`, the object that the `kudio_golden` fixture gives a test."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .. import wording
from ..audio.cache import AudioCache
from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import Pair
from ..compare.policy import ScoreKeywords, read_keywords
from ..compare.sources import in_order
from ..diagnosis.failures import judge_pair
from ..errors import AudioError, GoldenError
from ..keywords import checked_count, picked
from ..metrics.energy import SUPPRESSION
from ..metrics.record import Metric
from ..metrics.registry import MetricKeywords, MetricLike, known_names
from ..verdict import Verdict, failed, judge_audio
from .checks.audio import check_audio, stored_audio
from .checks.pair import check_scores
from .checks.values import Better, by_value, check_values, named_numbers
from .explain import advice
from .modes import FACTS, MODES, PROSODY_FACTS, STRICT
from .record.bars import at_bar, with_bar
from .record.entries import corpus_snapshots, pair_snapshot
from .record.judgement import Judgement
from .record.kept import KeptOutputs
from .record.reruns import Reruns, RerunsLike
from .settings import Settings
from .store.format import REPLACED_BY, Entry
from .store.ledger import Ledger, Update
from .store.paths import DEFAULT_NAME

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..corpus.evaluation import Evaluation
    from ..processors.processor import Processor
    from .review.base import Pairs

__tracebackhide__ = True

METHOD_OF_KIND = {
    "scores": "check",
    "audio": "check_audio",
    "corpus": "check_corpus",
    "values": "check_values",
    "processor": "check_processor",
}


class Golden:
    """Compares a test's output with what `--kudio-update-golden` recorded.

    Every method takes `name`, which a second check in one test needs; `mode`, which is `exact`, `strict`,
    `lossy`, `no_worse`, or for a corpus `on_average`; and `tolerance`, which maps a metric, `waveform`, `level`,
    `bands`, `delay`, `pitch`, `duration` or `pause` to how far it may move.

    Under `lossy`, `reruns` sets the limits from the system itself: a list of other outputs that are just as good, or a
    function of no arguments that makes one. It is used only when recording, where a function is called eight times.
    """

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        cache: AudioCache | None = None,
        on_pass: Callable[[str, Entry, Pairs, KeptOutputs, Settings], None] | None = None,
    ) -> None:
        self._ledger, self._settings, self._kept, self._on_pass = ledger, settings, KeptOutputs(cache), on_pass

    def check(
        self,
        reference: AudioLike | None,
        processed: AudioLike,
        sr: float | None = None,
        *,
        metrics: MetricLike | Iterable[MetricLike] | None = None,
        text: str | None = None,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
        reruns: RerunsLike[AudioLike] | None = None,
        **keywords: Unpack[ScoreKeywords],
    ) -> None:
        """Scores, measured after lining up, with the facts that scores cannot see.

        Without `delay`, each channel's latency and any padding are measured and recorded. With it, the pair is held
        to its timing as in an assertion. `text` is what the output says, and adds `wer`.
        """
        records, policy = read_keywords("check", metrics, keywords, reference is not None, text is not None)
        records = records if text is None else [metric.saying(text) for metric in records]
        if "delay" not in keywords:
            policy = replace(policy, delays=None, each_channel=True, any_padding="length_tolerance" not in keywords)
        settings = self._settled(_for_one(mode), tolerance, records, reference is None)
        _refuse_unused_delay(tolerance, reference is not None and policy.match != "content")
        if not records and (unused := [key for key in picked(keywords, MetricKeywords) if key != "resample"]):
            raise ValueError(f"this check has no metric that takes {unused[0]}: pass metrics=, or leave it out")
        others = Reruns.of(reruns, settings, self._ledger.updating)

        pairs: list[Pair] = []

        def judge(entry: Entry | None) -> Judgement | Verdict:
            old = pair_snapshot(entry) if entry else None

            def check(pair: Pair) -> Judgement:
                pairs.append(pair)
                return check_scores(old, pair, records, policy, settings, self._kept, others)

            found = judge_pair(reference, processed, sr, check, policy.resample)
            return found.beside(self._kept.before(old, settings)) if old and isinstance(found, Verdict) else found

        self._run("scores", name, settings, judge, lambda _: in_order(pairs[0], policy))

    def check_audio(
        self,
        audio: AudioLike,
        sr: float | None = None,
        *,
        allow_silence: bool = False,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
        reruns: RerunsLike[AudioLike] | None = None,
    ) -> None:
        """The waveform itself, stored losslessly: for output that has no reference."""
        settings, ledger = self._settled(_for_one(mode), tolerance, None), self._ledger
        # Where the waveform is held, any delay fails as a change of it.
        _refuse_unused_delay(tolerance, settings.mode.reruns_differ)
        if allow_silence not in (True, False):
            raise TypeError(f"allow_silence must be True or False, not {allow_silence!r}")
        others, pairs = Reruns.of(reruns, settings, ledger.updating), list[Pair]()

        def judge(entry: Entry | None) -> Judgement | Verdict:
            recording = ledger.folder.get(ledger.test, name)

            def judge_converted(converted: Audio) -> Judgement:
                pairs.append(Pair(None, converted))
                stored = stored_audio(recording, ledger.updating)
                return check_audio(stored, (entry or {}).get("limits", {}), converted, allow_silence, settings, others)

            found = judge_audio(audio, sr, judge_converted)
            return found.beside(stored_audio(recording, updating=True)) if isinstance(found, Verdict) else found

        self._run("audio", name, settings, judge, lambda _: pairs[0])

    def check_corpus(
        self,
        evaluation: Evaluation,
        *,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
        reruns: RerunsLike[Evaluation] | None = None,
    ) -> None:
        """Every file's scores and facts, and each method's means."""
        from ..corpus.evaluation import Evaluation
        from .checks.corpus import check_corpus

        if not isinstance(evaluation, Evaluation):
            raise TypeError(f"check_corpus takes what evaluate() returns, not {type(evaluation).__name__}")
        snapshots = [row.snapshot for row in evaluation.rows if row.snapshot]
        is_free = not any(own.reference for own in snapshots)
        settings = self._settled(mode, tolerance, evaluation.metrics, is_free)
        is_timed = any(own.reference and own.match != "content" for own in snapshots)
        _refuse_unused_delay(tolerance, is_timed or not snapshots)
        others = Reruns.of(reruns, settings, self._ledger.updating)

        def judge(entry: Entry | None) -> Judgement:
            old = corpus_snapshots(entry) if entry else None
            return check_corpus(old, evaluation, settings, self._kept, others)

        rows = {(row.method, row.name): row for row in evaluation.rows}
        self._run("corpus", name, settings, judge, lambda key: evaluation.outputs.pair(rows[key]))

    def check_processor(
        self,
        processor: Processor,
        sr: float,
        *,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
        reruns: int | None = None,
    ) -> None:
        """A processor's outputs for a few test signals. A failure leads with the figure of its datasheet that moved.

        `reruns` is how often each signal is played again, to set the limits of `lossy`.
        """
        from ..processors.processor import checked_processor
        from .checks.processor import check_processor

        checked_processor(processor, "check_processor")
        rate, settings = needed_rate(sr, "check_processor"), self._settled(mode, tolerance, None)
        _refuse_unused_delay(tolerance, False)
        if settings.mode.has_bar and mode is not None:
            raise ValueError(
                f"mode={mode!r} compares scores, and a processor has none: use check_values on its figures"
            )
        if settings.mode.has_bar:  # A marker or the configuration set it, and there is no score to improve.
            settings = replace(settings, mode=STRICT)
        others = Reruns.of(None if reruns is None else [processor], settings, self._ledger.updating)
        others = replace(others, calls=0 if reruns is None else checked_count(reruns, "reruns", 1))

        def judge(entry: Entry | None) -> Judgement | Verdict:
            try:
                return check_processor(entry, processor, rate, settings, self._kept, others)
            except AudioError as error:
                return failed(str(error), None)

        self._run("processor", name, settings, judge)

    def check_values(
        self,
        values: Mapping[str, Any] | Any,
        *,
        name: str = DEFAULT_NAME,
        mode: str | None = None,
        tolerance: Mapping[str, float] | None = None,
        better: Better | None = None,
    ) -> None:
        """Any named numbers, or a measurement. Under `no_worse`, `better` says which way each may move."""
        numbers, settings = named_numbers(values), self._settings.overridden(_for_one(mode), tolerance)
        if not isinstance(better, (Mapping, type(None))):
            raise TypeError(f"better maps names to 'higher' or 'lower', as in {{'snr': 'higher'}}, but is {better!r}")
        known = [*dict.fromkeys([*(key.partition(".")[0] for key in numbers), *numbers])]
        for key in {*(tolerance or ()), *(better or ())} - {*known}:
            raise ValueError(wording.unknown("value", key, known))
        settings.check_tolerances([*known_names(), SUPPRESSION.name, *known])
        for direction in (better or {}).values():
            if direction not in ("higher", "lower"):
                raise ValueError(f"better maps a name to 'higher' or 'lower', not to {direction!r}")
        directions = by_value(better or {}, numbers)
        self._run("values", name, settings, lambda entry: check_values(entry, numbers, directions, settings))

    def _settled(
        self,
        mode: str | None,
        tolerance: Mapping[str, float] | None,
        metrics: Sequence[Metric] | None,
        is_free: bool = False,
    ) -> Settings:
        """A marker or the configuration may name any metric. The call itself may name only its own.

        `is_free` says that no reference sets the output's timing and pitch.
        """
        settings, own = self._settings.overridden(mode, tolerance), [metric.name for metric in metrics or ()]
        if settings.tolerance:
            settings.check_tolerances([*known_names(), SUPPRESSION.name, *own])
        for key in (tolerance or {}).keys() - {*own, *FACTS}:
            raise ValueError(f"this check does not measure {key}, so it has no use for that tolerance")
        if settings.mode.is_exact and (facts := [key for key in tolerance or () if key in FACTS]):
            raise ValueError(f"mode='exact' lets no sample move, so it has no use for a tolerance for {facts[0]}")
        if not (settings.mode.has_bar and is_free) and (
            facts := [key for key in tolerance or () if key in PROSODY_FACTS]
        ):
            raise ValueError(
                f"a tolerance for {facts[0]} applies only without a reference, under no_worse or on_average"
            )
        if settings.mode.has_bar and metrics == []:
            raise ValueError(
                f"mode={settings.mode.name!r} compares scores: pass metrics that need no reference, or text= for speech"
            )
        return settings

    def _run(
        self,
        kind: str,
        name: str,
        settings: Settings,
        judge: Callable[[Entry | None], Judgement | Verdict],
        pairs: Pairs = lambda _: None,
    ) -> None:
        ledger, stored, own, update = self._ledger, None, None, None
        ledger.claim(name)
        try:
            stored = ledger.stored(name)
            own = stored if stored and stored["kind"] == kind else None
            verdict = judge(at_bar(own) if own and settings.mode.has_bar else own)
        except GoldenError as error:
            verdict = failed(str(error), None)
        if isinstance(verdict, Judgement):
            corpus = verdict.corpus
            if stored and REPLACED_BY in stored and not verdict.failure:
                update = verdict.update() if verdict.update else _in_use_again(stored)
                verdict = verdict.verdict()
            else:
                verdict, update = verdict.decide(ledger.updating, ledger.allow_worse)
            verdict = replace(verdict, result=replace(verdict.result, corpus=corpus))
        if not verdict.result.passed and own and update:
            verdict = verdict.noting(*advice.for_change(verdict.result, kind, settings.mode))
        elif kind == "scores" and not stored:
            verdict = verdict.noting(*advice.for_refused_pair(verdict.result))
        if update:
            new = with_bar(update.entry, update.bar or update.entry) if settings.mode.has_bar else update.entry
            update = replace(update, entry=new, bar=None, mode=settings.mode.name, tolerance={**settings.tolerance})
        ledger.conclude(f"kudio_golden.{METHOD_OF_KIND[kind]}", name, verdict, update)
        if self._on_pass and (entry := update.entry if update and ledger.updating else stored):
            self._on_pass(name, entry, pairs, self._kept, settings)


def _in_use_again(stored: Entry) -> Update:
    """Its successor may have raised the bar, so the end of any run holds it to that like a new golden."""
    entry = {key: value for key, value in stored.items() if key not in (REPLACED_BY, "bar")}
    return Update(entry, f"it was replaced by {stored[REPLACED_BY]}, and is in use again", bar=at_bar(stored))


def _refuse_unused_delay(tolerance: Mapping[str, float] | None, is_measured: bool) -> None:
    if "delay" in (tolerance or {}) and not is_measured:
        raise ValueError("this check measures no delay, so it has no use for that tolerance")


def _for_one(mode: str | None) -> str | None:
    """Refuses a mode that needs a corpus. Where a marker or the configuration sets it, only its bar applies."""
    if isinstance(mode, str) and mode in MODES and MODES[mode].by_mean:
        raise ValueError(f"mode={mode!r} needs the many files of check_corpus: for one, use mode='no_worse'")
    return mode
