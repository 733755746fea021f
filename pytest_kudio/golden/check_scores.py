"""`kudio_golden.check`: scores and facts of a pair against their golden."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .. import wording
from ..alignment.findings import polarity_finding
from ..alignment.lineup import WHOLE_SAMPLE, LineUp, Timing, line_up
from ..assertions.timing import timing_failure
from ..audio.facts import outline, tone_facts
from ..audio.pair import Pair
from ..audio.sketch import MAX_CELLS
from ..diagnosis.level import gain_finding
from ..diagnosis.structure import structure_findings
from ..errors import DependencyError
from ..findings import Finding
from ..metrics.record import Metric
from ..metrics.registry import BUILTIN, resolve
from ..metrics.scored import definition, scored
from ..results import Score
from ..verdict import Evidence, Verdict, passed
from .allowance import changed_cells, same_shape
from .causes import explain_change
from .facts import is_comparable, level_changes, reference_changes, shape_changes
from .format import Entry
from .judgement import Case
from .ledger import Update
from .scores import Move, backend_notes, definition_changes, for_storage, moves
from .settings import Settings

ODD_GAIN_DB = 20
FINE_SKETCH_DB = -70  # a 16-bit sketch is good to about -80 dB


def check_scores(case: Case, pair: Pair, metrics: Sequence[Metric], timing: Timing) -> Verdict:
    old, metrics = case.stored, [metric.at_rate(pair.sr) for metric in metrics]
    likely = {i: delay for i, delay in enumerate(old["fractional_delay"] if old else ()) if delay is not None}
    lined = line_up(pair, timing, likely=likely)
    # Padding is recorded and shown, unless the test bounds the length. The rest is never recorded.
    objections = [f for f in lined.findings if f.kind != "length" or f.value < 0 or timing.length_tolerance]
    if old is not None:
        return _compare(case, old, lined, metrics, objections)
    if objections := list(dict.fromkeys(objections + lined.other_recording())):
        headline = "processed does not line up with the reference, so it cannot be a golden"
        return timing_failure(headline, lined, tuple(objections))
    new = {**_facts(pair, case.settings), **_scores(lined, metrics, lined.delays)}
    evidence = Evidence(pair.reference, pair.processed, lined.delay)
    described = ", ".join(
        [
            _describe(new, metrics),
            *map(str, structure_findings(lined.pair, lined.alignments, lined.expected, WHOLE_SAMPLE, thorough=True)),
        ]
    )
    return case.missing(Update(new, described), _records(metrics, new, None, case.settings), evidence)


def _compare(case: Case, old: Entry, lined: LineUp, metrics: list[Metric], objections: list[Finding]) -> Verdict:
    settings, facts = case.settings, _facts(lined.pair, case.settings)
    changes = reference_changes(old["reference"], facts["reference"])
    delays, late = dict(lined.delays), {}
    if is_comparable(old, facts):
        # The same waveforms have the same delay, whatever a near tie says; and other audio has none.
        settled = _has_same_waveform(old, facts, settings) and not changes
        if not (settled or any(finding.kind == "different_recording" for finding in objections)):
            late = _delay_changes(old, lined, settings)
        delays |= {i: old["delay"][i] for i in delays if i not in late and old["delay"][i] is not None}
    new = {**facts, **_scores(lined, metrics, delays)}
    scores = _records(metrics, new, old, settings)

    changes += definition_changes(old["metrics"], new["metrics"])
    comparable = [metric for metric in metrics if metric.name not in [finding.value for finding in changes]]
    changes += [*_timing_changes(old, lined, late), *shape_changes(old, new), *_sample_changes(old, new, settings)]
    notable = [move for move in moves(old, new, comparable, settings) if move.is_notable(settings)]
    notable = [move for move in notable if not _backend_explains(move, old, new, lined, settings)]
    failing = [move for move in notable if move.fails(settings)]
    summary = "; ".join(map(str, [*(f for f in changes if f.kind != "waveform"), *notable] or changes))
    if not (changes or failing or objections or (notable and case.updating)):
        return passed(f"better than its golden: {summary}" if notable else "matches its golden", scores)

    def failure() -> Verdict:
        verdict = explain_change(old, new, lined, settings, changes, objections, failing, scores)
        return verdict.noting(*backend_notes(old["metrics"], new["metrics"], [move.metric.name for move in failing]))

    objections = list(dict.fromkeys(objections + lined.other_recording()))
    return failure() if objections else case.changed(Update(new, summary), scores, failure)


def _facts(pair: Pair, settings: Settings) -> Entry:
    bits = 32 if settings.of_fact("waveform") < FINE_SKETCH_DB else 16
    own = {**outline(pair.processed, MAX_CELLS, bits), **tone_facts(pair.processed)}
    return {"kind": "scores", "sr": pair.sr, "reference": outline(pair.reference), **own}


def _scores(lined: LineUp, metrics: Sequence[Metric], delays: dict[int, int]) -> Entry:
    fractions = {index: round(float(found.measured_delay), 2) + 0.0 for index, found in lined.alignments.items()}
    return {
        **for_storage(scored(lined, metrics, delays)),
        "metrics": {metric.name: definition(metric) for metric in metrics},
        "fractional_delay": [fractions.get(index) for index in range(lined.pair.channels)],
    }


def _has_same_waveform(old: Entry, new: Entry, settings: Settings) -> bool:
    return same_shape(old, new) and not any(
        changed_cells(old, new, i, settings).any() for i in range(len(old["sketch"]))
    )


def _delay_changes(old: Entry, lined: LineUp, settings: Settings) -> dict[int, float]:
    """The old delay of each channel on which another one clearly wins."""
    stored = {index: old["fractional_delay"][index] for index in lined.alignments}
    return {
        index: delay
        for index, delay in sorted(stored.items())
        if delay is not None
        and abs(lined.alignments[index].measured_delay - delay)
        > settings.of_fact("delay") + lined.alignments[index].uncertainty
    }


def _timing_changes(old: Entry, lined: LineUp, late: dict[int, float]) -> list[Finding]:
    sr, channels = lined.pair.sr, lined.pair.channels
    changes = {index: (round(lined.alignments[index].measured_delay, 2), before) for index, before in late.items()}
    together = len(changes) == len(lined.alignments) and len(set(changes.values())) == 1
    findings = []
    for index, (after, before) in list(changes.items())[: 1 if together else None]:
        subject = "processed" if together else wording.channel(index, channels)
        was = (
            "was on time"
            if before == 0
            else f"had a delay of {before:g}, so it {wording.lag(after - before, sr)} against that"
        )
        findings.append(
            Finding(
                "delay",
                f"{subject} {wording.lag(after, sr)}; the golden {was}",
                None if together else index,
                value=after - before,
            )
        )
    if old["inverted"] != lined.timing.inverted and not any(f.kind == "polarity" for f in lined.findings):
        findings.append(
            replace(
                polarity_finding(sorted(lined.alignments), channels),
                message="the polarity is inverted against the golden",
            )
        )
    return findings


def _sample_changes(old: Entry, new: Entry, settings: Settings) -> list[Finding]:
    if not is_comparable(old, new):
        return []
    findings = level_changes(old, new, settings)
    if settings.mode == "strict" and old["frames"] == new["frames"]:
        if not _has_same_waveform(old, new, settings):
            findings.append(Finding("waveform", "the waveform changed"))
        elif int(old["sketch"][0].split()[1]) < int(new["sketch"][0].split()[1]):
            findings.append(Finding("metric", "the golden's sketch is too coarse for this waveform tolerance"))
    return findings


def _backend_explains(move: Move, old: Entry, new: Entry, lined: LineUp, settings: Settings) -> bool:
    """pystoi's ESTOI adds random noise to silent frames, so ask the back end that recorded the score."""
    name = move.metric.name
    if name not in BUILTIN or ("backend" in old["metrics"][name]) == ("backend" in new["metrics"][name]):
        return False
    other = resolve(name, backend="reference" if "backend" in old["metrics"][name] else "builtin")
    try:
        again = scored(lined, other, {move.channel: new["delay"][move.channel]})["scores"][name][move.channel]
    except DependencyError:
        return False
    return bool(abs(again - move.old) <= settings.of_metric(move.metric))


def _records(metrics: Sequence[Metric], new: Entry, old: Entry | None, settings: Settings) -> tuple[Score, ...]:
    words = "at most {:g} worse" if settings.mode == "no_worse" else "within {:g}"
    return tuple(
        Score(
            m.name,
            m.title,
            m.unit,
            tuple(new["scores"][m.name]),
            words.format(settings.of_metric(m)),
            tuple(old["scores"].get(m.name, ()) if old else ()),
            m.direction,
        )
        for m in metrics
    )


def _describe(entry: Entry, metrics: Sequence[Metric]) -> str:
    """A first recording shows its delay, padding and an odd level, so that none is blessed unseen."""
    parts = [f"{m.title} {' / '.join(m.format(v) for v in entry['scores'][m.name] if v is not None)}" for m in metrics]
    delays = {index: delay for index, delay in enumerate(entry["fractional_delay"]) if delay is not None}
    together = len(set(delays.values())) == 1
    for index, delay in list(delays.items())[: 1 if together else None]:
        if delay:
            subject = "processed" if together else wording.channel(index, len(entry["delay"]))
            parts.append(f"{subject} {wording.lag(delay, entry['sr'])}")
    gain_db = max(entry["level_db"]) - max(entry["reference"]["level_db"])
    parts += [str(gain_finding(10 ** (gain_db / 20)))] * (abs(gain_db) > ODD_GAIN_DB)
    extra = entry["frames"] - entry["reference"]["frames"] - max(0, *(entry["delay"][index] for index in delays))
    return ", ".join(parts + [f"{wording.samples_and_time(extra, entry['sr'])} of padding"] * (extra > 0))
