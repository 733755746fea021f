"""Two outputs' levels and peaks along time, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dsp.arrays import Array, Floats, runs
from ..dsp.decibels import powers_db, powers_of
from ..glitches.glitch import SUSPECTS, Glitch
from .record import LEVEL_STEP_DB, Fingerprint

# Levels are against each clip's RMS. What happens under these floors is left to the detectors and the spectrum.
LEVEL_FLOOR_DB, PEAK_FLOOR_DB = -20.0, -40.0
OLD_PAUSE_DB = -35.0  # A quieter stretch is a pause.
FALL_DB = 18.0  # A level that drops this far within 20 ms was cut off.
END_CELLS = 4  # These are not judged, because models differ in how they start and in whether they flush their end.
LONGEST_LAG_CELLS = 25
STEADY_MISFIT_DB = 0.6  # Two contours this close are the same, since storing the levels alone leaves 0.3 dB.
LAG_MISFIT_SHARE = 0.6  # A lag must cut the misfit to this share, because a steady sound fits at any lag.
LINED_UP_MISFIT_SHARE = 0.45  # Two outputs line up if they misfit by less than this share of what a wrong lag gives.
USUAL_CELL_SHARE = 0.8  # The scatter is the change that this share of the cells stays within.
FAULT_CELLS = 2  # The scatter leaves out the worst cells, or a click in silence would excuse itself.
STORED_SCATTER_DB = 0.4  # Storing the levels in steps causes this much of the scatter.
LEAST_DIP_DB, LEAST_RISE_DB = 9.0, 14.0  # Rounding a denoiser's input has moved one syllable by 7 and 11 dB.
LIMIT_PER_SCATTER = 25.0  # Another model can agree within 1 dB on most of a clip, and still mute a syllable.
LONGEST_CLICK_CELLS, LONGEST_BURST_CELLS = 2, 5
QUIETEST_GARBAGE_DB = -3.0  # Quieter bursts also come from mixing a little of the noisy input back in.
LOST_BAND_DB, FAINT_BAND = 10.0, 1e-5  # A wide band came or went if it moved this far, over this share of the power.
# A burst outgrows the old peaks by the first figure plus the second times their scatter, and reaches the third.
LEAST_BURST_DB, BURST_PER_SCATTER, QUIETEST_BURST_DB = 10.0, 3.0, -15.0


def _floored(levels_db: Array, floor_db: float) -> Floats:
    return powers_db(powers_of(levels_db) + 10 ** (floor_db / 10))


def _overlap(old: Array, new: Array, lag: int) -> tuple[Array, Array]:
    old, new = old[max(-lag, 0) :], new[max(lag, 0) :]
    return old[: len(new)], new[: len(old)]


def _scatter_db(before: Array, now: Array, floor_db: float) -> float:
    changes_db = np.sort(np.abs(now - before)[np.maximum(before, now) > floor_db + 3])[:-FAULT_CELLS]
    return float(changes_db[int(USUAL_CELL_SHARE * len(changes_db))]) if len(changes_db) else 0.0


@dataclass(frozen=True)
class Contours:
    old: Fingerprint
    new: Fingerprint

    @cached_property
    def _contours(self) -> tuple[Floats, Floats]:
        """How each level moves from cell to cell."""
        before, now = (np.diff(_floored(side.cells_db - side.rms_db, LEVEL_FLOOR_DB)) for side in (self.old, self.new))
        return before, now

    def _misfit_db(self, lag: int) -> float:
        before, now = _overlap(*self._contours, lag)
        return float(np.abs(now - before).sum()) / max(len(now), 1)

    @cached_property
    def _misfits_db(self) -> dict[int, float]:
        reach = min(LONGEST_LAG_CELLS, min(map(len, self._contours)) // 8)
        return {lag: self._misfit_db(lag) for lag in range(-reach, reach + 1)}

    @cached_property
    def lag(self) -> int:
        """By how many samples the new output is later, in whole cells, where that is beyond doubt."""
        if (unmoved_db := self._misfit_db(0)) < STEADY_MISFIT_DB:
            return 0
        misfit_db, best = min((misfit_db, lag) for lag, misfit_db in self._misfits_db.items())
        return best * self.old.grid.level_cell if misfit_db < LAG_MISFIT_SHARE * unmoved_db else 0

    @property
    def line_up(self) -> bool:
        """Whether the two plainly have the same sounds at the same times, after `lag`."""
        if abs(self.old.length - self.new.length) > LONGEST_LAG_CELLS * self.old.grid.level_cell:
            return False
        misfit_db = self._misfit_db(self.lag // self.old.grid.level_cell)
        return misfit_db < STEADY_MISFIT_DB or misfit_db < LINED_UP_MISFIT_SHARE * float(
            np.median([*self._misfits_db.values()])
        )

    @cached_property
    def gain_db(self) -> float:
        """The median change of the loud cells, which a local fault does not move."""
        before, now = _overlap(self.old.cells_db, self.new.cells_db, self.lag // self.old.grid.level_cell)
        loud = before > self.old.rms_db + LEVEL_FLOOR_DB / 2
        shared = loud & (now > self.new.rms_db + LEVEL_FLOOR_DB)
        return float(np.median((now - before)[shared])) if shared.sum() > loud.sum() / 4 else 0.0

    def _lanes(self, before_db: Array, now_db: Array, cell: int, floor_db: float) -> tuple[Floats, Floats]:
        """On the new output's clock, with the gain taken out. Where the old one has ended, the two are equal."""
        now = _floored(now_db - self.old.rms_db - self.gain_db, floor_db)
        before = now.copy()
        stored, shared = _overlap(_floored(before_db - self.old.rms_db, floor_db), before, round(self.lag / cell))
        shared[:] = stored
        return before, now

    @cached_property
    def peaks_db(self) -> tuple[Floats, Floats]:
        return self._lanes(self.old.peaks_db, self.new.peaks_db, self.old.grid.peak_cell, PEAK_FLOOR_DB)

    @cached_property
    def peak_scatter_db(self) -> float:
        return _scatter_db(*self.peaks_db, PEAK_FLOOR_DB)

    def growth_db(self, click: Glitch) -> float:
        """How far a click stands over whatever the old output had there, beyond the scatter."""
        cell = self.old.grid.peak_cell
        reach = cell if self.lag else cell // 4
        before = self.peaks_db[0][max(click.start - reach, 0) // cell : (click.start + reach) // cell + 1]
        height_db = click.height_db + self.new.rms_db - self.old.rms_db - self.gain_db
        height_db += min(self.gain_db, 0)  # It has not grown if only the rest has become quieter.
        return height_db - float(before.max()) - self.peak_scatter_db

    def had_a_pause(self, start: int, stop: int) -> bool:
        """Whether the old output was quiet for most of this stretch of the new one."""
        cell = self.old.grid.level_cell
        before = self.old.cells_db[max(start - self.lag, 0) // cell : max(stop - self.lag, 0) // cell]
        return len(before) > 0 and bool(np.median(before) < self.old.rms_db + OLD_PAUSE_DB)

    def fell_too(self, gap: Glitch) -> bool:
        """Whether the old output's level dropped at the start of this gap in the new one, if not as far."""
        cell, levels_db = self.old.grid.level_cell, self.old.cells_db
        edge = (gap.start - self.lag) // cell
        if gap.stop - self.lag < (edge + 2) * cell or not 0 < edge < len(levels_db) - 1:
            return False
        return bool(levels_db[edge - 1] - levels_db[edge + 1] > FALL_DB)

    def level_changes(self) -> list[Glitch]:
        """Deep dips and rises, where the two outputs agree elsewhere. `height_db` is the change."""
        cell = self.old.grid.level_cell
        # The old levels are rounded as storing rounds them, so that the scatter is the same for check_audio.
        top_db = self.old.cells_db.max()
        stored_db = top_db - LEVEL_STEP_DB * np.round((top_db - self.old.cells_db) / LEVEL_STEP_DB)
        before, now = self._lanes(stored_db, self.new.cells_db, cell, LEVEL_FLOOR_DB)
        margin_db = LIMIT_PER_SCATTER * max(_scatter_db(before, now, LEVEL_FLOOR_DB) - STORED_SCATTER_DB, 0)
        found = []
        for kind, sign, least_db in (("dropout", -1, LEAST_DIP_DB), ("unexplained", 1, LEAST_RISE_DB)):
            if self.is_filtered(sign):
                continue
            change = sign * (now - before)
            change[:END_CELLS] = change[-END_CELLS:] = 0
            for first, last in runs(change > least_db / 2):
                largest, cells = float(change[first:last].max()), slice(first, last)
                if largest > least_db + margin_db and not self._is_mended(cells, before[cells], now[cells]):
                    found.append(Glitch(kind, first * cell, last * cell, largest, height_db=sign * largest))
        return found

    def is_filtered(self, sign: int) -> bool:
        """Whether a whole band came (+1) or went (−1). A sound that lies only there, such as an "s", follows it."""
        before, now = (
            side.grid.widened(powers_of(side.mean_db - side.rms_db))[1:] + FAINT_BAND for side in (self.old, self.new)
        )
        return bool((sign * powers_db(now / before) > LOST_BAND_DB).any())

    def _is_mended(self, cells: slice, before: Floats, now: Floats) -> bool:
        """Whether the level moved towards the reference's, or the golden had a plain fault there."""
        if self.new.reference_db is not None:
            due = _floored(self.new.reference_db[cells], LEVEL_FLOOR_DB)
            if np.abs(now - due).sum() < np.abs(before - due).sum() / 2:
                return True
        cell = self.old.grid.level_cell
        first, last = (cells.start + 1) * cell - self.lag, (cells.stop - 1) * cell - self.lag
        faults = (fault for fault in self.old.glitches if fault.strength_db >= SUSPECTS[fault.kind].old_fault)
        return any(fault.start - cell <= first and last <= fault.stop + cell for fault in faults)

    def bursts(self) -> list[Glitch]:
        """New peaks that the click detector misses because they are long or ragged, such as a frame of garbage."""
        (before, now), cell = self.peaks_db, self.old.grid.peak_cell
        padded = np.pad(before, 1, "edge")
        growth = now - np.maximum(before, np.maximum(padded[:-2], padded[2:]))
        limit_db = LEAST_BURST_DB + BURST_PER_SCATTER * self.peak_scatter_db
        return [
            Glitch("click" if last - first <= LONGEST_CLICK_CELLS else "noise", first * cell, last * cell, 0.0)
            for first, last in runs(now - before > LEAST_BURST_DB / 2)
            if first > 0 and last < len(now) and last - first <= LONGEST_BURST_CELLS
            if ((growth[first:last] > limit_db) & (now[first:last] > QUIETEST_BURST_DB)).any()
            if last - first <= LONGEST_CLICK_CELLS or now[first:last].max() > QUIETEST_GARBAGE_DB
        ]
