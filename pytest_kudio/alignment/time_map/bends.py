"""A speed that holds for only a part of the clip. It is looked for in the stretch that a map leaves unexplained."""

from __future__ import annotations

import numpy as np

from ...audio.track import Track, correlation
from ...dsp.arrays import TINY, Floats, Span, best_stretch, cell_means
from ..delay import measure_alignment
from ..identity import NEAR_COPY
from .model import LagLine, Piece, TimeMap, cheapest_cut, stretched
from .speed import MOMENT_SECONDS, find_ratio

FOLLOWED_SECONDS = 0.03  # A map is followed in cells of this length, which hold a few cycles of a low voice.
WELL_FOLLOWED = 0.8  # This quantile of the cells shows how well the map fits where it holds.
FOLLOWED_SHARE = 0.75  # Where a map explains less than this share of what it does elsewhere, it has lost the sound.
PAUSE_POWER = 0.01  # A cell under this share of the mean power says little about the map.
BEND_SECONDS = 0.25  # The speed changes within this of where the map loses the sound, unless a pause lies between.


def with_bend(x: Floats, y: Floats, found: TimeMap, sr: int) -> TimeMap | None:
    """The map with a line at another speed for the stretch that it does not follow, if there is such a line."""
    shortest = MOMENT_SECONDS * sr / 2
    if len(y) < 2 * shortest:
        return None
    model = found.apply(x, len(y))
    start, stop = _lost_stretch(model, y, max(round(FOLLOWED_SECONDS * sr), 1))
    if stop - start < shortest:
        return None
    reach = round(BEND_SECONDS * sr)
    before = [piece for index, piece in enumerate(found.pieces) if start > reach and (not index or piece.start < start)]
    after = [] if stop > len(y) - reach else found.pieces[_index_at(found, stop + reach) :]
    first = max(round(before[-1].line.source(start)), 0) if before else 0
    last = round(after[0].line.source(stop)) if after else len(x)
    start, stop = start if before else 0, stop if after else len(y)
    part, heard = x[first : max(last, 0)], y[start:stop]
    if len(part) < shortest or Track(part).silent or Track(heard).silent:
        return None
    ratio = find_ratio(part, heard, 0, sr)
    if all(ratio == piece.line.ratio for piece in found.pieces):
        return None
    lag = measure_alignment(Track(stretched(part, ratio)), Track(heard), sr).measured_delay
    line = LagLine(start + lag - ratio * first, ratio)
    own = TimeMap((Piece(line),)).apply(x, len(y))
    if correlation(Track(own[start:stop]), Track(heard)) ** 2 < FOLLOWED_SHARE:
        return None
    pieces = [*before, Piece(line, _joint(x, y, before[-1].line, line, start, reach) if before else 0)]
    if after:
        pieces += [Piece(after[0].line, _joint(x, y, line, after[0].line, stop, reach)), *after[1:]]
    return TimeMap(tuple(pieces))


def _index_at(found: TimeMap, place: int) -> int:
    return sum(piece.start <= place for piece in found.pieces[1:])


def _lost_stretch(model: Floats, y: Floats, cell: int) -> Span:
    """The stretch of `y` that is least like the model. It is empty unless the rest is nearly a copy."""
    wanted, heard, shared = (cell_means(a * b, cell) for a, b in ((model, model), (y, y), (model, y)))
    explained, weights = shared**2 / (wanted * heard + TINY), np.minimum(heard / (PAUSE_POWER * heard.mean() + TINY), 1)
    usual = np.quantile(explained[weights == weights.max()], WELL_FOLLOWED)
    if usual < NEAR_COPY**2:
        return 0, 0
    start, stop = best_stretch(weights * (FOLLOWED_SHARE * usual - explained))
    # A pause at an end of the clip belongs to the stretch beside it.
    start, stop = start if weights[:start].sum() >= 1 else 0, stop if weights[stop:].sum() >= 1 else len(heard)
    return start * cell, min(stop * cell, len(y))


def _joint(x: Floats, y: Floats, old: LagLine, new: LagLine, near: int, reach: int) -> int:
    """Where the new line takes over: where the two meet, or else with a jump, where it starts to fit better."""
    errors = [(y - TimeMap((Piece(line),)).apply(x, len(y))) ** 2 for line in (old, new)]
    start, stop = max(near - reach, 0), near + reach
    cut = start + cheapest_cut(errors[0][start:stop], errors[1][start:stop], 0)
    if (meeting := old.meeting(new, 0, len(y))) is None:
        return cut
    # Between the two places each line has to fit about as well as the other, as in a pause or close to the bend.
    between = slice(*sorted((cut, round(meeting))))
    is_bend = abs((errors[0][between] - errors[1][between]).sum()) <= PAUSE_POWER * np.mean(y**2) * reach
    return round(meeting) if is_bend else cut
