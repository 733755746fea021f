"""Two fingerprints side by side: how many dB each of their levels has moved, once gain and delay are undone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..audio.rounding import PCM16_POWER
from ..dsp.arrays import Array, Floats, moving_mean, rms_of
from ..dsp.correlation import best_shift
from ..dsp.decibels import power_db, powers_db, powers_of
from ..measure.pitch import fine_frequencies, shift_cents
from .envelope import LONGEST_LAG_CELLS, Contours
from .record import FINE_STEP_DB, LEVEL_STEP_DB, WIDE_STEP_DB, Fingerprint

# Floors are added to both powers, because rounding and chance decide a level under them. They are shares of the clip's.
CLEAR_FLOOR, LOW_FLOOR, FAINT_FLOOR, FAINTEST_FLOOR = 1e-3, 1e-4, 1e-5, 1e-6
RUMBLE_HZ, RUMBLE_FACTOR = 50.0, 1000.0  # Hearing fades below mains hum, so the narrow bands' floors rise there.
BASS_FACTOR = 100.0  # The floor of the lowest wide band rises too, since a denoiser leaves rumble there by chance.
NEIGHBOUR_SHARE = 0.03  # A rebuilt phase smears this share of a partial into the bands beside it.
EDGE_BINS = 2.0  # In one frame it carries about this many bins' worth of power over a wide band's edge.
FRAME_SHARE = 0.003  # It also smears this share of a frame's power over all bands.
ROUNDING_POWERS = 4.0  # Dither lies under this many times the power of 16-bit truncation.
HIGHEST_ROUNDING = 1e-2  # The floor for it stops at this share, or a very quiet clip could never fail.
PARTIAL_FLOOR = 10**-4.2  # This is a share of the strongest partial, and lies above the lowest level that is stored.
PAUSE_RUMBLE_FACTOR, HIGHEST_PAUSE_RUMBLE = 4.0, 0.05
LOUDNESS_CELLS = 10
STEADY_SLOPE_DB = 1.0  # The single periods of a low note move its level this far from one cell to the next.
SLOWEST_FLUTTER_CYCLES = 4  # A level that swings fewer times in the clip is no flutter.
FAINTEST_WAVER, WAVER_SHARE = 4e-4, 0.1  # The first is a vibrato of 6 cents. Chance moves a share between rates.
WAVER_PER_ROUNDING = 100.0  # Rounding is mostly treble, so it moves the mean frequency far more than the level.
LEAST_ONSETS_DB, LEAST_ONSET_LIKENESS = 0.6, 0.5  # A steadier level, or one that is less alike, cannot be timed.
CHANCE_WIDTH_DB = 4.0  # The sum and the difference of unrelated channels lie this far apart by chance.


@dataclass(frozen=True)
class View:
    """Changes in dB, as (rows along time, bands). It has no `cell` or `edges` where it has no such axis."""

    db: Floats
    cell: int = 0  # This is the samples from one row to the next.
    edges: Array | None = None  # They are in cycles per sample, and there is one more than there are bands.
    start: float = 0.0  # The first row starts at this sample.


@dataclass(frozen=True)
class Views:
    """Floors come from the old side alone, so that a change cannot excuse itself."""

    old: Fingerprint
    new: Fingerprint

    @cached_property
    def gain_db(self) -> float:
        """Padding changes the RMS of a clip, so clips of two lengths are compared by their loud cells."""
        if self.old.length == self.new.length:
            return self.new.rms_db - self.old.rms_db
        return Contours(self.old, self.new).gain_db

    @cached_property
    def delay(self) -> float:
        """By how many samples the new level rises and falls later."""
        before, now = (np.diff(self._envelope_db(side.cells_db - side.rms_db)) for side in (self.old, self.new))
        reach = min(LONGEST_LAG_CELLS, len(before) // 8, len(now) // 8)
        if not reach or min(before.std(), now.std()) < LEAST_ONSETS_DB:
            return 0.0
        cells, likeness = best_shift(before, now, reach)
        return cells * self.old.grid.level_cell if likeness > LEAST_ONSET_LIKENESS else 0.0

    @cached_property
    def cents(self) -> float:
        before_db, now_db = self.old.fine_db, self.new.fine_db
        return 0.0 if before_db is None or now_db is None else shift_cents(before_db, now_db) or 0.0

    @cached_property
    def _rounding(self) -> float:
        return ROUNDING_POWERS * min(PCM16_POWER / 10 ** (self.old.rms_db / 10), HIGHEST_ROUNDING)

    @cached_property
    def _narrow_edges(self) -> Floats:
        return self.old.grid.edges / (2 * self.old.grid.hop)

    @cached_property
    def _wide_edges(self) -> Floats:
        return np.r_[self._narrow_edges[self.old.grid.wide_starts], 0.5]

    def _wide_floors(self, floor: float) -> Floats:
        floors = floor + 2 * np.diff(self._wide_edges) * self._rounding
        floors[0] += BASS_FACTOR * floor
        return floors

    def _cut_floors(self, edges: Floats) -> Floats:
        """Where the clip cuts a sound off there is a step, as high as the phase has it, that reaches all bands."""
        ends = float(powers_of(self.old.cells_db[[0, -1]] - self.old.rms_db).sum())
        return ends * -np.diff(1 / np.tan(np.pi * np.maximum(edges, edges[1]))) / (np.pi * self.old.length)

    def _relative(self, before_db: Array, now_db: Array, step_db: float = 0.0) -> tuple[Floats, Floats]:
        """Against the old clip's RMS. A change that storing in steps of `step_db` can account for is left out."""
        before_db, now_db = before_db - self.old.rms_db, now_db - self.old.rms_db - self.gain_db
        return before_db, now_db - np.clip(now_db - before_db, -step_db / 2, step_db / 2)

    def _timed(self, before_db: Array, now_db: Array, cell: int, step_db: float) -> tuple[Floats, Floats]:
        """The rows that both sides have, on the old clock. Where the lengths differ, the last ones are partly empty."""
        places = np.arange(len(before_db)) + self.delay / cell
        cut = 0 if self.old.length == self.new.length else 2
        rows = np.flatnonzero(places <= min(len(before_db), len(now_db)) - 1 - cut)
        rows = rows if len(rows) else np.zeros(1, int)
        if self.delay:
            columns = powers_of(now_db).reshape(len(now_db), -1).T
            moved = np.stack([np.interp(places, np.arange(len(own)), own) for own in columns], axis=1)
            now_db = np.where(places[:, None] < 0, powers_of(before_db + self.gain_db).reshape(moved.shape), moved)
            now_db = powers_db(now_db).reshape(before_db.shape)
        return self._relative(before_db[rows], now_db[rows], step_db)

    @cached_property
    def _envelope_floor(self) -> float:
        """A pause may hold DC and rumble, which come and go with the phase and are not heard."""
        is_rumble = self._narrow_edges[1:] * self.old.rate < RUMBLE_HZ
        rumble = float(powers_of(self.old.quiet_db[is_rumble] - self.old.rms_db).sum())
        return CLEAR_FLOOR + self._rounding + min(PAUSE_RUMBLE_FACTOR * rumble, HIGHEST_PAUSE_RUMBLE)

    def _envelope_db(self, levels_db: Array) -> Floats:
        """Over 20 ms, which evens out the single periods of a low note."""
        powers = np.convolve(powers_of(_with_ends_doubled(levels_db)), [0.25, 0.5, 0.25], "valid")
        return powers_db(powers + self._envelope_floor)

    @cached_property
    def _envelopes_db(self) -> list[Floats]:
        sides = self._timed(self.old.cells_db, self.new.cells_db, self.old.grid.level_cell, 0.0)
        return [self._envelope_db(side) for side in sides]

    def envelope(self) -> View:
        before_db, now_db = self._envelopes_db
        change_db = now_db - before_db
        change_db -= np.clip(change_db, -LEVEL_STEP_DB / 4, LEVEL_STEP_DB / 4)
        return View(change_db[:, None], self.old.grid.level_cell, start=self.delay)

    def loudness(self) -> View:
        """A loud stretch moves the clip's RMS with it, so the usual change is taken out."""
        before_db, now_db = self._envelopes_db
        change_db = moving_mean(now_db - before_db, LOUDNESS_CELLS)
        usual_db = np.median(change_db[before_db >= min(before_db.max(), power_db(CLEAR_FLOOR) / 2)])
        sounding = 1 - self._envelope_floor / powers_of(before_db)
        return replace(self.envelope(), db=(change_db - usual_db * moving_mean(sounding, LOUDNESS_CELLS))[:, None])

    def dynamics(self) -> View:
        """The levels from the lowest to the highest, whenever they come."""
        before_db, now_db = self._envelopes_db
        return View((np.sort(now_db) - np.sort(before_db))[:, None])

    def onsets(self) -> View:
        """The part of the envelope's change that follows its slope, as when sounds start or end later."""
        before_db, now_db = self._envelopes_db
        slopes_db = np.convolve(_with_ends_doubled(before_db + now_db), [0.25, 0, -0.25], "valid")
        weights = slopes_db / np.hypot(rms_of(slopes_db), STEADY_SLOPE_DB)
        return View(np.mean((now_db - before_db) * weights, keepdims=True)[None])

    def flutter(self) -> View:
        """By how much the change of the envelope swings each way, at each rate."""
        before_db, now_db = self._envelopes_db
        change_db = now_db - before_db
        swings_db = 2 * np.abs(np.fft.rfft(change_db - change_db.mean(), 2 * len(change_db))) / len(change_db)
        swings_db[: 2 * SLOWEST_FLUTTER_CYCLES] = 0
        return View(swings_db[:, None])

    def waver(self) -> View | None:
        """Only a loss counts, since rounding alone makes a steady tone waver."""
        if self.old.waver_db is None or self.new.waver_db is None:
            return None
        floor = FAINTEST_WAVER + WAVER_PER_ROUNDING * self._rounding + WAVER_SHARE * powers_of(self.old.waver_db).sum()
        return View(np.minimum(_change_db(self.old.waver_db, self.new.waver_db, floor), 0)[None])

    def bands(self, filter_db: Array | float = 0.0) -> View:
        """What is left once the old side has gone through a filter with these gains."""
        hop = self.old.grid.hop
        before_db, now_db = self._timed(self.old.wide_db + filter_db, self.new.wide_db, hop, WIDE_STEP_DB)
        before = powers_of(before_db)
        floors = self._wide_floors(LOW_FLOOR) + FRAME_SHARE * before.sum(axis=1, keepdims=True)
        floors += EDGE_BINS / (2 * hop * np.diff(self._wide_edges)) * _loudest_near(before, 1)
        return View(_change_db(before_db, now_db, floors), hop, self._wide_edges, self.delay - hop / 2)

    def spectrum(self, floor: float = FAINT_FLOOR) -> View:
        sides = self._relative(self.old.mean_db, self.new.mean_db)
        before_db, now_db = (powers_db(self.old.grid.widened(powers_of(side))) for side in sides)
        floors = self._wide_floors(floor) + self._cut_floors(self._wide_edges)
        return View(_change_db(before_db, now_db, floors)[None], edges=self._wide_edges)

    def _narrow(self, before_db: Array, now_db: Array, floor: Array | float) -> View:
        before_db, now_db = self._relative(before_db, now_db)
        floors = np.where(self._narrow_edges[1:] * self.old.rate < RUMBLE_HZ, RUMBLE_FACTOR * FAINT_FLOOR, floor)
        floors += 2 * np.diff(self._narrow_edges) * self._rounding
        floors += NEIGHBOUR_SHARE * _loudest_near(powers_of(before_db), 2)
        return View(_change_db(before_db, now_db, floors)[None], edges=self._narrow_edges)

    def detail(self) -> View:
        return self._narrow(self.old.mean_db, self.new.mean_db, FAINTEST_FLOOR + self._cut_floors(self._narrow_edges))

    def background(self, bands: int = 1) -> View:
        """What has come into the quietest frames, as a mean over neighbouring narrow bands.

        A fall does not count, because a rebuilt phase often cancels a partial and seldom doubles one.
        """
        view = self._narrow(self.old.quiet_db, self.new.quiet_db, FAINT_FLOOR if bands == 1 else FAINTEST_FLOOR)
        return replace(view, db=np.maximum(moving_mean(view.db, bands), 0))

    def partials(self) -> View | None:
        if self.old.fine_db is None or self.new.fine_db is None:
            return None
        before_db, now_db = self._relative(self.old.fine_db, self.new.fine_db, FINE_STEP_DB)
        floor = PARTIAL_FLOOR * powers_of(before_db).max() + FAINTEST_FLOOR + CLEAR_FLOOR * self._rounding
        centres = fine_frequencies(self.old.rate) / self.old.rate
        return View(_change_db(before_db, now_db, floor)[None], edges=np.r_[centres, centres[-1]])

    def width(self, chance_db: float = 0.0) -> View | None:
        """The difference from the channel before, over their sum. It counts only beyond `chance_db` either way."""
        if self.old.pair_db is None or self.new.pair_db is None:
            return None
        floors = self._wide_floors(FAINT_FLOOR)
        sides = (own - power_db(powers_of(own).sum()) for own in (self.old.pair_db, self.new.pair_db))
        widths_db = (_change_db(sum_db, difference_db, floors) for sum_db, difference_db in sides)
        before_db, now_db = (own - np.clip(own, -chance_db, chance_db) for own in widths_db)
        return View((now_db - before_db)[None], edges=self._wide_edges)


def _with_ends_doubled(values: Array) -> Array:
    return np.concatenate([values[:1], values, values[-1:]])


def _loudest_near(powers: Floats, reach: int) -> Floats:
    loudest = powers.copy()
    for step in range(1, reach + 1):
        np.maximum(loudest[..., step:], powers[..., :-step], out=loudest[..., step:])
        np.maximum(loudest[..., :-step], powers[..., step:], out=loudest[..., :-step])
    return loudest


def _change_db(before_db: Array, now_db: Array, floors: Array | float) -> Floats:
    return powers_db((powers_of(now_db) + floors) / (powers_of(before_db) + floors))
