"""What a golden stores, drawn against the new output."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ... import wording
from ...audio.facts import SILENT_DB, octave_centres
from ...compare.snapshot import Snapshot
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding
from ...results import Curve, Plot

MOST_POINTS = 500
LOWEST_DB = -120.0


def band_plots(old: Snapshot, new: Snapshot) -> tuple[Plot, ...]:
    if not (old.is_comparable(new) and old.octaves_db):
        return ()
    centres = tuple(octave_centres(new.sr or NOMINAL_RATE))
    curves = tuple(
        Curve(
            wording.channel(index, new.channels, "Now minus Before"),
            centres,
            tuple(np.round(np.subtract(now, was), 2).tolist()),
        )
        for index, (was, now) in enumerate(zip(old.octaves_db, new.octaves_db, strict=True))
        if min(was[0], now[0]) > SILENT_DB and len(was) == len(now)
    )
    return (Plot("Change of each octave band since the golden", "Hz", "dB", curves, log_x=True),) if curves else ()


def level_plots(old: Snapshot, new: Snapshot, findings: Iterable[Finding]) -> tuple[Plot, ...]:
    """For a failure whose old output is not at hand."""
    if not (old.is_comparable(new) and old.fingerprints and new.fingerprints):
        return ()
    curves, channel = [], next((finding.channel for finding in findings if finding.channel is not None), 0)
    for label, side in (("Before, as the golden stores it", old), ("Now", new)):
        times, levels_db = side.fingerprints[channel].levels_db()
        times = times + new.origin / (new.sr or NOMINAL_RATE)
        starts = np.arange(0, len(times), -(-len(times) // MOST_POINTS))
        lowest_db = np.maximum(np.minimum.reduceat(levels_db, starts), LOWEST_DB)  # A short gap then still shows.
        curves.append(Curve(label, tuple(times[starts].round(3).tolist()), tuple(lowest_db.round(1).tolist())))
    return (Plot(f"Level{wording.on_channel(channel, new.channels)}", "s", "dBFS", tuple(curves)),)
