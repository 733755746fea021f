"""A difference that has no cause, in an engineer's terms: which bands moved, and which parts of the sound."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...clock import Clock
from ...dsp.arrays import TINY, Array, Floats, cell_means, runs, squared
from ...dsp.decibels import power_db, powers_db
from ...dsp.frames import frames_of, power_of_two, spectral_matrix
from .healthy import ONSET_RATIO, PAUSE_SHARE

NOTABLE_CHANGE_DB = 0.5  # A smaller change of level is hardly heard.
PART_CELL_SECONDS = 0.01  # Cells this short part an attack from what follows it.
ATTACK_CELLS = 3  # An attack is an onset against this many cells before it.
TAIL_CELLS, TAIL_SHARE = 20, 0.1  # A tail has fallen to this share of the loudest of so many cells before it.


def described(before: Floats, now: Floats, clock: Clock) -> list[str]:
    """Clauses that say how `now` differs. Both sides are zero wherever they are not to be compared."""
    size = max(min(power_of_two(clock.samples(0.064)), power_of_two(len(before) / 4)), 4)
    spectra = spectral_matrix([before, now, now - before], size)
    old, new, errors = (spectra[index, index].real for index in range(3))
    low, high = np.searchsorted(np.cumsum(errors), np.array([0.1, 0.9]) * errors.sum())
    moves = [*_moved_parts(before, now, clock), *_moved_bands(old, new, clock.sr)]
    unmoved = f"no octave's level moved by {NOTABLE_CHANGE_DB:g} dB"
    return [f"most of it lies at {_span(low / size, min((high + 1) / size, 0.5), clock.sr)}", *(moves or [unmoved])]


def _span(low: float, high: float, sr: int | None) -> str:
    return f"{wording.frequency(low, sr)} to {wording.frequency(high, sr)}"


def _moved_parts(before: Floats, now: Floats, clock: Clock) -> list[str]:
    """The two kinds of moment whose level changed most."""
    old, new = (cell_means(squared(side), clock.samples(PART_CELL_SECONDS)) for side in (before, now))
    floor = PAUSE_SHARE**2 * old.mean() + TINY
    # Both sides decide what a moment is. By one alone, chance would make its peaks fall and its dips rise.
    both = (old + new) / 2
    is_pause = both < PAUSE_SHARE * both.mean()
    is_attack = ~is_pause & (both > ONSET_RATIO**2 * _loudest_before(both, ATTACK_CELLS))
    is_tail = ~is_pause & ~is_attack & (both < TAIL_SHARE * _loudest_before(both, TAIL_CELLS))
    parts = {
        "pauses": is_pause,
        "attacks": is_attack,
        "tails": is_tail,
        "held sounds": ~(is_pause | is_attack | is_tail),
    }
    changes_db = {
        name: power_db((new[cells].mean() + floor) / (old[cells].mean() + floor))
        for name, cells in parts.items()
        if np.count_nonzero(cells) >= ATTACK_CELLS
    }
    return [
        f"the {name} are {abs(change_db):.1f} dB {'louder' if change_db > 0 else 'quieter'}"
        for name, change_db in sorted(changes_db.items(), key=lambda item: -abs(item[1]))[:2]
        if abs(change_db) >= NOTABLE_CHANGE_DB
    ]


def _loudest_before(cells: Floats, count: int) -> Array:
    return frames_of(np.pad(cells[:-1], (count, 0), constant_values=cells[0]), count, 1).max(axis=1)


def _moved_bands(old: Floats, new: Floats, sr: int | None) -> list[str]:
    """The neighbouring octaves that rose most, and those that fell most."""
    top = len(old) - 1
    edges = np.r_[0, top >> np.arange(max(top.bit_length() - 3, 0), -1, -1)]
    before, now = (np.add.reduceat(power, edges[:-1]) + PAUSE_SHARE**2 * old.sum() + TINY for power in (old, new))
    changes_db, moved = powers_db(now / before), []
    for sign in (1, -1):
        largest_db = (sign * changes_db).max()
        for start, stop in runs(sign * changes_db >= max(largest_db / 2, NOTABLE_CHANGE_DB)):
            if (sign * changes_db[start:stop]).max() == largest_db:
                span = _span(edges[start] / (2 * top), edges[stop] / (2 * top), sr)
                moved.append((largest_db, f"up to {sign * largest_db:+.1f} dB at {span}"))
    return [clause for _, clause in sorted(moved, reverse=True)]
