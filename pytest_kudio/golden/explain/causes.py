"""The failure of a golden: what changed since the recording, with the cause first and its consequences left out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ... import wording
from ...audio.container import Audio
from ...audio.facts import LOWEST_OCTAVE_HZ
from ...audio.pair import Pair
from ...compare.comparison import Comparison
from ...compare.snapshot import Snapshot
from ...diagnosis.blind import blind_findings
from ...diagnosis.explain import diagnose, timeline
from ...diagnosis.failures import advice, evidence_of
from ...errors import AudioError
from ...findings import KINDS, Finding, Trait, causes_first, next_step
from ...metrics.registry import BUILTIN
from ...results import Score
from ...verdict import Evidence, Verdict, failed
from ..judge.allowance import have_same_waveform
from ..judge.scores import Move
from ..record.kept import KeptOutputs
from ..settings import Settings
from .plots import band_plots, level_plots
from .sketch_fit import SketchFit, fit_sketches

CHANGED = "your output changed since its golden was recorded"
MOST_MOVES = 4
MOST_PLACES = 3  # a change in more places is spread over the clip
EXPLAINED_DB = -40.0  # reruns of a chaotic system differ by more
CUTOFF_DB = -12.0  # an equaliser seldom takes this much from an octave
OCTAVE_REACH = 1.5  # how far from a band's centre a tone or a cutoff can account for it


def explain_against(before: Audio, evidence: Evidence, changes: Sequence[Finding], settings: Settings) -> Verdict:
    """With the old output at hand, the new one gets the full diagnosis against it."""
    now, failing, explanation = evidence.processed, causes_first(changes), None
    if before.sr == now.sr:
        with suppress(AudioError):
            explanation = diagnose(Pair(before, now), BUILTIN["snr"])
    findings, notes = failing, tuple[str, ...]()
    named = explanation.findings if explanation else ()
    if not settings.judges("waveform"):  # there, another phase or some other difference is no news
        named = tuple(finding for finding in named if not finding.has(Trait.VAGUE))
    if explanation and named:
        left_db = explanation.unexplained_db
        # Beside a difference by design, as from another model or seed, only what failed the check can be blamed.
        if settings.judges("waveform") or not failing or (left_db is not None and left_db < EXPLAINED_DB):
            kinds, vague = {finding.kind for finding in named}, any(finding.has(Trait.VAGUE) for finding in named)
            missed = (
                finding for finding in failing if vague and finding.has(Trait.GLITCH) and finding.kind not in kinds
            )
            findings, notes = (*missed, *named), explanation.remainder_note()
    evidence = replace(evidence, before=before, before_delay=explanation.delay if explanation else 0)
    return failed(CHANGED, evidence, findings, (*notes, *next_step(findings)), explanation=explanation)


def explain_change(
    old: Snapshot,
    new: Snapshot,
    comparison: Comparison,
    settings: Settings,
    changes: Sequence[Finding],
    moved: Sequence[Move],
    scores: tuple[Score, ...],
    kept: KeptOutputs,
) -> Verdict:
    setup = [finding for finding in changes if finding.has(Trait.SETUP)]
    facts = [finding for finding in changes if not finding.has(Trait.SETUP)]
    other_reference = any(finding.kind == "reference" for finding in setup)
    if (before := kept.before(old, settings)) is not None:
        verdict = explain_against(before, evidence_of(comparison), [*facts, *comparison.findings], settings)
    else:
        verdict = _from_sketches(old, new, comparison, settings, facts, other_reference)
        verdict = verdict.showing(level_plots(old, new, verdict.result.findings))
    causes, notes = verdict.result.findings, verdict.result.notes
    if other_reference:
        headline = "your reference changed since its golden was recorded" + (
            ", and so did your output" if causes else ""
        )
        notes = next_step(setup)
    elif causes or (moved and not setup and not have_same_waveform(old.output, new.output, Settings())):
        headline = CHANGED
    else:
        headline = "the way of scoring changed" if setup else "your scores changed"
        headline += " since the golden was recorded"
    if comparison.findings:
        notes += (f"An update will not record this. {advice(comparison)[-1]}",)
    if before is None and not setup:
        notes += (kept.absence,)
    score = [Finding("score", wording.listed([str(move) for move in moved], MOST_MOVES))] if moved else []
    result = replace(verdict.result, headline=headline, findings=(*setup, *causes, *score), notes=notes, scores=scores)
    return replace(verdict, result=result).showing(band_plots(old, new))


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
    faults = _new_faults(comparison, fit, facts) if any(fit.spans.values()) and not other_reference else []
    places = fit.places if settings.judges("waveform") else []
    if not settings.judges("waveform"):  # the output may differ anywhere, so only what failed can be blamed
        faults = [fault for fault in faults if fault.kind in {f.kind for f in (*facts, *comparison.findings)}]
    elif faults or places or fit.causes:
        # The sketches' fit has found any plain gain. Otherwise the level only follows from the rest.
        facts = [f for f in facts if f.kind not in ("gain", "waveform")]
        facts = [finding for finding in facts if finding.start is None or fit.covers(finding, processed)]
    shape = [finding for finding in facts if finding.has(Trait.TIMING) and finding.kind != "polarity"]
    fitted = fit.causes if facts or settings.judges("waveform") else []
    causes: list[Finding] = []
    for group in (shape, fitted, faults, comparison.findings, list(map(_as_cutoff, facts)), places):
        said = {finding.kind for finding in causes}
        causes += [finding for finding in group if finding.kind not in said]
    if any(finding.has(Trait.GLITCH) for finding in causes):
        causes = [finding for finding in causes if not finding.has(Trait.VAGUE)]
    findings = causes_first(causes)
    verdict = failed(CHANGED, evidence_of(comparison), findings, next_step(findings))
    if not places:
        return verdict
    end = wording.moment(old.output.frames, new.sr)
    return replace(verdict, result=replace(verdict.result, timeline=timeline(fit.errors), timeline_end=end))


def _new_faults(comparison: Comparison, fit: SketchFit, facts: list[Finding]) -> list[Finding]:
    """Faults of the new output that lie where it changed. Those elsewhere were in the golden too."""
    pair = comparison.pair
    against_reference: Sequence[Finding] = ()
    if comparison.alignments and comparison.policy.match == "waveform":
        against_reference = diagnose(pair, BUILTIN["snr"], comparison.expected, by_design=True).findings
    is_spread = sum(map(len, fit.spans.values())) > MOST_PLACES or any(place.start is None for place in fit.places)
    bands = [band for finding in facts if finding.kind == "bands" and finding.value for band in finding.value]
    faults = [finding for finding in against_reference if _moves_bands(finding, bands)]
    blind = blind_findings(pair.processed, [name for name, kind in KINDS.items() if Trait.GLITCH in kind.traits])
    for found in (against_reference, blind):
        named = {finding.kind for finding in faults}
        new = [f for f in found if f.has(Trait.GLITCH) and (is_spread or not f.has(Trait.SPREAD))]
        faults += [finding for finding in new if finding.kind not in named and fit.covers(finding, pair.processed)]
    return [replace(finding, undone="") for finding in faults]


def _moves_bands(finding: Finding, bands: list[tuple[float, float]]) -> bool:
    """Whether a tone accounts for the band that rose most, or a cutoff for the edge of those that fell."""
    if not (bands and isinstance(finding.value, float)):
        return False
    centre, change_db = max(bands, key=lambda band: abs(band[1]))
    near = [hz for hz, _ in bands if 1 / OCTAVE_REACH < max(finding.value, LOWEST_OCTAVE_HZ) / hz < OCTAVE_REACH]
    if finding.kind == "tone":
        return change_db > 0 and centre in near
    return finding.kind == "filter" and bool(near)


def _as_cutoff(finding: Finding) -> Finding:
    """Octave bands that fall ever further towards one end of the spectrum."""
    changes_db = [change for _, change in finding.value] if finding.kind == "bands" and finding.value else []
    if len(changes_db) < 2 or max(changes_db) > 0 or min(changes_db) > CUTOFF_DB:
        return finding
    shapes = {"low-pass": sorted(changes_db, reverse=True), "high-pass": sorted(changes_db)}
    names = [name for name, falling in shapes.items() if falling == changes_db]
    return replace(finding, kind="filter", message=f"{finding}, as by a {names[0]}") if names else finding
