"""`kudio_golden.check_values`: any named numbers against their golden."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from ... import finding_of, wording
from ...audio.container import to_numpy
from ...results import Score
from ...verdict import Verdict, failed
from ..modes import Mode
from ..record.judgement import Judgement
from ..score_change import ScoreChange
from ..settings import Settings
from ..store.format import Entry
from ..store.ledger import Update

Values: TypeAlias = dict[str, tuple[float, ...]]
Better: TypeAlias = Mapping[str, Literal["higher", "lower"]]

STORED_DIGITS = 12  # A number is stored to these digits, unless it is a count or its tolerance needs more.
# A value without a tolerance may move by these shares of itself. float32 rounds by 1e-7.
STRICT_VALUE_SHARE, RERUN_VALUE_SHARE = 1e-6, 0.01
FINEST_STEP_SHARE = 0.01  # Storing a number may move it by this share of its tolerance.
LARGEST_FLOAT_COUNT = 2**53  # Every larger float is a whole number, whether or not it counts anything.
MOST_SHOWN = 6


def named_numbers(values: Any) -> Values:
    """The numbers of a mapping or a dataclass. Nested names are joined by dots, and a bare number is "value"."""
    found: Values = {}
    for name, own in _flattened(values, ""):
        if found.setdefault(name, own) is not own:
            raise ValueError(f"two values are named {name!r}, so one would go unchecked: rename it")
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
    yield name, tuple(map(_number, items))


def _number(item: float) -> float:
    """A float, or an int for a count that has more digits than are stored of a float."""
    return int(item) if _is_count(item) and abs(item) >= 10**STORED_DIGITS else float(item)


def _is_count(value: float) -> bool:
    return isinstance(value, int) or (abs(value) <= LARGEST_FLOAT_COUNT and float(value).is_integer())


def by_value(given: Mapping[str, Any], values: Values) -> dict[str, Any]:
    """What `given` says for each value. A key such as `harmonics_db` covers `harmonics_db.3`."""
    return {name: given[key] for name in values for key in (name.partition(".")[0], name) if key in given}


def check_values(entry: Entry | None, new: Values, better: Better, settings: Settings) -> Judgement | Verdict:
    old: Values = {name: tuple(values) for name, values in entry["scores"].items()} if entry else {}
    tolerances, has_bar = by_value(settings.tolerance, new), settings.mode.has_bar
    share = _share(settings.mode)
    limits = {
        name: f"within {tolerances[name]:g}" if name in tolerances else f"within {100 * share:g}%" for name in new
    }
    scores = tuple(
        Score(name, name, "", new[name], limits[name], old.get(name, ()), better.get(name, "")) for name in new
    )
    if bad := [name for name, values in new.items() if not all(map(math.isfinite, values))]:
        return failed(f"{bad[0]} is {_shown(new[bad[0]])}, and a golden takes finite numbers only", None)
    if entry is None:
        listed = wording.listed([f"{name} {_shown(values)}" for name, values in new.items()], MOST_SHOWN)
        return Judgement.missing(Update(_entry(new, better, tolerances, settings.mode), listed), scores)
    findings = [finding_of.vanished(f"{name} is in the golden, but missing") for name in old if name not in new]
    gains, kept = [], dict(new)
    # A bar is given up where its direction goes or turns, or its values can no longer be paired.
    lowers_bar = has_bar and any(
        (better.get(name) != direction or len(old[name]) != len(new[name])) and old[name] != new[name]
        for name, direction in entry.get("better", {}).items()
        if name in new
    )
    for name, values in new.items():
        if len(old.get(name, ())) != len(values):
            had = f"{wording.count(len(old[name]), 'number')} for" if name in old else "no"
            findings.append(finding_of.new(f"the golden has {had} {name}, which is {_shown(values)}"))
            continue
        pairs = zip(old[name], values, strict=True)
        changes = [_change(*pair, better.get(name, ""), tolerances.get(name), settings.mode) for pair in pairs]
        if any(change.fails(has_bar) for change in changes):
            findings.append(finding_of.score(f"{_described(name, changes)} (it should stay {limits[name]})", name))
            lowers_bar |= has_bar and name in better
            continue
        gains += [_described(name, changes)] if any(change.is_notable for change in changes) else []
        kept[name] = tuple(change.old if has_bar and change.has_slipped else change.new for change in changes)
    summary = "; ".join([*map(str, findings), *gains])

    def update() -> Update:
        entry, bar = (_entry(own, better, tolerances, settings.mode) for own in (new, kept))
        return Update(entry, summary, None, lowers_bar, bar)

    if findings:
        failing = {finding.value for finding in findings}
        scores = tuple(dataclasses.replace(own, failed=own.metric in failing) for own in scores)
        headline = "your values changed since their golden was recorded"
        return Judgement(scores, failed(headline, None, tuple(findings), scores=scores), update=update)
    if gains:
        return Judgement(scores, update=update, headline=f"better than its golden: {summary}")
    return Judgement(scores)


def _share(mode: Mode) -> float:
    if mode.is_exact:
        return 0.0
    return RERUN_VALUE_SHARE if mode.reruns_differ else STRICT_VALUE_SHARE


def _change(old: float, new: float, direction: str, tolerance: float | None, mode: Mode) -> ScoreChange:
    if tolerance is None:
        is_exact = not mode.reruns_differ and _is_count(old) and _is_count(new)
        tolerance = 0 if is_exact else _share(mode) * abs(old)
    return ScoreChange(old, new, direction, tolerance if mode.is_exact else tolerance + _lost_in_storing(old))


def _lost_in_storing(stored: float) -> float:
    """How far a stored number may lie from the true one. An int, or a float with more digits, was not rounded."""
    if isinstance(stored, int) or not stored or stored != _rounded(stored):
        return 0
    return 0.5 * 10.0 ** (math.floor(math.log10(abs(stored))) + 1 - STORED_DIGITS)


def _rounded(value: float) -> float:
    return float(f"{value:.{STORED_DIGITS}g}")


def _entry(values: Values, better: Better, tolerances: Mapping[str, float], mode: Mode) -> Entry:
    def stored(value: float, tolerance: float) -> float:
        is_too_coarse = tolerance * FINEST_STEP_SHARE < _lost_in_storing(_rounded(value))
        return value if isinstance(value, int) or is_too_coarse else _rounded(value)

    default = 0 if mode.is_exact else math.inf
    scores = {name: [stored(value, tolerances.get(name, default)) for value in own] for name, own in values.items()}
    return {"kind": "values", "scores": scores, **({"better": dict(better)} if better else {})}


def _described(name: str, changes: list[ScoreChange]) -> str:
    """Of many numbers, those that moved. They get as many digits as it takes to tell old from new."""
    if len(changes) > MOST_SHOWN:
        moved = {index: change for index, change in enumerate(changes) if change.is_notable}
        name, changes = f"{name}[{', '.join(map(str, list(moved)[:MOST_SHOWN]))}]", list(moved.values())
    old, new = (tuple(change.old for change in changes), tuple(change.new for change in changes))
    digits = next((digits for digits in range(8, 18) if _shown(old, digits) != _shown(new, digits)), 17)
    return f"{name} {_shown(old, digits)} -> {_shown(new, digits)}"


def _shown(values: tuple[float, ...], digits: int = 8) -> str:
    texts = [str(value) if isinstance(value, int) else f"{value:.{digits}g}" for value in values[:MOST_SHOWN]]
    return " / ".join(texts) + (" ..." if len(values) > MOST_SHOWN else "")
