"""How the spectrum changed, beyond the scatter that the two outputs show anyway. Phase is free."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .. import wording
from ..dsp.arrays import Array, runs
from ..dsp.frames import frames_of
from ..findings import Finding
from .bands import CLEAR, FAINT, Bands, Change
from .envelope import Envelopes
from .levels import decibels
from .record import Fingerprint

TOLERANCE_DB = 1.0  # of the level, and of a wide band that can be heard clearly
# Less certain measures get this much more than the tolerance. Reruns of Griffin-Lim on held notes come closest.
FAINT_EXTRA_DB, NARROW_EXTRA_DB, QUIET_EXTRA_DB, TONE_EXTRA_DB = 1.0, 3.0, 1.8, 3.0
LASTING_EXTRA_DB, BRIEF_EXTRA_DB, SCATTER_EXTRA_DB = 5.0, 12.0, 2.0
ERRORS, WIDE_ERRORS = 2.5, 4.0  # standard errors added to a limit; the tightest limits need the most
LASTING_FRAMES = 5
USUAL_SHARE = 0.7  # the scatter is the change that this share of the sounding cells stays within
STEP_EXTRA_DB, STEP_SPREAD, FEWEST_STEP_CELLS = 0.5, 0.3, 8  # chance moves some cells far more than others
CHANCE_RANK, CHANCE_FACTOR = 3, 3.0  # the third largest move the other way counts three times
GONE_EXTRA_DB = 4.0  # a rebuilt phase cancels a partial for a while more often than it doubles one
WIDEST_TONE_BANDS = 3
MOST_LISTED = 3
FILLED_DB = 10.0  # no filter raises a band this far unless it was empty


def spectral_changes(
    old: Fingerprint,
    new: Fingerprint,
    sr: int | None,
    tolerance_db: float | None = None,
    origin: int = 0,
    level_tolerance_db: float = TOLERANCE_DB,
) -> list[Finding]:
    """`tolerance_db` is how far a wide band may move over the whole clip. The other bands' limits move with it."""
    if old.rate != new.rate:
        return []
    pair, level_db = Envelopes(old, new), new.rms_db - old.rms_db
    if pair.lag:
        message = f"it {wording.lag(pair.lag, sr)} against the golden, to the nearest 10 ms"
        return [Finding("delay", message, value=pair.lag)]
    judge = _Judge(Bands(old, new, pair.gain_db), sr, origin, TOLERANCE_DB if tolerance_db is None else tolerance_db)
    found = list(judge.throughout())[:MOST_LISTED] or list(judge.local())[:MOST_LISTED] or list(judge.scattered())
    limit_db = level_tolerance_db + ERRORS * judge.bands.gain_error_db
    if abs(level_db) > limit_db and (not found or abs(level_db - pair.gain_db) < TOLERANCE_DB / 2):
        found.append(Finding("gain", f"the level is {_moved(level_db)}, throughout", value=level_db))
    return found


def _moved(change_db: float) -> str:
    return f"{abs(change_db):.1f} dB {'higher' if change_db > 0 else 'lower'}"


def _largest(changes_db: Array) -> float:
    return float(changes_db.ravel()[np.abs(changes_db).argmax()])


def _stretches(changes_db: Array) -> list[tuple[int, int]]:
    """Of one sign each, the largest change first."""
    found = runs(changes_db > 0) + runs(changes_db < 0)
    return sorted(found, key=lambda span: -np.abs(changes_db[slice(*span)]).max())


def _steady_changes(quiet: Change, least_db: float) -> Array:
    """A sound that comes or goes moves bands one way, so those that moved the other way show what chance does."""
    ordered = np.sort(quiet.db)
    fall_db, rise_db = max(-ordered[:CHANCE_RANK].max(), 0), max(ordered[-CHANCE_RANK:].min(), 0)
    rises = np.maximum(quiet.beyond(least_db + CHANCE_FACTOR * fall_db, ERRORS), 0)
    return rises + np.minimum(quiet.beyond(least_db + GONE_EXTRA_DB + CHANCE_FACTOR * rise_db, ERRORS), 0)


@dataclass(frozen=True)
class _Judge:
    bands: Bands
    sr: int | None
    origin: int
    tolerance_db: float

    def throughout(self) -> Iterator[Finding]:
        bands, tolerance_db = self.bands, self.tolerance_db
        faint, quiet, narrow_quiet = bands.wide_mean(FAINT), bands.wide_quiet(), bands.narrow_quiet()
        wide = np.where(bands.wide_mean(CLEAR).beyond(tolerance_db, WIDE_ERRORS), faint.db, 0)
        wide = np.where(wide, wide, faint.beyond(tolerance_db + FAINT_EXTRA_DB, WIDE_ERRORS))
        floor = quiet.beyond(tolerance_db + QUIET_EXTRA_DB, ERRORS)
        floor = np.where(floor > 0, floor, quiet.beyond(tolerance_db + QUIET_EXTRA_DB + GONE_EXTRA_DB, ERRORS))
        steady = _steady_changes(narrow_quiet, tolerance_db + TONE_EXTRA_DB)
        narrow = bands.narrow_mean().beyond(tolerance_db + NARROW_EXTRA_DB, ERRORS)
        # Only what is added lifts the quiet frames more than the loud ones, or fills a band that was empty.
        is_added = (floor > 0) & ((quiet.db > faint.db + TOLERANCE_DB) | (faint.db > FILLED_DB))
        if tones := [span for span in _stretches(steady) if self._is_tone(narrow_quiet.db, *span)]:
            for first, last in tones:
                what = f"{self._narrow(first, last)}, {_moved(_largest(steady[first:last]))} in the quietest frames"
                yield Finding("tone", f"a steady tone {what}", value=self._frequency(first, last))
        elif is_added.any():
            first, last = np.flatnonzero(is_added)[[0, -1]]
            change_db = _largest(floor[is_added])
            message = f"noise {self._wide(first, last + 1)}: the quietest frames are up to {_moved(change_db)}"
            yield Finding("noise", message, value=change_db)
        elif wide.any():
            for first, last in _stretches(wide):
                change_db = _largest(wide[first:last])
                kind = "filter" if change_db * _largest(quiet.db[first:last]) >= 0 else "bands"
                yield Finding(kind, f"up to {_moved(change_db)} {self._wide(first, last)}, throughout", value=change_db)
        else:
            for changes_db, where, when in (
                (narrow, self._narrow, "throughout"),
                (floor, self._wide, "in the quietest frames"),
                (steady, self._narrow, "in the quietest frames"),
            ):
                for first, last in _stretches(changes_db)[:1]:
                    change_db = _largest(changes_db[first:last])
                    yield Finding("bands", f"up to {_moved(change_db)} {where(first, last)}, {when}", value=change_db)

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
            what = f"up to {_moved(largest_db)} {self._wide(lowest, highest + 1)}"
            yield self._during("bands", what, first, last, largest_db)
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
            before, now = (side[first:stop].sum(axis=1) + FAINT for side in self.bands.frames)
            step_db = float(np.median(decibels(now / before)))
            yield self._during("gain", f"the level is {_moved(step_db)}", first, stop, step_db)

    def scattered(self) -> Iterator[Finding]:
        """Scatter widens every other limit, so it has a limit of its own."""
        if (scatter_db := self._scatter_db()) > self.tolerance_db + SCATTER_EXTRA_DB:
            message = f"the spectrum is {scatter_db:.1f} dB off, up and down, in all bands and throughout"
            yield Finding("bands", message, value=scatter_db)

    def _scatter_db(self) -> float:
        change_db, sounding = self.bands.cells
        return float(np.quantile(np.abs(change_db[sounding]), USUAL_SHARE)) if sounding.any() else 0.0

    def _during(self, kind: str, what: str, first: int, last: int, change_db: float) -> Finding:
        hop, sr = self.bands.old.grid.hop, self.sr
        start, stop = self.origin + np.clip([(first - 0.5) * hop, (last - 0.5) * hop], 0, self.bands.new.length)
        message = f"{what}, from {wording.moment(start, sr)} to {wording.moment(stop, sr)}"
        return Finding(
            kind, message, None, float(start / sr) if sr else None, float(stop / sr) if sr else None, change_db
        )

    def _frequency(self, first: int, last: int) -> float:
        grid = self.bands.old.grid
        return float(grid.edges[first] + grid.edges[last] - 1) / (4 * grid.hop) * (self.sr or 1)

    def _narrow(self, first: int, last: int) -> str:
        grid = self.bands.old.grid
        low, high = (wording.frequency(grid.edges[band] / (2 * grid.hop), self.sr) for band in (first, last))
        return f"below {high}" if first == 0 else f"between {low} and {high}"

    def _wide(self, first: int, last: int) -> str:
        starts = [*self.bands.old.grid.wide_starts, len(self.bands.old.mean_db)]
        return self._narrow(starts[first], starts[last])
