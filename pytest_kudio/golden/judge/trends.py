"""Whether a corpus's scores have moved: file by file, and in the mean."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median

from ... import wording
from ...corpus.chance import FEWEST_OTHERS, loser_limit, mean_lost, smallest_visible_loss
from ...corpus.rows import BASELINE
from ...corpus.shift import Shift
from ...findings import Finding
from ...metrics.record import Metric
from ..settings import Settings
from .diff import Diff
from .scores import Move

SHIFT_SHARE = 0.2  # of the tolerance: a smaller shift of the mean is harmless, however consistent
LOSSY_MARGINS = 2.5  # a chaotic system leaves its 95% interval once in 20 reruns, and this far once in 1,000
LONE_LOSS_FACTOR = 2.5  # of the lossy tolerance: rounding the input can cost RNNoise 2 dB on one lone file
BROKEN_DB, BROKEN_FACTOR = 12.0, 2.0  # a file that loses this, and twice the largest gain, is broken at any scatter
MOST_LEVEL_TOLERANCES = 3  # no scatter excuses a file's level beyond this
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
        """Whether recording this lowers the bar: now, or by small losses that show once the gains are recorded."""
        return self.settings.is_ratchet and (self.fails or self._once_recorded().fails)

    def _once_recorded(self) -> Trend:
        undone = self.losses_to_undo()
        moves = {
            clip: [move if move in undone.get(clip, ()) else replace(move, gain=0.0) for move in own]
            for clip, own in self.moves.items()
        }
        return replace(self, moves=moves)

    @property
    def is_notable(self) -> bool:
        return self.has_shifted or self.has_moved_files

    @property
    def has_moved_files(self) -> bool:
        return any(move.is_notable(self.settings) for moves in self.moves.values() for move in moves)

    @property
    def hint(self) -> str:
        if self.settings.mode == "no_worse" and self.has_risen:
            return "The mean rose. If some files may lose where the corpus gains, use mode='on_average'."
        return ""

    def losses_to_undo(self) -> Mapping[str, list[Move]]:
        """An update that passes keeps the golden's scores here, so that the bar cannot sink by small steps."""
        return {
            clip: [m for m in moves if m.gain < 0] for clip, moves in self.moves.items() if self.settings.is_ratchet
        }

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
    baseline: Trend | None = None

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
        loss, margin = -fmean(gains), self.shift.margin
        is_large = self.metric.unit == "dB" and loss > max(LONE_LOSS_FACTOR * self._large_loss, margin)
        return loss > self._given or is_large or mean_lost(gains, self.tests, self._least_loss, self._large_loss)

    @property
    def _is_bypassed(self) -> bool:
        """Whether a clear gain over the noisy input is gone, which a few scattered files may not show as a loss."""
        inputs = self.baseline.moves if self.baseline else {}
        pairs = [
            pair for clip in self.moves.keys() & inputs for pair in zip(self.moves[clip], inputs[clip], strict=False)
        ]
        if not pairs:
            return False
        before = fmean(self.metric.gain(own.old, noisy.old) for own, noisy in pairs)
        return before > self._large_loss and fmean(self.metric.gain(o.new, n.new) for o, n in pairs) < self._least_loss

    @cached_property
    def failing_files(self) -> list[str]:
        limit = loser_limit(
            list(self.gains.values()), max(LONE_LOSS_FACTOR * self.metric.lossy_tolerance, self._large_loss)
        )
        if self.metric.unit == "dB":
            limit = max(limit, -max(BROKEN_DB, self._large_loss, BROKEN_FACTOR * max(self.gains.values())))
        return [clip for clip, gain in self.gains.items() if gain <= limit]

    @cached_property
    def fails(self) -> bool:
        return bool(self.failing_files) or self._is_bypassed or self._mean_lost(list(self.gains.values()))

    @property
    def is_notable(self) -> bool:
        return self.fails or self._mean_lost([-gain for gain in self.gains.values()])

    def losses_to_undo(self) -> Mapping[str, list[Move]]:
        """The mean is the bar. Each file's best would be the luckiest of all runs, which none could reach again."""
        moved = {clip: [move for move in moves if move.gain] for clip, moves in self.moves.items()}
        return moved if math.fsum(self.gains.values()) < 0 else {}

    def finding(self) -> Finding:
        message = f"{self.method}: {self.metric.title} {self.shift.describe(self.metric.unit)}"
        if files := self.failing_files:
            message += f"; {wording.count(len(files), 'file')} lost far more than the others: {self.worst(files)}"
        elif self._is_bypassed:
            message += "; it is no longer better than the noisy input"
        elif self.fails:
            beyond = "past the tolerance" if -fmean(self.gains.values()) > self._given else "beyond chance"
            message += f"; the mean is worse {beyond}; worst: {self.worst(list(self.moves))}"
        return Finding("score", message, value=self.metric.name)

    @property
    def visible_loss(self) -> float:
        gains = list(self.gains.values())
        return smallest_visible_loss(gains, self.tests, self._least_loss) if len(gains) > 1 else self._large_loss

    def remark(self) -> str:
        seen = f"the smallest mean loss that it could have seen is {self.metric.format(self.visible_loss)}"
        if max(map(abs, self.gains.values())) < SHIFT_SHARE * self.metric.tolerance:
            return f"{self.method}: {self.metric.title} is unchanged; with so little scatter, {seen}"
        lost = [clip for clip, gain in self.gains.items() if gain < -self.metric.tolerance]
        losers = f"{wording.count(len(lost), 'file')} lost: {self.worst(lost)}" if lost else "no file lost"
        change = f"mean change {self.metric.format(self.shift.mean, '+')} over {wording.count(len(self.gains), 'file')}"
        return f"{self.method}: {self.metric.title} {change}; {losers}; {seen}"


def trends_of(diffs: Mapping[tuple[str, str], Diff], settings: Settings) -> list[Trend]:
    moves: dict[tuple[str, str], dict[str, list[Move]]] = defaultdict(lambda: defaultdict(list))
    for (method, clip), found in diffs.items():
        for move in found.moves:
            moves[method, move.metric.name][clip].append(move)
    trends: dict[tuple[str, str], Trend] = {}
    tests = sum(method != BASELINE for method, _ in moves)
    for (method, name), own in sorted(moves.items(), key=lambda item: item[0][0] != BASELINE):
        metric = next(iter(own.values()))[0].metric
        if method == BASELINE:
            trends[method, name] = Trend(method, metric, own, settings.for_inputs())
        elif settings.mode == "on_average":
            trends[method, name] = AverageTrend(method, metric, own, settings, tests, trends.get((BASELINE, name)))
        else:
            trends[method, name] = Trend(method, metric, own, settings)
    return list(trends.values())


def usual_levels(levels_db: Mapping[str, float], tolerance_db: float) -> set[str]:
    """Under `on_average`, the clips whose change of level is only the scatter of a set that kept its level."""
    changes = list(levels_db.values())
    if abs(median(changes)) > tolerance_db:
        return set()
    lowest, highest = (sign * loser_limit([sign * change for change in changes], tolerance_db) for sign in (1, -1))
    most_db = MOST_LEVEL_TOLERANCES * tolerance_db if len(changes) > FEWEST_OTHERS else 0
    return {clip for clip, change in levels_db.items() if max(lowest, -most_db) < change < min(highest, most_db)}
