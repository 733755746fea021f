"""The time map of a pair that shares no waveform. Each stretch of the reference's onsets is scored at every lag."""

from __future__ import annotations

import numpy as np

from ...dsp.arrays import Array, Floats, cell_means, spans
from ...dsp.frames import frames_of
from ...dsp.peaks import parabolic_peak
from ..envelopes import GRID_MISFIT, HOPS_PER_FRAME, RIPPLE, SOUNDING_SHARE, BandEnvelopes, overlap, products
from .model import LagLine, Piece, Run, TimeMap, cheapest_cut, cheapest_runs, sloped_lines

ROW_SECONDS = 0.25  # The table of scores has one row for each stretch of this length.
REACH_SECONDS = 2.0  # A stretch that moved further than this is other audio.
STEEPEST_SLOPE = 0.12  # A larger change of pace smears the onsets inside a row.
ROW_JOINT_COST = 0.7  # A row scores up to 1, and a few rows gain less than this by chance.
MOVED_MISFIT = 0.8  # A stretch has moved if its own line leaves less than this share of the misfit that another does.
CREDIBLE_SHARE = 0.5  # A run that scores less than this share of what the best run does only has a lucky lag.
COVERED_SHARE = 0.7  # Credible runs have to hold this share of the sound, or it is not the same sound.
GONE_SHARE = 0.35  # After a splice, the old lag scores less than this share of what the new one does.
SMALLEST_MOVE = 1.5  # A change of fewer frames than this is not told from chance.


def rough_map(envelopes: BandEnvelopes, lag: int) -> TimeMap | None:
    """The map that fits clearly better than one delay of `lag` frames, if there is one."""
    table = _Table(envelopes, lag)
    slope_costs = np.array([0 if line.ratio == 1 else ROW_JOINT_COST / 2 for line in table.lines])
    runs = table.credible(cheapest_runs(-table.scores * table.weights[:, None], ROW_JOINT_COST, slope_costs))
    if not runs:
        return None
    kept, lines, cuts = runs[0], [table.fine_line(runs[0])], [0.0]
    for run in runs[1:]:
        if table.has_left(kept, run) and table.has_left(run, kept):
            line = table.fine_line(run)
            cut = _cut(envelopes, lines[-1], line, kept.stop * table.size, run.start * table.size)
            # In a loop whose rest is missing, a run may fit only what has been played already.
            if line.place(run.stop * table.size) >= cut + table.size:
                kept, lines, cuts = run, [*lines, line], [*cuts, cut]
    if len(lines) == 1 and not table.is_drift(kept):
        return None
    hop, offset = envelopes.hop, envelopes.sample(HOPS_PER_FRAME) - HOPS_PER_FRAME * envelopes.hop
    pieces = (
        Piece(LagLine(line.lag * hop, line.ratio), round(cut * hop)) for line, cut in zip(lines, cuts, strict=True)
    )
    return TimeMap(tuple(pieces), is_rough=True).shifted(offset, offset)


class _Table:
    """The correlation of each row of `size` frames along each line. The flat lines come first, one for each lag."""

    def __init__(self, envelopes: BandEnvelopes, lag: int) -> None:
        a, b = envelopes.onsets
        self.envelopes, self.size = envelopes, envelopes.frames(ROW_SECONDS)
        reach = min(envelopes.frames(REACH_SECONDS), a.shape[1])
        rows = list(spans(a.shape[1], self.size))
        flat = np.stack([_row_scores(a[:, start:stop], b, start + lag - reach, 2 * reach + 1) for start, stop in rows])
        flat[:, reach] += 1e-3  # A tie is no move.
        self.flat_count, self.middles = flat.shape[1], np.mean(rows, axis=1)
        self.weights = (cell_means(envelopes.loudness, self.size) / SOUNDING_SHARE).clip(0, 1)
        self.weights[-1] *= (rows[-1][1] - rows[-1][0]) / self.size  # A few frames fit anywhere.
        heights = flat.max(axis=1) * self.weights
        clear = heights > CREDIBLE_SHARE * np.median(heights)
        sloped = sloped_lines(self.middles[clear], flat.argmax(axis=1)[clear] + lag - reach, STEEPEST_SLOPE)
        self.lines = [*(LagLine(own) for own in range(lag - reach, lag + reach + 1)), *sloped]
        columns = [(line.lags(self.middles) - lag + reach).round().astype(int).clip(0, 2 * reach) for line in sloped]
        self.scores = np.column_stack([flat, *(flat[np.arange(len(rows)), own] for own in columns)])

    def score(self, run: Run, line: int | None = None) -> float:
        """The mean over the run's sound, along its own line or another."""
        rows = slice(run.start, run.stop)
        weights = self.weights[rows] + 1e-9
        return float(self.scores[rows, run.line if line is None else line] @ weights / weights.sum())

    def agreement(self, run: Run) -> float:
        """The run's score, or how well its partials agree too, which can be asked only at one lag."""
        line, frames = self.lines[run.line], (run.start * self.size, run.stop * self.size)
        return max(self.score(run), float(self.envelopes.agreement(round(line.lag), *frames)) if line.ratio == 1 else 0)

    def credible(self, runs: list[Run]) -> list[Run]:
        heights = {run: self.agreement(run) for run in runs if run.stop - run.start > 1}
        least = CREDIBLE_SHARE * max(heights.values(), default=0)
        runs = [r for r in heights if heights[r] > max(least, self.envelopes.chance((r.stop - r.start) * self.size))]
        covered = sum(self.weights[run.start : run.stop].sum() for run in runs)
        return runs if covered >= COVERED_SHARE * self.weights.sum() else []

    def has_left(self, run: Run, other: Run) -> bool:
        """Whether the run's sound has moved away from the other run's line."""
        own, rival, middles = self.score(run), self.score(run, other.line), self.middles[run.start : run.stop]
        distance = np.abs(self.fine_line(run).lags(middles) - self.fine_line(other).lags(middles)).max()
        # A bar that the music repeats may fit better at another lag, but it still fits at this one.
        is_gone = distance <= HOPS_PER_FRAME or rival < GONE_SHARE * own
        return bool(distance >= SMALLEST_MOVE and is_gone and 1 - own + GRID_MISFIT < MOVED_MISFIT * (1 - rival))

    def is_drift(self, run: Run) -> bool:
        totals = self.weights @ self.scores
        steady = totals[: self.flat_count].max()
        needed = max(ROW_JOINT_COST, (1 - MOVED_MISFIT) / 2 * (self.weights.sum() - steady))
        return bool(
            totals[run.line] - steady > needed and np.ptp(self.lines[run.line].lags(self.middles)) > SMALLEST_MOVE
        )

    def fine_line(self, run: Run) -> LagLine:
        """The run's line, with a flat one's lag read between the frames."""
        if not 0 < run.line < self.flat_count - 1:
            return self.lines[run.line]
        offset = parabolic_peak(*(self.score(run, run.line + step) for step in (-1, 0, 1))).offset
        return LagLine(self.lines[run.line].lag + float(offset))


def _cut(envelopes: BandEnvelopes, old: LagLine, new: LagLine, old_stop: int, new_start: int) -> float:
    """The frame of processed at which the new line takes over. The two ends are frames of the reference."""
    a, b = envelopes.levels
    reach, ends = 2 * envelopes.frames(ROW_SECONDS), sorted((old.place(old_stop), new.place(new_start)))
    frames = np.arange(max(round(ends[0]) - reach, 0), round(ends[1]) + reach)
    if (meeting := old.meeting(new, frames[0], frames[-1])) is not None:
        return meeting

    def errors(line: LagLine) -> Floats:
        sources = ((frames - line.lag) / line.ratio).round().astype(int)
        return np.abs(a.take(sources, axis=1, mode="clip") - b.take(frames, axis=1, mode="clip")).sum(axis=0)

    return int(frames[0]) + cheapest_cut(errors(old), errors(new), round(new.place(old_stop) - old.place(old_stop)))


def _row_scores(row: Array, b: Array, first: int, count: int) -> Array:
    """The row's correlation with `b` at `count` places, from frame `first` on."""
    width = row.shape[1]
    window = np.zeros((len(b), count + width - 1), dtype=b.dtype)
    inside, heard = overlap(window, b, first)
    inside[:] = heard
    shared = np.einsum("iji->j", frames_of(row.T @ window, width, 1))
    energies = np.convolve(products(window, window) + RIPPLE, np.ones(width), "valid")
    return (shared / np.sqrt(energies * (products(row, row) + RIPPLE).sum())).astype(np.float32)
