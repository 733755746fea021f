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
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from ..errors import DependencyError
from .rows import Row, Scorer, Task

TASKS_IN_FLIGHT = 64  # unless `jobs` says otherwise

_scorers: dict[str, Scorer] = {}  # that this process has, by their parcel's file
_unpacking = threading.Lock()


class _UnsendableError(TypeError):
    pass


def run_on(
    executor: Executor, scorer: Scorer, tasks: Sequence[Task], jobs: int | None
) -> Generator[list[Row], None, None]:
    """Each task's rows, in order."""
    with tempfile.TemporaryDirectory(prefix="kudio-") as folder:
        parcel = _Parcel(executor, scorer, Path(folder, uuid.uuid4().hex))
        _scorers[str(parcel.path)] = scorer  # an executor's threads need no copy
        threads = ThreadPoolExecutor(min(jobs or TASKS_IN_FLIGHT, len(tasks)))
        try:
            yield from threads.map(parcel.rows, tasks)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            _scorers.pop(str(parcel.path), None)


class _Parcel:
    """The scorer goes into a file when a worker first lacks it, and over the wire only to one that cannot see that."""

    def __init__(self, executor: Executor, scorer: Scorer, path: Path) -> None:
        self._executor, self._scorer, self.path = executor, scorer, path
        self._packing, self._sending = threading.Lock(), threading.Lock()

    def rows(self, task: Task) -> list[Row]:
        """If a worker dies on a clip, each method is tried alone, so that only the guilty one loses its row."""
        try:
            return self._run(task)
        except (DependencyError, _UnsendableError):
            raise
        except Exception as error:  # each executor has its own exception for this
            if len(task.outputs) > 1:
                return [row for item in task.outputs.items() for row in self.rows(replace(task, outputs=dict([item])))]
            problem = (
                "its worker process died" if isinstance(error, BrokenExecutor) else f"its worker failed ({error!r})"
            )
            return [
                Row(method, task.name, f"{problem}: run it without executor= to see why") for method in task.outputs
            ]

    def _run(self, task: Task) -> list[Row]:
        def attempt(data: bytes | None = None) -> list[Row]:
            return self._executor.submit(_run_there, str(self.path), task, data).result()

        if rows := attempt():
            return rows
        with self._packing:
            if not self.path.exists():
                _pack(self._scorer, self.path)
        if rows := attempt():
            return rows
        with self._sending:  # one at a time: the last may have reached this task's worker
            return attempt() or attempt(self.path.read_bytes())


def _run_there(path: str, task: Task, data: bytes | None) -> list[Row]:
    """No rows, if this process cannot get the scorer."""
    with _unpacking:
        if path not in _scorers and (data or Path(path).exists()):
            _scorers.clear()
            with io.BytesIO(data) if data else open(path, "rb") as file:
                _scorers[path] = pickle.load(file)
        scorer = _scorers.get(path)
    return scorer.finish(scorer.run_user_code(task)) if scorer else []


def _pack(scorer: Scorer, path: Path) -> None:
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
    names = vars(module) if type(module) is ModuleType else {}  # a lazy module would load if it were asked
    by_pytest = type(names.get("__loader__")).__name__ == "AssertionRewritingHook" and names["__name__"] == name
    return by_pytest and any(map(Path(names["__file__"]).match, ("test*.py", "*_test.py", "conftest.py")))
