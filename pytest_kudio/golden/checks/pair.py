"""`kudio_golden.check`: scores and facts of a pair against their golden."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import finding_of, wording
from ...audio.container import Audio, AudioLike
from ...audio.facts import SILENT_DB, Outline, dc_offset
from ...audio.pair import Pair
from ...audio.sketch import CELL_SECONDS, WIDE_CELL_SECONDS
from ...compare.comparison import Comparison, compare, usable
from ...compare.policy import Policy
from ...compare.snapshot import Snapshot, scores_of
from ...compare.sources import in_order
from ...diagnosis.failures import evidence_of, refusal
from ...dsp.frames import NOMINAL_RATE
from ...errors import DependencyError
from ...findings import merged
from ...fingerprint.rescan import Earlier
from ...metrics.record import Metric
from ...metrics.registry import BUILTIN, resolve
from ...results import Score
from ...verdict import Verdict, failed
from ..explain.causes import explain_change, plain_failure, score_findings
from ..explain.change import ALONE
from ..judge.allowance import changed_spans, have_same_waveform
from ..judge.diff import diff, moved_delays
from ..judge.scores import (
    ChannelChange,
    backend_notes,
    dropped_metrics,
    rescored_metrics,
    tolerance_of,
    with_scores_of_golden,
)
from ..judge.speech import first_words, loses_words, with_speech_of_one
from ..record.entries import pair_entry, sketch_seconds
from ..record.judgement import ADDS_FINGERPRINT, Judgement
from ..record.kept import KeptOutputs
from ..record.reruns import Reruns, described, need_new_limits, rerun_audio
from ..settings import Settings
from ..store.ledger import Update

# A measured fraction of a sample comes and goes by this many times its uncertainty, and this much more.
STEADY_DOUBTS, STEADY_SAMPLES = 3, 0.05
LONG_SECONDS = 30
ODD_GAIN_DB = 20  # No effect changes the level this much on purpose, and an integer/float mix-up changes it more.


def check_scores(
    old: Snapshot | None,
    pair: Pair,
    metrics: Sequence[Metric],
    policy: Policy,
    settings: Settings,
    kept: KeptOutputs,
    reruns: Reruns,
) -> Judgement:
    pair = in_order(replace(pair, processed=reruns.safe(pair.processed)), policy)
    metrics = [metric.at_rate(pair.sr) for metric in metrics]
    settings = settings.with_fingerprint() if old is None or old.fingerprints else settings
    output = Snapshot.of_audio(usable(pair).processed, _cell_seconds(old, pair.processed))
    reference = None if pair.given_reference is None else Outline.of(pair.given_reference)
    # An output that has the recorded waveform needs no search for splices, and is scored as it was recorded.
    approved = bool(old and old.is_comparable(output) and _is_unchanged(old, output.output, reference, settings))
    if old is not None:
        stored = {index: delay for index, delay in enumerate(old.measured_delays) if delay is not None}
        policy = replace(
            policy,
            stored_delays=stored,
            each_channel=policy.each_channel or len(set(stored.values())) > 1,
            throughout=not approved,
            any_padding=policy.any_padding or (approved and not policy.length_tolerance),
        )
    comparison = compare(pair, policy, not any(metric.needs_reference for metric in metrics))
    if old is None and comparison.findings:
        headline = "processed does not line up with the reference, so it cannot be a golden"
        failure = failed(headline, evidence_of(comparison), comparison.findings)
        return Judgement((), failure, lambda: refusal(headline, comparison))
    if old and old.is_comparable(output) and (old.match, old.reference is None) == (policy.match, reference is None):
        measured = output.with_comparison(comparison, reference)
        # A delay that has really moved is undone, even where the tolerance lets it pass.
        least = min(settings.of_fact("delay"), STEADY_DOUBTS * measured.delay_doubt + STEADY_SAMPLES)
        moved = {} if approved else moved_delays(old, measured, least)
        steady = {index: old.delays[index] for index in comparison.delays.keys() - moved.keys()}
        comparison = comparison.at({index: delay for index, delay in steady.items() if delay is not None})
    comparison = comparison.scored(metrics)
    for measurement in () if comparison.findings else comparison.measurements:
        measurement.whole()
    new = output.with_comparison(comparison, reference).with_prosody(pair.processed)
    if settings.mode.is_exact:
        new = new.with_checksums(pair.processed)
    if old and old.fingerprints and approved and "waveform" not in settings.tolerance and not reruns.is_recording:
        new = replace(new, fingerprints=old.fingerprints)
    else:
        new = new.with_fingerprints(pair.processed, comparison, earlier=_earlier(old, output) if old else ())
        new = new.with_bands_of(pair.given_reference) if old and settings.mode.has_bar else new
    others = [] if comparison.findings else [_rerun(own, new, comparison, metrics) for own in reruns.outputs()]
    if old is not None:
        return _judge(old, new, comparison, metrics, settings, kept, reruns, others)
    accepted = first_words({}, {ALONE: new})
    new = reruns.limited(new, others, {})
    kept.keep(new, lambda: pair.processed, settings)
    update = Update(
        pair_entry(new, settings),
        "; ".join(filter(None, [_describe(new, metrics), accepted, described([new.limits]) if others else ""])),
    )
    return Judgement.missing(update, _records(metrics, new, None, settings), evidence_of(comparison))


def _earlier(old: Snapshot, new: Snapshot) -> list[Earlier]:
    """What spares a long clip a search for local faults all through it."""
    is_long = new.output.frames > LONG_SECONDS * (new.sr or NOMINAL_RATE)
    if not (is_long and old.is_comparable(new) and old.output.has_shape_of(new.output)):
        return []
    changed = list(changed_spans(old, new, Settings()))
    return [Earlier(own.rms_db, own.peaks_db, own.glitches, changed) for own in old.fingerprints]


def _rerun(rerun: AudioLike, output: Snapshot, comparison: Comparison, metrics: Sequence[Metric]) -> Snapshot:
    """It is scored at the delay of the output, as a later run will be."""
    pair = replace(comparison.pair, processed=rerun_audio(rerun, comparison.pair.processed))
    own = comparison.over(in_order(pair, comparison.policy)).scored(metrics)
    audio = own.pair.processed
    return replace(output, scores=scores_of(own), dc=tuple(map(dc_offset, audio.tracks))).with_fingerprints(audio, own)


def _cell_seconds(old: Snapshot | None, audio: Audio) -> float:
    if old and (old.sr, old.output.frames) == (audio.sr, audio.frames):
        return sketch_seconds(old)
    return CELL_SECONDS if audio.channels == 1 else WIDE_CELL_SECONDS


def _is_unchanged(old: Snapshot, output: Outline, reference: Outline | None, settings: Settings) -> bool:
    if old.reference and reference and not have_same_waveform(old.reference, reference, Settings()):
        return False
    return (old.reference is None) == (reference is None) and have_same_waveform(old.output, output, settings)


def _judge(
    old: Snapshot,
    new: Snapshot,
    comparison: Comparison,
    metrics: Sequence[Metric],
    settings: Settings,
    kept: KeptOutputs,
    reruns: Reruns,
    others: Sequence[Snapshot],
) -> Judgement:
    as_recorded, rescored = new.scored_like(old), rescored_metrics(old, new)
    found, scores = diff(old, as_recorded, metrics, settings), _records(metrics, as_recorded, old, settings)
    found, has_bar = with_speech_of_one(old, as_recorded, found, settings), settings.mode.has_bar
    notable = [
        change for change in found.scores if change.is_notable and not _backend_explains(change, old, comparison)
    ]
    failing = [change for change in notable if change.fails(has_bar)]
    scores = tuple(replace(own, failed=own.metric in {change.metric.name for change in failing}) for own in scores)
    facts = [finding for finding in found.changes if finding.kind != "waveform"]
    summary = "; ".join(map(str, [*facts, *notable] or found.changes))

    def explain() -> Verdict:
        verdict = explain_change(old, new, comparison, settings, found, failing, scores, kept)
        return verdict.noting(*backend_notes(old.metrics, new.metrics, [change.metric.name for change in failing]))

    def update() -> Update:
        lowers_bar = has_bar and bool(failing or loses_words(facts) or (old.scores and not found.scores))
        slipped = [change for change in found.scores if change.has_slipped and has_bar and not lowers_bar]
        whole = new.with_fingerprints(comparison.pair.processed, comparison) if new.lacks_fingerprint else new
        whole = reruns.limited(whole, others, old.limits)
        parts = [
            summary,
            first_words({ALONE: old}, {ALONE: new}),
            rescored,
            dropped_metrics(old.metrics, new.metrics),
            ADDS_FINGERPRINT if old.lacks_fingerprint else "",
            "" if whole.limits == old.limits else described([whole.limits]),
        ]
        kept.spare([old], settings)
        kept.keep(new, lambda: comparison.pair.processed, settings)
        entry, bar = (pair_entry(own, settings) for own in (whole, with_scores_of_golden(whole, slipped)))
        return Update(entry, "; ".join(filter(None, parts)), lowers_bar=lowers_bar, bar=bar)

    if findings := (*found.changes, *comparison.findings, *score_findings(failing)):
        failure = plain_failure(evidence_of(comparison), findings, scores)
        return Judgement(
            scores, failure, explain, None if comparison.findings else update, remarks=reruns.remarks(old.limits)
        )
    if found.is_rerun:
        kept.keep(old, lambda: comparison.pair.processed, settings)
    if notable:
        return Judgement(scores, update=update, headline=f"better than its golden: {summary}")
    is_stale = rescored or old.lacks_fingerprint or need_new_limits(old, others)
    return Judgement(scores, update=update if is_stale else None, remarks=reruns.remarks(old.limits))


def _backend_explains(change: ChannelChange, old: Snapshot, comparison: Comparison) -> bool:
    """Whether the back end that recorded the score still gives it. pystoi's ESTOI differs from ours in silence."""
    name, was_reference = change.metric.name, bool(old.metrics[change.metric.name].backend)
    if name not in BUILTIN or was_reference == bool(change.metric.package):
        return False
    try:
        again = comparison.scored(resolve(name, backend="reference" if was_reference else "builtin")).measurements[-1]
    except DependencyError:
        return False
    return abs(again.values[change.channel] - change.old) <= change.tolerance


def _records(metrics: Sequence[Metric], new: Snapshot, old: Snapshot | None, settings: Settings) -> tuple[Score, ...]:
    words, before = "at most {:g} worse" if settings.mode.has_bar else "within {:g}", old.scores if old else {}
    return tuple(
        Score(
            m.name,
            m.title,
            m.unit,
            values,
            words.format(tolerance_of(m, old, settings)),
            before.get(m.name, ()),
            m.direction,
        )
        for m in metrics
        if (values := new.scores.get(m.name))
    )


def _describe(new: Snapshot, metrics: Sequence[Metric]) -> str:
    """A first recording shows its delay, padding and an odd level, so that none is approved unseen."""
    parts = [f"{m.title} {' / '.join(m.format(v) for v in new.scores[m.name] if v is not None)}" for m in metrics]
    if new.reference is None or new.match == "content":
        return ", ".join([*parts, wording.duration(new.output.frames, new.sr)])
    parts += map(str, merged([[finding_of.delay(delay, new.sr)] if delay else [] for delay in new.measured_delays]))
    gain_db = max(new.output.levels_db) - max(new.reference.levels_db)
    if abs(gain_db) > ODD_GAIN_DB and max(new.reference.levels_db) > SILENT_DB:
        parts.append(str(finding_of.gain(gain_db)))
    if (extra := new.output.frames - new.reference.frames - round(max([0, *filter(None, new.measured_delays)]))) > 0:
        parts.append(f"{wording.samples_and_time(extra, new.sr)} of padding")
    return ", ".join(parts)
