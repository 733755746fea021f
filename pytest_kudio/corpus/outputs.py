"""The audio behind an evaluation's rows, for the few that a failure shows and the copies that goldens keep."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from ..audio.cache import AudioCache
from ..audio.container import Audio
from ..audio.pair import Pair, as_audio
from ..errors import AudioError
from .rows import BASELINE, Row, Task, spool_key

SPOOL_BYTES = 1_000_000_000


def new_spool() -> AudioCache:
    """A temporary store for what functions return, which would otherwise be gone by the time that it is judged."""
    spool = AudioCache(Path(tempfile.mkdtemp(prefix="kudio-")), SPOOL_BYTES)
    weakref.finalize(spool, shutil.rmtree, spool.folder, ignore_errors=True)
    return spool


class Outputs:
    def __init__(self, tasks: Iterable[Task] = (), spool: AudioCache | None = None) -> None:
        self._tasks, self._spool = {task.name: task for task in tasks}, spool

    def of(self, row: Row) -> Audio | None:
        """The row's output, or None if it cannot be had any more."""
        if (task := self._tasks.get(row.name)) is None:
            return None
        sr = row.snapshot.sr if row.snapshot else None
        source = task.noisy if row.method == BASELINE else task.outputs[row.method]
        if source is None:
            return self._spool.fetch(spool_key(row.method, row.name), sr) if self._spool else None
        try:
            return as_audio(source, sr)
        except AudioError:
            return None

    def pair(self, row: Row) -> Pair | None:
        """The row's output and its reference, at the output's rate."""
        if (output := self.of(row)) is None:
            return None
        task = self._tasks[row.name]
        try:
            reference = None if task.reference is None else as_audio(task.reference)
            given = task.noisy if reference is None else reference
            sr = None if output.sr or given is None else as_audio(given).sr
            return Pair.of(reference, output, sr, resample=True, warn=False)
        except AudioError:
            return Pair(None, output)
