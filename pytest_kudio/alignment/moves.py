"""Splices and drift that move the envelopes: each cell of the reference is scored at every lag within reach."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Array, cell_means, spans
from ..dsp.frames import frames_of
from .envelopes import HOPS_PER_FRAME, LOUD_SHARE, RIPPLE, Envelopes, likeness, overlap, products
from .onsets import GRID_MISFIT, peak_near
from .parts import Paced, Spliced

CELL_SECONDS = 0.25
REACH_SECONDS = 2.0  # a stretch that moved further is other audio
JUMP_COST = 0.7  # in correlation, summed over cells: more than a few cells gain by chance
STEP_COST = 0.05  # of one frame, between cells
MOVED_MISFIT = 0.8  # of its misfit at the clip's lag: a stretch that fits this much better elsewhere has moved
CREDIBLE_SHARE = 0.6  # of the best stretch's agreement: with less, a stretch only has a lucky lag
COVERED_SHARE = 0.7  # of the sound, which credible stretches must hold for it to be the same sound
GONE_SHARE = 0.35  # of a stretch's likeness at its own lag
SMALLEST_MOVE = 1.5  # frames


@dataclass(frozen=True)
class _Piece:
    """Frames of the reference that come `lag` frames late."""

    start: int
    stop: int
    lag: int
    agreement: float


def find_moves(envelopes: Envelopes, lag: int) -> list[Paced] | list[Spliced]:
    """A drift, or the splices in their order, where the clip fits clearly better with them than at `lag` alone."""
    a, b = envelopes.onsets
    cell, reach = envelopes.frames(CELL_SECONDS), min(envelopes.frames(REACH_SECONDS), a.shape[1])
    table = np.stack([_cell_scores(a[:, i:j], b, i + lag - reach, 2 * reach + 1) for i, j in spans(a.shape[1], cell)])
    weights = (cell_means(envelopes.loudness, cell) / LOUD_SHARE).clip(0, 1)
    weights[-1] *= ((a.shape[1] - 1) % cell + 1) / cell  # a few frames fit anywhere
    table *= weights[:, None]
    table[:, reach] += 1e-3  # a tie is no move
    rows = np.arange(len(table))
    route = _best_route(table, JUMP_COST, np.inf)
    if len(table) > 3:
        wandering = _best_route(table, np.inf, STEP_COST)
        slope, offset = np.polyfit(rows, wandering, 1, w=table[rows, wandering].clip(1e-3))
        line = np.round(offset + slope * rows).astype(int).clip(0, 2 * reach)
        score, steady = table[rows, line].sum(), table.sum(axis=0).max()
        fits_best = score > table[rows, route].sum() - JUMP_COST * np.count_nonzero(np.diff(route))
        gains = score - steady > max(JUMP_COST, (1 - MOVED_MISFIT) / 2 * (weights.sum() - steady))
        height = float(score / weights.sum())
        if fits_best and gains and abs(slope) * len(rows) > SMALLEST_MOVE and height > envelopes.chance(a.shape[1]):
            return [Paced(0, envelopes.sample(a.shape[1]), height, ratio=1 + float(slope) / cell)]
    edges = np.r_[0, np.flatnonzero(np.diff(route)) + 1, len(route)].tolist()
    pieces = []
    for first, last in itertools.pairwise(edges if len(edges) > 2 else []):
        start, stop, own = first * cell, min(last * cell, a.shape[1]), lag - reach + int(route[first])
        pieces.append(_Piece(start, stop, own, float(envelopes.agreement(own, start, stop))))
    return _splices(envelopes, _credible(envelopes, pieces))


def _credible(envelopes: Envelopes, pieces: list[_Piece]) -> list[_Piece]:
    pieces = [piece for piece in pieces if piece.stop - piece.start > envelopes.frames(CELL_SECONDS)]
    least = CREDIBLE_SHARE * max((piece.agreement for piece in pieces), default=0)
    kept = [piece for piece in pieces if piece.agreement > max(least, envelopes.chance(piece.stop - piece.start))]
    loud = envelopes.loudness > LOUD_SHARE
    return kept if sum(loud[piece.start : piece.stop].sum() for piece in kept) >= COVERED_SHARE * loud.sum() else []


def _splices(envelopes: Envelopes, pieces: list[_Piece]) -> list[Spliced]:
    a, b = envelopes.onsets

    def fine_lag(piece: _Piece) -> float:
        return peak_near(a[:, piece.start : piece.stop], b, piece.start + piece.lag)[0] - piece.start

    def has_left(piece: _Piece, lag: int) -> bool:
        own, other = (
            float(likeness(*overlap(a[:, piece.start : piece.stop], b, piece.start + at))) for at in (piece.lag, lag)
        )
        # A bar that the music repeats may fit better there, but it still fits here.
        gone = abs(piece.lag - lag) <= HOPS_PER_FRAME or other < GONE_SHARE * own
        return gone and 1 - own + GRID_MISFIT < MOVED_MISFIT * (1 - other)

    splices = []
    for before, after in itertools.pairwise(pieces):
        jump = fine_lag(after) - fine_lag(before)
        if abs(jump) >= SMALLEST_MOVE and has_left(before, after.lag) and has_left(after, before.lag):
            cut, samples = _joint(envelopes, before, after), round(jump * envelopes.hop)
            if after.stop + after.lag < cut + before.lag + envelopes.frames(CELL_SECONDS):
                continue  # it only fits what has been played already, as in a loop whose rest is missing
            start, at = envelopes.sample(cut), envelopes.sample(cut + before.lag)
            splices.append(Spliced(start, start + max(-samples, 0), after.agreement, at=at, jump=samples))
    return splices


def _joint(envelopes: Envelopes, before: _Piece, after: _Piece) -> int:
    """The reference's frame up to which the first lag holds."""
    a, b = envelopes.levels
    cell, lost = envelopes.frames(CELL_SECONDS), max(before.lag - after.lag, 0)
    frames = np.arange(max(before.stop - 2 * cell - lost, 0), min(after.start + 2 * cell, a.shape[1]))

    def errors(at: Array, lag: int) -> Array:
        return np.abs(a.take(at, axis=1, mode="clip") - b.take(at + lag, axis=1, mode="clip")).sum(axis=0)

    return int(frames[np.argmin(np.cumsum(errors(frames, before.lag) - errors(frames + lost, after.lag)))])


def _cell_scores(cell: Array, b: Array, first: int, count: int) -> Array:
    """The cell's correlation with `b` at `count` places from frame `first` on."""
    width = cell.shape[1]
    window = np.zeros((len(b), count + width - 1), dtype=b.dtype)
    inside, heard = overlap(window, b, first)
    inside[:] = heard
    shared = np.einsum("iji->j", frames_of(cell.T @ window, width, 1))
    energies = np.convolve(products(window, window) + RIPPLE, np.ones(width), "valid")
    return (shared / np.sqrt(energies * (products(cell, cell) + RIPPLE).sum())).astype(np.float32)


def _best_route(table: Array, jump_cost: float, step_cost: float) -> Array:
    """One column for each row, with the highest sum after the cost of its jumps and its steps of one (Viterbi)."""
    columns = np.arange(table.shape[1])
    totals, sources = np.zeros(len(columns)), np.zeros(table.shape, dtype=np.int16)
    origins = np.stack([columns, (columns - 1).clip(0), (columns + 1).clip(0, columns[-1]), columns])
    costs = np.array([[0], [step_cost], [step_cost], [jump_cost]])
    for row, scores in enumerate(table):
        origins[-1] = np.argmax(totals)
        options = totals[origins] - costs
        sources[row], totals = origins[options.argmax(axis=0), columns], options.max(axis=0) + scores
    route = [int(np.argmax(totals))]
    for row in range(len(table) - 1, 0, -1):
        route.append(int(sources[row, route[-1]]))
    return np.array(route[::-1])
