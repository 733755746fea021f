"""What a change of spectrum is called. A lost band and a new tone also fail the modes that judge no distance."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import finding_of, wording
from ..dsp.arrays import Array, Floats, rms_of, runs
from ..dsp.decibels import power_db, powers_db, powers_of
from ..dsp.frames import frames_of
from ..findings import Finding
from .distances import region_of
from .grid import NARROW_PER_WIDE, whole_frames
from .record import WIDE_STEP_DB
from .views import Views

TONE_RISE_DB = 10.0  # A new tone stands this far over what was there, and over the bands on both sides.
TONE_REACH_BANDS = 2  # A tone lies in one or two narrow bands.
NOISE_RISE_DB, FEWEST_NOISE_BANDS = 3.0, 6
STEADY_NOISE_DB = 3.0  # Noise keeps the quietest frames within this of each other, and an echo or a reverb does not.
# A lost band lies this far under the reference's and the golden's. Another denoiser stays far within both.
UNDER_REFERENCE_DB, UNDER_GOLDEN_DB = 20.0, 15.0
FEWEST_LOST_BANDS = 3
LOWEST_LOST_HZ = 100.0  # A model may well remove the rumble of its reference.
FAINTEST_LOST_DB = -65.0  # A narrow band further under the reference's level holds nothing to lose.
INVERSION_LEFT_SHARE = 0.2
FILTER_LEFT_SHARE = 0.6  # A filter is named only if undoing it leaves less than this share of the distance.


def new_tones(views: Views, sr: int | None) -> list[Finding]:
    """The strongest steady tone that neither the golden nor the reference has."""
    new, added_db = views.new, views.background().db[0]
    levels_db = new.quiet_db - new.rms_db
    sides_db = frames_of(np.pad(levels_db, TONE_REACH_BANDS, constant_values=-np.inf), 2 * TONE_REACH_BANDS + 1, 1)
    rivals_db = np.maximum(sides_db[:, 0], sides_db[:, -1])
    if new.reference_bands_db is not None:
        rivals_db = np.maximum(rivals_db, new.reference_bands_db[1])
    is_tone = (added_db > TONE_RISE_DB) & (levels_db > rivals_db + TONE_RISE_DB)
    is_tone[0] = False  # The lowest band holds the DC offset, which is judged by itself, and rumble that nobody hears.
    if not is_tone.any():
        return []
    band = int(np.where(is_tone, levels_db, -np.inf).argmax())
    low, high = new.grid.edges[band : band + 2] / (2 * new.grid.hop)
    level = f"{wording.against_signal(-levels_db[band])}, somewhere {where((low, high), sr)}"
    return [finding_of.tone([float(low + high) / 2], sr, level)]


def lost_bands(views: Views, sr: int | None) -> list[Finding]:
    """The widest stretch of the spectrum that the reference and the golden have, and the new output has not."""
    bands_db = views.new.reference_bands_db
    return [] if bands_db is None else _lost_bands(views, sr, bands_db[0], LOWEST_LOST_HZ, "the reference has it, and ")


def bands_lost_since_golden(views: Views, sr: int | None, lowest_hz: float) -> list[Finding]:
    """The same without a reference. A band that held only steady noise may go."""
    old = views.old
    had_sound = (old.mean_db > old.quiet_db + STEADY_NOISE_DB) & ~_may_be_cut_ends(views)
    return _lost_bands(views, sr, np.where(had_sound, old.mean_db - old.rms_db, -np.inf), lowest_hz)


def _may_be_cut_ends(views: Views) -> Array:
    """The narrow bands that hold no more than the golden's ends do, and whose wide band lost nothing in between."""
    old = views.old
    before, now = (powers_of(side.wide_db.astype(float) - side.rms_db) for side in (old, views.new))
    ends_db = powers_db((before.sum(axis=0) - whole_frames(before).sum(axis=0)) * old.grid.hop / old.length)
    before_db, now_db = (powers_db(whole_frames(side).mean(axis=0)) for side in (before, now))
    fell = (before_db > FAINTEST_LOST_DB) & (now_db < before_db - UNDER_GOLDEN_DB)
    most_db = np.where(fell, -np.inf, ends_db + WIDE_STEP_DB)
    return old.mean_db - old.rms_db < np.repeat(most_db, np.diff([*old.grid.wide_starts, len(old.mean_db)]))


def _lost_bands(views: Views, sr: int | None, due_db: Floats, lowest_hz: float, proof: str = "") -> list[Finding]:
    old, new = views.old, views.new
    before_db, now_db = old.mean_db - old.rms_db, new.mean_db - new.rms_db
    edges = new.grid.edges / (2 * new.grid.hop)
    is_lost = (now_db < due_db - UNDER_REFERENCE_DB) & (now_db < before_db - UNDER_GOLDEN_DB)
    is_lost &= (due_db > FAINTEST_LOST_DB) & (edges[:-1] * new.rate >= lowest_hz)
    if not (lost := runs(is_lost, shortest=FEWEST_LOST_BANDS)):
        return []
    first, last = max(lost, key=lambda span: span[1] - span[0])
    before, now = (power_db(powers_of(side[first:last]).sum()) for side in (before_db, now_db))
    band = float(edges[first]), float(edges[last])
    what = f"the band {where(band, sr)} is lost: {proof}it is {moved(now - before)} than it was"
    return [finding_of.filter(what, (_in_hertz(band, now - before, sr),))]


def is_inverted(views: Views) -> bool:
    """Whether the sum and the difference of two channels have changed places."""
    if views.old.pair_db is None:
        return False
    plain, undone = views.width(), Views(replace(views.old, pair_db=views.old.pair_db[::-1]), views.new).width()
    return plain is not None and undone is not None and rms_of(undone.db) < INVERSION_LEFT_SHARE * rms_of(plain.db)


def spectral_causes(views: Views, sr: int | None) -> list[Finding]:
    """For a spectrum that is too far from the golden's. It is empty where no tone, noise or filter accounts for it."""
    return new_tones(views, sr) or _noise(views, sr) or _filter(views, sr)


def _noise(views: Views, sr: int | None) -> list[Finding]:
    """Only what is added lifts the quiet frames more than the mean, or fills a band that was empty."""
    added_db, mean_db = views.background().db[0], views.detail().db[0]
    is_noise = (added_db > NOISE_RISE_DB) & ((added_db > mean_db + NOISE_RISE_DB) | (mean_db > TONE_RISE_DB))
    if np.count_nonzero(is_noise) < FEWEST_NOISE_BANDS:
        return []
    grid, (first, last) = views.new.grid, np.flatnonzero(is_noise)[[0, -1]]
    frames_db = np.sort(views.new.wide_db[:, min(last // NARROW_PER_WIDE, len(grid.wide_starts) - 1)])
    # The frames at both ends are partly empty, and are the lowest.
    if frames_db[len(frames_db) // 4] - frames_db[min(3, len(frames_db) // 4)] > STEADY_NOISE_DB:
        return []
    low, high = grid.edges[[first, last + 1]] / (2 * grid.hop)
    return [finding_of.raised_floor(where((low, high), sr), float(added_db[is_noise].max()))]


def _filter(views: Views, sr: int | None) -> list[Finding]:
    spectrum = views.spectrum()
    region = region_of(spectrum, views.old.rate)
    if region.band is None or rms_of(views.bands(spectrum.db).db) >= FILTER_LEFT_SHARE * rms_of(views.bands().db):
        return []
    what = f"up to {moved(region.change_db)} {where(region.band, sr)}, throughout"
    return [finding_of.filter(what, (_in_hertz(region.band, region.change_db, sr),))]


def moved(change_db: float) -> str:
    return f"{abs(change_db):.1f} dB {'higher' if change_db > 0 else 'lower'}"


def where(band: tuple[float, float], sr: int | None) -> str:
    low, high = (wording.frequency(edge, sr) for edge in band)
    return f"below {high}" if band[0] == 0 else f"between {low} and {high}"


def _in_hertz(band: tuple[float, float], change_db: float, sr: int | None) -> finding_of.Band:
    return band[0] * (sr or 1), band[1] * (sr or 1), change_db
