"""Checking the keywords that several functions share, so that a misspelt one is never dropped."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

from . import wording


def check_keywords(function: str, given: Mapping[str, object], shape: type) -> None:
    """`shape` is the TypedDict of the allowed keywords."""
    for name in given.keys() - shape.__annotations__.keys():
        raise TypeError(f"{function}() got an {wording.unknown('keyword', name, shape.__annotations__)}")


def picked(given: Mapping[str, Any], shape: type) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in shape.__annotations__}


def checked_number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}: check the argument order")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def checked_tolerance(value: Any, name: str) -> float:
    if checked_number(value, name) < 0:
        raise ValueError(f"{name} must be 0 or more, not {value!r}")
    return float(value)


def checked_count(value: Any, name: str, least: int = 0) -> int:
    """A whole number, which may be given as a float or as one of numpy's scalars."""
    if not checked_number(value, name).is_integer() or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def checked_flag(value: Any, name: str) -> bool:
    """True or False, Python's or numpy's. The string "no" would otherwise count as true."""
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)
