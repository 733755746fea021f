"""Whether a corpus's scores have moved: file by file, and in the mean."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from .. import wording
from ..corpus.chance import FEWEST_OTHERS, loser_limit, mean_lost, smallest_visible_loss
from ..corpus.rows import BASELINE
from ..corpus.shift import Shift
from ..findings import Finding
from ..metrics.record import Metric
from .diff import Diff
from .moves import Move
from .settings import Settings

SHIFT_SHARE = 0.2  # of the tolerance: a smaller shift of the mean is harmless, however consistent
LOSSY_MARGINS = 2.5  # a chaotic system leaves its 95% interval once in 20 reruns, and this far once in 1,000
LONE_LOSS_FACTOR = 2.5  # of the lossy tolerance: rounding the input can cost RNNoise 2 dB on one lone file
MOST_NAMED = 3


@dataclass(frozen=True)
class Trend:
    """What one metric did for one method."""

    method: str
    metric: Metric
    moves: Mapping[str, list[Move]]  # by clip
    settings: Settings

    @cached_property
    def gains(self) -> dict[str, float]:
        return {clip: fmean(move.gain for move in moves) for clip, moves in self.moves.items()}

    @cached_property
    def shift(self) -> Shift:
        return Shift.of([self.metric.gain(gain, 0) for gain in self.gains.values()])

    @cached_property
    def failing_files(self) -> list[str]:
        return [clip for clip, moves in self.moves.items() if any(move.fails(self.settings) for move in moves)]

    @property
    def has_shifted(self) -> bool:
        chance = self.shift.margin * (LOSSY_MARGINS if self.settings.mode == "lossy" else 1)
        return abs(self.shift.mean) > max(chance, SHIFT_SHARE * self.settings.of_metric(self.metric))

    @property
    def has_risen(self) -> bool:
        return self.metric.gain(self.shift.mean, 0) > 0

    @property
    def fails(self) -> bool:
        return bool(self.failing_files) or (self.has_shifted and not (self.settings.is_ratchet and self.has_risen))

    @property
    def is_loss(self) -> bool:
        return self.settings.is_ratchet and self.fails

    @property
    def is_notable(self) -> bool:
        return self.has_shifted or any(m.is_notable(self.settings) for moves in self.moves.values() for m in moves)

    @property
    def hint(self) -> str:
        if self.settings.mode == "no_worse" and self.has_risen:
            return "The mean rose. If some files may lose where the corpus gains, use mode='on_average'."
        return ""

    def losses_to_undo(self) -> Mapping[str, list[Move]]:
        """An update that passes keeps the golden's scores here, so that the bar cannot sink by small steps."""
        return {clip: [m for m in moves if m.is_loss] for clip, moves in self.moves.items() if self.settings.is_ratchet}

    def remark(self) -> str:
        """What a pass has to say."""
        return ""

    def worst(self, clips: list[str]) -> str:
        worst = {clip: min(self.moves[clip], key=lambda m: (not m.fails(self.settings), m.gain)) for clip in clips}
        named = sorted(worst, key=lambda clip: worst[clip].gain)[:MOST_NAMED]
        return ", ".join(f"{clip} ({self.metric.format(worst[clip].new - worst[clip].old, '+')})" for clip in named)

    def finding(self) -> Finding:
        message = f"{self.method}: {self.metric.title} {self.shift.describe(self.metric.unit)}"
        if self.fails:
            files = wording.count(len(self.failing_files), "file") if self.failing_files else "no single file"
            message += f"; {files} past the tolerance; worst: {self.worst(self.failing_files or list(self.moves))}"
        return Finding("score", message, value=self.metric.name)


@dataclass(frozen=True)
class AverageTrend(Trend):
    """Under `on_average`, single files may lose. `tests` is how many means the check judges."""

    tests: int = 1

    @property
    def _given(self) -> float:
        return self.settings.tolerance.get(self.metric.name, math.inf)

    @property
    def _least_loss(self) -> float:
        """However consistent, less than the metric's own tolerance is what rounding does."""
        given = self.settings.tolerance.get(self.metric.name, 0)
        return max(self.metric.tolerance, SHIFT_SHARE * given)

    @property
    def _large_loss(self) -> float:
        return max(self.metric.lossy_tolerance, self.settings.tolerance.get(self.metric.name, 0))

    def _mean_lost(self, gains: list[float]) -> bool:
        return -fmean(gains) > self._given or mean_lost(gains, self.tests, self._least_loss, self._large_loss)

    @cached_property
    def failing_files(self) -> list[str]:
        limit = loser_limit(
            list(self.gains.values()), max(LONE_LOSS_FACTOR * self.metric.lossy_tolerance, self._large_loss)
        )
        return [clip for clip, gain in self.gains.items() if gain <= limit]

    @cached_property
    def fails(self) -> bool:
        return bool(self.failing_files) or self._mean_lost(list(self.gains.values()))

    @property
    def is_notable(self) -> bool:
        return self.fails or self._mean_lost([-gain for gain in self.gains.values()])

    def losses_to_undo(self) -> Mapping[str, list[Move]]:
        """The mean is the bar. Each file's best would be the luckiest of all runs, which none could reach again."""
        moves = [move for own in self.moves.values() for move in own]
        return self.moves if math.fsum(self.metric.gain(move.new, move.old) for move in moves) < 0 else {}

    def finding(self) -> Finding:
        message = f"{self.method}: {self.metric.title} {self.shift.describe(self.metric.unit)}"
        if files := self.failing_files:
            message += f"; {wording.count(len(files), 'file')} lost far more than the others: {self.worst(files)}"
        elif self.fails:
            beyond = "past the tolerance" if -fmean(self.gains.values()) > self._given else "beyond chance"
            message += f"; the mean is worse {beyond}; worst: {self.worst(list(self.moves))}"
        return Finding("score", message, value=self.metric.name)

    @property
    def visible_loss(self) -> float:
        gains = list(self.gains.values())
        return smallest_visible_loss(gains, self.tests, self._least_loss) if len(gains) > 1 else self._large_loss

    def remark(self) -> str:
        lost = [clip for clip, gain in self.gains.items() if gain < -self.metric.tolerance]
        losers = f"{wording.count(len(lost), 'file')} lost: {self.worst(lost)}" if lost else "no file lost"
        seen = f"the smallest mean loss that it could have seen is {self.metric.format(self.visible_loss)}"
        return f"{self.finding()}; {losers}; {seen}"


def trends_of(diffs: Mapping[tuple[str, str], Diff], settings: Settings) -> list[Trend]:
    moves: dict[tuple[str, str], dict[str, list[Move]]] = defaultdict(lambda: defaultdict(list))
    for (method, clip), found in diffs.items():
        for move in found.moves:
            moves[method, move.metric.name][clip].append(move)
    tests, trends = sum(method != BASELINE for method, _ in moves), list[Trend]()
    for (method, _), own in moves.items():
        metric = next(iter(own.values()))[0].metric
        if settings.mode == "on_average" and method != BASELINE:
            trends.append(AverageTrend(method, metric, own, settings, tests))
        else:
            trends.append(Trend(method, metric, own, settings.for_inputs() if method == BASELINE else settings))
    return trends


def usual_levels(levels_db: Mapping[str, float], tolerance_db: float) -> set[str]:
    """Under `on_average`, the clips whose change of level is only the scatter of a set that kept its level."""
    changes = list(levels_db.values())
    if abs(median(changes)) > tolerance_db:
        return set()
    lowest, highest = (sign * loser_limit([sign * change for change in changes], tolerance_db) for sign in (1, -1))
    return {clip for clip, change in levels_db.items() if lowest < change < highest and len(changes) > FEWEST_OTHERS}
