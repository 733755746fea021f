"""Clicks: spikes that tower over the whitened audio on both sides."""

from __future__ import annotations

import numpy as np

from ..dsp.decibels import amplitude_db
from ..dsp.frames import frames_of
from .glitch import Glitch
from .whitening import Whitened

OWN_CELLS = 3  # A click may be a burst or have two edges, so this many cells each way belong to it.
SIDE_CELLS = 16  # They reach the next pulse of a low voice.
QUIETEST_SIDE = 0.003  # A side counts as this share of the clip's RMS, so nothing inaudible towers over silence.
LOWEST_AT_AN_END = 8.0  # Where the clip cuts a sound off, any processor leaves a spike under this many times the RMS.
WEAKEST_CLICK_DB = 9.0


def find_clicks(whitened: Whitened) -> list[Glitch]:
    """The strength is the spike's height over the peaks on its louder side."""
    peaks, reach = whitened.peaks, OWN_CELLS + SIDE_CELLS
    padded = np.zeros(len(peaks) + 2 * reach)
    padded[reach:-reach] = peaks
    power = np.convolve(padded**2, np.full(SIDE_CELLS, 1 / SIDE_CELLS), "valid")
    towers = peaks / np.sqrt(np.maximum(power[: len(peaks)], power[-len(peaks) :]) + QUIETEST_SIDE**2)
    for end in (slice(OWN_CELLS), slice(-SIDE_CELLS, None)):
        towers[end] *= peaks[end] > LOWEST_AT_AN_END
    cells = np.flatnonzero(towers > 10 ** (WEAKEST_CLICK_DB / 20))
    highest = frames_of(padded[SIDE_CELLS:], 2 * OWN_CELLS + 1, 1)[cells].argmax(axis=1) == OWN_CELLS
    return [
        Glitch("click", place, place + 1, amplitude_db(towers[cell]), height_db=amplitude_db(peaks[cell]))
        for cell, place in zip(cells[highest], whitened.places[cells[highest]].tolist(), strict=True)
    ]
