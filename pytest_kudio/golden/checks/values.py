"""`kudio_golden.check_values`: any named numbers against their golden."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from ... import wording
from ...audio.container import to_numpy
from ...findings import Finding
from ...results import Score
from ...verdict import Verdict, failed
from ..record.entries import stored_scores
from ..record.judgement import Judgement
from ..settings import Settings
from ..store.format import Entry
from ..store.ledger import Update

Values: TypeAlias = dict[str, tuple[float, ...]]
Better: TypeAlias = Mapping[str, Literal["higher", "lower"]]

DIGITS = 12
ROUNDING_SHARE, LOSSY_SHARE = 1e-6, 0.01  # of a value that has no tolerance of its own; float32 holds 1e-7
ZERO = 1e-12  # what float64 arithmetic leaves of a value that should be zero
MOST_SHOWN = 6


def named_numbers(values: Any) -> Values:
    """Of a mapping or a dataclass. Nested names are joined by dots, and a bare number is "value"."""
    found = dict(_flattened(values, ""))
    if not found:
        raise ValueError("check_values got no numbers, so nothing could fail")
    return found


def _flattened(value: Any, name: str) -> Iterator[tuple[str, tuple[float, ...]]]:
    if dataclasses.is_dataclass(value) and not isinstance(value, Mapping):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}" if name else str(key))
        return
    name = name or "value"
    items = np.ravel(to_numpy(value) if hasattr(value, "detach") else value).tolist()
    if not (items and all(isinstance(item, numbers.Real) for item in items)):
        raise TypeError(f"{name} must be a number or several numbers, not {value!r:.60}")
    yield name, tuple(map(float, items))


def check_values(entry: Entry | None, new: Values, better: Better, settings: Settings) -> Judgement | Verdict:
    old: Values = {name: tuple(values) for name, values in entry["scores"].items()} if entry else {}
    scores = tuple(
        Score(name, name, "", values, _limit(name, settings), old.get(name, ()), better.get(name, ""))
        for name, values in new.items()
    )
    if bad := [name for name, values in new.items() if not all(map(math.isfinite, values))]:
        return failed(f"{bad[0]} is {_shown(new[bad[0]])}, and a golden takes finite numbers only", None)
    if entry is None:
        listed = wording.listed([f"{name} {_shown(values)}" for name, values in new.items()], MOST_SHOWN)
        return Judgement.missing(Update(_entry(new, better), listed), scores)
    changes = [Finding("vanished", f"{name} is in the golden, but missing") for name in old if name not in new]
    gains, kept, lowers_bar = [], dict(new), False
    bars = (entry.get("better", {}) if settings.is_ratchet else {}).keys() & new.keys()
    # A bar is given up where its direction goes or turns, or its values can no longer be paired.
    given_up = {name for name in bars if better.get(name) != entry["better"][name] or len(old[name]) != len(new[name])}
    for name, values in new.items():
        if len(old.get(name, ())) != len(values):
            had = f"{wording.count(len(old[name]), 'number')} for" if name in old else "no"
            changes.append(Finding("new", f"the golden has {had} {name}, which is {_shown(values)}"))
            continue
        pairs, move = list(zip(old[name], values, strict=True)), f"{name} {_shown(old[name])} -> {_shown(values)}"
        moved = [(was, now) for was, now in pairs if abs(now - was) > _tolerance(name, was, now, settings)]
        best = {"higher": max, "lower": min}[better[name]] if settings.is_ratchet and name in better else None
        if moved and best and all(best(pair) == pair[1] for pair in moved):
            gains.append(move)
        elif moved:
            changes.append(Finding("score", f"{move} ({_limit(name, settings)})", value=name))
            lowers_bar |= best is not None
            continue
        kept[name] = tuple(map(best, pairs)) if best else values
    summary = "; ".join([*map(str, changes), *gains])

    def update() -> Update:
        return Update(
            _entry(kept, better), summary, lowers_bar=lowers_bar or any(old[name] != new[name] for name in given_up)
        )

    if changes:
        headline = "your values changed since their golden was recorded"
        return Judgement(scores, lambda: failed(headline, None, tuple(changes), scores=scores), update)
    return Judgement(scores, None, update, f"better than its golden: {summary}") if gains else Judgement(scores)


def _entry(values: Values, better: Better) -> Entry:
    return {"kind": "values", "scores": stored_scores(values, DIGITS), **({"better": dict(better)} if better else {})}


def _share(settings: Settings) -> float:
    return LOSSY_SHARE if settings.mode == "lossy" else ROUNDING_SHARE


def _tolerance(name: str, value: float, new: float, settings: Settings) -> float:
    own = tolerance_for(name, settings.tolerance)
    if own is None and settings.mode != "lossy" and float(value).is_integer() and new.is_integer():
        own = 0  # a count is not rounded
    return _share(settings) * abs(value) + ZERO if own is None else own + abs(value) * 10 ** (1 - DIGITS)


def tolerance_for(name: str, tolerance: Mapping[str, float]) -> float | None:
    """`harmonics_db` covers `harmonics_db.3`."""
    return tolerance.get(name, tolerance.get(name.partition(".")[0]))


def _limit(name: str, settings: Settings) -> str:
    own = tolerance_for(name, settings.tolerance)
    return f"within {100 * _share(settings):g}%" if own is None else f"within {own:g}"


def _shown(values: tuple[float, ...]) -> str:
    return " / ".join(f"{value:.8g}" for value in values[:MOST_SHOWN]) + (" ..." if len(values) > MOST_SHOWN else "")
