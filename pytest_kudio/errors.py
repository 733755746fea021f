"""Exceptions and warnings."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import CheckResult


class AudioAssertionError(AssertionError):
    """A check failed. `result` holds its scores and findings."""

    __module__ = "pytest_kudio"  # the public name, in tracebacks too

    def __init__(self, message: str, result: CheckResult | None = None) -> None:
        super().__init__(message)
        self.result = result


class AudioError(ValueError):
    """Audio that cannot be read or measured. Assertions turn it into a failure."""


class AudioFileNotFoundError(AudioError, FileNotFoundError):
    """An audio file does not exist."""


class AlignmentError(AudioError):
    """Two signals cannot be lined up."""


class CorpusError(ValueError):
    """The files of a corpus cannot be paired, or its manifest cannot be read."""


class GoldenError(Exception):
    """A golden file cannot be read or written."""


class DependencyError(ImportError):
    """An optional package is missing."""


class KudioWarning(UserWarning):
    """The base of this package's warnings."""


class PolarityWarning(KudioWarning):
    """A pair was lined up although one side is inverted."""


class LengthMismatchWarning(KudioWarning):
    """Only the shared part of two signals was scored."""


class UnmeasurableWarning(KudioWarning):
    """A score does not exist for this pair, and is NaN."""


def require(module: str, purpose: str, extra: str | None = None) -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        target = f"'pytest-kudio[{extra}]'" if extra else package
        raise DependencyError(f"{purpose} needs the {package} package: pip install {target}") from error
