"""`Change`: the one comparison of old with new, which gives every view its means, its order and its heading."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

from ... import finding_of, wording
from ...compare.snapshot import ByChannel
from ...corpus.rows import BASELINE
from ...findings import Finding, Trait, rank
from ...metrics.energy import SUPPRESSION
from ...metrics.record import Metric
from ...metrics.registry import BUILTIN
from ...results import channel_mean
from ..judge.scores import stored_score
from ..judge.trends import MOST_NAMED
from ..record.entries import Snapshots
from ..store.format import Entry, records
from .metric_change import MetricChange, badness

Key: TypeAlias = tuple[str, str]  # It holds a method and a clip. A probe has no method.
Heading: TypeAlias = Literal["worse", "mixed", "changed", "better"]

ALONE: Key = ("", "")  # This is the one file of a golden that is no corpus.
FAULT_STEPS = 20  # A new fault, which scores hardly see, ranks like a loss of this many tolerances: 1 dB of SI-SDR.
MOST_REVIEWED = 8  # Against a revision, this many files of a corpus are named and can be heard.


@dataclass(frozen=True)
class Change:
    scores: Sequence[MetricChange] = ()
    by_file: Mapping[Key, Sequence[Finding]] = field(default_factory=dict)  # It has every file, changed or not.
    general: Sequence[Finding] = ()  # These are about no one file.
    unscorable: Collection[Key] = ()

    @cached_property
    def ranking(self) -> list[Key]:
        """All files: those that cannot be scored, then the largest loss first, then other changes, then the rest."""
        return sorted(self.by_file, key=self._place)

    def _place(self, key: Key) -> tuple[object, ...]:
        changes = [own.files[key[1]] for own in self._moved[key]]
        lowest = min((change.steps for change in changes if change.direction), default=0.0)
        loss = max(-lowest, FAULT_STEPS if self._has_fault(key) else 0)
        other = min((badness(change) for change in changes if not change.direction), default=0.0)
        is_same = not (changes or self.by_file[key])
        return key not in self.unscorable, -loss, is_same, lowest, other, key[0], wording.natural(key[1])

    @cached_property
    def _moved(self) -> dict[Key, list[MetricChange]]:
        """The metrics that moved on each file, the worst first."""
        moved: dict[Key, list[MetricChange]] = defaultdict(list)
        for own in self.scores:
            for clip in (clip for clip, change in own.files.items() if change.difference):
                moved[own.method, clip].append(own)
        for (_, clip), metrics in moved.items():
            metrics.sort(key=lambda own: (not own.direction, badness(own.files[clip]), own.name))
        return moved

    def _has_fault(self, key: Key) -> bool:
        return any(finding.has(Trait.BUG) for finding in self.by_file[key])

    def _lost(self, key: Key) -> list[MetricChange]:
        return [own for own in self._moved[key] if own.files[key[1]].is_worse]

    @cached_property
    def losers(self) -> list[Key]:
        """The files that have a new fault, or lost more than a metric's own tolerance."""
        return [key for key in self.outputs if key in self.unscorable or self._has_fault(key) or self._lost(key)]

    def to_hear(self, most: int = MOST_NAMED) -> list[Key]:
        """The worst files that changed. The worst with a fault, or else with any finding, is among them."""
        found = [key for key in self.ranking if not all(finding.has(Trait.SETUP) for finding in self.by_file[key])]
        changed = {*found, *(key for key, metrics in self._moved.items() if metrics)}
        worst = [key for key in self.ranking if key in changed][:most]
        return worst + [key for key in (self.faulty or found)[:1] if key not in worst]

    def describe(self, key: Key) -> str:
        """A file's name, with its faults and its losses, or else with what moved most."""
        faults = [finding.kind.replace("_", " ") for finding in self.by_file[key] if finding.has(Trait.BUG)]
        scores = [own.of_file(key[1]) for own in self._lost(key)[:MOST_NAMED] or self._moved[key][: not faults]]
        what = ", ".join([*dict.fromkeys(faults), *scores])
        return f"{name_of(key)} ({what})" if what else name_of(key)

    @property
    def worst_first(self) -> list[MetricChange]:
        return sorted(self.scores, key=lambda own: (own.method == BASELINE, not own.direction, badness(own.overall)))

    @cached_property
    def findings(self) -> list[Finding]:
        return self.findings_with({})

    def findings_with(self, causes: Mapping[Key, Sequence[Finding]]) -> list[Finding]:
        """Changes of the test first, and then by the worst file. `causes` replace the findings of some files."""
        by_file = {key: causes.get(key, self.by_file[key]) for key in self.ranking}
        if by_file.keys() == {ALONE}:
            return [*self.general, *by_file[ALONE]]
        places = {key: place for place, key in enumerate(by_file)}
        groups = sorted(
            _groups(by_file), key=lambda item: (-1 if item[1].has(Trait.SETUP) else places[item[0]], rank(item[1].kind))
        )
        return [*self.general, *(finding for _, finding in groups)]

    @property
    def is_empty(self) -> bool:
        return not (self.findings or any(own.has_moved for own in self.scores))

    @cached_property
    def outputs(self) -> list[Key]:
        """The files, without a corpus's inputs."""
        return [key for key in self.ranking if key[0] != BASELINE]

    @cached_property
    def faulty(self) -> list[Key]:
        return [key for key in self.outputs if self._has_fault(key)]

    @property
    def has_loss(self) -> bool:
        return bool(self.losers) or any(own.overall.is_worse for own in self.scores)

    @property
    def doubts(self) -> list[Finding]:
        """With another reference or timing, a higher score need not be a gain."""
        found = (finding for key in self.ranking for finding in self.by_file[key])
        return [finding for finding in found if finding.has(Trait.SETUP | Trait.TIMING)]

    @property
    def heading(self) -> Heading:
        has_gain = any(own.overall.is_better for own in self.scores)
        if self.has_loss:
            # Bugs raise scores too, so a gain counts only if most files are sound.
            return "mixed" if has_gain and 2 * len(self.faulty) <= len(self.outputs) else "worse"
        return "better" if has_gain and not self.doubts else "changed"

    def table(self) -> dict[str, Any]:
        """Every file in the order of the ranking, as results.json has it."""
        scores = {(own.method, own.name): own for own in self.scores}
        metrics = {own.name: own for own in sorted(self.scores, key=lambda own: own.method != BASELINE)}
        rows = []
        for method, clip in self.ranking:
            own = [scores.get((method, name)) for name in metrics]
            sides = {
                "values": [each.new.get(clip, ()) if each else () for each in own],
                "golden": [each.old.get(clip, ()) if each else () for each in own],
            }
            found = self.by_file[method, clip]
            problems = found if (method, clip) in self.unscorable else [f for f in found if f.kind == "vanished"]
            means = {side: list(map(channel_mean, values)) for side, values in sides.items()}
            problem = problems[0].message if problems else None
            rows.append({"method": method, "name": clip, "problem": problem, **means, "by_channel": sides})
        columns = [
            {"name": m.name, "label": m.title, "unit": m.unit, "direction": m.direction} for m in metrics.values()
        ]
        return {"metrics": columns, "rows": rows}


def name_of(key: Key) -> str:
    return ", ".join(filter(None, key))


def _groups(by_file: Mapping[Key, Sequence[Finding]]) -> Iterator[tuple[Key, Finding]]:
    """One finding for each file where they are few and differ, and else one for each method and kind.

    Each comes with the first of its files.
    """
    groups: dict[tuple[str | None, str], dict[str, tuple[Key, Finding]]] = defaultdict(dict)
    for key, findings in by_file.items():
        for finding in findings:
            about_all = finding.kind in ("reference", "metric")
            groups[None if about_all else key[0], finding.kind].setdefault(key[1], (key, finding))
    for (method, kind), own in groups.items():
        (key, first), messages = next(iter(own.values())), {finding.message for _, finding in own.values()}
        clips = wording.listed(list(own), MOST_NAMED)
        if kind == "reference":
            yield key, replace(first, message=f"your reference changed for {clips}")
        elif method is None:
            yield from ((key, finding_of.metric(message)) for message in sorted(messages))
        elif len(messages) > 1 and len(own) <= MOST_NAMED + 1:
            yield from ((at, replace(finding, message=f"{name_of(at)}: {finding}")) for at, finding in own.values())
        else:
            files = f"{len(own)} files ({clips}), such as {key[1]}" if len(messages) > 1 else clips
            yield key, replace(first, message=f"{name_of((method, files))}: {first}")


def metric_changes(old: Entry | None, new: Entry | None, metrics: Sequence[Metric] = ()) -> list[MetricChange]:
    """Of two entries of one kind, or of one alone. A run has the `metrics`, which give the titles and the order."""
    before, after, entries = _scores(old), _scores(new), [entry for entry in (old, new) if entry]
    titles, changes = {metric.name: metric.title for metric in metrics}, []
    for method, name in {**after, **before}:
        metric, direction = _metric(name, entries)
        metric = replace(metric, label=titles[name]) if metric and name in titles else metric
        direction = "" if method == BASELINE else direction  # Easier inputs are no gain.
        changes.append(MetricChange(name, metric, direction, before[method, name], after[method, name], method))
    methods = list(dict.fromkeys(own.method for own in changes))
    names = [*titles, *sorted({own.name for own in changes})]
    return sorted(changes, key=lambda own: (methods.index(own.method), names.index(own.name)))


def scores_entry(snapshots: Snapshots) -> Entry:
    """As much of a corpus's entry as `metric_changes` reads, so that a run is compared just as its golden will be."""
    entry: Entry = {"kind": "corpus", "metrics": {}, "methods": {}}
    for (method, clip), snapshot in snapshots.items():
        scores = {name: [value and stored_score(value) for value in own] for name, own in snapshot.scores.items()}
        entry["methods"].setdefault(method, {})[clip] = {"scores": scores}
        entry["metrics"] |= snapshot.metrics
    entry["metrics"] = {name: {k: v for k, v in asdict(own).items() if v} for name, own in entry["metrics"].items()}
    return entry


def _scores(entry: Entry | None) -> dict[tuple[str, str], dict[str, ByChannel]]:
    """By method and metric, and then by clip."""
    scores: dict[tuple[str, str], dict[str, ByChannel]] = defaultdict(dict)
    for (method, clip), fields in records(entry or {}).items():
        for name, values in fields.get("scores", {}).items():
            scores[method, name][clip] = tuple(values)
    return scores


def _metric(name: str, entries: list[Entry]) -> tuple[Metric | None, str]:
    """The metric and its direction. Format 1 stores no direction, so the other entry may have to give it."""
    if entries[0]["kind"] == "values":
        return None, next((own["better"][name] for own in entries[::-1] if name in own.get("better", ())), "")
    sides = [own["metrics"][name] for own in entries if name in own.get("metrics", ())]
    stored = {key: value for side in sides for key, value in side.items()}
    known = {**BUILTIN, SUPPRESSION.name: SUPPRESSION}.get(name)
    if known and stored.get("direction") in (None, known.direction):
        metric: Metric = known
        direction = str(known.direction)
    else:
        metric, direction = Metric(name, float, stored.get("unit", ""), tolerance=0), stored.get("direction", "")
    is_redefined = any(side.get(key) != stored.get(key) for side in sides for key in ("options", "sr"))
    return metric, "" if is_redefined else direction
