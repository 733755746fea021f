"""Level, filter and noise of a pair that shares no waveform, from the band powers of frames that belong together."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...alignment.envelopes import EMPTY_SHARE
from ...dsp.arrays import Array, Floats, weighted_median
from ...dsp.bands import across_bands
from ...dsp.decibels import power_db, powers_db
from ...dsp.filter_shape import filter_shape
from ...findings import Finding
from ..spectral.tones import FAINTEST_SHARE

CODEC_GAIN_DB = 1.0  # Healthy vocoders and codecs move the whole level by less than this.
CODEC_BAND_DB = 4.0  # They move one band's level by less than this.
FEWEST_NOISY_BANDS = 8  # Noise is broad, while a partial or a tone reaches three bands.
NOISE_LIFT = 3.0  # Noise raises a band's quiet frames this many times more than its loud ones.
SWAMPED_TIMES = 10.0  # Noise also shows as a band that is this many times stronger, and unrelated to the reference's.
NOISE_LOW_SHARE = 0.65  # Noise keeps this share of its usual power at its lowest, and a reverb's tail does not.


def colouring_findings(x: Floats, y: Floats, edges: Floats, sr: int | None, usable: Array) -> list[Finding]:
    """`x` and `y` are the two sides' powers as (bands, frames). Only `usable` bands are looked at."""
    x, y = (across_bands(side * usable[:, None], 3) + 1e-12 * side.mean() for side in (x, y))
    order = np.argsort(x, axis=1)
    quarter = max(x.shape[1] // 4, 1)
    quiet = [np.median(np.take_along_axis(side, order[:, :quarter], axis=1), axis=1) for side in (x, y)]
    loud = [np.take_along_axis(side, order[:, -2 * quarter :], axis=1).mean(axis=1) for side in (x, y)]
    noise = _noise(x, y, quiet, loud, usable)
    visible = usable & (loud[0] > EMPTY_SHARE * loud[0].max()) & (loud[1] > 3 * noise)
    findings = []
    if visible.any():
        # All frames count, because a reverb or a vocoder's window moves power from loud frames to quiet ones.
        passed = np.maximum(y.mean(axis=1) - noise, 0.1 * y.mean(axis=1))[visible]
        response_db = powers_db(passed / x.mean(axis=1)[visible])
        passband_db = weighted_median(response_db, np.sqrt(passed))
        levels_db, lows, highs = response_db - passband_db, edges[:-1][visible], edges[1:][visible]
        is_moved = np.abs(levels_db) > CODEC_BAND_DB
        shape = filter_shape(levels_db, (lows + highs) / 2, (lows, highs), is_moved, is_rough=True)
        if shape.cutoffs or shape.moved:
            findings.append(finding_of.filter_of(shape, sr))
        if abs(passband_db) >= CODEC_GAIN_DB:
            findings.append(finding_of.gain(round(passband_db, 1)))
    signal = y.mean(axis=1).sum() - noise.sum()
    if noise.sum() > FAINTEST_SHARE * signal > 0:
        findings.insert(0, finding_of.noise(power_db(signal / noise.sum())))
    return findings


def _noise(x: Floats, y: Floats, quiet: list[Floats], loud: list[Floats], usable: Array) -> Floats:
    """The power of steady noise in each band, or zeros."""
    gains = loud[1] / loud[0]
    gain = weighted_median(gains, np.sqrt(loud[0]))
    a, b = (logs - logs.mean(axis=1, keepdims=True) for logs in (np.log(x), np.log(y)))
    unrelated = (a * b).sum(axis=1) < 0.4 * np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    lifted = quiet[1] > NOISE_LIFT * gains * quiet[0]
    noisy = usable & (lifted | (unrelated & (quiet[1] > SWAMPED_TIMES * gain * quiet[0])))
    steady = np.quantile(y, 0.05, axis=1) > 0.1 * quiet[1]
    if np.count_nonzero(noisy & steady) < FEWEST_NOISY_BANDS:
        return np.zeros(len(x))
    relative = np.median(y[noisy] / quiet[1][noisy, None], axis=0)
    if np.quantile(relative, 0.05) < NOISE_LOW_SHARE:
        return np.zeros(len(x))
    return np.where(noisy, np.maximum(quiet[1] - np.minimum(gains, gain) * quiet[0], 0), 0.0)
