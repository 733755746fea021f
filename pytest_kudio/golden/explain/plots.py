"""What a golden stores, drawn against the new output."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ... import wording
from ...assertions.limits import Limit, hz_text
from ...assertions.plots import titled
from ...audio.facts import SILENT_DB, octave_centres
from ...compare.snapshot import Snapshot
from ...dsp.decibels import amplitude_db
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding
from ...processors.figures import FigureMove, Values, all_moves, curves_of, leading_moves
from ...results import Breach, Curve, CurveRole, Plot
from ..judge.allowance import Allowance
from ..judge.levels import band_slack, level_changes
from ..settings import Settings

MOST_POINTS = 500
LOWEST_DB = -120.0
LEAST_SHOWN_DB = 0.1  # Where no limit applies to the bands, a smaller change is not worth a chart.
HALF_OCTAVE = 2**0.5
BANDS_TITLE, CHANGE_DB = "Change of each octave band", "dB, Now minus Before"
# A figure of a datasheet that has a curve gets a chart, with these axes.
DATASHEET_AXES = {
    "gain": ("Hz", "dB"),
    "curve": ("input, dBFS", "output, dBFS"),
    "decay": ("Hz", "s"),
    "THD": ("input, dBFS", "dB"),
    "group delay": ("Hz", "ms"),
}
DATASHEET_TITLES = {"curve": "static curve", "decay": "decay time"}


def band_plots(old: Snapshot, new: Snapshot, settings: Settings) -> tuple[Plot, ...]:
    """The level and the octave bands, each on the channel where it failed most. If both passed, there is no plot."""
    if not (old.is_comparable(new) and old.octaves_db):
        return ()
    centres = tuple(octave_centres(new.sr or NOMINAL_RATE))
    curves = {
        index: Curve("each octave band", centres, tuple(np.subtract(now, was).tolist()))
        for index, (was, now) in enumerate(zip(old.octaves_db, new.octaves_db, strict=True))
        if min(was[0], now[0]) > SILENT_DB and len(was) == len(now)
    }
    # Where reruns differ, the fingerprint's distances judge the level and the spectrum.
    if not (settings.mode.reruns_differ and old.fingerprints):
        findings, levels, bands = level_changes(old, new, settings), list[Plot](), list[Plot]()
        for index, curve in curves.items():
            own = {finding.kind for finding in findings if finding.channel in (None, index)}
            channel = _Channel(old, new, index, settings, curve, has_other_level="gain" in own)
            levels += channel.level_plot() if "gain" in own else ()
            bands += channel.bands_plot() if "bands" in own else ()
        if levels or bands or settings.judges("bands"):
            return tuple(max(own, key=lambda plot: plot.marked[0].excess) for own in (bands, levels) if own)
    if all(abs(change_db) < LEAST_SHOWN_DB for curve in curves.values() for change_db in curve.y):
        return ()
    named = (replace(own, label=own.label + wording.on_channel(index, new.channels)) for index, own in curves.items())
    return (Plot(f"{BANDS_TITLE} (no limit applies)", "Hz", CHANGE_DB, tuple(named), log_x=True),)


@dataclass(frozen=True)
class _Channel:
    """The change of one channel's bands, against the limits that `level_changes` applies."""

    old: Snapshot
    new: Snapshot
    index: int
    settings: Settings
    bands: Curve
    has_other_level: bool

    @property
    def _allowance(self) -> Allowance:
        return Allowance.of(self.old.output, self.new.output, self.index, self.settings)

    @property
    def _gain_db(self) -> float:
        return self.new.output.levels_db[self.index] - self.old.output.levels_db[self.index]

    def _plot(self, title: str, curves: tuple[Curve, ...]) -> Plot:
        return Plot(title + wording.on_channel(self.index, self.new.channels), "Hz", CHANGE_DB, curves, log_x=True)

    def level_plot(self) -> tuple[Plot, ...]:
        slack, span = self._allowance.slack("level"), (self.bands.x[0], self.bands.x[-1])
        limit = _allowed_change(self.old.output.levels_db[self.index], self.settings.of_fact("level"), slack, slack)
        line = Curve("the whole level", span, (self._gain_db, self._gain_db))
        breach = limit.missed_at(math.sqrt(math.prod(span)), self._gain_db, span, "{}")
        return self._plot("Change of the level", (replace(self.bands, role="context"), line)).marking([breach])

    def bands_plot(self) -> tuple[Plot, ...]:
        slacks = band_slack(self._allowance, False), band_slack(self._allowance, True)
        limits, breaches, gain_db = [], [], self._gain_db if self.has_other_level else 0
        for hz, before_db, change_db in zip(self.bands.x, self.old.octaves_db[self.index], self.bands.y, strict=True):
            still = _allowed_change(before_db, self.settings.of_fact("bands"), *slacks)
            following = Limit(still.low + gain_db, still.high + gain_db, "dB")
            limit = still if still.excess(change_db) <= following.excess(change_db) else following
            span = hz / HALF_OCTAVE, hz * HALF_OCTAVE
            limits.append(limit.over(*span))
            if limit.excess(change_db) > 0:
                breaches.append(limit.missed_at(hz, change_db, span, f"{{}} at {hz_text(hz)}"))
        allowed = "to stay, or to follow the level" if gain_db else ""
        return replace(self._plot(BANDS_TITLE, (self.bands,)), limits=tuple(limits), allowed=allowed).marking(breaches)


def _allowed_change(before_db: float, tolerance_db: float, fall_slack: float, rise_slack: float) -> Limit:
    """The slacks are amplitudes, so a faint band may move by more decibels than a loud one."""
    before, ratio = 10 ** (before_db / 20), 10 ** (min(tolerance_db, -2 * SILENT_DB) / 20)
    low_db = amplitude_db((1 - fall_slack / before) / ratio) if fall_slack < before else -math.inf
    return Limit(low_db, amplitude_db(ratio + rise_slack / before), "dB")


def datasheet_plots(old: Values, new: Values) -> Iterator[Plot]:
    """Old and new on one chart, for each figure that moved. Without an old datasheet, all are drawn."""
    if not old:
        for name in DATASHEET_AXES:
            yield from (_datasheet_plot(old, new, name, path) for path in list(curves_of(new, name))[:1])
        return
    leading = leading_moves(old, new)
    for name in dict.fromkeys(map(_curve_name, leading)):
        points = [move for move in all_moves(old, new) if move.name == name and _place(move) is not None]
        # The figure that the failure names is marked if it lies on the curve, and else the point that moved most.
        named = [move for move in leading if move in points or (move.name == "corner" and name == "gain")]
        move = named[0] if named else max(points, key=lambda point: point.steps, default=None)
        if name in DATASHEET_AXES and move and move.steps >= 1:
            plot = _datasheet_plot(old, new, name, _path(move))
            yield from (plot.marking(_marks(move, plot)) or [plot]) if plot.curves else ()


def _curve_name(move: FigureMove) -> str:
    return "gain" if move.name == "corner" else move.name


def _datasheet_plot(old: Values, new: Values, name: str, path: str) -> Plot:
    sides: dict[CurveRole, Values] = {"before": old, "now": new}
    curves = tuple(
        Curve(role.capitalize(), tuple(points[0].tolist()), tuple(points[1].tolist()), role)
        for role, values in sides.items()
        if (points := curves_of(values, name).get(path))
    )
    (x_label, y_label), title = DATASHEET_AXES[name], titled(DATASHEET_TITLES.get(name, name)) + path
    return Plot(title, x_label, y_label, curves, log_x=x_label == "Hz", allowed="as before")


def _path(move: FigureMove) -> str:
    """The channels' part of its key."""
    return "".join(move.key.partition(", ")[1:])


def _place(move: FigureMove) -> float | None:
    """Where on its curve the figure lies, if it is a point of one."""
    return next((float(places[0]) for places, _ in curves_of({move.key: 0}, move.name).values()), None)


def _marks(move: FigureMove, plot: Plot) -> Iterator[Breach]:
    """A figure against its old value, give or take its precision. One that came or went cannot be marked."""
    if move.old is None or move.new is None:
        return
    reach = abs(move.new - move.old) / move.steps
    low, high, label = move.old - reach, move.old + reach, " -> ".join(map(move.figure.text, (move.old, move.new)))
    if (place := _place(move)) is not None:
        yield Breach(place, move.new, label, (place, place, low, high))
    else:
        gain_db = float(np.interp(math.log(move.new), np.log(plot.curves[-1].x), plot.curves[-1].y))
        yield Breach(move.new, gain_db, f"corner {label}", (low, high, gain_db, gain_db))


def level_plots(old: Snapshot, new: Snapshot, findings: Iterable[Finding]) -> tuple[Plot, ...]:
    """For a failure whose old output is not at hand."""
    if not (old.is_comparable(new) and old.fingerprints and new.fingerprints):
        return ()
    curves, channel = [], next((finding.channel for finding in findings if finding.channel is not None), 0)
    sides: dict[CurveRole, Snapshot] = {"before": old, "now": new}
    for role, side in sides.items():
        times, levels_db = side.fingerprints[channel].levels_db()
        times = times + new.origin / (new.sr or NOMINAL_RATE)
        starts = np.arange(0, len(times), -(-len(times) // MOST_POINTS))
        lowest_db = np.maximum(np.minimum.reduceat(levels_db, starts), LOWEST_DB)  # A short gap then still shows.
        label = "Before, as the golden stores it" if side is old else "Now"
        curves.append(Curve(label, tuple(times[starts].round(3).tolist()), tuple(lowest_db.round(1).tolist()), role))
    return (Plot(f"Level{wording.on_channel(channel, new.channels)}", "s", "dBFS", tuple(curves)),)
