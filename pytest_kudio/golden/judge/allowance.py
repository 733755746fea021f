"""How far two recordings of one waveform may differ before it counts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...audio.facts import SILENT_DB, Outline
from ...audio.rounding import FLOAT16_SHARE, PCM16_POWER, pcm16_power
from ...dsp.arrays import Array, Floats, moving_mean
from ...dsp.frames import frames_of
from ..settings import WAVEFORM_DB, Settings

WINDOW_CELLS = 3  # about 100 ms, and nine sums to average
SCATTER = 5.0  # how far the largest window's estimate can lie over the true mean
LOCAL_SHARE = 0.1  # float rounding grows with the signal, so a loud passage gets this much more
EMPTY_CHANNEL_SHARE = 1e-7  # of the loudest channel's power, which a silent channel is judged against
SILENCE_SHARE = 1e-9  # of the clip's power: what float32 arithmetic may leave in silence
CLICK_SHARE = 0.02  # of the peak: forty times what float16 can move one sample
CLICK_TOWER = 60.0  # over the median of the cells around: steady error gets there once in 10^9 cells
CLICK_REACH_CELLS = 6


@dataclass(frozen=True)
class Allowance:
    """For one channel. `power` is the golden's."""

    power: float
    peak: float
    on_pcm16_grid: bool
    settings: Settings

    @classmethod
    def of(cls, old: Outline, new: Outline, index: int, settings: Settings) -> Allowance:
        level_db, loudest_db = old.levels_db[index], max(old.levels_db)
        power = 10 ** (level_db / 10) if level_db > SILENT_DB else EMPTY_CHANNEL_SHARE * 10 ** (loudest_db / 10)
        return cls(power, new.peak, "pcm16" in (old.grids[index], new.grids[index]), settings)

    @property
    def share(self) -> float:
        return 10 ** (self.settings.of_fact("waveform") / 10)

    def rounding_power(self, scatter: float = 1.0) -> float:
        pcm16 = pcm16_power(self.power / scatter, self.on_pcm16_grid)
        return self.settings.rounding_weight * scatter * (pcm16 + FLOAT16_SHARE * self.power)

    def exceeded(self, errors: Floats, signal: Floats, cell: int) -> Array:
        """Which cells differ, given the energy of the difference and of the golden in each."""
        scale, around = self.share / 10 ** (WAVEFORM_DB / 10), moving_mean(signal, WINDOW_CELLS)
        anywhere = (self.share * self.power + self.rounding_power(SCATTER)) * cell
        # Where the golden is silent, the clip's level excuses nothing, and only dither is rounding.
        dither = max(SCATTER * PCM16_POWER, SILENCE_SHARE * self.power) * cell
        silent = moving_mean(around > dither, WINDOW_CELLS) == 0
        least = np.where(silent, min(anywhere, max(scale, 1) * dither), anywhere)
        changed = moving_mean(errors, WINDOW_CELLS) > least + LOCAL_SHARE * self.share * around
        # At a high rate, one wrong sample holds too little of a window's energy, but stands alone.
        rounding = SCATTER * (FLOAT16_SHARE * around + self.on_pcm16_grid * PCM16_POWER * cell)
        click = errors > scale * (CLICK_SHARE * self.peak) ** 2 + rounding
        if click.any():
            padded = np.pad(errors, CLICK_REACH_CELLS, mode="reflect")
            click &= errors > CLICK_TOWER * np.median(frames_of(padded, 2 * CLICK_REACH_CELLS + 1, 1), axis=-1)
        return click | ((moving_mean(changed, WINDOW_CELLS) > 0) & (errors > 0.5 * least))


def changed_cells(old: Outline, new: Outline, index: int, settings: Settings) -> Array:
    """For outlines of one shape."""
    before, after = old.sketches[index], new.sketches[index]
    signal, cell = (before.sums**2).sum(axis=1), min(before.cell, old.frames)
    return Allowance.of(old, new, index, settings).exceeded(before.error_energies(after), signal, cell)


def have_same_waveform(old: Outline, new: Outline, settings: Settings) -> bool:
    channels = range(len(old.sketches))
    return old.has_shape_of(new) and not any(changed_cells(old, new, index, settings).any() for index in channels)


def differs_by_rounding(old: Outline, new: Outline, index: int, settings: Settings) -> bool:
    """Whether one side has been rounded, and the two differ, by no more than 16-bit rounding explains."""
    grids = {old.grids[index], new.grids[index]}
    if grids == {"fine"} or not old.has_shape_of(new):
        return False
    errors = old.sketches[index].error_energies(new.sketches[index])
    scatter = 1.5 + 12 / len(errors)  # of the total, which has fewer sums to average in a short clip
    allowed = Allowance.of(old, new, index, settings).rounding_power(scatter) * old.frames
    return bool((len(grids) > 1 or errors.any()) and errors.sum() <= allowed)
