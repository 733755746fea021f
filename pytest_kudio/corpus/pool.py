"""Scoring on a pool of processes. The user's functions stay in this one, in order, and run while the pool scores."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from ..metrics.cores import spare_cores
from .rows import Row, Scorer, Task

FEWEST_TASKS = 16  # fewer are scored before a pool has started
TASKS_AHEAD = 4  # for each worker: enough to keep it busy, and few enough to bound the audio that is held
ORPHAN_SECONDS = 0.5
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def run_here(scorer: Scorer, tasks: Sequence[Task], jobs: int | None) -> Generator[list[Row], None, None]:
    """Each task's rows, in order."""
    size = min(jobs or (spare_cores() if len(tasks) >= FEWEST_TASKS else 1), len(tasks))
    if size == 1:
        yield from (scorer.finish(scorer.run_user_code(task)) for task in tasks)
        return
    pool, finished = _Pool(scorer.without_user_code(), size), False
    waiting: deque[tuple[Task, Future[list[Row]]]] = deque()
    try:
        for task in map(scorer.run_user_code, tasks):
            waiting.append((task, pool.submit(task)))
            if len(waiting) > TASKS_AHEAD * size:
                yield pool.result(*waiting.popleft())
        while waiting:
            yield pool.result(*waiting.popleft())
        finished = True
    finally:
        pool.workers.shutdown(kill_workers=not finished)


class _Pool:
    """A death, as in a metric's C code, breaks an executor and all that waits on it. Only its own clip may be lost."""

    def __init__(self, scorer: Scorer, size: int) -> None:
        self._scorer, self._size = scorer, size
        self.workers = _start(size)

    def submit(self, task: Task) -> Future[list[Row]]:
        try:
            return self.workers.submit(self._scorer.finish, task)
        except BrokenExecutor:
            self.workers = _start(self._size)
            return self.submit(task)

    def result(self, task: Task, future: Future[list[Row]]) -> list[Row]:
        try:
            return future.result()
        except BrokenExecutor:
            with _start(1) as alone:
                try:
                    return alone.submit(self._scorer.finish, task).result()
                except BrokenExecutor:
                    problem = "its worker process died: run it with jobs=1 to see why"
                    return [Row(method, task.name, problem) for method in task.outputs]


def _start(size: int) -> Any:
    import loky

    threads = str(max(1, spare_cores() // size))
    environment = {name: os.environ.get(name, threads) for name in THREAD_VARIABLES}
    return loky.ProcessPoolExecutor(size, initializer=_end_with_parent, initargs=(os.getpid(),), env=environment)


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot shut its workers down."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(ORPHAN_SECONDS)
        os._exit(1)

    if os.name == "posix":  # elsewhere a launcher may stand between the two, and the parent's id never changes
        threading.Thread(target=watch, daemon=True).start()
