"""The one table of distances between two outputs. docs/fingerprint.md lists it. No distance depends on the phase."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import Array, Floats, Span, moving_mean, rms_of, runs
from ..dsp.decibels import powers_db, powers_of
from .grid import NARROW_PER_WIDE
from .record import Fingerprint
from .views import CHANCE_WIDTH_DB, CLEAR_FLOOR, FAINT_FLOOR, View, Views

STRETCH_SECONDS = 0.3


@dataclass(frozen=True)
class Distance:
    """The RMS of a view's changes or, if it `is_worst`, their largest mean over a short stretch in one band."""

    title: str
    limit: float  # It holds where the golden has no limit from reruns. Griffin-Lim and low-rate codecs stay within it.
    view: Callable[[Views], View | None] | None = None
    is_worst: bool = False
    unit: str = "dB"
    is_between_channels: bool = False


DISTANCES = {
    "level": Distance("the level", 1.0),
    "delay": Distance("the timing", 1.0, unit="ms"),
    "pitch": Distance("the pitch", 5.0, unit="cents"),
    "order": Distance("the order of the channels", 0.05, is_between_channels=True),
    "loudness": Distance("the loudness along time", 1.0, lambda views: views.loudness),
    "worst_loudness": Distance("the loudness of a short stretch", 2.1, lambda views: views.loudness, True),
    "envelope": Distance("the envelope", 1.7, lambda views: views.envelope),
    "dynamics": Distance("the spread of loud and quiet", 0.7, lambda views: views.dynamics),
    "onsets": Distance("the way that sounds start and end", 0.25, lambda views: views.onsets),
    "flutter": Distance("the steadiness of the level", 0.7, lambda views: views.flutter, True),
    "waver": Distance("the wavering of the frequency", 7.0, lambda views: views.waver, True),
    "bands": Distance("the spectrum along time", 2.2, Views.bands),
    "worst_band": Distance("a band in a short stretch", 4.5, Views.bands, True),
    "spectrum": Distance("the mean spectrum", 1.1, lambda views: views.spectrum(FAINT_FLOOR)),
    "worst_spectrum": Distance("a band of the mean spectrum", 1.8, lambda views: views.spectrum(CLEAR_FLOOR), True),
    "worst_detail": Distance("a narrow band of the mean spectrum", 6.0, lambda views: views.detail, True),
    "partials": Distance("the fine spectrum", 2.3, lambda views: views.partials),
    "background": Distance("a band of the quietest frames", 2.6, lambda views: views.background(NARROW_PER_WIDE), True),
    "worst_background": Distance("a narrow band of the quietest frames", 6.0, Views.background, True),
    "width": Distance("the difference of the channels over their sum", 3.8, Views.width, is_between_channels=True),
    "worst_width": Distance(
        "the likeness of the channels", 4.5, lambda views: views.width(CHANCE_WIDTH_DB), True, is_between_channels=True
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
        for name, distance in DISTANCES.items():
            if distance.view and (view := distance.view(views)):
                size = np.abs(_stretches_db(view, views.old.rate)).max() if distance.is_worst else rms_of(view.db)
                yield Reading(name, float(size), index, view)


def region_of(view: View, rate: int) -> Region:
    """Around the largest change, as far as the change keeps half its size."""
    means_db = _stretches_db(view, rate)
    row, band = np.unravel_index(np.abs(means_db).argmax(), means_db.shape)
    is_near = means_db * means_db[row, band] >= means_db[row, band] ** 2 / 2
    rows, bands = _run_at(is_near[:, band], int(row)), _run_at(is_near[row], int(band))
    span = (view.start + rows[0] * view.cell, view.start + rows[1] * view.cell) if view.cell else None
    edges = None if view.edges is None else (float(view.edges[bands[0]]), float(view.edges[bands[1]]))
    return Region(float(means_db[row, band]), span, edges)


def _run_at(mask: Array, index: int) -> Span:
    return next(span for span in runs(mask) if span[0] <= index < span[1])


def _stretches_db(view: View, rate: int) -> Floats:
    return moving_mean(view.db.T, max(round(STRETCH_SECONDS * rate / view.cell), 1)).T if view.cell else view.db


def _crossed_db(first: Views, second: Views) -> float:
    """How far two channels' balance lies from the old one, less three times how far it lies from its mirror image."""

    def balance_db(left: Fingerprint, right: Fingerprint) -> Floats:
        floor = FAINT_FLOOR * 10 ** (max(left.rms_db, right.rms_db) / 10)
        return powers_db((powers_of(left.mean_db) + floor) / (powers_of(right.mean_db) + floor))

    before_db, now_db = balance_db(first.old, second.old), balance_db(first.new, second.new)
    return max(rms_of(now_db - before_db) - 3 * rms_of(now_db + before_db), 0.0)
