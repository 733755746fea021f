"""Two outputs' levels every 10 ms, side by side."""

from __future__ import annotations

import numpy as np

from ..audio.spectra import runs
from ..audio.track import Array
from ..glitches.glitch import Glitch
from .record import Fingerprint

FLOOR_DB = -30.0
LONGEST_LAG_CELLS = 25
CLEARLY_BETTER = 0.6  # a steady sound fits about as well at any lag
LEAST_DIP_DB = 12.0


def _over_floor(fingerprint: Fingerprint, floor_db: float) -> Array:
    return 10 * np.log10(1 + 10 ** ((fingerprint.cells_db - fingerprint.rms_db - floor_db).astype(float) / 10))


def _side_by_side(old: Array, new: Array, lag: int) -> tuple[Array, Array]:
    old, new = old[max(-lag, 0) :], new[max(lag, 0) :]
    return old[: len(new)], new[: len(old)]


def lag_samples(old: Fingerprint, new: Fingerprint) -> int:
    """How much later the new output is, in whole cells, where that is beyond doubt."""
    levels = _over_floor(old, FLOOR_DB), _over_floor(new, FLOOR_DB)
    reach = min(LONGEST_LAG_CELLS, min(map(len, levels)) // 8)

    def misfit(lag: int) -> float:
        before, now = _side_by_side(*levels, lag)
        return float(np.abs(np.diff(now - before)).sum()) / len(now)

    if misfit(0) < 0.5:
        return 0
    best = min(range(-reach, reach + 1), key=misfit)
    return best * old.grid.level_cell if misfit(best) < CLEARLY_BETTER * misfit(0) else 0


def level_changes(old: Fingerprint, new: Fingerprint, lag: int) -> list[Glitch]:
    cell = old.grid.level_cell
    before, now = _side_by_side(_over_floor(old, FLOOR_DB), _over_floor(new, FLOOR_DB), lag // cell)
    change = now - before
    limit = LEAST_DIP_DB + 6 * np.quantile(np.abs(change), 0.8)
    return [
        Glitch("dropout", start * cell + max(lag, 0), stop * cell + max(lag, 0), 0.0)
        for start, stop in runs(change < -limit)
    ]
