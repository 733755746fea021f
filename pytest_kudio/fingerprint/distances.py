"""The one table of distances between two outputs, all free of the phase. docs/internals/fingerprint.md lists it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..dsp.arrays import Array, Floats, Span, moving_mean, rms_of, runs
from ..dsp.decibels import powers_db, powers_of
from .grid import NARROW_PER_WIDE
from .record import Fingerprint
from .views import CHANCE_WIDTH_DB, CLEAR_FLOOR, FAINT_FLOOR, View, Views

STRETCH_SECONDS = 0.3


def _overall(view: View, rate: int) -> float:
    return rms_of(view.db)


def _worst(view: View, rate: int) -> float:
    """The largest mean change of a short stretch in one band."""
    return float(np.abs(_stretch_means(view.db, view.cell, rate)).max())


def _held(view: View, rate: int) -> float:
    """The same, less its standard deviation there. Chance seldom holds a change steady."""
    means_db, squares = (_stretch_means(view.db**power, view.cell, rate) for power in (1, 2))
    return max(float((np.abs(means_db) - np.sqrt(np.maximum(squares - means_db**2, 0))).max()), 0.0)


@dataclass(frozen=True)
class Distance:
    title: str
    limit: float  # It holds where the golden has no limit from reruns. Griffin-Lim and low-rate codecs stay within it.
    view: Callable[[Views], View | None] | None = None
    size: Callable[[View, int], float] = _overall
    unit: str = "dB"
    is_between_channels: bool = False


DISTANCES = {
    "level": Distance("the level", 1.0),
    "delay": Distance("the timing", 1.0, unit="ms"),
    "pitch": Distance("the pitch", 5.0, unit="cents"),
    "loudness": Distance("the loudness along time", 1.6, Views.loudness),
    "worst_loudness": Distance("the loudness of a short stretch", 2.9, Views.loudness, _worst),
    "held_loudness": Distance("the gain of a short stretch", 1.9, Views.loudness, _held),
    "envelope": Distance("the envelope", 2.2, Views.envelope),
    "dynamics": Distance("the spread of loud and quiet", 0.9, Views.dynamics),
    "onsets": Distance("the way that sounds start and end", 0.28, Views.onsets),
    "flutter": Distance("the steadiness of the level", 1.2, Views.flutter, _worst),
    "waver": Distance("the wavering of the frequency", 7.0, Views.waver, _worst),
    "bands": Distance("the spectrum along time", 1.6, Views.bands),
    "worst_band": Distance("a band in a short stretch", 4.5, Views.bands, _worst),
    "spectrum": Distance("the mean spectrum", 1.15, Views.spectrum),
    "worst_spectrum": Distance("a band of the mean spectrum", 2.0, partial(Views.spectrum, floor=CLEAR_FLOOR), _worst),
    "worst_detail": Distance("a narrow band of the mean spectrum", 5.7, Views.detail, _worst),
    "partials": Distance("the fine spectrum", 2.3, Views.partials),
    "background": Distance("the background", 2.6, partial(Views.background, bands=NARROW_PER_WIDE), _worst),
    "worst_background": Distance("a narrow band of the background", 6.0, Views.background, _worst),
    "order": Distance("the order of the channels", 0.05, is_between_channels=True),
    "width": Distance("the difference of the channels over their sum", 3.8, Views.width, is_between_channels=True),
    "worst_width": Distance(
        "the likeness of the channels", 4.5, partial(Views.width, chance_db=CHANCE_WIDTH_DB), _worst, "dB", True
    ),
}


@dataclass(frozen=True)
class Reading:
    name: str
    size: float
    channel: int  # Of two neighbouring channels, this is the second.
    view: View | None = None

    @property
    def axes(self) -> int:
        """Of time and frequency, how many it can place a change in."""
        return bool(self.view.cell) + (self.view.edges is not None) if self.view else 0


@dataclass(frozen=True)
class Region:
    """Where a view changed most, in samples and in cycles per sample. None stands for all of the clip or spectrum."""

    change_db: float
    span: tuple[float, float] | None
    band: tuple[float, float] | None


def views_of(old: Sequence[Fingerprint], new: Sequence[Fingerprint]) -> list[Views]:
    """For outputs with one rate and one count of channels."""
    return [Views(before, now) for before, now in zip(old, new, strict=True)]


def readings(channels: Sequence[Views]) -> Iterator[Reading]:
    """Each distance that both sides hold the levels for, on each channel."""
    for index, views in enumerate(channels):
        yield Reading("level", abs(views.gain_db), index)
        yield Reading("delay", 1000 * abs(views.delay) / views.old.rate, index)
        yield Reading("pitch", abs(views.cents), index)
        if index:
            yield Reading("order", _crossed_db(channels[index - 1], views), index)
        made = {make: make(views) for make in {distance.view for distance in DISTANCES.values()} if make}
        for name, distance in DISTANCES.items():
            if distance.view and (view := made[distance.view]):
                yield Reading(name, distance.size(view, views.old.rate), index, view)


def region_of(view: View, rate: int) -> Region:
    """Around the largest change, as far as the change keeps half its size."""
    means_db = _stretch_means(view.db, view.cell, rate)
    row, band = np.unravel_index(np.abs(means_db).argmax(), means_db.shape)
    is_near = means_db * means_db[row, band] >= means_db[row, band] ** 2 / 2
    rows, bands = _run_at(is_near[:, band], int(row)), _run_at(is_near[row], int(band))
    span = (view.start + rows[0] * view.cell, view.start + rows[1] * view.cell) if view.cell else None
    edges = None if view.edges is None else (float(view.edges[bands[0]]), float(view.edges[bands[1]]))
    return Region(float(means_db[row, band]), span, edges)


def _run_at(mask: Array, index: int) -> Span:
    return next(span for span in runs(mask) if span[0] <= index < span[1])


def _stretch_means(rows: Floats, cell: int, rate: int) -> Floats:
    return moving_mean(rows.T, max(round(STRETCH_SECONDS * rate / cell), 1)).T if cell else rows


def _crossed_db(first: Views, second: Views) -> float:
    """How far two channels' balance lies from the old one, less three times how far it lies from its mirror image."""

    def balance_db(left: Fingerprint, right: Fingerprint) -> Floats:
        floor = FAINT_FLOOR * 10 ** (max(left.rms_db, right.rms_db) / 10)
        return powers_db((powers_of(left.mean_db) + floor) / (powers_of(right.mean_db) + floor))

    before_db, now_db = balance_db(first.old, second.old), balance_db(first.new, second.new)
    return max(rms_of(now_db - before_db) - 3 * rms_of(now_db + before_db), 0.0)
