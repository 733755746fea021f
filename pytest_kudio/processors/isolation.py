"""Running a plugin file or a program in another process, so that its crash or hang does not end this one."""

from __future__ import annotations

import os
import pickle
import re
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, TimeoutError, wait
from functools import lru_cache
from typing import Any, TypeVar

from ..corpus.pool import Workers
from ..errors import AudioError
from .command import Command
from .plugins import Host
from .processor import Processor

Result = TypeVar("Result")

TIMEOUT_SECONDS = 60  # One case plays up to a minute of audio.
SHARE_SECONDS = 0.5  # This is long enough for the scheduler to show how busy the machine is.
LEAST_CORE_SHARE = 0.02


class LostProcessError(AudioError):
    """The other process crashed or hung."""


def is_foreign(processor: Processor) -> bool:
    return isinstance(processor.make, Command) or (isinstance(processor.make, Host) and processor.make.is_file)


class Runner:
    """Calls functions of one processor. Python code runs in this process, where its debugger and its state are."""

    def __init__(self, processor: Processor, timeout: float) -> None:
        self._processor, self._timeout = processor.at(), timeout  # Trials keep figures by this copy's identity.
        self._packed = pickle.dumps(processor) if is_foreign(processor) else None
        self._workers: Workers | None = None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        if self._workers:
            self._workers.__exit__(AudioError)  # As after an error, it is killed: a plugin may hang as it unloads.
        self._workers = None

    def __call__(self, function: Callable[..., Result], *arguments: Any) -> Result:
        if self._packed is None:
            return function(self._processor, *arguments)
        if self._workers is None:
            self._workers = Workers(1)
            self._workers.submit(_go_quiet).result()  # The time that Python takes to start is not the processor's.
        try:
            return _result(self._workers.submit(_call, self._packed, function, *arguments), self._timeout)
        except TimeoutError:
            problem = f"it hangs: there is no result after {self._timeout:g} s"
        except BrokenExecutor as error:
            signal = re.search(r"SIG[A-Z]+(?=\()", str(error))
            problem = f"it crashes its process{f' ({signal[0]})' if signal else ''}"
        self.__exit__()
        raise LostProcessError(problem)


def _result(future: Future[Result], timeout: float) -> Result:
    """`timeout` counts the seconds of a free core, so the wait is longer on a busy machine.

    The other process's CPU time would not do, since it stands still in a deadlock.
    """
    if wait([future], timeout).done:
        return future.result()
    return future.result(timeout / _core_share() - timeout)


def _core_share() -> float:
    """How much of a core a busy thread gets just now."""
    start, used = time.monotonic(), time.thread_time()
    while time.monotonic() < start + SHARE_SECONDS:
        pass
    return max((time.thread_time() - used) / (time.monotonic() - start), LEAST_CORE_SHARE)


def _go_quiet() -> None:
    """Plugins print warnings at every load, and some at every block."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _call(packed: bytes, function: Callable[..., Result], *arguments: Any) -> Result:
    return function(_unpacked(packed), *arguments)


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Processor:
    return pickle.loads(packed)
