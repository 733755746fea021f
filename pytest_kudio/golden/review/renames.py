"""Which new goldens are plainly old ones under another name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping

from ..store.format import Entry, digest, records
from ..store.paths import Place

# What an old and a new golden have to share, the strongest evidence first.
CLUES = (
    ("source", "output", "case"),
    ("source", "output"),
    ("source", "function", "case"),
    ("source", "case"),
    ("source", "module", "function"),
    ("source",),
)


def find_renames(removed: Mapping[Place, Entry], added: Mapping[Place, Entry]) -> dict[Place, Place]:
    """The old golden of each new one. A clue must leave one on each side, unless their outputs are all the same."""
    old, new = ({place: _traits(place, side[place]) for place in sorted(side)} for side in (removed, added))
    renames: dict[Place, Place] = {}
    for clue in CLUES:
        groups: dict[Hashable, tuple[list[Place], list[Place]]] = defaultdict(lambda: ([], []))
        for index, side in enumerate((old, new)):
            for place, traits in side.items():
                groups[tuple(traits[name] for name in clue)][index].append(place)
        for before, after in groups.values():
            if "output" in clue or len(before) == len(after) == 1:
                for was, now in zip(before, after, strict=False):
                    renames[now] = was
                    del old[was], new[now]
    return renames


def references_of(entry: Entry) -> list[Entry]:
    return [*entry.get("references", {}).values(), *filter(None, [entry.get("reference")])]


def _traits(place: Place, entry: Entry) -> dict[str, Hashable]:
    """The source is the references, or else the names of the scores, or else the output itself."""
    parts = records(entry).values()
    output = frozenset(
        digest(own.get("sketch") or own.get("file") or own.get("scores") or own.get("probes")) for own in parts
    )
    references = frozenset(text for reference in references_of(entry) for text in reference["sketch"])
    source = entry["kind"], references or frozenset(name for own in parts for name in own.get("scores", ())) or output
    case = place.test.partition("[")[2], place.name
    return {"source": source, "output": output, "module": place.folder, "function": place.function, "case": case}
