"""Whether a corpus's scores have moved: file by file, and in the mean."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from .. import wording
from ..corpus.rows import BASELINE
from ..corpus.shift import Shift
from ..findings import Finding
from ..metrics.record import Metric
from .diff import Diff
from .moves import Move
from .settings import Settings

SHIFT_SHARE = 0.2  # of the tolerance: a smaller shift of the mean is harmless, however consistent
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
        return self.shift.is_significant and abs(self.shift.mean) > SHIFT_SHARE * self.settings.of_metric(self.metric)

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


def trends_of(diffs: Mapping[tuple[str, str], Diff], settings: Settings) -> list[Trend]:
    moves: dict[tuple[str, str], dict[str, list[Move]]] = defaultdict(lambda: defaultdict(list))
    for (method, clip), found in diffs.items():
        for move in found.moves:
            moves[method, move.metric.name][clip].append(move)
    return [
        Trend(
            method, next(iter(own.values()))[0].metric, own, settings.for_inputs() if method == BASELINE else settings
        )
        for (method, _), own in moves.items()
    ]
