"""Level, filter and noise of a pair that shares no waveform, from the band powers of frames that belong together."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...alignment.envelopes import EMPTY_SHARE
from ...dsp.arrays import Array, Floats, runs, weighted_median
from ...dsp.bands import across_bands
from ...dsp.decibels import power_db
from ...findings import Finding
from ..amplitude.level import gain_finding

LEAST_GAIN_DB = 1.0  # vocoders and codecs move the level by less than this
LEAST_SHAPE_DB = 4.0  # and a band's by less than this
STOPBAND_DB = -12.0
FEWEST_BANDS = 4  # a single partial or a tone reaches three
LIFT = 3.0  # noise raises a band's quiet frames this much more than its loud ones
SWAMPED = 10.0  # or puts this much into a band, with no relation to what the reference does there
STEADY_SHARE = 0.65  # of its usual power, which noise keeps at its lowest and a reverb's tail does not
FAINTEST_NOISE = 1e-6  # of the signal's power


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
        # Means over all frames, because a reverb or a vocoder's window moves power from loud frames to quiet ones.
        passed = np.maximum(y.mean(axis=1) - noise, 0.1 * y.mean(axis=1))[visible]
        response_db = 10 * np.log10(passed / x.mean(axis=1)[visible])
        passband_db = weighted_median(response_db, np.sqrt(passed))
        findings += _filter(response_db - passband_db, edges[:-1][visible], edges[1:][visible], sr)
        if abs(passband_db) >= LEAST_GAIN_DB:
            findings.append(gain_finding(10 ** (round(passband_db, 1) / 20)))
    signal = y.mean(axis=1).sum() - noise.sum()
    if noise.sum() > FAINTEST_NOISE * signal > 0:
        snr_db = power_db(signal / noise.sum())
        findings.insert(0, Finding("noise", f"added noise at about {snr_db:.0f} dB SNR", value=snr_db))
    return findings


def _noise(x: Floats, y: Floats, quiet: list[Floats], loud: list[Floats], usable: Array) -> Floats:
    """The power of steady noise in each band, or zeros."""
    gains = loud[1] / loud[0]
    gain = weighted_median(gains, np.sqrt(loud[0]))
    a, b = (logs - logs.mean(axis=1, keepdims=True) for logs in (np.log(x), np.log(y)))
    unrelated = (a * b).sum(axis=1) < 0.4 * np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    lifted = quiet[1] > LIFT * gains * quiet[0]
    noisy = usable & (lifted | (unrelated & (quiet[1] > SWAMPED * gain * quiet[0])))
    steady = np.quantile(y, 0.05, axis=1) > 0.1 * quiet[1]
    if np.count_nonzero(noisy & steady) < 2 * FEWEST_BANDS:
        return np.zeros(len(x))
    relative = np.median(y[noisy] / quiet[1][noisy, None], axis=0)
    if np.quantile(relative, 0.05) < STEADY_SHARE:
        return np.zeros(len(x))
    return np.where(noisy, np.maximum(quiet[1] - np.minimum(gains, gain) * quiet[0], 0), 0.0)


def _filter(shape_db: Floats, lows: Floats, highs: Floats, sr: int | None) -> list[Finding]:
    centres, passing = (lows + highs) / 2, np.flatnonzero(shape_db > -3)
    cutoffs = {}
    for name, beyond, inner, outer in (
        ("high-pass", shape_db[: passing[0]], passing[0], passing[0] - 1),
        ("low-pass", shape_db[: passing[-1] : -1], passing[-1], passing[-1] + 1),
    ):
        if len(beyond) > 1 and beyond[:2].max() < STOPBAND_DB:
            cutoffs[name] = float(np.interp(-3, shape_db[[outer, inner]], centres[[outer, inner]]))
    if cutoffs:
        message = " and ".join(f"{name} at about {wording.frequency(cutoff, sr)}" for name, cutoff in cutoffs.items())
        values = tuple(cutoff * (sr or 1) for cutoff in cutoffs.values())
        return [Finding("filter", message, value=values[0] if len(values) == 1 else values)]
    changes = [
        (float(lows[start]), float(highs[stop - 1]), sign * float(np.abs(shape_db[start:stop]).max()))
        for sign in (1, -1)
        for start, stop in runs(sign * shape_db > LEAST_SHAPE_DB, bridge=1, shortest=FEWEST_BANDS)
    ]
    changes = sorted(changes, key=lambda change: -abs(change[2]))[:3]
    parts = [f"{db:+.0f} dB at {wording.frequency(lo, sr)} to {wording.frequency(hi, sr)}" for lo, hi, db in changes]
    value = tuple((low * (sr or 1), high * (sr or 1), db) for low, high, db in changes)
    return [Finding("filter", f"filtered: {', '.join(parts)}", value=value)] if changes else []
