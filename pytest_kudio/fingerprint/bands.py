"""Two outputs' spectra side by side: what changed, and how much of that chance explains."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..audio.rounding import PCM16_POWER
from ..dsp.arrays import Array, Floats
from ..dsp.frames import frames_of
from .grid import QUIET_SHARE
from .levels import decibels, powers
from .record import WIDE_STEP_DB, Fingerprint

# Floors are shares of the clip's power, or of a sound nearby. Below them rounding and chance decide a level.
FAINT, CLEAR = 1e-5, 1e-3
RUMBLE_HZ, RUMBLE_FACTOR = 50.0, 1000.0  # hearing fades below mains hum, and so the floors rise
BASS_FACTOR = 100.0  # of the lowest wide band, where denoisers let rumble through by chance
NEIGHBOUR_SHARE = 0.03  # a rebuilt phase smears each partial into the bands beside it
FEW_FRAMES = 6  # cannot show their own scatter, so a band that sounds no longer gets a wider limit
FRAME_SHARE = 0.01
HIGHEST_ROUNDING = 1e-2  # of the clip's power, or nothing could fail on a very quiet clip


@dataclass(frozen=True)
class Change:
    """In dB for each band, with its standard error, and the number of frames that hold the band's sound."""

    db: Array
    error_db: Array
    frames: Array

    def beyond(self, least_db: float, errors: float) -> Array:
        """The change where it is over the limit, and zero elsewhere."""
        limit_db = least_db * np.sqrt(1 + FEW_FRAMES / self.frames) + errors * self.error_db
        return np.where(np.abs(self.db) > limit_db, self.db, 0)


@dataclass(frozen=True)
class Bands:
    """Powers are shares of the old clip's, and the new output's are taken without `gain_db`."""

    old: Fingerprint
    new: Fingerprint
    gain_db: float

    def _powers(self, before_db: Array, now_db: Array) -> tuple[Floats, Floats]:
        return powers(before_db - self.old.rms_db), powers(now_db - self.old.rms_db - self.gain_db)

    @cached_property
    def _floors(self) -> Floats:
        """What the floors are multiplied by in each narrow band."""
        grid = self.old.grid
        return np.where(grid.edges[1:] * self.old.rate / (2 * grid.hop) < RUMBLE_HZ, RUMBLE_FACTOR, 1.0)

    @cached_property
    def _rounding(self) -> Floats:
        """The power of 16-bit rounding in each narrow band."""
        power = min(PCM16_POWER / 10 ** (self.old.rms_db / 10), HIGHEST_ROUNDING)
        return 4 * power * np.diff(self.old.grid.edges) / self.old.grid.hop

    def _narrow_floor(self, share: float) -> Floats:
        return share * self._floors + self._rounding

    def _wide_floor(self, share: float) -> Floats:
        grid = self.old.grid
        return np.maximum.reduceat(np.minimum(self._floors, BASS_FACTOR), grid.wide_starts) * share + grid.widened(
            self._rounding
        )

    @cached_property
    def frames(self) -> tuple[Floats, Floats]:
        """(frames, wide bands) of each. Where the lengths differ, only the frames that lie inside both."""
        shared = min(self.old.length, self.new.length) // self.old.grid.hop or 1
        stop = None if self.old.length == self.new.length else shared
        return self._powers(self.old.wide_db[:stop], self.new.wide_db[:stop])

    @cached_property
    def gain_error_db(self) -> float:
        return float(_error_db(*(side.sum(axis=1, keepdims=True) + FAINT for side in self.frames))[0])

    def wide_mean(self, floor: float) -> Change:
        before, now = (self.old.grid.widened(side) for side in self._powers(self.old.mean_db, self.new.mean_db))
        floors = self._wide_floor(floor)
        error_db = np.hypot(_error_db(*(side + floors for side in self.frames)), self.gain_error_db)
        sound = np.maximum(*self.frames) + floors
        frames = sound.sum(axis=0) ** 2 / (sound**2).sum(axis=0)
        return Change(decibels((now + floors) / (before + floors)), error_db, frames)

    def narrow_mean(self) -> Change:
        before, now = self._powers(self.old.mean_db, self.new.mean_db)
        floors = self._narrow_floor(FAINT) + NEIGHBOUR_SHARE * _loudest_neighbour(np.minimum(before, now))
        wide = self.wide_mean(FAINT)
        return Change(decibels((now + floors) / (before + floors)), *map(self._narrowed, (wide.error_db, wide.frames)))

    @cached_property
    def _quiet_error_db(self) -> Floats:
        before, now = (side + self._wide_floor(FAINT) for side in self.frames)
        steps_db = np.diff(_unstored(decibels(now / before)), axis=0)
        return np.sqrt((steps_db**2).sum(axis=0) / (2 * QUIET_SHARE)) / len(before)

    def wide_quiet(self) -> Change:
        before, now = (self.old.grid.widened(side) for side in self._powers(self.old.quiet_db, self.new.quiet_db))
        floors = self._wide_floor(FAINT)
        return Change(decibels((now + floors) / (before + floors)), self._quiet_error_db, np.array(np.inf))

    def narrow_quiet(self) -> Change:
        before, now = self._powers(self.old.quiet_db, self.new.quiet_db)
        floors = self._narrow_floor(FAINT) + NEIGHBOUR_SHARE * _loudest_neighbour(np.minimum(before, now))
        return Change(
            decibels((now + floors) / (before + floors)), self._narrowed(self._quiet_error_db), np.array(np.inf)
        )

    def _narrowed(self, wide: Array) -> Array:
        return np.repeat(wide, np.diff(self.old.grid.wide_starts, append=len(self.old.mean_db)))

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """The change in dB of each frame in each wide band, and whether either output has sound there."""
        before, now = self.frames
        floors = self._wide_floor(CLEAR) + FRAME_SHARE * np.minimum(before, now).sum(axis=1, keepdims=True)
        return decibels((now + floors) / (before + floors)), np.maximum(before, now) > 3 * floors


def _loudest_neighbour(narrow: Floats) -> Floats:
    return frames_of(np.pad(narrow, 2), 5, 1).max(axis=1)


def _unstored(change_db: Array) -> Array:
    """Less what storing a level can account for."""
    return change_db - np.clip(change_db, -WIDE_STEP_DB / 2, WIDE_STEP_DB / 2)


def _error_db(before: Floats, now: Floats) -> Floats:
    """The standard error of each column's ratio of sums, from how far single frames stray from it."""
    expected = before * now.sum(axis=0) / before.sum(axis=0)
    strays = expected * (powers(_unstored(decibels(now / expected))) - 1)
    return 10 / np.log(10) * np.sqrt((strays**2).sum(axis=0)) / now.sum(axis=0)
