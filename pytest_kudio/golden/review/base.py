"""The revision that `--kudio-base` names, and the audio of a golden that has changed since then."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from ...audio.cache import AudioCache
from ...audio.pair import Pair
from ...compare.snapshot import Snapshot
from ...findings import Trait
from ...verdict import Evidence
from ..explain.change import ALONE, MOST_REVIEWED, Change, Key, name_of
from ..explain.plots import band_plots, level_plots
from ..modes import MODES
from ..record.bars import with_bar
from ..record.kept import KeptOutputs
from ..settings import Settings
from ..store.format import Entry, digest
from ..store.paths import Place, shown
from ..store.revisions import Goldens, Repository
from .changes import entry_change, snapshots_of, waveform_change, with_methods_of
from .revision_diff import origins_of, readable

FLAG = "--kudio-base"

Pairs: TypeAlias = Callable[[Key], Pair | None]  # It gives a file's reference, and its output in this run.


def change_id(golden: Place, old: Entry, new: Entry) -> str:
    """The same wherever the test ran. Bars are left out, because the end of an update may still move them."""
    return str(digest([golden.test, golden.name, *(with_bar(entry, entry) for entry in (old, new))]))


class Base:
    """Raises GoldenError, with the remedy, if git cannot give the revision."""

    def __init__(self, start: Path, revision: str) -> None:
        repository = Repository(start, FLAG)
        self.revision, self.top, self.goldens = revision, repository.top, repository.at(revision)

    def working_tree(self) -> Goldens:
        """The files are listed anew, since an update may have added some."""
        return Repository(self.top, FLAG).working_tree()

    @cached_property
    def _before_the_run(self) -> tuple[dict[Place, Entry], dict[Place, Entry], dict[Place, Place]]:
        old, new = readable(self.goldens, self.working_tree())
        return old, new, origins_of(old, new)

    def spare(self, cache: AudioCache) -> None:
        """Keeps the outputs that will be heard as Before from being pushed out by those of this run."""
        before, after, origins = self._before_the_run
        for now, was in origins.items():
            if before[was] != after[now]:
                old = snapshots_of(with_methods_of(after[now], before[was]))
                for key in entry_change(before[was], after[now]).to_hear(MOST_REVIEWED) if len(old) > 1 else old:
                    KeptOutputs(cache).spare([old[key]], _as_kept(old[key], Settings()))

    def heard(
        self, golden: Place, entry: Entry, pairs: Pairs, kept: KeptOutputs, settings: Settings
    ) -> tuple[str, list[Evidence]]:
        """For a check that passed against `entry`: the id of its change since the revision, and its worst files."""
        folder = Path(shown(golden.module.parent.resolve(), self.top), *golden.folder.parts[-2:])
        place, (before, _, origins) = replace(golden, folder=folder), self._before_the_run
        old = before.get(was := origins.get(place, place))
        if old is None or old == entry or old["kind"] != entry["kind"]:
            return "", []
        if entry["kind"] != "audio":
            return change_id(place, old, entry), list(_worst_files(old, entry, pairs, kept, settings))
        if (pair := pairs(ALONE)) is None or old["file"] == entry["file"]:
            return "", []
        earlier = self.goldens.waveform(was)
        findings = waveform_change(old, entry, earlier, pair.processed).by_file[ALONE]
        return change_id(place, old, entry), [Evidence(None, pair.processed, before=earlier, findings=(*findings,))]


def _worst_files(was: Entry, now: Entry, pairs: Pairs, kept: KeptOutputs, settings: Settings) -> Iterator[Evidence]:
    change, before, after = entry_change(was, now), snapshots_of(with_methods_of(now, was)), snapshots_of(now)
    for key in _files_to_hear(change):
        old, new = before[key], after[key]
        # A processor is not played a second time, so its output is the one that its check has just kept.
        if not (pair := pairs(key)) and (output := kept.before(new, settings)) is not None:
            pair = Pair(None, output)
        if pair:
            earlier = kept.before(old, _as_kept(old, settings))
            findings = tuple(finding for finding in change.by_file[key] if not finding.has(Trait.SETUP))
            levels = level_plots(old, new, findings) if earlier is None else ()
            yield Evidence(
                pair.given_reference,
                pair.processed,
                delay=new.whole_delay,
                before=earlier,
                before_delay=new.whole_delay - old.whole_delay,
                name=name_of(key),
                findings=findings,
                plots=(*levels, *band_plots(old, new, settings)),
            )


def _files_to_hear(change: Change) -> list[Key]:
    """Those that lost, or else the few that did worst."""
    return change.to_hear(min(len(change.losers), MOST_REVIEWED)) if change.losers else change.to_hear()


def _as_kept(golden: Snapshot, settings: Settings) -> Settings:
    """A golden that was recorded under `exact` has its copy filed by its checksums, whatever the mode is today."""
    return Settings(MODES["exact"]) if golden.checksums else settings
