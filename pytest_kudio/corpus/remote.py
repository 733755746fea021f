"""Running methods and metrics on the user's executor. They may hold a large model, so each process gets them once."""

from __future__ import annotations

import io
import pickle
import sys
import tempfile
import threading
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from ..errors import DependencyError
from .pool import Workers
from .rows import ClipScorer, Row, Task

TASKS_IN_FLIGHT = 64  # This many clips are with the executor at once, unless `jobs` says otherwise.

_scorers: dict[str, ClipScorer] = {}  # These are the scorers that this process has, by the path of their file.
_unpacking = threading.Lock()


class _UnsendableError(TypeError):
    pass


def run_on(
    executor: Executor, scorer: ClipScorer, tasks: Sequence[Task], jobs: int | None
) -> Generator[list[Row], None, None]:
    """Each task's rows, in order."""
    with tempfile.TemporaryDirectory(prefix="kudio-") as folder, Workers(1) as spare:
        courier = _Courier(executor, spare, scorer, Path(folder, uuid.uuid4().hex))
        _scorers[str(courier.path)] = scorer  # An executor's threads need no copy.
        threads = ThreadPoolExecutor(min(jobs or TASKS_IN_FLIGHT, len(tasks)))
        try:
            yield from threads.map(courier.rows, tasks)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            _scorers.pop(str(courier.path), None)


class _Courier:
    """The scorer goes into a file when a worker first lacks it, and over the wire only to one that cannot see that."""

    def __init__(self, executor: Executor, spare: Workers, scorer: ClipScorer, path: Path) -> None:
        self._executor, self._spare, self._scorer, self.path = executor, spare, scorer, path
        self._packing, self._sending, self._using_spare = threading.Lock(), threading.Lock(), threading.Lock()

    def rows(self, task: Task) -> list[Row]:
        """If a worker dies on a clip, each method is tried alone, so that only the guilty one loses its row."""
        try:
            with suppress(BrokenProcessPool):
                return self._run(self._executor, task)
            # One crash ends a ProcessPoolExecutor for good, and fails all its tasks. A process of ours takes over.
            with self._using_spare:
                return self._run(self._spare, task)
        except (DependencyError, _UnsendableError):
            raise
        except Exception as error:  # Each kind of executor has its own exception for a lost worker.
            if len(task.outputs) > 1:
                return [row for item in task.outputs.items() for row in self.rows(replace(task, outputs=dict([item])))]
            what = "process died" if isinstance(error, BrokenExecutor) else f"failed ({error!r})"
            return task.failed(f"its worker {what}: run it without executor= to see why")

    def _run(self, executor: Executor | Workers, task: Task) -> list[Row]:
        def attempt(data: bytes | None = None) -> list[Row]:
            return executor.submit(_run_there, str(self.path), task, data, uuid.uuid4().hex).result()

        if rows := attempt():
            return rows
        with self._packing:
            if not self.path.exists():
                _pack(self._scorer, self.path)
        if rows := attempt():
            return rows
        with self._sending:  # While this task waited, another may have brought the scorer to its worker.
            return attempt() or attempt(self.path.read_bytes())


def _run_there(path: str, task: Task, data: bytes | None, attempt_id: str) -> list[Row]:
    """Gives no rows if this process cannot get the scorer.

    `attempt_id` makes each call unique. Dask would answer a call that it has seen with the result that it kept.
    """
    with _unpacking:
        if path not in _scorers and (data or Path(path).exists()):
            _scorers.clear()
            with io.BytesIO(data) if data else open(path, "rb") as file:
                _scorers[path] = pickle.load(file)
        scorer = _scorers.get(path)
    return scorer.finish(scorer.run_user_code(task)) if scorer else []


def _pack(scorer: ClipScorer, path: Path) -> None:
    import cloudpickle

    with ExitStack() as stack:
        # A worker cannot always import a test module, and would not see what a test has patched in it.
        for name, module in list(sys.modules.items()):
            if _is_test_module(name, module) and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            cloudpickle.dump(scorer, stack.enter_context(path.with_suffix(".part").open("wb")))
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            remedy = "make what it holds inside the function, or leave executor= out"
            raise _UnsendableError(
                f"a method or a metric cannot be sent to another process ({error}): {remedy}"
            ) from error
    path.with_suffix(".part").rename(path)


def _is_test_module(name: str, module: object) -> bool:
    names = vars(module) if type(module) is ModuleType else {}  # A lazy module would load if it were asked.
    by_pytest = type(names.get("__loader__")).__name__ == "AssertionRewritingHook" and names["__name__"] == name
    return by_pytest and any(map(Path(names["__file__"]).match, ("test*.py", "*_test.py", "conftest.py")))
