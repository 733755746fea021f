"""How the spectrum changed, beyond the scatter that the two outputs show anyway."""

from __future__ import annotations

import numpy as np

from .. import wording
from ..audio.spectra import runs
from ..findings import Finding
from .levels import powers
from .record import Fingerprint


def spectral_changes(
    old: Fingerprint, new: Fingerprint, sr: int | None, tolerance_db: float | None = None
) -> list[Finding]:
    if old.rate != new.rate:
        return []
    gain_db, grid, found = new.rms_db - old.rms_db, old.grid, []
    if abs(gain_db) > 1.5:
        found.append(Finding("gain", f"the level is {gain_db:+.1f} dB off", value=gain_db))
    before, now = (grid.widened(powers(side.mean_db - side.rms_db)) + 1e-4 for side in (old, new))
    change = 10 * np.log10(now / before)
    edges = grid.edges[[*grid.wide_starts, -1]] / (2 * grid.hop)
    for first, last in runs(np.abs(change) > (tolerance_db or 3)):
        span = f"{wording.frequency(edges[first], sr)} to {wording.frequency(edges[last], sr)}"
        found.append(Finding("bands", f"{change[first:last].mean():+.1f} dB from {span}, throughout"))
    return found
