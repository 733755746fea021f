"""Block edges: spikes that lie on a grid, however small each is by itself."""

from __future__ import annotations

import math

import numpy as np

from ..dsp.arrays import Array, moving_mean
from ..dsp.decibels import power_db
from .glitch import Glitch
from .periods import FEWEST_BLOCKS, SHORTEST_BLOCK
from .whitening import Whitened

MOST_SPIKES = 128
SURROUNDING_CELLS = 33
QUIETEST_SPIKE = 0.01  # Rounding to bfloat16 stays under this share of the clip's RMS.
WEAKEST_GRID_DB = 10.0  # Chance reaches this now and then.


def find_block_edges(whitened: Whitened) -> list[Glitch]:
    """The strength is 10·log10 of how unlikely, in nats, so many spikes are to share a grid."""
    towers = whitened.peaks / (moving_mean(whitened.peaks, SURROUNDING_CELLS) + QUIETEST_SPIKE)
    cells = np.flatnonzero(towers > 1)
    if len(cells) < FEWEST_BLOCKS:
        return []
    places = whitened.places[np.sort(cells[np.argsort(towers[cells])[-MOST_SPIKES:]])]
    distances = (places[:, None] - places).ravel()
    counts = np.bincount(distances[(distances >= SHORTEST_BLOCK) & (distances <= len(whitened.samples) // 3)])
    if not len(counts):
        return []
    surprise, period, edges = max(
        (_on_grid(places, period) for period in _divisors(int(counts.argmax()))), key=lambda fit: fit[0]
    )
    if len(edges) < FEWEST_BLOCKS or power_db(surprise) <= WEAKEST_GRID_DB:
        return []
    return [Glitch("block_edges", int(edges[0]), int(edges[-1]) + 1, power_db(surprise), period)]


def _divisors(distance: int) -> list[int]:
    return [distance // parts for parts in range(1, min(distance // SHORTEST_BLOCK, 16) + 1) if distance % parts == 0]


def _on_grid(places: Array, period: int) -> tuple[float, int, Array]:
    """A step's spike falls on either side of it, so the grid is two samples wide."""
    phases = places % period
    counts = np.bincount(phases, minlength=period + 1)
    counts[period] = counts[0]
    edges = places[(phases - int((counts[:-1] + counts[1:]).argmax())) % period < 2]
    expected = 2 * len(places) / period
    surprise = len(edges) * math.log(len(edges) / expected) - len(edges) + expected - math.log(period)
    # A held note has its pulses on a grid too, but only while it lasts.
    spread = len(np.unique(edges * 8 // (places[-1] + 1))) / 8
    return surprise * spread**2, period, edges
