"""The plots that the assertions share. Each is made from the figures and the limit that were judged."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..dsp.arrays import Array, Floats
from ..results import Breach, Curve, CurveRole, Plot
from .limits import Limit, each_channel

PLOTTED_POINTS = 400
PLOTTED_DECIMALS = 6


def telling_points(sizes: Floats, count: int = PLOTTED_POINTS) -> Array:
    """The indices of at most `count` points, each the largest of its neighbours, so that no narrow peak is lost."""
    edges = np.unique(np.linspace(0, len(sizes), count + 1).astype(int))
    return edges[:-1] + [np.argmax(part) for part in np.split(sizes, edges[1:-1])]


def thinned_curve(label: str, x: Any, y: Any, limit: Limit | None = None, role: CurveRole = "now") -> Curve:
    """A few hundred points: the highest, or with a limit those that keep it least well."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = telling_points(limit.excess(y) if limit else y)
    return Curve(
        label, tuple(x[kept].round(PLOTTED_DECIMALS).tolist()), tuple(y[kept].round(PLOTTED_DECIMALS).tolist()), role
    )


def whole_figure(
    plot: Plot,
    name: str,
    limit: Limit,
    figures: Sequence[float],
    places: Iterable[float],
    span: tuple[float, float],
    slack: float = 0,
) -> tuple[Plot, ...]:
    """A figure for a whole clip or spectrum, such as THD, is a level line over what it was read from.

    There is one for each channel. One that is over `slack` outside the limit is marked at that channel's place.
    """
    lines = [thinned_curve(name + channel.suffix, span, (figure, figure)) for channel, figure in each_channel(figures)]
    breaches = [
        limit.missed_at(np.clip(place, *span), figure, span, "{}" + channel.suffix)
        for (channel, figure), place in zip(each_channel(figures), places, strict=True)
        if limit.excess(figure) > slack
    ]
    return replace(plot, curves=(*plot.curves, *lines), allowed=str(limit)).marking(breaches)


def missed_time(limit: Limit, time: float, y: float, suffix: str, latest: float) -> Breach:
    """A time outside its limit, which lies along the x axis at the height `y`. An open end is drawn to `latest`."""
    stop = limit.high if np.isfinite(limit.high) else latest
    return Breach(time, y, limit.spelt(time) + suffix, (max(limit.low, 0.0), stop, y, y))


def titled(figure: str) -> str:
    name = figure.removeprefix("the ")
    return name[0].upper() + name[1:]
