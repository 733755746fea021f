"""A `Plot` as an SVG picture that fills any width. Places are percentages of its frame."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ...dsp.arrays import TINY
from ...results import Curve, Plot
from . import render

# The first two are the colours of Before and Now, as in the player.
COLOURS = ("#3b82d6", "#d9822b", "#9b6ddb", "#14a3a3", "#c2559c", "#8a9a2b", "#a1765a", "#7d8590")
MOST_TICKS = 6
MOST_LABELLED = 12  # The values of this many points fit side by side.
MOST_NAMED_BREACHES = 4
LEAST_AXIS_DB = 2  # On a shorter axis, a hundredth of a decibel would look like a change.
BELOW_LIMITS_DB = 40  # The axis ends this far under the limits, or a deep stopband would flatten all the rest.
AXIS_MARGIN_SHARE = 0.12
LINE_HEIGHT = 8


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    is_log: bool = False

    @classmethod
    def around(cls, values: Iterable[float | None], is_log: bool, margin: float, least_span: float = 0) -> Axis:
        scaled = [
            math.log10(v) if is_log else v
            for v in values
            if v is not None and math.isfinite(v) and (v > TINY or not is_log)
        ]
        low, high = min(scaled, default=0), max(scaled, default=0)
        span = max(high - low, least_span, 1e-9 * abs(high)) if high > low else max(least_span, abs(high), 1)
        low, high = ((low + high) / 2 + side * span * (0.5 + margin) for side in (-1, 1))
        return cls(10**low, 10**high, True) if is_log else cls(low, high)

    def place(self, value: float) -> float:
        """The value's place along the axis, from 0 to 100. What lies outside is put on the edge."""
        value = min(max(value, self.low), self.high)
        if self.is_log:
            low, high = math.log(self.low), math.log(self.high)  # The ratio of the two ends could overflow.
            return round(100 * (math.log(value) - low) / (high - low), 2)
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        values: list[float] = []
        if self.is_log:
            decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for digits in ((1, 2, 5), (1, 3), (1,)):
                values = [
                    v for power in decades for digit in digits if self.low <= (v := digit * 10.0**power) <= self.high
                ]
                if len(values) <= MOST_TICKS + 2:
                    break
        if len(values) < 2:
            least = (self.high - self.low) / MOST_TICKS
            step = next(s for digit in (1, 2, 5, 10) if (s := digit * 10.0 ** math.floor(math.log10(least))) >= least)
            values = [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self.place(v), f"{v / 1000:g}k" if abs(v) >= 1000 else f"{v:g}".replace("-", "−")) for v in values]


@dataclass(frozen=True)
class Chart:
    plot: Plot
    x: Axis
    y: Axis

    @classmethod
    def of(cls, plot: Plot) -> Chart:
        xs = [*(x for curve in plot.curves for x in curve.x), *(x for x, _, _ in plot.breaches)]
        judged = [*(y for limit in plot.limits for y in limit[2:] if y is not None), *(y for _, y, _ in plot.breaches)]
        floor = min(judged) - BELOW_LIMITS_DB if judged and "dB" in plot.y_label else -math.inf
        ys = [*judged, *(max(y, floor) for curve in plot.curves for y in curve.y)]
        is_sparse = all(len(curve.x) <= MOST_LABELLED for curve in plot.curves)
        return cls(
            plot,
            Axis.around(xs, plot.log_x, 0.06 if is_sparse else 0.01),
            Axis.around(ys, False, AXIS_MARGIN_SHARE, LEAST_AXIS_DB if "dB" in plot.y_label else 0),
        )

    @property
    def curves(self) -> list[tuple[Curve, str]]:
        """The curves with their colours. A single curve is this run's, so it gets the colour of Now."""
        first = 1 if len(self.plot.curves) == 1 else 0
        return [(curve, COLOURS[at % len(COLOURS)]) for at, curve in enumerate(self.plot.curves, first)]

    def points(self, curve: Curve) -> list[tuple[float, float, float]]:
        """Each one's place from the left and from the top, and its value."""
        pairs = zip(curve.x, curve.y, strict=True)
        return [(self.x.place(x), self.down(y), y) for x, y in pairs if not (math.isnan(x) or math.isnan(y))]

    def breach_labels(self) -> list[tuple[float, float, str]]:
        """The highest breach is labelled above its mark and the others below theirs, so that no labels overlap."""
        labels: list[tuple[float, float, str]] = []
        for x, y, name in sorted(self.plot.breaches[:MOST_NAMED_BREACHES], key=lambda breach: -breach[1]):
            down = max(self.down(y), labels[-1][1]) + LINE_HEIGHT if labels else self.down(y) - LINE_HEIGHT
            labels.append((self.x.place(x), round(down, 2), name))
        return labels

    def down(self, y: float) -> float:
        return round(100 - self.y.place(y), 2)

    def svg(self) -> bytes:
        text = render("chart.svg", chart=self, most_labelled=MOST_LABELLED)
        return "".join(filter(str.isprintable, text)).encode()  # XML takes no control characters
