"""Content folded about a half rate: the reference's own, or what the reference had filtered out."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from ... import finding_of, wording
from ...dsp.arrays import TINY, Floats, dot, squared
from ...dsp.correlation import convolve_centred, kernel_of
from ...dsp.decibels import power_db
from ...dsp.frames import faded, power_of_two, spectral_matrix, stft
from ...dsp.peaks import strongest_line
from ...findings import Finding
from ..amplitude.envelope import SHORTEST_SWING
from ..fitting.evidence import CHANCE_PROMINENCE, CLEAR_ODDS
from ..fitting.fit import Effect, Fit

LEAST_ALIAS_SAMPLES = 2048  # A shorter clip has too few frames to tell aliasing from noise.
FILTERED_SHARE = 0.4  # If a fitted filter leaves less than this share of the difference, the cause is that filter.
ALIAS_BANDS = 16
KEPT_SLACK = 0.15  # Aliases are added to the signal, whose gain stays this near to 1. A codec replaces the signal.
MIRRORED_SHARE = 0.5  # The phases of a mirror image agree this well, and those of unrelated bins near 0.
LEVEL_TOP_SHARE = 0.05  # With no filter, the highest bins keep this share of their neighbours' power.
TOP_BINS, TOP_SIGMAS = 12, 5.0  # In this many top bins, the output has to be this surely stronger than the reference.


def shifted_copies(fit: Fit) -> Effect | None:
    """A rate that was lowered and raised again, or crude interpolation: filtered copies at other frequencies."""
    length = len(fit.model)
    if length < LEAST_ALIAS_SAMPLES or not (shift := _likely_shift(fit)):
        return None
    angles = 2 * np.pi * shift * np.arange(length)
    copies = [fit.model, fit.model * np.cos(angles), fit.model * np.sin(angles)]
    size = min(1024, power_of_two(length / 32))
    matrix = spectral_matrix([faded(z * fit.trusted, size) for z in (*copies, fit.residual)], size).T
    inputs, cross, total = matrix[:, :3, :3], matrix[:, :3, 3], matrix[:, 3, 3].real.sum()
    ridge = 1e-8 * inputs[:, 0, 0].real.max() + TINY
    filters = np.linalg.solve(inputs + ridge * np.eye(3), cross[..., None])[..., 0]
    by_filter, by_all = (
        (squared(cross[:, 0]) / (inputs[:, 0, 0].real + ridge)).sum(),
        (filters.conj() * cross).real.sum(),
    )
    if by_all - by_filter < CLEAR_ODDS * (total - by_all):
        return None
    plain, *moved = (convolve_centred(z, kernel_of(h)) for z, h in zip(copies, filters.T, strict=True))
    folded = moved[0] + moved[1]
    finding = _finding(fit, shift / 2, dot(folded, folded) / length)
    return Effect((finding,), plain + folded, 3, 3 * size, gain=fit.gain, includes_gain=True, approximate=True)


def _likely_shift(fit: Fit) -> float | None:
    """By how many cycles per sample the copies are shifted.

    A shift leaves a line in the error times the signal. A whole ratio of rates shows as an error that is larger at
    every second or third sample.
    """
    power = fit.residual[: len(fit.residual) // 12 * 12].reshape(-1, 12) ** 2
    lines = squared(np.fft.rfft(power.sum(axis=0))) / (np.sum(power**2) + TINY)
    if lines[2:].max() > CHANCE_PROMINENCE:
        return 1 / next(factor for factor in (6, 4, 3, 2, 2.4) if lines[round(12 / factor)] > lines[2:].max() / 4)
    shift, prominence = strongest_line(fit.residual[1:-1] * np.diff(fit.model, 2), 1 / SHORTEST_SWING, 0.5)
    simple = float(Fraction(shift).limit_denominator(SHORTEST_SWING))
    return None if prominence < CHANCE_PROMINENCE else simple if abs(simple - shift) * len(fit.model) < 0.5 else shift


def folded_from_above(fit: Fit) -> Finding | None:
    """Decimation with no filter, on either side. The other side lacks what folded down, so it cannot be fitted."""
    if len(fit.model) < LEAST_ALIAS_SAMPLES or not fit.signal_power or fit.interpolated:
        return None
    span = fit.worst_span()
    plain, heard = (side[span] * fit.trusted[span] for side in (fit.gain * fit.model, fit.observed))
    power = float(np.var(heard - plain))
    if np.var((fit.residual + fit.added("tone") * fit.trusted)[span]) < FILTERED_SHARE * power:
        return None
    for clean, folded in ((plain, heard), (heard, plain)):
        if _is_folded(clean, folded, fold := _lowest_half_rate(folded, fit.clock.sr)):
            return _finding(fit, fold, power, is_gone=folded is plain)
    return None


def _lowest_half_rate(samples: Floats, sr: int | None) -> float:
    """In cycles per sample. Audio that was raised from a lower rate has a mirror image just over half of that rate."""
    if sr is None:
        return 0.5
    seconds = 2 * -(-len(samples) // (2 * sr))  # Each whole half of a hertz then has a bin.
    spectrum = np.fft.rfft(faded(samples, len(samples) / 8), seconds * sr)
    for rate in (rate for rate in finding_of.COMMON_RATES if 1.1 * rate < sr):
        middle = rate * seconds // 2
        offsets = np.arange(1, middle // 50)
        below, above = spectrum[middle - offsets], spectrum[middle + offsets]
        if abs(np.sum(np.exp(1j * np.angle(below * above)))) > MIRRORED_SHARE * len(offsets):
            return rate / sr / 2
    return 0.5


def _is_folded(clean: Floats, folded: Floats, fold: float) -> bool:
    bins = 8 * ALIAS_BANDS
    size = 2 * round(bins / fold / 2)
    x, error = (stft(faded(z, size), size)[:, 1 : bins + 1] for z in (clean, folded - clean))
    edge = (error * x.conj()).real
    signal, added, cross = (
        values.reshape(len(x), ALIAS_BANDS, -1).sum(axis=2) for values in (squared(x), squared(error), edge)
    )
    gains = np.abs(cross.sum(axis=0) / (signal.sum(axis=0) + TINY))
    is_kept = max(np.median(gains[ALIAS_BANDS // 2 : -2]), 3 * np.median(gains[: ALIAS_BANDS // 2])) < KEPT_SLACK
    is_spread = np.median(added.sum(axis=1)) > 1e-3 * added.sum(axis=1).mean()
    # What folds comes mostly from just over half the rate, so the highest band cannot be empty of it.
    is_spread &= added[:, -1].mean() > 0.01 * added.mean()
    # A proper resampler's filter falls away just under half the rate, where unfiltered audio keeps its level.
    top, below = slice(-TOP_BINS, None), slice(-4 * TOP_BINS, -2 * TOP_BINS)
    levels = squared(x + error).mean(axis=0)
    is_level = levels[-TOP_BINS // 3 :].mean() > LEVEL_TOP_SHARE * levels[-2 * TOP_BINS : -TOP_BINS].mean()
    # A healthy processor's gain is smooth, so its output would be as much stronger in the bins below.
    votes = np.sign(edge) * (np.abs(edge) > KEPT_SLACK * squared(x))
    votes = votes[:, top] - max(votes[:, below].mean(), 0)
    sigmas = max(votes[:, first:].sum() / np.sqrt(2 * votes[:, first:].size) for first in (0, 4, 8))
    return bool(is_kept and is_spread and is_level and sigmas > TOP_SIGMAS)


def _finding(fit: Fit, fold: float, power: float, is_gone: bool = False) -> Finding:
    below_db = power_db(fit.signal_power) - power_db(power)
    about = wording.frequency(fold, fit.clock.sr)
    return (
        finding_of.aliasing_gone(below_db, about)
        if is_gone
        else finding_of.aliasing(below_db, f"content is folded about {about}")
    )
