"""`kudio_golden.check_processor`: each probe's output is judged as in `check`, and the datasheet names the change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from ... import wording
from ...audio.container import Audio, stacked
from ...audio.pair import Pair, require_usable
from ...compare.policy import Policy
from ...errors import AudioError
from ...processors.datasheet import datasheet
from ...processors.figures import Values, figure_findings, text_of
from ...processors.probes import BLOCKS_PROBE, played, probe_signals
from ...processors.processor import Processor
from ...verdict import Evidence, Verdict, failed
from ..explain.plots import datasheet_plots
from ..record.entries import probe_snapshots
from ..record.judgement import Judgement
from ..record.kept import KeptOutputs
from ..record.reruns import Reruns, advice, described
from ..settings import Settings
from ..store.format import Entry
from ..store.ledger import Update
from .pair import check_scores

SILENT_PEAK = 1e-9  # A channel that stays under this has no sound.
MOST_NAMED = 3  # The summary of an update has room for this many figures.
SUMMED_UP = ("gain", "latency", "corner", "decay", "echo time", "release", "modulation rate", "pitch")
ONLY_IN_BLOCKS = "The output changed only when it is made block by block, so check the state that is carried over."
HOW_TO_GIVE_COUNT = "If the processor differs that much by itself, pass reruns=8, and record the golden again."


def check_processor(
    entry: Entry | None, processor: Processor, sr: int, settings: Settings, kept: KeptOutputs, reruns: Reruns
) -> Judgement:
    old, old_figures = (probe_snapshots(entry), entry["figures"]) if entry else ({}, {})
    outputs, judgements = dict[str, Audio](), dict[str, Judgement]()
    sounding, muted = dict[str, Entry](), list[str]()
    for name, signal in probe_signals(sr, processor.channels).items():
        whole = (play := partial(played, processor, name, signal, sr))()
        require_usable(whole, f"the output for the {name} probe")
        # A gate or a panner may mute a channel. The golden then holds which channels have sound.
        indices = [index for index, track in enumerate(whole.tracks) if not track.silent and track.peak > SILENT_PEAK]
        sounding[name] = {"outputs": indices, "output_count": whole.channels}
        outputs[name] = _part(whole, indices) if indices else whole
        if name in old and entry and not sounding[name].items() <= entry["probes"][name].items():
            del old[name]
            muted.append(name)
        if indices:
            own = replace(reruns, given=partial(_rerun, play, indices)) if reruns.given else reruns
            pair = Pair.of(None, outputs[name], sr)
            judgements[name] = check_scores(old.get(name), pair, (), Policy(), settings, kept, own)
    if not judgements:
        raise AudioError("the output is silent for every probe: check that the processor returns its result")
    changed = [name for name in outputs if name in muted or (name in judgements and judgements[name].failure)]
    figures = cache(lambda: dict(datasheet(processor, sr)))

    def update() -> Update:
        probes = dict(entry["probes"]) if entry else {}
        for name, own in judgements.items():
            probes[name] = _as_probe(own.update().entry) | sounding[name] if own.update else probes[name]
        new = {"kind": "processor", "figures": figures(), "probes": {name: probes[name] for name in judgements}}
        moved = figure_findings(old_figures, figures())[:MOST_NAMED] if entry and changed else []
        what = "; ".join(map(str, moved)) or _changed(changed) if entry else _summed_up(figures())
        limits = described(own.limits for own in probe_snapshots(new).values()) if reruns.given else ""
        return Update(new, "; ".join(filter(None, [what, limits])))

    def heard(names: list[str]) -> tuple[Evidence, ...]:
        befores = {name: kept.before(old[name], settings) for name in names if name in old}
        return tuple(Evidence(None, outputs[name], before=befores.get(name), name=name) for name in names)

    def explain() -> Verdict:
        moved, first = figure_findings(old_figures, figures()), judgements.get(changed[0])
        if moved or first is None or first.explain is None:
            notes = (f"{_changed(changed).capitalize()}.",) if moved else ()
            verdict = failed(f"the processor changed: {moved[0] if moved else _changed(changed)}", None, moved, notes)
        else:
            result = first.explain().result
            verdict = Verdict(replace(result, headline=f"no figure of the processor moved, but {_changed(changed)}"))
            verdict = verdict.noting(f"The causes above are those of the {changed[0]} probe.")
        if changed == [BLOCKS_PROBE]:
            verdict = verdict.noting(ONLY_IN_BLOCKS)
        failures = [own.failure.result for own in judgements.values() if own.failure]
        if advice(finding for failure in failures for finding in failure.findings):
            verdict = verdict.noting(HOW_TO_GIVE_COUNT)
        return replace(verdict, evidence=heard(changed)).showing(tuple(datasheet_plots(old_figures, figures())))

    if entry is None:
        missing = Judgement.missing(update(), ())
        assert missing.failure
        failure = replace(missing.failure, evidence=heard(list(judgements)))
        return replace(missing, failure=failure.showing(tuple(datasheet_plots({}, figures()))))
    if changed:
        return Judgement((), failed(f"the processor changed: {_changed(changed)}", None), explain, update)
    remarks = tuple(dict.fromkeys(remark for own in judgements.values() for remark in own.remarks))
    return Judgement(update=update if any(own.update for own in judgements.values()) else None, remarks=remarks)


def _part(audio: Audio, indices: list[int]) -> Audio:
    return Audio(stacked([audio.tracks[index] for index in indices]), audio.sr, time_axis=0)


def _rerun(play: Callable[[], Audio], indices: list[int]) -> Audio:
    return _part(play(), indices)


def _as_probe(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if key not in ("kind", "metrics")}


def _changed(names: list[str]) -> str:
    return f"the output differs for the {wording.listed(names)} probe{'s' * (len(names) > 1)}" if names else ""


def _summed_up(figures: Values) -> str:
    return ", ".join(f"{key} {text_of(key, figures[key])}" for key in SUMMED_UP if key in figures)
