"""Whether two waveforms are the same, and where they are not. Rounding is allowed for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...audio.facts import SILENT_DB, Outline
from ...audio.rounding import FLOAT16_SHARE, PCM16_POWER, pcm16_power
from ...audio.track import Track
from ...compare.snapshot import Snapshot
from ...dsp.arrays import Array, Floats, Span, moving_mean, runs, spans
from ...dsp.frames import frames_of
from ..settings import FULL_ALLOWANCE_DB, Settings

AVERAGED_CELLS = 3  # The error is averaged over about 100 ms, which holds nine of a sketch's sums.
SKETCH_SCATTER = 5.0  # A sketch only estimates the error, and its worst window may read this many times too much.
LOUD_PASSAGE_SHARE = 0.1  # Float rounding grows with the signal, so this share of a window's own power is added.
EMPTY_CHANNEL_SHARE = 1e-7  # A silent channel is judged against this share of the loudest channel's power.
SILENCE_SHARE = 1e-9  # float32 arithmetic may leave this share of the clip's power in a silence.
CLICK_PEAK_SHARE = 0.02  # This is forty times what float16 can move one sample.
CLICK_OVER_MEDIAN = 60.0  # A steady error rises this far over the median of its neighbours once in 10^9 cells.
CLICK_REACH_CELLS = 6
CELLS_AT_ONCE = 64


@dataclass(frozen=True)
class Allowance:
    """How much error one channel may hold. `power` is the golden's, and `peak` the new output's."""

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
        """The `waveform` tolerance, as a share of the power."""
        return 10 ** (self.settings.of_fact("waveform") / 10)

    def rounding_power(self, scatter: float = 1.0) -> float:
        pcm16 = pcm16_power(self.power / scatter, self.on_pcm16_grid)
        return self.settings.rounding_weight * scatter * (pcm16 + FLOAT16_SHARE * self.power)

    def slack(self, fact: str) -> float:
        """The amplitude by which the level, the DC or a band may move, on top of its own tolerance."""
        allowed = 0.0
        if self.settings.follows_waveform(fact):
            allowed = (1 + LOUD_PASSAGE_SHARE) * self.share * self.power
        return (allowed + self.rounding_power(2)) ** 0.5

    def exceeded(self, errors: Floats, signal: Floats, cell: int) -> Array:
        """Which cells differ, given the energy of the difference and of the golden in each."""
        scale, around = self.share / 10 ** (FULL_ALLOWANCE_DB / 10), moving_mean(signal, AVERAGED_CELLS)
        anywhere = (self.share * self.power + self.rounding_power(SKETCH_SCATTER)) * cell
        # Where the golden is silent, the clip's level excuses nothing, and only dither is rounding.
        dither = max(SKETCH_SCATTER * PCM16_POWER, SILENCE_SHARE * self.power) * cell
        silent = moving_mean(around > dither, AVERAGED_CELLS) == 0
        least = np.where(silent, min(anywhere, max(scale, 1) * dither), anywhere)
        own_share = LOUD_PASSAGE_SHARE * self.share + self.settings.rounding_weight * SKETCH_SCATTER * FLOAT16_SHARE
        changed = moving_mean(errors, AVERAGED_CELLS) > least + own_share * around
        # At a high rate one wrong sample adds too little to a window, so a cell that stands out counts too.
        rounding = SKETCH_SCATTER * (FLOAT16_SHARE * around + self.on_pcm16_grid * PCM16_POWER * cell)
        click = errors > scale * (CLICK_PEAK_SHARE * self.peak) ** 2 + rounding
        click &= not self.settings.follows_waveform("sample")
        if click.any():
            padded = np.pad(errors, CLICK_REACH_CELLS, mode="reflect")
            click &= errors > CLICK_OVER_MEDIAN * np.median(frames_of(padded, 2 * CLICK_REACH_CELLS + 1, 1), axis=-1)
        return click | ((moving_mean(changed, AVERAGED_CELLS) > 0) & (errors > 0.5 * least))


def changed_cells(old: Outline, new: Outline, index: int, settings: Settings) -> Array:
    """For outlines of one shape."""
    before, after = old.sketches[index], new.sketches[index]
    signal, cell = (before.sums**2).sum(axis=1), min(before.cell, old.frames)
    return Allowance.of(old, new, index, settings).exceeded(before.error_energies(after), signal, cell)


def have_same_waveform(old: Outline, new: Outline, settings: Settings) -> bool:
    channels = range(len(old.sketches))
    return old.has_shape_of(new) and not any(changed_cells(old, new, index, settings).any() for index in channels)


def changed_spans(old: Snapshot, new: Snapshot, settings: Settings) -> Iterator[Span]:
    """For snapshots of one shape. Their waveforms are compared where both have one, and else their sketches."""
    frames = old.output.frames
    cell = min(old.output.sketches[0].cell, frames)
    for index in range(new.channels):
        if old.waveform is None or new.waveform is None:
            changed = changed_cells(old.output, new.output, index, settings)
        else:
            before, after = old.waveform.tracks[index], new.waveform.tracks[index]
            pieces = (Track(after.read(*span) - before.read(*span)) for span in spans(frames, CELLS_AT_ONCE * cell))
            errors = np.concatenate([piece.cell_energies(cell) for piece in pieces])
            allowance = Allowance.of(old.output, new.output, index, settings)
            changed = allowance.exceeded(errors, before.cell_energies(cell), cell)
        yield from ((first * cell, min(last * cell, frames)) for first, last in runs(changed))


def differs_by_rounding(old: Outline, new: Outline, index: int, settings: Settings) -> bool:
    """Whether one side has been rounded, and the two differ, by no more than 16-bit rounding explains."""
    grids = {old.grids[index], new.grids[index]}
    if grids == {"fine"} or not old.has_shape_of(new):
        return False
    errors = old.sketches[index].error_energies(new.sketches[index])
    scatter = 1.5 + 12 / len(errors)  # A short clip has fewer sums to average, so its total scatters more.
    allowed = Allowance.of(old, new, index, settings).rounding_power(scatter) * old.frames
    return bool((len(grids) > 1 or errors.any()) and errors.sum() <= allowed)
