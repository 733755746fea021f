"""How the spectrum changed, beyond the scatter that the two outputs show anyway. Phase is free."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import finding_of, wording
from ..audio.rounding import PCM16_POWER
from ..clock import Clock, Place
from ..dsp.arrays import Array, Floats, runs
from ..dsp.decibels import powers_of
from ..dsp.frames import frames_of
from ..findings import Finding
from .envelope import Contours
from .grid import QUIETEST_FRAMES_SHARE, stored_db
from .record import WIDE_STEP_DB, Fingerprint

# Floors are added to both powers before they are compared, because rounding and chance decide a level under them.
FAINT_SHARE, CLEAR_SHARE = 1e-5, 1e-3  # These are shares of the clip's power.
RUMBLE_HZ, RUMBLE_FACTOR = 50.0, 1000.0  # Hearing fades below mains hum, so the floors rise there.
BASS_FACTOR = 100.0  # The lowest wide band's floor rises too, since denoisers let rumble through by chance.
NEIGHBOUR_SHARE = 0.03  # A rebuilt phase smears this share of a partial into the bands beside it.
FRAME_FLOOR_SHARE = 0.01  # A band of one frame has this share of the frame's whole power as its floor.
HIGHEST_ROUNDING = 1e-2  # The floor for 16-bit rounding stops at this share, or a very quiet clip could never fail.

TOLERANCE_DB = 1.0  # The level may move this far, and so may a wide band that can be heard clearly.
# Less certain measures get this much more than the tolerance. Reruns of Griffin-Lim on held notes come closest.
FAINT_EXTRA_DB, NARROW_EXTRA_DB, QUIET_EXTRA_DB, TONE_EXTRA_DB = 1.0, 3.0, 1.8, 3.0
LASTING_EXTRA_DB, BRIEF_EXTRA_DB, SCATTER_EXTRA_DB, STEP_EXTRA_DB = 5.0, 12.0, 2.0, 0.5
GONE_EXTRA_DB = 4.0  # A fall gets more, since a rebuilt phase cancels a partial more often than it doubles one.
ERRORS, WIDE_ERRORS = 2.5, 4.0  # So many standard errors are added to a limit. The tightest limits need the most.
FEW_FRAMES = 6  # So few frames cannot show their own scatter, so a band that sounds that briefly gets a wider limit.
LASTING_FRAMES = 5
USUAL_BAND_SHARE = 0.7  # The scatter is the change that this share of the sounding cells stays within.
STEP_SPREAD, FEWEST_STEP_CELLS = 0.3, 8  # A step of gain moves its cells alike, to within this share of its size.
# Bands that fell show how far chance raises a band, and the other way round. The third largest such change is taken,
# so that two real ones do not count, and the limit grows by three times its size.
CHANCE_RANK, CHANCE_FACTOR = 3, 3.0
WIDEST_TONE_BANDS = 3
MOST_SPECTRAL_FINDINGS = 3
FILLED_DB = 10.0  # No filter raises a band this far unless it was empty.


def spectral_changes(
    old: Fingerprint,
    new: Fingerprint,
    sr: int | None,
    tolerance_db: float = TOLERANCE_DB,
    origin: int = 0,
    level_tolerance_db: float = TOLERANCE_DB,
) -> list[Finding]:
    """`tolerance_db` is how far a wide band may move over the whole clip. The other bands' limits move with it."""
    if old.rate != new.rate:
        return []
    pair, level_db = Contours(old, new), new.rms_db - old.rms_db
    if pair.lag:
        return [finding_of.delay(pair.lag, sr, "the golden").adding("to the nearest 10 ms")]
    judge = _Judge(Spectra(old, new, pair.gain_db), Clock(sr, origin), tolerance_db)
    found = (
        list(judge.throughout())[:MOST_SPECTRAL_FINDINGS]
        or list(judge.local())[:MOST_SPECTRAL_FINDINGS]
        or list(judge.scattered())
    )
    limit_db = level_tolerance_db + ERRORS * judge.bands.gain_error_db
    if abs(level_db) > limit_db and (not found or abs(level_db - pair.gain_db) < TOLERANCE_DB / 2):
        found.append(finding_of.gain(level_db))
    return found


@dataclass(frozen=True)
class BandChange:
    """In dB for each band, with its standard error, and the number of frames that hold the band's sound."""

    db: Array
    error_db: Array
    frames: Array

    def beyond(self, least_db: float, errors: float) -> Array:
        """The change where it is over the limit, and zero elsewhere."""
        limit_db = least_db * np.sqrt(1 + FEW_FRAMES / self.frames) + errors * self.error_db
        return np.where(np.abs(self.db) > limit_db, self.db, 0)


@dataclass(frozen=True)
class Spectra:
    """Two outputs' spectra side by side. Powers are shares of the old clip's, after `gain_db` is undone."""

    old: Fingerprint
    new: Fingerprint
    gain_db: float

    def _powers(self, before_db: Array, now_db: Array) -> tuple[Floats, Floats]:
        return powers_of(before_db - self.old.rms_db), powers_of(now_db - self.old.rms_db - self.gain_db)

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
        return float(_error_db(*(side.sum(axis=1, keepdims=True) + FAINT_SHARE for side in self.frames))[0])

    def wide_mean(self, floor: float) -> BandChange:
        before, now = (self.old.grid.widened(side) for side in self._powers(self.old.mean_db, self.new.mean_db))
        floors = self._wide_floor(floor)
        error_db = np.hypot(_error_db(*(side + floors for side in self.frames)), self.gain_error_db)
        sound = np.maximum(*self.frames) + floors
        frames = sound.sum(axis=0) ** 2 / (sound**2).sum(axis=0)
        return BandChange(stored_db((now + floors) / (before + floors)), error_db, frames)

    def narrow_mean(self) -> BandChange:
        before, now = self._powers(self.old.mean_db, self.new.mean_db)
        floors = self._narrow_floor(FAINT_SHARE) + NEIGHBOUR_SHARE * _loudest_neighbour(np.minimum(before, now))
        wide = self.wide_mean(FAINT_SHARE)
        return BandChange(
            stored_db((now + floors) / (before + floors)), *map(self.narrowed, (wide.error_db, wide.frames))
        )

    @cached_property
    def _quiet_error_db(self) -> Floats:
        before, now = (side + self._wide_floor(FAINT_SHARE) for side in self.frames)
        steps_db = np.diff(_unstored(stored_db(now / before)), axis=0)
        return np.sqrt((steps_db**2).sum(axis=0) / (2 * QUIETEST_FRAMES_SHARE)) / len(before)

    def wide_quiet(self) -> BandChange:
        before, now = (self.old.grid.widened(side) for side in self._powers(self.old.quiet_db, self.new.quiet_db))
        floors = self._wide_floor(FAINT_SHARE)
        return BandChange(stored_db((now + floors) / (before + floors)), self._quiet_error_db, np.array(np.inf))

    def narrow_quiet(self) -> BandChange:
        before, now = self._powers(self.old.quiet_db, self.new.quiet_db)
        floors = self._narrow_floor(FAINT_SHARE) + NEIGHBOUR_SHARE * _loudest_neighbour(np.minimum(before, now))
        return BandChange(
            stored_db((now + floors) / (before + floors)), self.narrowed(self._quiet_error_db), np.array(np.inf)
        )

    def narrowed(self, wide: Array) -> Array:
        return np.repeat(wide, np.diff(self.old.grid.wide_starts, append=len(self.old.mean_db)))

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """The change in dB of each frame in each wide band, and whether either output has sound there."""
        before, now = self.frames
        floors = self._wide_floor(CLEAR_SHARE) + FRAME_FLOOR_SHARE * np.minimum(before, now).sum(axis=1, keepdims=True)
        return stored_db((now + floors) / (before + floors)), np.maximum(before, now) > 3 * floors


def _loudest_neighbour(narrow: Floats) -> Floats:
    return frames_of(np.pad(narrow, 2), 5, 1).max(axis=1)


def _unstored(change_db: Array) -> Array:
    """The change, less what storing a level can account for."""
    return change_db - np.clip(change_db, -WIDE_STEP_DB / 2, WIDE_STEP_DB / 2)


def _error_db(before: Floats, now: Floats) -> Floats:
    """The standard error of each column's ratio of sums, from how far single frames stray from it."""
    expected = before * now.sum(axis=0) / before.sum(axis=0)
    strays = expected * (powers_of(_unstored(stored_db(now / expected))) - 1)
    return 10 / np.log(10) * np.sqrt((strays**2).sum(axis=0)) / now.sum(axis=0)


def _moved(change_db: float) -> str:
    return f"{abs(change_db):.1f} dB {'higher' if change_db > 0 else 'lower'}"


def _largest(changes_db: Array) -> float:
    return float(changes_db.ravel()[np.abs(changes_db).argmax()])


def _stretches(changes_db: Array) -> list[tuple[int, int]]:
    """Of one sign each, the largest change first."""
    found = runs(changes_db > 0) + runs(changes_db < 0)
    return sorted(found, key=lambda span: -np.abs(changes_db[slice(*span)]).max())


def _steady_changes(quiet: BandChange, least_db: float) -> Array:
    """A sound that comes or goes moves bands one way, so those that moved the other way show what chance does."""
    ordered = np.sort(quiet.db)
    fall_db, rise_db = max(-ordered[:CHANCE_RANK].max(), 0), max(ordered[-CHANCE_RANK:].min(), 0)
    rises = np.maximum(quiet.beyond(least_db + CHANCE_FACTOR * fall_db, ERRORS), 0)
    return rises + np.minimum(quiet.beyond(least_db + GONE_EXTRA_DB + CHANCE_FACTOR * rise_db, ERRORS), 0)


@dataclass(frozen=True)
class _Judge:
    bands: Spectra
    clock: Clock
    tolerance_db: float

    def throughout(self) -> Iterator[Finding]:
        bands, tolerance_db = self.bands, self.tolerance_db
        faint, quiet, narrow_quiet = bands.wide_mean(FAINT_SHARE), bands.wide_quiet(), bands.narrow_quiet()
        wide = np.where(bands.wide_mean(CLEAR_SHARE).beyond(tolerance_db, WIDE_ERRORS), faint.db, 0)
        wide = np.where(wide, wide, faint.beyond(tolerance_db + FAINT_EXTRA_DB, WIDE_ERRORS))
        floor = quiet.beyond(tolerance_db + QUIET_EXTRA_DB, ERRORS)
        floor = np.where(floor > 0, floor, quiet.beyond(tolerance_db + QUIET_EXTRA_DB + GONE_EXTRA_DB, ERRORS))
        steady = _steady_changes(narrow_quiet, tolerance_db + TONE_EXTRA_DB)
        narrow = bands.narrow_mean().beyond(tolerance_db + NARROW_EXTRA_DB, ERRORS)
        # Only what is added lifts the quiet frames more than the loud ones, or fills a band that was empty.
        is_added = (floor > 0) & ((quiet.db > faint.db + TOLERANCE_DB) | (faint.db > FILLED_DB))
        if tones := [span for span in _stretches(steady) if self._is_tone(narrow_quiet.db, *span)]:
            for first, last in tones:
                grid, level = bands.old.grid, _moved(_largest(steady[first:last]))
                middle = float(grid.edges[first] + grid.edges[last] - 1) / (4 * grid.hop)
                where = self._where(first, last)
                yield finding_of.tone([middle], self.clock.sr, f"{where}, {level} in the quietest frames")
        elif is_added.any():
            first, last = np.flatnonzero(is_added)[[0, -1]]
            yield finding_of.raised_floor(self._where(*self._narrow(first, last + 1)), _largest(floor[is_added]))
        elif wide.any():
            for first, last in _stretches(wide):
                change_db = _largest(wide[first:last])
                is_filter = change_db * _largest(quiet.db[first:last]) >= 0
                found = self._described(self._narrow(first, last), change_db, "throughout")
                yield finding_of.filter(*found) if is_filter else finding_of.bands(*found)
        else:
            for changes_db, when in (
                (narrow, "throughout"),
                (bands.narrowed(floor), "in the quietest frames"),
                (steady, "in the quietest frames"),
            ):
                for span in _stretches(changes_db)[:1]:
                    yield finding_of.bands(*self._described(span, _largest(changes_db[slice(*span)]), when))

    def _is_tone(self, quiet_db: Array, first: int, last: int) -> bool:
        below, above = np.abs(quiet_db[max(first - 2, 0) : first]), np.abs(quiet_db[last : last + 2])
        if last - first > WIDEST_TONE_BANDS or len(above) == 0:
            return False
        return bool(quiet_db[first:last].max() > 2 * max(above.min(), below.min() if first else 0))

    def local(self) -> Iterator[Finding]:
        change_db, sounding = self.bands.cells
        margin_db = self.tolerance_db + 2 * self._scatter_db()
        beyond = np.abs(change_db) > margin_db + BRIEF_EXTRA_DB
        for sign in (1, -1):
            for band, over in enumerate(sign * change_db.T):
                for first, last in runs(over > margin_db + LASTING_EXTRA_DB, shortest=LASTING_FRAMES):
                    beyond[first:last, band] = True
        for first, last in runs(beyond.sum(axis=1) > 0, bridge=2):
            lowest, highest = np.flatnonzero(beyond[first:last].any(axis=0))[[0, -1]]
            largest_db = _largest(change_db[first:last][beyond[first:last]])
            place, span = self._place(first, last), self._narrow(lowest, highest + 1)
            yield finding_of.bands(*self._described(span, largest_db, place.during), place)
        if not beyond.any():
            yield from self._steps(change_db, sounding)

    def _steps(self, change_db: Array, sounding: Array) -> Iterator[Finding]:
        """Stretches in which every band moved by the same amount, which chance does not do."""
        weights = frames_of(sounding.sum(axis=1), LASTING_FRAMES, 1).sum(axis=1)
        mean_db, square = (
            frames_of((change_db**power * sounding).sum(axis=1), LASTING_FRAMES, 1).sum(axis=1) / np.maximum(weights, 1)
            for power in (1, 2)
        )
        spread_db = np.sqrt(np.maximum(square - mean_db**2, 0))
        is_step = (np.abs(mean_db) > self.tolerance_db + STEP_EXTRA_DB + spread_db) & (weights >= FEWEST_STEP_CELLS)
        for first, last in _stretches(mean_db * (is_step & (spread_db < STEP_SPREAD * np.abs(mean_db)))):
            stop = last + LASTING_FRAMES - 1
            before, now = (side[first:stop].sum(axis=1) + FAINT_SHARE for side in self.bands.frames)
            step_db = float(np.median(stored_db(now / before)))
            yield finding_of.gain(step_db, self._place(first, stop))

    def scattered(self) -> Iterator[Finding]:
        """Scatter widens every other limit, so it has a limit of its own."""
        if (scatter_db := self._scatter_db()) > self.tolerance_db + SCATTER_EXTRA_DB:
            message = f"the spectrum is {scatter_db:.1f} dB off, up and down, in all bands and throughout"
            yield finding_of.bands(message, ((0, (self.clock.sr or 1) / 2, scatter_db),))

    def _scatter_db(self) -> float:
        change_db, sounding = self.bands.cells
        return float(np.quantile(np.abs(change_db[sounding]), USUAL_BAND_SHARE)) if sounding.any() else 0.0

    def _place(self, first: int, last: int) -> Place:
        hop = self.bands.old.grid.hop
        return self.clock.place(*np.clip([(first - 0.5) * hop, (last - 0.5) * hop], 0, self.bands.new.length))

    def _narrow(self, first: int, last: int) -> tuple[int, int]:
        """The narrow bands that make up these wide ones."""
        starts = [*self.bands.old.grid.wide_starts, len(self.bands.old.mean_db)]
        return starts[first], starts[last]

    def _edges(self, *bands: int) -> list[float]:
        """Where these narrow bands start, in cycles per sample."""
        grid = self.bands.old.grid
        return [float(grid.edges[band]) / (2 * grid.hop) for band in bands]

    def _where(self, first: int, last: int) -> str:
        low, high = (wording.frequency(edge, self.clock.sr) for edge in self._edges(first, last))
        return f"below {high}" if first == 0 else f"between {low} and {high}"

    def _described(self, span: tuple[int, int], change_db: float, when: str) -> tuple[str, tuple[finding_of.Band]]:
        low, high = (edge * (self.clock.sr or 1) for edge in self._edges(*span))
        return f"up to {_moved(change_db)} {self._where(*span)}, {when}", ((low, high, change_db),)
