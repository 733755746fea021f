"""The audio behind an evaluation's rows, for the few that a failure shows and the copies that goldens keep."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..audio.cache import AudioCache
from ..audio.container import Audio
from ..audio.pair import Pair
from ..compare.baseline import as_baseline
from ..compare.sources import in_order
from ..errors import AudioError
from .rows import BASELINE, ClipScorer, Row, Task, spool_key
from .source import read

SPOOL_BYTES = 1_000_000_000


def new_spool() -> AudioCache:
    """A temporary store for what functions return, which would otherwise be gone by the time that it is judged."""
    spool = AudioCache(Path(tempfile.mkdtemp(prefix="kudio-")), SPOOL_BYTES)
    weakref.finalize(spool, shutil.rmtree, spool.folder, ignore_errors=True)
    return spool


class Outputs:
    def __init__(self, tasks: Iterable[Task] = (), scorer: ClipScorer | None = None) -> None:
        self._tasks = {task.name: task for task in tasks}
        self._spool, self._policies = (scorer.spool, scorer.policies) if scorer else (None, {})
        self._functions = set(scorer.functions if scorer else ())

    def of(self, row: Row) -> Audio | None:
        """The row's output, with its sources in the reference's order. It is None if it cannot be had any more."""
        output = self._as_given(row)
        pair = None if output is None or not self._policies[row.method].permute else self.pair(row)
        return pair.processed if pair else output

    def pair(self, row: Row) -> Pair | None:
        """The row's output and its reference, at the output's rate."""
        if (output := self._as_given(row)) is None:
            return None
        task = self._tasks[row.name]
        try:
            reference = None if task.reference is None else read(task.reference)
            given = task.noisy if reference is None else reference
            sr = None if output.sr or given is None else read(given).sr
            return in_order(Pair.of(reference, output, sr, resample=True, warn=False), self._policies[row.method])
        except AudioError:
            return Pair(None, output)

    def _as_given(self, row: Row) -> Audio | None:
        if (task := self._tasks.get(row.name)) is None:
            return None
        sr = row.snapshot.sr if row.snapshot else row.unscored_sr
        if row.method in self._functions:
            output = self._spool.fetch(spool_key(row.method, row.name), sr) if self._spool else None
            # The spool holds no rate, and a baseline may have been scored at another than its own.
            return None if output and row.snapshot and output.frames != row.snapshot.output.frames else output
        source = task.noisy if row.method == BASELINE else task.outputs[row.method]
        with suppress(AudioError):
            if source is not None and row.method == BASELINE and row.snapshot:
                return as_baseline(read(source), row.snapshot.channels, sr, self._policies[BASELINE].permute)
            return None if source is None else read(source, sr)
        return None
