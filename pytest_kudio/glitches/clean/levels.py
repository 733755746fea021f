"""Silence and DC offset, which belong to a whole channel."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...audio.track import FLOAT64_WOBBLE, Track
from ...clock import Clock
from ...dsp.arrays import dot, spans
from ...dsp.decibels import amplitude_db
from ...findings import Finding
from .context import dies_away, jump_rate, quarters

SILENT_SWING = 10 ** (-90 / 20)  # This is one step of 16 bits.
DC_SHARE = 0.05  # Most recordings have an offset under this share of their RMS.
MEAN_SIGMAS = 4.0  # The mean of a short stretch of noise stays within this many standard errors.
MEAN_DECAY = 0.98  # The mean of a plucked string or a reverb falls below this share from each quarter to the next.
FEWEST_RESTING = 0.15  # Kicks and pulses have a mean, but rest at zero for this share of the time.


def silence(track: Track, clock: Clock) -> list[Finding]:
    low, high = track.extremes
    if (swing := (high - low) / 2) >= SILENT_SWING:
        return []
    how = f"silent: it peaks at {amplitude_db(swing):.0f} dBFS" if swing > FLOAT64_WOBBLE else "silent"
    return [finding_of.silence(clock.place(0, len(track), len(track)), how)]


def dc_offset(track: Track) -> list[Finding]:
    offset, deviation = track.mean, track.variance**0.5
    least = max(DC_SHARE * deviation, SILENT_SWING, MEAN_SIGMAS * deviation / len(track) ** 0.5)
    if abs(offset) <= least or not _is_steady(track, least):
        return []
    # Each jump of a naive wave falls up to half a sample early, which shifts the mean.
    if abs(offset) <= least + jump_rate(track) * np.ptp(track.extremes) / 2:
        return []
    resting = _share_near(track, 0.0) - _share_near(track, offset)
    if resting * deviation > max(FEWEST_RESTING * deviation, abs(offset)):  # A rectifier's rests are too short.
        return []
    return [finding_of.dc_offset(offset)]


def _share_near(track: Track, level: float) -> float:
    """The share of the samples within half the mean of this level."""
    return sum(np.count_nonzero(np.abs(block - level) < abs(track.mean) / 2) for block in track.blocks()) / len(track)


def _is_steady(track: Track, least: float) -> bool:
    """An unfinished cycle, rumble or a decay has a mean too, but not the same one under a window, or in each part."""
    sign, parts = np.sign(track.mean), quarters(track)
    means = sign * np.array([_windowed_mean(part) for part in parts])
    decays = dies_away(track) and (means[2:] < MEAN_DECAY * means[1:-1]).all()
    return bool(sign * _windowed_mean(track) > least and all(sign * part.mean > 0 for part in parts) and not decays)


def _windowed_mean(track: Track) -> float:
    turn = np.pi / (len(track) + 1)
    sums = (dot(track.read(a, b), np.sin(turn * np.arange(a + 1, b + 1)) ** 2) for a, b in spans(len(track)))
    return 2 * sum(sums) / (len(track) + 1)
