"""Running tasks in this process, on a pool of our own, or on the user's executor."""

from __future__ import annotations

import os
import pickle
import queue
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np

from ..errors import DependencyError
from .rows import Row, Scorer, Task

TASKS_IN_FLIGHT = 64  # on the user's executor, unless `jobs` says otherwise
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# glibc hands each freed array back to the system, and faulting the next one in costs a third of the time.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 27)}

Runner = Callable[[Task], list[Row]]


def run_tasks(
    scorer: Scorer, tasks: Sequence[Task], jobs: int | None, executor: Executor | None
) -> Generator[list[Row], None, None]:
    """Each task's rows, in order."""
    lanes = min(jobs or (TASKS_IN_FLIGHT if executor else _spare_cores()), len(tasks))
    packed = None if executor is None and (jobs or lanes) == 1 else _pack(scorer, required=bool(jobs or executor))
    if packed is None:
        yield from map(scorer, tasks)
        return
    with ExitStack() as stack:
        threads = ThreadPoolExecutor(lanes)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        run = _on_executor(executor, packed) if executor else stack.enter_context(_own_pool(packed, lanes))
        if jobs or executor or not scorer.runs_user_code or _workers_agree(run, scorer, tasks[0]):
            yield from threads.map(lambda task: _surviving(run, task), tasks)
        else:
            yield from map(scorer, tasks)


def _spare_cores() -> int:
    import loky

    return max(1, loky.cpu_count() // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))


def _pack(scorer: Scorer, required: bool) -> bytes | None:
    import cloudpickle

    # A worker cannot always import a test module, and would not see what a test has patched in it.
    test_modules = [module for name, module in list(sys.modules.items()) if _is_test_module(name, module)]
    with ExitStack() as registered:
        for module in test_modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(scorer)
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            if required:
                raise TypeError(
                    f"a method or a metric cannot be sent to another process ({error}): "
                    "make what it holds inside the function, or pass jobs=1"
                ) from error
            return None


def _is_test_module(name: str, module: object) -> bool:
    names = vars(module) if type(module) is ModuleType else {}  # a lazy module would load if it were asked
    by_pytest = type(names.get("__loader__")).__name__ == "AssertionRewritingHook" and names["__name__"] == name
    return by_pytest and any(map(Path(names["__file__"]).match, ("test*.py", "*_test.py", "conftest.py")))


def _workers_agree(run: Runner, scorer: Scorer, task: Task) -> bool:
    """A worker imports the user's modules afresh, without the weights or settings that this process gave them."""
    remote = _surviving(run, task)
    if any((row.problem or "").startswith("its worker process died") for row in remote):
        return True  # running it here could take this process down too
    return all(_agree(*rows) for rows in zip(remote, scorer(task), strict=True))


def _agree(first: Row, second: Row) -> bool:
    if first.problem or second.problem:
        return first.problem == second.problem
    here, there = (np.array([row.facts["level_db"], *row.facts["scores"].values()], float) for row in (first, second))
    return np.allclose(here, there, rtol=0, atol=1e-4, equal_nan=True)


def _surviving(run: Runner, task: Task) -> list[Row]:
    """If a worker dies on a clip, each method is tried alone, so that only the guilty one loses its row."""
    try:
        return run(task)
    except DependencyError:
        raise
    except Exception as error:  # each executor has its own exception for this
        if len(task.outputs) > 1:
            return [row for item in task.outputs.items() for row in _surviving(run, Task(task.clip, dict([item])))]
        problem = "its worker process died" if isinstance(error, BrokenExecutor) else f"its worker failed ({error!r})"
        return [Row(method, task.clip.name, f"{problem}: run it with jobs=1 to see why") for method in task.outputs]


def _on_executor(executor: Executor, packed: bytes) -> Runner:
    return lambda task: executor.submit(_run_packed, packed, task).result()


@contextmanager
def _own_pool(packed: bytes, size: int) -> Iterator[Runner]:
    """One executor for each worker, because a death breaks a whole executor and all that waits on it."""
    import loky

    threads = str(max(1, _spare_cores() // size))
    defaults = dict.fromkeys(THREAD_VARIABLES, threads) | KEEP_FREED_MEMORY
    environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
    started: list[loky.ProcessPoolExecutor] = []
    idle: queue.SimpleQueue[loky.ProcessPoolExecutor] = queue.SimpleQueue()

    def start() -> loky.ProcessPoolExecutor:
        started.append(worker := loky.ProcessPoolExecutor(1, initializer=_install, initargs=(packed,), env=environment))
        return worker

    def run(task: Task) -> list[Row]:
        if not started:
            raise BrokenExecutor
        worker = idle.get()
        try:
            return worker.submit(_run_installed, task).result()
        except BrokenExecutor:
            worker = start() if started else worker
            raise
        finally:
            idle.put(worker)

    for _ in range(size):
        idle.put(start())
    finished = False
    try:
        yield run
        finished = True
    finally:
        while started:
            started.pop().shutdown(kill_workers=not finished)


_installed: list[bytes] = []


def _install(packed: bytes) -> None:
    _installed.append(packed)


@lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Scorer:
    return pickle.loads(packed)


def _run_packed(packed: bytes, task: Task) -> list[Row]:
    return _unpack(packed)(task)


def _run_installed(task: Task) -> list[Row]:
    return _run_packed(_installed[0], task)
