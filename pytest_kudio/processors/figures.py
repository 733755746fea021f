"""The one table of a datasheet's figures, and which of them moved between two datasheets."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .. import finding_of
from ..dsp.arrays import Floats
from ..dsp.filter_shape import STOPBAND_DB
from ..findings import Finding

Values: TypeAlias = Mapping[str, float]


@dataclass(frozen=True)
class Figure:
    """A key of a datasheet is a figure's name, then where it was read, then its channels if they are not the first."""

    word: str  # It leads the failure.
    rank: int  # A figure of a lower rank can bring about a move of this one, and so is named first.
    unit: str
    precision: float  # A smaller move means nothing. It is in the figure's unit, and `share` of its value is added.
    share: float = 0.0
    absent: float | None = None  # A figure that is absent counts as this.

    def text(self, value: float | None) -> str:
        if value is None:
            return "none"
        if not self.unit:
            return f"{round(value, 2) + 0.0:g}"
        if self.unit.startswith("dB"):
            return f"{round(value, 1) + 0.0:.1f} {self.unit}"
        return f"{float(f'{value:.3g}' if abs(value) < 1000 else round(value)) + 0.0:g} {self.unit}"


PURE_DB = -120.0  # Under this level lies float32's own rounding, so nothing there is a figure.

FIGURES = {
    "pitch": Figure("pitch", 0, "cents", 1.0, absent=0),
    "modulation rate": Figure("modulation", 1, "Hz", 0, 0.01),
    "modulation depth": Figure("modulation", 1, "%", 0.5, 0.01, absent=0),
    "modulation of pitch": Figure("modulation", 1, "cents", 0.3, 0.02, absent=0),
    "echo time": Figure("echo", 2, "ms", 0.02, 0.002),
    "echo level": Figure("echo", 2, "dB", 0.1),
    "corner": Figure("corner", 3, "Hz", 0, 0.005),
    "decay": Figure("decay", 4, "s", 0, 0.025),
    "pre-delay": Figure("echo", 5, "ms", 0.2),
    "curve": Figure("curve", 6, "dBFS", 0.1),
    "attack": Figure("attack", 6, "ms", 0.1, 0.03),
    "release": Figure("release", 6, "ms", 0.1, 0.03),
    "THD": Figure("THD", 7, "dB", 0.3, absent=PURE_DB),
    "width": Figure("width", 8, "", 0.01),
    "latency": Figure("latency", 9, "samples", 0.2),
    "polarity": Figure("polarity", 9, "", 0.1),
    "gain": Figure("gain", 10, "dB", 0.05),
    "aliasing": Figure("aliasing", 11, "dB", 1.0, absent=PURE_DB),
    "group delay": Figure("group delay", 12, "ms", 0.005, 0.02),
    "noise floor": Figure("noise floor", 12, "dBFS", 1.0, absent=PURE_DB),
    "DC": Figure("DC", 12, "dBFS", 0.5, absent=PURE_DB),
}
LAST_RANK = 13

CLEAR_PRECISIONS = 3.0  # A figure that moved by this many times its precision may be named as the cause of others.
PLAIN_SHARE = 0.45  # A figure for the whole, such as `decay`, stands for its bands if it moved this share as much.
SHIFT_LEFT_SHARE = 0.4  # A response has shifted if shifting the old one leaves at most this share of the change.
SHIFT_RANGE_DB = 24.0  # Only gains this near to the highest show that, since a stopband has no shape.
STEEP_OCTAVES = 0.5
REVERB_BANDS = 4  # A reverb decays in at least this many octaves.
EVEN_DB = 0.2  # A curve whose points all moved alike, to within this, has only another gain.

_KEY = re.compile(r"(?P<name>.+?)(?: \d+| at (?P<place>-?[\d.]+) \w+)?(?P<channels>, .*)?")


def _parts(key: str) -> re.Match[str]:
    parts = _KEY.fullmatch(key)
    assert parts
    return parts


def figure_of(key: str) -> Figure | None:
    """None for a key that a later release stored."""
    return FIGURES.get(_parts(key)["name"])


def text_of(key: str, value: float) -> str:
    return FIGURES[_parts(key)["name"]].text(value)


def curves_of(values: Values, name: str) -> dict[str, tuple[Floats, Floats]]:
    """A figure's places and values, by the channels' part of the key."""
    points: dict[str, list[tuple[float, float]]] = {}
    for key, value in values.items():
        if (parts := _parts(key))["name"] == name and parts["place"]:
            points.setdefault(parts["channels"] or "", []).append((float(parts["place"]), value))
    return {channels: tuple(np.array(sorted(own)).T) for channels, own in points.items()}


@dataclass(frozen=True)
class FigureMove:
    key: str
    figure: Figure
    old: float | None
    new: float | None

    @property
    def name(self) -> str:
        return _parts(self.key)["name"]

    @property
    def steps(self) -> float:
        """The move in units of the figure's precision. One that came or went may have only crossed a threshold."""
        old, new = (self.figure.absent if value is None else value for value in (self.old, self.new))
        if old is None or new is None:
            return CLEAR_PRECISIONS if self.figure.rank <= FIGURES["release"].rank else 1.0
        return abs(new - old) / (self.figure.precision + self.figure.share * (abs(old) + abs(new)) / 2)


def all_moves(old: Values, new: Values) -> Iterator[FigureMove]:
    for key in {**old, **new}:
        if figure := figure_of(key):
            yield FigureMove(key, figure, old.get(key), new.get(key))


def leading_moves(old: Values, new: Values) -> list[FigureMove]:
    """One move for each word that moved, with the likeliest cause first."""
    by_word: dict[str, list[FigureMove]] = {}
    for move in all_moves(old, new):
        if move.steps >= 1:
            by_word.setdefault(move.figure.word, []).append(move)
    moves = [_most_telling(own) for own in by_word.values()]

    def order(move: FigureMove) -> tuple[bool, int, float]:
        rank = LAST_RANK if _only_follows(move, old, new) else move.figure.rank
        return move.steps < CLEAR_PRECISIONS, rank, -move.steps

    return sorted(moves, key=order)


def figure_findings(old: Values, new: Values) -> tuple[Finding, ...]:
    moves = leading_moves(old, new)
    return tuple(finding_of.figure(move.key, *map(move.figure.text, (move.old, move.new))) for move in moves)


def _most_telling(moves: list[FigureMove]) -> FigureMove:
    """The first in the datasheet's order that moved nearly as much as any. A figure for the whole comes first there."""
    most = max(move.steps for move in moves)
    return next(move for move in moves if move.steps >= most * (0.999 if " at " in move.key else PLAIN_SHARE))


def _only_follows(move: FigureMove, old: Values, new: Values) -> bool:
    """Whether a figure moved with one of a higher rank, which is then the cause."""
    if move.figure.word == "corner":  # A bell's or a shelf's gain moves its -3 dB points too.
        if move.old and move.new:
            return not (_keeps_pass_and_stop(old, new, move.key) or is_shifted(old, new, move.new / move.old))
        return all(abs(change) < -STOPBAND_DB for change in _changes(old, new, "gain"))
    if move.figure.word == "decay":  # A filter rings too, but only near its own frequency.
        return not _is_reverb(old) and not _is_reverb(new)
    if move.name.startswith("echo"):  # A reverb's later reflections come and go with its decay.
        first = FigureMove("echo time", FIGURES["echo time"], old.get("echo time"), new.get("echo time"))
        decay = FigureMove("decay", FIGURES["decay"], old.get("decay"), new.get("decay"))
        return _is_reverb(old) and _is_reverb(new) and first.steps <= CLEAR_PRECISIONS <= decay.steps
    if move.figure.word == "curve":  # Without a release it is a waveshaper's, which is known by its distortion.
        changes = _changes(old, new, "curve")
        is_gain = bool(changes) and np.ptp(changes) < EVEN_DB
        return bool(is_gain) or not any(key.startswith("release") for key in (*old, *new))
    return False


def _is_reverb(values: Values) -> bool:
    return any(len(hz) >= REVERB_BANDS for hz, _ in curves_of(values, "decay").values())


def _keeps_pass_and_stop(old: Values, new: Values, key: str) -> bool:
    """Whether both are filters with one passband gain. A steep edge falls between the points, and shows no shift."""
    highest_db = []
    for side in (old, new):
        hz, gains_db = curves_of(side, "gain").get(_parts(key)["channels"] or "", (np.ones(1), np.zeros(1)))
        # Past a very steep edge, the gains are lost in the noise and so absent.
        ends_at_corner = min(abs(math.log2(end / side[key])) for end in (hz[0], hz[-1])) < STEEP_OCTAVES
        if np.ptp(gains_db) < SHIFT_RANGE_DB and not ends_at_corner:
            return False
        highest_db.append(gains_db.max())
    return bool(np.ptp(highest_db) < EVEN_DB)


def _changes(old: Values, new: Values, name: str) -> list[float]:
    return [new[key] - old[key] for key in old if key in new and _parts(key)["name"] == name]


def is_shifted(old: Values, new: Values, ratio: float, top_hz: float = math.inf, least_db: float = 0.0) -> bool:
    """Whether a response changed by over `least_db`, and mostly because a part of it moved in frequency by `ratio`."""
    old_curves = curves_of(old, "gain")
    for channels, (hz, new_db) in curves_of(new, "gain").items():
        if channels not in old_curves:
            continue
        old_hz, old_db = old_curves[channels]
        floor_db = max(old_db.max(), new_db.max()) - SHIFT_RANGE_DB
        is_known = (hz <= top_hz) & (hz / ratio >= old_hz[0]) & (hz / ratio <= old_hz[-1])
        kept, shifted, now = (
            np.maximum(gains_db, floor_db)[is_known]
            for gains_db in (*(np.interp(np.log(at), np.log(old_hz), old_db) for at in (hz, hz / ratio)), new_db)
        )
        change, left = np.abs(now - kept), np.minimum(np.abs(now - kept), np.abs(now - shifted))
        if change.max(initial=0) > least_db and np.linalg.norm(left) < SHIFT_LEFT_SHARE * np.linalg.norm(change):
            return True
    return False
