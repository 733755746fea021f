"""Whether a corpus's scores have moved: file by file, and in the mean. docs/corpora.md states the rules."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, median

from ... import finding_of, wording
from ...corpus.rows import BASELINE
from ...findings import Finding
from ...metrics.record import Metric
from ...metrics.registry import BUILTIN
from ...metrics.wer import WER
from ..score_change import ScoreChange
from ..settings import Settings
from .chance import FEWEST_OTHERS, Shift, loser_limit, mean_lost, smallest_visible_loss
from .diff import Diff, scores_by_metric
from .scores import ChannelChange

SHIFT_SHARE = 0.2  # A mean that moves by less than this share of the tolerance is harmless, however consistent.
RERUN_MARGINS = 2.5  # A chaotic system leaves its 95% interval once in 20 reruns, and this many of them once in 1,000.
# Under `on_average`, losses are counted in lossy tolerances: 1 dB of SI-SDR, 0.01 of STOI or 0.1 of PESQ.
LONE_LOSS_TOLERANCES = 2.5  # Rounding the input can cost RNNoise two of them on one file.
COLLAPSE_TOLERANCES = 12  # A real upgrade cost its worst file 4 of them in SI-SDR, and 9 in STOI.
COLLAPSE_DB, COLLAPSE_SHARE = 12.0, 1 / 3  # This many dB, or this share of another score, is a collapse in any case.
COLLAPSE_OVER_GAIN = 2.0  # A file has collapsed only if no other gained half as much as it lost.
# A custom metric's default tolerance knows nothing of its scale. These stand in, and are typical of the built-in ones.
UNSTATED_TOLERANCE_DB, UNSTATED_TOLERANCE_SHARE = 1.0, 0.03
MOST_LEVEL_TOLERANCES = 3  # No scatter excuses a file whose level moved by more tolerances than this.
MOST_NAMED = 3
BYPASSED = "each output scores as its input does, as if the model were bypassed"


@dataclass(frozen=True)
class Trend:
    """What one metric did for one method. `changes` has each clip's channels."""

    method: str
    metric: Metric
    changes: Mapping[str, list[ChannelChange]]
    settings: Settings
    # The mean change that every view shows. `shift`, which is judged, leaves out what a tolerance excuses.
    shown: Shift | None = field(default=None, kw_only=True)
    baseline: Trend | None = field(default=None, kw_only=True)  # What the same metric did for the inputs.

    @cached_property
    def gains(self) -> dict[str, float]:
        return {clip: fmean(change.gain for change in own) for clip, own in self.changes.items()}

    @cached_property
    def shift(self) -> Shift:
        return Shift.of([fmean(change.difference for change in own) for own in self.changes.values()])

    @property
    def mean(self) -> ScoreChange:
        """The mean's change, with what chance explains as its tolerance."""
        chance = self.shift.margin * (RERUN_MARGINS if self.settings.mode.reruns_differ else 1)
        tolerance = max(chance, SHIFT_SHARE * self.settings.of_metric(self.metric))
        return ScoreChange(0, self.shift.mean, self.metric.direction, tolerance)

    @cached_property
    def failing_files(self) -> list[str]:
        return [clip for clip, own in self.changes.items() if any(map(self._fails, own))]

    def _fails(self, change: ScoreChange) -> bool:
        return change.fails(self.settings.mode.has_bar)

    @property
    def fails(self) -> bool:
        return bool(self.failing_files) or self._fails(self.mean) or self._is_bypassed

    @cached_property
    def _beside_inputs(self) -> list[tuple[ChannelChange, ChannelChange]]:
        inputs = self.baseline.changes if self.baseline else {}
        clips = self.changes.keys() & inputs
        return [pair for clip in clips for pair in zip(self.changes[clip], inputs[clip], strict=False)]

    @cached_property
    def _is_bypassed(self) -> bool:
        """Whether each output newly has its input's score. That can be a gain, and is a bug all the same."""
        if not self.settings.mode.has_bar or self.metric.name not in BUILTIN or self.metric.name == WER.name:
            return False
        pairs, least = self._beside_inputs, SHIFT_SHARE * self.metric.tolerance
        had_effect = any(abs(own.old - noisy.old) > self.metric.lossy_tolerance for own, noisy in pairs)
        return had_effect and all(abs(own.new - noisy.new) < least for own, noisy in pairs)

    @property
    def lowers_bar(self) -> bool:
        """Whether it fails, or would fail after an update that records its gains and keeps the scores that slipped."""
        slipped = self.slipped()
        recorded = {
            clip: [change if change in slipped.get(clip, ()) else replace(change, is_rounding=True) for change in own]
            for clip, own in self.changes.items()
        }
        return self.settings.mode.has_bar and (self.fails or replace(self, changes=recorded).fails)

    @property
    def is_notable(self) -> bool:
        return self.mean.is_notable or self.has_moved_files or self._is_bypassed

    @property
    def has_moved_files(self) -> bool:
        return any(change.is_notable for own in self.changes.values() for change in own)

    def slipped(self) -> Mapping[str, list[ChannelChange]]:
        """An update that passes keeps the golden's scores here, so that the bar cannot sink by small steps."""
        if not self.settings.mode.has_bar:
            return {}
        return {clip: [change for change in own if change.has_slipped] for clip, own in self.changes.items()}

    def advice(self) -> str:
        """What a failure has to add."""
        if self.settings.mode.has_bar and not self.settings.mode.by_mean and self.mean.gain > 0:
            return "The mean rose. If some files may lose where the corpus gains, use mode='on_average'."
        return ""

    def remark(self) -> str:
        """What a pass has to add."""
        if self.metric.name != WER.name:
            return ""
        excused = [clip for clip, own in self.changes.items() if any(c.is_rounding and c.new > c.old for c in own)]
        clips = wording.listed(excused, MOST_NAMED)
        return f"{self.method}: WER rose on {clips}, within the recogniser's own scatter" if excused else ""

    def finding(self) -> Finding:
        shift = f"{self.method}: {self.metric.title} {(self.shown or self.shift).describe(self.metric.unit)}"
        reason = BYPASSED if self._is_bypassed else self._reason() if self.fails else ""
        return finding_of.score("; ".join(filter(None, [shift, reason])), self.metric.name)

    def _reason(self) -> str:
        files = wording.count(len(self.failing_files), "file") if self.failing_files else "no single file"
        return f"{files} past the tolerance; worst: {self._worst(self.failing_files or list(self.changes))}"

    def _worst(self, clips: list[str]) -> str:
        worst = {clip: min(self.changes[clip], key=lambda own: (not self._fails(own), own.gain)) for clip in clips}
        named = sorted(worst, key=lambda clip: worst[clip].gain)[:MOST_NAMED]
        return ", ".join(f"{clip} ({self.metric.format(worst[clip].new - worst[clip].old, '+')})" for clip in named)


@dataclass(frozen=True)
class AverageTrend(Trend):
    """A trend in which single files may lose. `tests` is how many means the check judges."""

    tests: int = 1

    @property
    def _given(self) -> float:
        """The tolerance that the test gives, or 0."""
        return self.settings.tolerance.get(self.metric.name, 0)

    @property
    def _least_loss(self) -> float:
        """A loss under the metric's own tolerance is rounding, however consistent it is."""
        return max(self.metric.tolerance, SHIFT_SHARE * self._given)

    @property
    def _large_loss(self) -> float:
        return max(self.metric.lossy_tolerance, self._given)

    @cached_property
    def _usual_score(self) -> float:
        return fmean(abs(change.old) for own in self.changes.values() for change in own)

    @property
    def _scale(self) -> float:
        """The metric's lossy tolerance, for the rules that ask how large a loss is and not how certain."""
        metric = self.metric
        if metric.name in BUILTIN or metric.tolerance not in (0, Metric.tolerance):
            return metric.lossy_tolerance
        return UNSTATED_TOLERANCE_DB if metric.unit == "dB" else UNSTATED_TOLERANCE_SHARE * self._usual_score

    @property
    def _collapse(self) -> float:
        """A file that loses this much is broken, however few and scattered the others are."""
        loss = COLLAPSE_TOLERANCES * self._scale
        if self.metric.unit == "dB":
            loss = min(loss, COLLAPSE_DB)
        elif self.metric.direction == "higher":  # Twelve tolerances can be more than an opinion score has to lose.
            loss = min(loss, COLLAPSE_SHARE * self._usual_score)
        return max(loss, self._lone_loss, COLLAPSE_OVER_GAIN * max(self.gains.values()))

    @property
    def _lone_loss(self) -> float:
        return max(LONE_LOSS_TOLERANCES * self.metric.lossy_tolerance, self._given)

    def _is_past_tolerance(self, gains: list[float]) -> bool:
        return self.metric.name in self.settings.tolerance and -fmean(gains) > self._given

    def _mean_lost(self, gains: list[float]) -> bool:
        is_large = -fmean(gains) > max(LONE_LOSS_TOLERANCES * max(self._scale, self._given), self.shift.margin)
        is_proven = mean_lost(gains, self.tests, self._least_loss, self._large_loss)
        return is_large or is_proven or self._is_past_tolerance(gains)

    @property
    def _lost_its_lead(self) -> bool:
        """Whether a clear gain over the noisy input is gone, which a few scattered files may not show as a loss."""
        if not (pairs := self._beside_inputs):
            return False
        before = fmean(ScoreChange(noisy.old, own.old, own.direction).gain for own, noisy in pairs)
        now = fmean(ScoreChange(noisy.new, own.new, own.direction).gain for own, noisy in pairs)
        return before > self._large_loss and now < self._least_loss

    @cached_property
    def failing_files(self) -> list[str]:
        limit = max(loser_limit(list(self.gains.values()), self._lone_loss), -self._collapse)
        return [clip for clip, gain in self.gains.items() if gain <= limit and gain < 0]

    @cached_property
    def fails(self) -> bool:
        is_idle = self._is_bypassed or self._lost_its_lead
        return bool(self.failing_files) or is_idle or self._mean_lost(list(self.gains.values()))

    @property
    def is_notable(self) -> bool:
        return self.fails or self._mean_lost([-gain for gain in self.gains.values()])

    def slipped(self) -> Mapping[str, list[ChannelChange]]:
        """The mean is the bar. Each file's best would be the luckiest of all runs, which none could reach again."""
        moved = {clip: [change for change in own if change.gain] for clip, own in self.changes.items()}
        return moved if math.fsum(self.gains.values()) < 0 else {}

    def _reason(self) -> str:
        if files := self.failing_files:
            how = "lost far more than the others" if 2 * len(files) <= len(self.changes) else "collapsed"
            return f"{wording.count(len(files), 'file')} {how}: {self._worst(files)}"
        if self._lost_its_lead:
            return "it is no longer better than the noisy input"
        gains = list(self.gains.values())
        beyond = "beyond chance" if mean_lost(gains, self.tests, self._least_loss, math.inf) else "by too much"
        beyond = "past the tolerance" if self._is_past_tolerance(gains) else beyond
        return f"the mean is worse {beyond}; worst: {self._worst(list(self.changes))}"

    @property
    def visible_loss(self) -> float:
        gains = list(self.gains.values())
        return smallest_visible_loss(gains, self.tests, self._least_loss) if len(gains) > 1 else self._large_loss

    def remark(self) -> str:
        if self.metric.name == WER.name:  # Its single words are held, so it has no smallest loss of the mean.
            return super().remark()
        seen = f"the smallest mean loss that it could have seen is {self.metric.format(self.visible_loss)}"
        if max(map(abs, self.gains.values())) < SHIFT_SHARE * self.metric.tolerance:
            return f"{self.method}: {self.metric.title} is unchanged; if all files lost alike, {seen}"
        lost = [clip for clip, gain in self.gains.items() if gain < -self.metric.tolerance]
        losers = f"{wording.count(len(lost), 'file')} lost: {self._worst(lost)}" if lost else "no file lost"
        shift = self.shown or self.shift
        change = f"mean change {self.metric.format(shift.mean, '+')} over {wording.count(shift.files, 'file')}"
        return f"{self.method}: {self.metric.title} {change}; {losers}; {seen}"


def trends_of(diffs: Mapping[tuple[str, str], Diff], settings: Settings) -> list[Trend]:
    changes = scores_by_metric(diffs)
    trends: dict[tuple[str, str], Trend] = {}
    tests = sum(method != BASELINE for method, _ in changes)
    for (method, name), own in sorted(changes.items(), key=lambda item: item[0][0] != BASELINE):
        metric, inputs = next(iter(own.values()))[0].metric, trends.get((BASELINE, name))
        if method == BASELINE:
            trends[method, name] = Trend(method, metric, own, settings.for_inputs())
        elif settings.mode.by_mean:
            trends[method, name] = AverageTrend(method, metric, own, settings, tests, baseline=inputs)
        else:
            trends[method, name] = Trend(method, metric, own, settings, baseline=inputs)
    return list(trends.values())


def usual_levels(levels_db: Mapping[str, float], tolerance_db: float) -> set[str]:
    """The clips whose change of level is only the scatter of a set that kept its level as a whole."""
    changes = list(levels_db.values())
    if not changes or abs(median(changes)) > tolerance_db:
        return set()
    lowest, highest = (sign * loser_limit([sign * change for change in changes], tolerance_db) for sign in (1, -1))
    most_db = MOST_LEVEL_TOLERANCES * tolerance_db if len(changes) > FEWEST_OTHERS else 0
    return {clip for clip, change in levels_db.items() if max(lowest, -most_db) < change < min(highest, most_db)}
