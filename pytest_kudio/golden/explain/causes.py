"""The failure of a golden: what changed since the recording, with the cause first and its consequences left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import finding_of, wording
from ...audio.container import Audio
from ...audio.pair import Pair
from ...clock import Clock
from ...compare.comparison import Comparison
from ...compare.snapshot import Snapshot
from ...diagnosis.explain import Explanation, diagnose, timeline
from ...diagnosis.failures import advice, evidence_of, with_root_causes
from ...dsp.arrays import Span
from ...dsp.filter_shape import sloping_filter
from ...errors import AudioError
from ...findings import KINDS, Finding, Trait, by_precedence, causes_first, next_step
from ...glitches.clean.findings import blind_findings
from ...metrics.registry import BUILTIN
from ...results import Score
from ...verdict import Evidence, Verdict, failed
from ..judge.allowance import have_same_waveform
from ..judge.diff import Diff
from ..judge.exact import first_difference
from ..judge.scores import ChannelChange
from ..record.kept import KeptOutputs
from ..settings import Settings
from .plots import band_plots, level_plots
from .sizes import change_powers
from .sketch_fit import SketchFit, fit_sketches

CHANGED = "your output changed since its golden was recorded"
BEFORE = "Before"  # The report and the audio files have this name for the old output too.
MOST_SCORES = 4
EXPLAINED_DB = -40.0  # Reruns of a chaotic system differ by more, so causes that leave less are the whole change.
BAND_REACH = 1.06  # A tone or a cutoff this near to a band's edges can account for the band.
MOST_EXAMINED_SECONDS = 30  # A clip up to this length is diagnosed whole. Of a longer one, this much may be picked.
MARGIN_SECONDS = 1.5  # The detectors need this much healthy audio on each side of a fault.
EDGE_SLACK_SECONDS = 0.002  # Two detectors place one edge within this of each other.
SPOKEN_KINDS = ("words", "cut_off", "pause", "speaker")
LOCAL_KINDS = [name for name, kind in KINDS.items() if Trait.GLITCH in kind.traits]


def plain_failure(evidence: Evidence, changes: Sequence[Finding], scores: tuple[Score, ...] = ()) -> Verdict:
    """The failure as the judge found it, before any search for its causes."""
    findings = causes_first(changes)
    return failed(CHANGED, evidence, findings, next_step(findings), scores)


def score_findings(changes: Sequence[ChannelChange]) -> list[Finding]:
    return [finding_of.score(wording.listed(list(map(str, changes)), MOST_SCORES))] if changes else []


def stretches_to_examine(
    audio: Audio, spans: Sequence[Span] | None, changes: Sequence[Finding], settings: Settings
) -> list[Span]:
    """The parts of a long clip that hold all of its change. The list is empty if the whole clip must be examined.

    They lie where the waveform changed. If that may change anywhere, they lie where the fingerprint placed faults.
    """
    clock = Clock(audio.sr)
    most, context = clock.samples(MOST_EXAMINED_SECONDS), clock.samples(MARGIN_SECONDS)
    if spans is None or audio.frames <= most:
        return []
    placed = [_span_of(finding, audio) for finding in changes]
    for places in (spans, [] if settings.judges("waveform") or None in placed else filter(None, placed)):
        stretches: list[Span] = []
        for start, stop in sorted(places):
            start, stop = max(start - context, 0), min(stop + context, audio.frames)
            if stretches and start <= stretches[-1][1]:
                start, stop = stretches[-1][0], max(stop, stretches.pop()[1])
            stretches.append((start, stop))
        if 0 < sum(stop - start for start, stop in stretches) <= most:
            return stretches
    return []


def explain_against(
    before: Audio, evidence: Evidence, changes: Sequence[Finding], spans: Sequence[Span] | None, settings: Settings
) -> Verdict:
    """With the old output at hand, the new one gets the full diagnosis against it."""
    now, failing = evidence.processed, causes_first(changes)
    explanation = _diagnosis(before, now, stretches_to_examine(now, spans, changes, settings))
    findings, notes = failing, tuple[str, ...]()
    named = explanation.findings if explanation else ()
    if not settings.judges("waveform"):  # The waveform may differ, so it is no news that it does.
        named = tuple(finding for finding in named if not finding.has(Trait.VAGUE))
    if explanation and named:
        left_db = explanation.unexplained_db
        # Beside a difference by design, as from another model or seed, only what failed the check can be blamed.
        if settings.judges("waveform") or not failing or (left_db is not None and left_db < EXPLAINED_DB):
            kinds, is_vague = {finding.kind for finding in named}, any(finding.has(Trait.VAGUE) for finding in named)
            missed = (f for f in failing if is_vague and f.has(Trait.GLITCH) and f.kind not in kinds)
            findings, notes = (*missed, *named), explanation.remainder_note()
    # What decided the verdict stays in view, whatever its cause.
    unsaid = {"pitch", "distance", "sample", *SPOKEN_KINDS} - {finding.kind for finding in findings}
    if decisive := [finding for finding in failing if finding.kind in unsaid]:
        # The diagnosis gave its findings with the largest first.
        findings = causes_first([*findings, *decisive], {f.kind: size for size, f in enumerate(findings[::-1])})
    evidence = replace(evidence, before=before, before_delay=explanation.delay if explanation else 0)
    return failed(CHANGED, evidence, findings, (*notes, *next_step(findings)), explanation=explanation)


def _diagnosis(before: Audio, now: Audio, stretches: list[Span]) -> Explanation | None:
    if before.sr != now.sr:
        return None
    try:
        if not stretches:
            return diagnose(Pair(before, now, against=BEFORE), BUILTIN["snr"])
        pairs = {span: Pair(before.cut(*span), now.cut(*span), against=BEFORE) for span in stretches}
        parts = {span: diagnose(pair, BUILTIN["snr"]) for span, pair in pairs.items()}
    except AudioError:  # The audio cannot be examined, so what the judge found has to do.
        return None
    findings = [_in_stretch(finding, span, now) for span, part in parts.items() for finding in part.findings]
    left_db = [part.unexplained_db for part in parts.values() if part.unexplained_db is not None]
    worst_db = max(left_db) if len(left_db) == len(parts) else None
    return Explanation(tuple(by_precedence(findings)), BUILTIN["snr"], unexplained_db=worst_db)


def _in_stretch(finding: Finding, span: Span, audio: Audio) -> Finding:
    """A finding about a stretch, made fit to stand for the clip. The stretch's score is not the clip's."""
    finding, clock = replace(finding, score_undone=None, undone=""), Clock(audio.sr, audio.origin)
    if finding.start is not None and clock.moment(finding.start * (audio.sr or 1) - audio.origin) in finding.message:
        return finding
    return finding.adding(f"in the stretch {clock.place(*span).during}")


def _span_of(finding: Finding, audio: Audio) -> Span | None:
    if finding.start is None or finding.end is None or audio.sr is None:
        return None
    return round(finding.start * audio.sr) - audio.origin, round(finding.end * audio.sr) - audio.origin


def explain_change(
    old: Snapshot,
    new: Snapshot,
    comparison: Comparison,
    settings: Settings,
    found: Diff,
    moved: Sequence[ChannelChange],
    scores: tuple[Score, ...],
    kept: KeptOutputs,
) -> Verdict:
    comparison = with_root_causes(comparison)
    setup = [finding for finding in found.changes if finding.has(Trait.SETUP)]
    facts = [finding for finding in found.changes if not finding.has(Trait.SETUP)]
    other_reference = any(finding.kind == "reference" for finding in setup)
    if (before := kept.before(old, settings)) is not None:
        changes = [*to_the_sample(facts, old, before, comparison.pair.processed), *comparison.findings]
        verdict = explain_against(before, evidence_of(comparison), changes, found.spans, settings)
    else:
        verdict = _from_sketches(old, new, comparison, settings, facts, other_reference)
        verdict = verdict.showing(level_plots(old, new, verdict.result.findings))
    causes, notes = verdict.result.findings, verdict.result.notes
    if other_reference:
        headline = f"your reference changed since its golden was recorded{', and so did your output' * bool(causes)}"
        notes = next_step(setup)
    elif causes or (moved and not setup and not have_same_waveform(old.output, new.output, Settings())):
        headline = CHANGED
    else:
        headline = "the way of scoring changed" if setup else "your scores changed"
        headline += " since the golden was recorded"
    if not setup and any(finding.has(Trait.VAGUE) for finding in causes):
        notes = (*_direction(moved), *notes)
    if comparison.findings:
        notes += (f"An update will not record this. {advice(comparison)[-1]}",)
    if before is None and not setup:
        notes += (kept.absence,)
    findings = (*setup, *causes, *score_findings(moved))
    result = replace(verdict.result, headline=headline, findings=findings, notes=notes, scores=scores)
    return replace(verdict, result=result).showing(band_plots(old, new, settings))


def _direction(moved: Sequence[ChannelChange]) -> tuple[str, ...]:
    """Where no cause is known, whether the change went towards the reference, if the scores agree on that."""
    changes = [change for change in moved if change.metric.needs_reference and change.direction]
    if len(ways := {change.gain > 0 for change in changes}) != 1:
        return ()
    titles = wording.listed(list(dict.fromkeys(change.metric.title for change in changes)))
    return (f"By {titles}, the output is {'nearer to' if ways.pop() else 'further from'} the reference than before.",)


def to_the_sample(changes: Sequence[Finding], old: Snapshot, before: Audio, now: Audio) -> list[Finding]:
    """With the sample itself in place of where the checksums differ, if the kept copy is exact. It is in float32."""
    others = [finding for finding in changes if finding.kind != "sample"]
    if len(others) == len(changes) or old.with_checksums(before).checksums != old.checksums:
        return list(changes)
    return [*others, *first_difference(before, now)]


def _from_sketches(
    old: Snapshot,
    new: Snapshot,
    comparison: Comparison,
    settings: Settings,
    facts: list[Finding],
    other_reference: bool,
) -> Verdict:
    """What can be told without the old output: from its sketch, and from faults that lie where that changed."""
    processed = comparison.pair.processed
    fit = fit_sketches(old, new, processed, settings) if old.is_comparable(new) else SketchFit()
    faults = _new_faults(comparison, fit, facts, settings) if any(fit.spans.values()) and not other_reference else []
    facts = [finding for finding in facts if finding.kind != "delay" or (finding.channel or 0) not in fit.unmoved]
    powers = change_powers(old, new, float(fit.errors.sum()) / old.output.frames)
    places = fit.places if settings.judges("waveform") else []
    if not settings.judges("waveform"):  # The output may differ anywhere, so only what failed can be blamed.
        faults = [fault for fault in faults if fault.kind in {f.kind for f in (*facts, *comparison.findings)}]
    elif faults or places or fit.causes:
        # The sketches' fit has found any plain gain. Otherwise the level only follows from the rest.
        has_own_level = fit.is_spread and powers.get("gain")
        facts = [f for f in facts if f.kind != "waveform" and (f.kind != "gain" or has_own_level)]
        facts = [f for f in facts if f.start is None or f.kind == "sample" or fit.covers(f, processed)]
    major = [finding for finding in facts if finding.kind != "dc_offset" or powers.get("dc_offset", True)]
    # Where the waveform is free, even a minor DC offset may be all that failed.
    facts = major if major or settings.judges("waveform") else facts
    if fit.is_local and any(finding.has(Trait.GLITCH) for finding in (*faults, *facts)):
        # What the sketches show to be unchanged has its old spectrum, so the fault has moved that of the clip.
        facts = [f for f in facts if f.start is not None or f.kind not in ("bands", "distance", "filter")]
    shape = [finding for finding in facts if finding.has(Trait.TIMING) and finding.kind != "polarity"]
    fitted = fit.causes if facts or settings.judges("waveform") else []
    causes: list[Finding] = []
    for group in (shape, fitted, faults, comparison.findings, list(map(_as_cutoff, facts)), places):
        said = {finding.kind for finding in causes}
        causes += [finding for finding in group if finding.kind not in said]
    # Floats past full scale are still whole, so they account for none of the change.
    overloads = [own for own in causes if own.kind == "clipping" and own.value > 1]
    causes = [finding for finding in causes if finding not in overloads]
    if any(finding.has(Trait.GLITCH) for finding in causes):
        causes = [own for own in causes if not own.has(Trait.VAGUE) or own.kind == "distance"]
        causes = [finding for finding in causes if not _is_an_edge(finding, causes)]
    findings = (*causes_first(causes, powers), *overloads)
    verdict = failed(CHANGED, evidence_of(comparison), findings, next_step(findings))
    if not places:
        return verdict
    end = wording.moment(old.output.frames, new.sr)
    return replace(verdict, result=replace(verdict.result, timeline=timeline(fit.errors), timeline_end=end))


def _is_an_edge(finding: Finding, causes: list[Finding]) -> bool:
    """Whether it is a click that only marks where a dropout starts or ends."""
    if finding.kind != "click" or finding.start is None:
        return False
    gaps = (cause for cause in causes if cause.kind == "dropout")
    edges = (edge for gap in gaps for edge in (gap.start, gap.end) if edge is not None)
    return any(abs(finding.start - edge) <= EDGE_SLACK_SECONDS for edge in edges)


def _new_faults(comparison: Comparison, fit: SketchFit, facts: list[Finding], settings: Settings) -> list[Finding]:
    """Faults of the new output that lie where it changed. Those elsewhere were in the golden too."""
    processed, against_reference, blind = comparison.pair.processed, list[Finding](), list[Finding]()
    spans = [span for own in fit.spans.values() for span in own]
    for span in stretches_to_examine(processed, spans, facts, settings) or [(0, processed.frames)]:
        against_reference += _against_reference(comparison, *span)
        blind += blind_findings(processed.cut(*span), LOCAL_KINDS)
    bands = [band for finding in facts if finding.kind == "bands" for band in finding.value]
    faults = [finding for finding in against_reference if not fit.is_local and _accounts_for(finding, bands)]
    for found in (against_reference, blind):
        named = {finding.kind for finding in faults}
        new = [f for f in found if f.has(Trait.GLITCH) and (fit.is_spread or not f.has(Trait.SPREAD))]
        faults += [finding for finding in new if finding.kind not in named and fit.covers(finding, processed)]
    return [replace(finding, undone="") for finding in faults]


def _against_reference(comparison: Comparison, start: int, stop: int) -> tuple[Finding, ...]:
    if not (comparison.alignments and comparison.policy.match == "waveform"):
        return ()
    pair, expected = comparison.pair, comparison.expected
    if stop - start < pair.processed.frames:
        # The reference is cut as much earlier as processed is late, as far as it has samples there.
        delay = min(comparison.delay, start) if start else 0
        pair = Pair(pair.reference.cut(start - delay, stop - delay), pair.processed.cut(start, stop))
        expected = replace(expected, low=expected.low - delay, high=expected.high - delay)
    try:
        return diagnose(pair, BUILTIN["snr"], expected, by_design=True).findings
    except AudioError:  # The reference has no audio in this stretch.
        return ()


def _accounts_for(finding: Finding, bands: list[finding_of.Band]) -> bool:
    """Whether a tone accounts for the band that rose most, or a cutoff for the edge of those that fell."""
    if not (bands and isinstance(finding.value, float)):
        return False
    near = [band for band in bands if band[0] / BAND_REACH <= finding.value <= band[1] * BAND_REACH]
    if finding.kind == "tone":
        largest = max(bands, key=lambda band: abs(band[2]))
        return largest[2] > 0 and largest in near
    return finding.kind == "filter" and bool(near)


def _as_cutoff(finding: Finding) -> Finding:
    """Bands that fall ever further towards one end of the spectrum are the work of a filter."""
    changes_db = [change_db for _, _, change_db in finding.value] if finding.kind == "bands" else []
    name = sloping_filter(changes_db)
    return replace(finding, kind="filter").adding(f"as by a {name}") if name else finding
