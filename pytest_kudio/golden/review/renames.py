"""Which new goldens are old ones under another name."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from ...audio.facts import Outline
from ..judge.allowance import have_same_waveform
from ..settings import Settings
from ..store.format import Entry
from ..store.writer import Stored
from .changes import snapshots_of

# What tells apart goldens that share a reference, the strongest evidence first.
CLUES = (
    ("test", "name"),
    ("output", "case", "name"),
    ("output",),
    ("function", "case", "name"),
    ("module", "test"),
    ("module", "case", "name"),
    ("case", "name"),
    ("module", "function"),
    ("module",),
    (),
)
SAME_SOUND_SHARE = (
    0.1  # of a clip's root energy: far more than rounding moves a sketch's total, and less than chance does
)


@dataclass(frozen=True)
class Renames:
    """By new golden. `rivals` are the old ones that it may replace, where that cannot be told."""

    certain: dict[Stored, Stored]
    rivals: dict[Stored, list[Stored]]


@dataclass(frozen=True)
class _Traits:
    source: Hashable  # the references, or the outputs where there are none
    output: Hashable
    subject: Hashable  # the references, or the names of the scores where there are none
    module: Path
    test: str
    function: str
    case: str
    name: str


def find_renames(removed: Mapping[Stored, Entry], added: Mapping[Stored, Entry]) -> Renames:
    """A rename keeps the source, and some clue leaves exactly one golden on each side."""
    if not (removed and added):
        return Renames({}, {})
    sounds, certain = _Sounds(), {}
    old, new = ({key: _traits(key, entry, sounds) for key, entry in side.items()} for side in (removed, added))
    for clue in CLUES:
        before, after = _grouped(old, "source", *clue), _grouped(new, "source", *clue)
        for key, own in after.items():
            if len(own) == len(before.get(key, ())) == 1:
                certain[own[0]] = before[key][0]
                del new[own[0]], old[before[key][0]]
    alike = _grouped(old, "subject")
    return Renames(certain, {key: alike[own.subject] for key, own in new.items() if own.subject in alike})


def _grouped(goldens: Mapping[Stored, _Traits], *traits: str) -> dict[Hashable, list[Stored]]:
    groups: dict[Hashable, list[Stored]] = defaultdict(list)
    key_of = attrgetter(*traits)
    for stored, own in goldens.items():
        groups[key_of(own)].append(stored)
    return groups


def _traits(stored: Stored, entry: Entry, sounds: _Sounds) -> _Traits:
    snapshots, kind = snapshots_of(entry).values(), entry["kind"]
    references = frozenset(sounds.number(own.reference) for own in snapshots if own.reference)
    output: Hashable = frozenset(sounds.number(own.output) for own in snapshots)
    names: Hashable = frozenset(entry.get("metrics", ()))
    if kind == "audio":
        output = names = entry["file"].split(".")[1]
    elif kind == "values":
        output, names = frozenset((k, *values) for k, values in entry["scores"].items()), frozenset(entry["scores"])
    chain, _, case = stored.test.partition("[")
    source, subject = (kind, bool(references), references or output), (kind, references or names)
    return _Traits(source, output, subject, stored.module, stored.test, chain.split("::")[-1], case, stored.name)


class _Sounds:
    """Gives outlines of one waveform one number."""

    def __init__(self) -> None:
        self._known: dict[int, list[tuple[list[float], Outline]]] = defaultdict(list)

    def number(self, outline: Outline) -> tuple[int, int]:
        known, sums = self._known[outline.frames], outline.sketches[0].sums
        # The totals spare the full comparison for nearly all of a thousand clips of one length.
        totals, near = sums.sum(axis=0).tolist(), SAME_SOUND_SHARE * float((sums**2).sum()) ** 0.5
        for index, (other_totals, other) in enumerate(known):
            if math.dist(totals, other_totals) <= near and have_same_waveform(other, outline, Settings()):
                return outline.frames, index
        known.append((totals, outline))
        return outline.frames, len(known) - 1
