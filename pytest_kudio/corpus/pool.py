"""Scoring on a pool of processes. The user's functions stay in this one, in order, and run while the pool scores."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any, TypeVar

from ..metrics.cores import spare_cores
from .rows import ClipScorer, Row, Task

Result = TypeVar("Result")

FEWEST_TASKS = 16  # Fewer clips are scored here in the time that a pool takes to start.
TASKS_AHEAD = 4  # This many for each worker keep it busy, and bound the audio that is held in memory.
ORPHAN_SECONDS = 0.5  # A worker looks this often whether its parent is still there.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# By default glibc returns each freed array to the system. Faulting the pages in again takes a quarter of the time.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


def run_here(scorer: ClipScorer, tasks: Sequence[Task], jobs: int | None) -> Generator[list[Row], None, None]:
    """Each task's rows, in order."""
    size = min(jobs or (spare_cores() if len(tasks) >= FEWEST_TASKS else 1), len(tasks))
    if size == 1:
        yield from (scorer.finish(scorer.run_user_code(task)) for task in tasks)
        return
    finish = scorer.without_user_code().finish
    waiting: deque[tuple[Task, Future[list[Row]]]] = deque()
    with Workers(size) as workers, Workers(1) as alone:

        def next_rows() -> list[Row]:
            task, future = waiting.popleft()
            with suppress(BrokenExecutor):
                return future.result()
            # A crash, as in a metric's C code, fails every task that was waiting. Only its own clip may be lost.
            with suppress(BrokenExecutor):
                return alone.submit(finish, task).result()
            return task.failed("its worker process died: run it with jobs=1 to see why")

        for task in map(scorer.run_user_code, tasks):
            waiting.append((task, workers.submit(finish, task)))
            if len(waiting) > TASKS_AHEAD * size:
                yield next_rows()
        while waiting:
            yield next_rows()


class Workers:
    """Processes that start with the first task, and start again after one of them has died."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._executor: Any = None

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=error is not None)

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        import loky

        if self._executor:
            with suppress(BrokenExecutor):
                return self._executor.submit(function, *arguments)
        threads = str(max(1, spare_cores() // self._size))
        defaults = dict.fromkeys(THREAD_VARIABLES, threads) | KEEP_FREED_MEMORY
        environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
        self._executor = loky.ProcessPoolExecutor(
            self._size, initializer=_end_with_parent, initargs=(os.getpid(),), env=environment
        )
        return self._executor.submit(function, *arguments)


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot shut its workers down."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(ORPHAN_SECONDS)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a launcher may stand between the two, and the parent's id never changes.
        threading.Thread(target=watch, daemon=True).start()
