"""How much of a change the level, the spectrum and the DC each account for, from what a golden stores."""

from __future__ import annotations

import numpy as np

from ...compare.snapshot import Snapshot
from ...dsp.arrays import TINY
from ...dsp.decibels import powers_of

MINOR_SHARE = 0.02  # Any change moves the DC by chance, but by less than this share of its own power.
LEVEL_SHARE = 0.25  # The level is a change of its own if undoing it leaves under this share of what the bands moved.


def change_powers(old: Snapshot, new: Snapshot, waveform_power: float) -> dict[str, float]:
    """The power of each kind's change, summed over the channels. It is 0 for a kind that only follows from the rest."""
    if not (old.is_comparable(new) and old.octaves_db and old.dc):
        return {}
    before, now = (np.sqrt(powers_of(np.array(side.octaves_db))) for side in (old, new))
    gains = np.sqrt((now**2).sum(axis=1) / ((before**2).sum(axis=1) + TINY))[:, None]
    moved, beside_level = (float(((now - scale * before) ** 2).sum()) for scale in (1, gains))
    level, bands = (moved - beside_level, beside_level) if beside_level < LEVEL_SHARE * moved else (0.0, moved)
    dc = float((np.subtract(new.dc, old.dc) ** 2).sum())
    return {"gain": level, "bands": bands, "filter": bands, "dc_offset": dc * (dc > MINOR_SHARE * waveform_power)}
