"""A `Plot` as SVG pictures of any width, at scales that show its breaches. Places are percentages of the frame."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...dsp.arrays import TINY
from ...results import Box, Breach, Curve, Plot
from . import render

BEFORE_COLOUR = "#3b82d6"  # It is the player's, and so is the first of the others, for Now.
COLOURS = ("#d9822b", "#9b6ddb", "#14a3a3", "#c2559c", "#8a9a2b", "#a1765a", "#7d8590")
MOST_TICKS = 6
MOST_DOTTED = 12  # A curve of so few points shows each.
LEAST_AXIS_DB = 2  # Where nothing failed, a hundredth of a decibel would look like a change on a shorter axis.
BELOW_LIMITS_DB = 60  # The axis ends this far under the limits, or a null would flatten all the rest.
FINEST_SPAN = 1e-9  # On a shorter axis, as a share of its values, rounding would run the ticks together.
X_MARGIN_SHARE, Y_MARGIN_SHARE = 0.03, 0.18

VISIBLE_GAP = 5  # A breach can be seen if it lies this far from its limit, which is about the width of its mark.
WHOLE_LIMIT_TIMES = 10  # A close-up holds both ends of a limit that is at most this many times as wide as the breach.
CLOSE_UP_TIMES = 4  # Otherwise it reaches this many times the breach to each side of the end that was passed.
CLOSE_UP_REACH = 5  # Along its other axis, it reaches this far around the limit.
MOST_CLOSE_UPS = 10  # This bounds the size of a failure with hundreds of limits.

THINNEST_BOX = 3  # A limit at one place is drawn this thick, or it would not show.
HAIRLINE = 0.2  # A browser draws nothing for a box with no width or height.
FAR_OUTSIDE = 1e5  # A close-up cuts its curves off. A point is held this near, so that none is infinite.
MOST_LABELS = 4  # More would bury the curve.
PHONE_FRAME_PIXELS = 275
LETTER_WIDTH, LINE_HEIGHT = 2.4, 9  # These are shares of a phone's frame, in percent.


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
        span = (
            max(high - low, least_span, FINEST_SPAN * max(abs(high), 1))
            if high > low
            else max(least_span, abs(high), 1)
        )
        low, high = ((low + high) / 2 + side * span * (0.5 + margin) for side in (-1, 1))
        return cls(max(10**low, TINY), 10**high, True) if is_log else cls(low, high)

    def place(self, value: float, beyond: float = 0) -> float:
        """The value's place along the axis, from 0 to 100. It lies no further outside than `beyond`."""
        low, high, at = (math.log(max(v, TINY)) if self.is_log else v for v in (self.low, self.high, value))
        return round(min(max(100 * (at - low) / (high - low), -beyond), 100 + beyond), 2)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def part(self, values: Iterable[float]) -> Axis:
        """The stretch that holds these values and a little more."""
        places = [self.place(value) for value in values]
        shares = max(min(places) - CLOSE_UP_REACH, 0) / 100, min(max(places) + CLOSE_UP_REACH, 100) / 100
        low, high = (math.log(end) if self.is_log else end for end in (self.low, self.high))
        start, stop = (low + share * (high - low) for share in shares)
        return Axis(math.exp(start), math.exp(stop), True) if self.is_log else Axis(start, stop)

    @classmethod
    def across(cls, value: float, passed: float, ends: Iterable[float | None], is_log: bool) -> Axis:
        """An axis on which a value lies well apart from the end of its limit that it has passed."""
        gap, known = abs(value - passed), [end for end in ends if end is not None]
        if not 0 < max(known) - min(known) <= WHOLE_LIMIT_TIMES * gap:
            known = [passed - CLOSE_UP_TIMES * gap, passed + CLOSE_UP_TIMES * gap]
        return cls.around([value, *known], is_log, Y_MARGIN_SHARE)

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
        in_thousands = not any(v % 100 for v in values if abs(v) >= 1000)
        labels = (f"{v / 1000:g}k" if in_thousands and abs(v) >= 1000 else f"{v:.10g}" for v in values)
        return [(self.place(v), label.replace("-", "−")) for v, label in zip(values, labels, strict=True)]


@dataclass(frozen=True)
class Label:
    """Its room is judged for a phone, where it takes the largest share of the frame."""

    text: str
    left: float  # This is the place of its mark.
    down: float

    @property
    def _reach(self) -> float:
        return min(LETTER_WIDTH * len(self.text) / 2, 50)

    @property
    def _middle(self) -> float:
        return min(max(self.left, self._reach), 100 - self._reach)

    @property
    def shift_pixels(self) -> int:
        """How far it is moved sideways to stay in the picture."""
        return round((self._middle - self.left) / 100 * PHONE_FRAME_PIXELS)

    def overlaps(self, other: Label) -> bool:
        is_level = abs(self.down - other.down) < LINE_HEIGHT - 1
        return is_level and abs(self._middle - other._middle) < self._reach + other._reach


@dataclass(frozen=True)
class Chart:
    plot: Plot
    x: Axis
    y: Axis
    close_up: int = 0  # Close-ups are numbered from 1.

    @classmethod
    def of(cls, plot: Plot) -> Chart:
        """The whole plot. What lies too far below the limits is put on the lower edge."""
        xs = [x for curve in plot.curves for x in curve.x]
        xs += [x for breach in plot.marked for x in (breach.x, *breach.limit[:2])]
        ys = [y for curve in plot.curves for y in curve.y]
        ys += [y for breach in plot.marked for y in (breach.y, *breach.limit[2:]) if y is not None]
        in_db, ends = "dB" in plot.y_label, [y for box in plot.limits for y in box[2:] if y is not None]
        if in_db and ends:
            ys = [max(y, min(ends) - BELOW_LIMITS_DB) for y in ys]
        return cls(
            plot,
            Axis.around(xs, plot.log_x, X_MARGIN_SHARE),
            Axis.around(ys, False, Y_MARGIN_SHARE, LEAST_AXIS_DB if in_db and not plot.breaches else 0),
        )

    def shows(self, breach: Breach) -> bool:
        x, y = breach.nearest_allowed
        gap = max(abs(self.x.place(breach.x) - self.x.place(x)), abs(self.y.place(breach.y) - self.y.place(y)))
        return self._holds(breach) and gap >= VISIBLE_GAP

    def close_ups(self) -> Iterator[Chart]:
        """As many as it takes to show each breach that lies too near to its limit here, the worst first."""
        unseen = [breach for breach in self.plot.marked if breach.excess and not self.shows(breach)]
        plot = replace(self.plot, title=f"{self.plot.title}, close up")
        for number in range(1, MOST_CLOSE_UPS + 1):
            if not unseen:
                return
            worst, (x, y) = unseen[0], unseen[0].nearest_allowed
            if worst.is_along_x:
                chart = Chart(plot, Axis.across(worst.x, x, worst.limit[:2], plot.log_x), self.y.part([y]), number)
            else:
                alike = [end for own in unseen if own.limit[2:] == worst.limit[2:] for end in own.limit[:2]]
                chart = Chart(plot, self.x.part(alike), Axis.across(worst.y, y, worst.limit[2:], False), number)
            unseen = [breach for breach in unseen[1:] if not chart.shows(breach)]
            yield chart

    @property
    def legend(self) -> dict[tuple[str, str], str]:
        """The colour of each role and label. A channel's context has the colour of its figure."""
        colours: dict[tuple[str, str], str] = {}
        for curve in self.plot.curves:
            earlier = sum(role == curve.role for role, _ in colours)
            colour = BEFORE_COLOUR if curve.role == "before" else COLOURS[earlier % len(COLOURS)]
            colours.setdefault((curve.role, curve.label), colour)
        return colours

    def points(self, curve: Curve) -> list[tuple[float, float]]:
        """The places, from the left and from the top, of the points in the frame and of their neighbours."""
        known = [(x, y) for x, y in zip(curve.x, curve.y, strict=True) if not (math.isnan(x) or math.isnan(y))]
        first = max(sum(x < self.x.low for x, _ in known) - 1, 0)
        last = len(known) - sum(x > self.x.high for x, _ in known)
        beyond = FAR_OUTSIDE if self.close_up else 0
        return [(self.x.place(x, beyond), self.down(y, beyond)) for x, y in known[first : last + 1]]

    def box(self, limit: Box) -> tuple[float, ...]:
        """Its left, top, width and height. An end that is open or out of view lies outside the frame."""
        start, stop, low, high = limit
        left, right = (self.x.place(x, THINNEST_BOX) for x in (start, stop))
        top, bottom = (
            self.down(y, THINNEST_BOX) for y in (math.inf if high is None else high, -math.inf if low is None else low)
        )
        if limit in self._limits_along_x:  # A limit is never thickened along the axis on which it judges.
            width, height = max(right - left, HAIRLINE), 2.0 * THINNEST_BOX
        else:
            width, height = max(right - left, THINNEST_BOX), max(bottom - top, HAIRLINE)
        return tuple(round(v, 2) for v in ((left + right - width) / 2, (top + bottom - height) / 2, width, height))

    @property
    def _limits_along_x(self) -> list[Box]:
        return [breach.limit for breach in self.plot.marked if breach.is_along_x]

    def _holds(self, breach: Breach) -> bool:
        return not self.close_up or (self.x.holds(breach.x) and self.y.holds(breach.y))

    @property
    def breaches(self) -> list[Breach]:
        return list(filter(self._holds, self.plot.marked))

    def labels(self) -> list[Label]:
        """The worst breach is labelled, and the next ones that have room. A label keeps away from the limit."""
        marks = [Label("o", self.x.place(breach.x), self.down(breach.y)) for breach in self.breaches]
        labels: list[Label] = []
        for breach, mark in zip(self.breaches[:MOST_LABELS], marks, strict=False):
            away = LINE_HEIGHT if breach.y < breach.nearest_allowed[1] else -LINE_HEIGHT
            choices = [Label(breach.label, mark.left, round(mark.down + step, 2)) for step in (away, -away)]
            choices = [own for own in choices if 0 < own.down < 100 - LINE_HEIGHT / 3]
            free = [own for own in choices if not any(map(own.overlaps, (*labels, *marks)))]
            labels += (free if labels else [*free, *choices])[:1]
        return labels

    def down(self, y: float, beyond: float = 0) -> float:
        return round(100 - self.y.place(y, beyond), 2)

    def svg(self) -> bytes:
        text = render("chart.svg", chart=self, most_dotted=MOST_DOTTED)
        return "".join(filter(str.isprintable, text)).encode()  # XML takes no control characters


def charts_of(plot: Plot) -> list[Chart]:
    whole = Chart.of(plot)
    return [whole, *whole.close_ups()]
