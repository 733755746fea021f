"""Two outputs' levels and peaks along time, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..audio.spectra import runs
from ..audio.track import Array, Floats
from ..glitches.glitch import Glitch
from .levels import powers
from .record import Fingerprint

# Levels are against each clip's RMS.
LEVEL_FLOOR_DB, PEAK_FLOOR_DB = -20.0, -40.0  # what happens below them is left to the detectors and the spectrum
PAUSE_DB = -35.0
END_CELLS = 4  # models differ in how they start, and in whether they give up their last frames
LONGEST_LAG_CELLS = 25
STEADY_MISFIT_DB = 0.6  # storing the levels leaves 0.3
CLEARLY_BETTER = 0.6  # a steady sound fits about as well at any lag
USUAL_SHARE = 0.8  # the scatter is the change that this share of the cells stays within
STORED_SCATTER_DB = 0.4
LEAST_DIP_DB, LEAST_RISE_DB = 9.0, 14.0  # rounding a denoiser's input has moved one syllable by 7 and 11 dB
LIMIT_PER_SCATTER = 25.0  # another model can agree within 1 dB on most of a clip, and still mute a syllable
LEAST_BURST_DB, BURST_PER_SCATTER, QUIETEST_BURST_DB = 10.0, 3.0, -15.0


def _floored(levels_db: Array, floor_db: float) -> Floats:
    return 10 * np.log10(powers(levels_db) + 10 ** (floor_db / 10))


def _overlap(old: Array, new: Array, lag: int) -> tuple[Array, Array]:
    old, new = old[max(-lag, 0) :], new[max(lag, 0) :]
    return old[: len(new)], new[: len(old)]


def _scatter_db(before: Array, now: Array, floor_db: float) -> float:
    sounding = np.maximum(before, now) > floor_db + 3
    return float(np.quantile(np.abs(now - before)[sounding], USUAL_SHARE)) if sounding.any() else 0.0


@dataclass(frozen=True)
class Envelopes:
    old: Fingerprint
    new: Fingerprint

    @cached_property
    def lag(self) -> int:
        """By how many samples the new output is later, in whole cells, where that is beyond doubt."""
        levels = [_floored(side.cells_db - side.rms_db, LEVEL_FLOOR_DB) for side in (self.old, self.new)]
        reach = min(LONGEST_LAG_CELLS, min(map(len, levels)) // 8)

        def misfit_db(lag: int) -> float:
            before, now = _overlap(levels[0], levels[1], lag)
            return float(np.abs(np.diff(now - before)).sum()) / len(now)

        if misfit_db(0) < STEADY_MISFIT_DB:
            return 0
        best = min(range(-reach, reach + 1), key=misfit_db)
        return best * self.old.grid.level_cell if misfit_db(best) < CLEARLY_BETTER * misfit_db(0) else 0

    @cached_property
    def gain_db(self) -> float:
        """Of most of the sound, so that a local fault does not move it."""
        before, now = _overlap(self.old.cells_db, self.new.cells_db, self.lag // self.old.grid.level_cell)
        sounding = (before > self.old.rms_db + LEVEL_FLOOR_DB / 2) & (now > self.new.rms_db + LEVEL_FLOOR_DB)
        return float(np.median((now - before)[sounding])) if sounding.any() else 0.0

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
        return height_db - float(before.max()) - self.peak_scatter_db

    def had_a_pause(self, start: int, stop: int) -> bool:
        """Whether the old output was quiet, or over, for most of this stretch of the new one."""
        cell = self.old.grid.level_cell
        before = self.old.cells_db[max(start - self.lag, 0) // cell : max(stop - self.lag, 0) // cell]
        return len(before) > 0 and np.median(before) < self.old.rms_db + PAUSE_DB

    def level_changes(self) -> list[Glitch]:
        """Deep dips and rises, where the two outputs agree elsewhere. `height_db` is the change."""
        cell = self.old.grid.level_cell
        before, now = self._lanes(self.old.cells_db, self.new.cells_db, cell, LEVEL_FLOOR_DB)
        margin_db = LIMIT_PER_SCATTER * max(_scatter_db(before, now, LEVEL_FLOOR_DB) - STORED_SCATTER_DB, 0)
        found = []
        for kind, sign, least_db in (("dropout", -1, LEAST_DIP_DB), ("unexplained", 1, LEAST_RISE_DB)):
            change = sign * (now - before)
            change[:END_CELLS] = change[-END_CELLS:] = 0
            for first, last in runs(change > least_db / 2):
                if (largest := float(change[first:last].max())) > least_db + margin_db:
                    found.append(Glitch(kind, first * cell, last * cell, largest, height_db=sign * largest))
        return found

    def bursts(self) -> list[Glitch]:
        """Clicks too long or too ragged to tower over their surroundings."""
        (before, now), cell = self.peaks_db, self.old.grid.peak_cell
        padded = np.pad(before, 1, "edge")
        growth = now - np.maximum(before, np.maximum(padded[:-2], padded[2:]))
        limit_db = LEAST_BURST_DB + BURST_PER_SCATTER * self.peak_scatter_db
        return [
            Glitch("click", first * cell, last * cell, 0.0)
            for first, last in runs(now - before > LEAST_BURST_DB / 2)
            if first > 0 and last < len(now) and last - first <= 2
            if ((growth[first:last] > limit_db) & (now[first:last] > QUIETEST_BURST_DB)).any()
        ]
