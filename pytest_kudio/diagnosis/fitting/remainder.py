"""What is left once every other cause is undone: coarse steps, aliasing, noise, or no name."""

from __future__ import annotations

import numpy as np

from ... import finding_of, wording
from ...audio.rounding import FLOAT16_SHARE
from ...audio.track import PCM16_STEP
from ...dsp.arrays import TINY, Floats, best_stretch, cell_means, runs
from ...dsp.decibels import power_db
from ...findings import Finding
from ..spectral.aliasing import folded_from_above
from .fit import ROUNDING_SCATTER, Fit

REMAINDER_CELL_SECONDS = 0.04
SLIVER_SHARE = 0.01  # No fit is perfect, so less of the named causes' energy counts only if it is plainly noise.
SLIVER_OF_BLOCKS = 0.5  # Block edges ring on, past the samples that are put down to them.
PLACED_SHARE = 0.7  # An error has a place if this share of it lies within half of the clip.


def remainder(fit: Fit, explained_energy: float, after_blocks: bool) -> Finding | None:
    cell = min(max(256, fit.clock.samples(REMAINDER_CELL_SECONDS)), max(len(fit.residual) // 4, 1))
    shares = cell_means(fit.trusted, cell)
    errors, levels = (
        cell_means(x**2, cell) / np.maximum(shares, 1e-9) for x in (fit.residual, fit.expected * fit.trusted)
    )
    seen = shares > 0.1
    if not (seen & (errors > ROUNDING_SCATTER * fit.rounding_power + 3 * FLOAT16_SHARE * levels)).any():
        return None
    power = fit.mean_power(fit.residual)
    snr_db = power_db(fit.signal_power) - power_db(power)
    if bits := _bit_depth(fit, power):
        return finding_of.quantisation(bits, snr_db)
    sliver = (
        power * np.count_nonzero(fit.trusted) < (SLIVER_OF_BLOCKS if after_blocks else SLIVER_SHARE) * explained_energy
    )
    sliver |= not fit.is_exact and power < 3 * fit.floor_power
    first, last = max(runs(errors >= 0.1 * errors.max(), bridge=3), key=lambda run: errors[run[0] : run[1]].sum())
    is_local = errors[first:last].sum() > PLACED_SHARE * errors.sum() and last - first < len(errors) / 2
    if (not sliver or fit.added("tone").any()) and (finding := folded_from_above(fit)):
        return finding
    steady, unrelated = _noise_evidence(errors[seen], levels[seen])
    if power > fit.floor_power and (steady or (unrelated and not sliver)):
        return finding_of.noise(snr_db) if fit.signal_power else finding_of.noise_in_silence(power_db(power), snr_db)
    if sliver:
        return None
    what = f"a difference {wording.against_signal(snr_db) if fit.signal_power else f'at {power_db(power):.0f} dBFS'}"
    if not is_local:
        return finding_of.unexplained(f"{what}, all through the clip", -snr_db)
    # The place reaches as far as the error stays well over that of the rest.
    rest = 10 * np.median(errors[seen]) + fit.floor_power
    fine = max(cell // 16, 1)
    start, stop = (fine * edge for edge in best_stretch(np.log(cell_means(fit.residual**2, fine) / rest + 0.1)))
    if start > (first + 1) * cell or stop < (last - 1) * cell or stop - start > len(fit.residual) / 2:
        start, stop = first * cell, last * cell
    place = fit.clock.place(start, min(stop, len(fit.residual)))
    return finding_of.unexplained(f"{what}, mostly {place.during}", -snr_db, place)


def _noise_evidence(errors: Floats, levels: Floats) -> tuple[bool, bool]:
    """Whether the error is steady; and whether it is always there, not rising and falling with the signal."""
    low, middle, high = np.quantile(errors, [0.1, 0.5, 0.9])
    steady = bool(high < 2.5 * low and errors.mean() < 2 * middle)
    if len(errors) < 8 or low < 0.02 * middle or middle < 0.02 * errors.mean():
        return steady, False
    logs = [np.log(values + 1e-6 * values.mean() + TINY) for values in (errors, levels)]
    a, b = (values - values.mean() for values in logs)
    return steady, bool(a @ b < 0.3 * np.sqrt((a @ a) * (b @ b)))


def _bit_depth(fit: Fit, power: float) -> float | None:
    """The output lies on a grid, of about the step that its error implies."""
    stride = len(fit.observed) // 5000 | 1
    without_tone = fit.observed - fit.added("tone")
    observed, plain, expected = (z[::stride][fit.trusted[::stride]] for z in (fit.observed, without_tone, fit.expected))
    spacings = np.diff(np.unique(observed))
    steps = [float(np.median(spacings))] if len(spacings) else []
    steps += [scale * 2.0**-bits for bits in range(1, 15) for scale in (1, abs(fit.gain) or 1)]
    for step in dict.fromkeys(steps):
        if step > 1.5 * PCM16_STEP * min(abs(fit.gain), 1) and step**2 / 100 < power < step**2:
            misses = [
                _off_grid(samples, step) for samples in ([observed, plain] if fit.added("tone").any() else [observed])
            ]
            if min(misses) < 0.3 and min(misses) < 0.3 * _off_grid(expected, step):
                depths = [1 - np.log2(step / scale) for scale in (1, abs(fit.gain) or 1)]
                depth = float(min(depths, key=lambda bits: abs(bits - round(bits)) > 0.1))
                return round(depth) if abs(depth - round(depth)) < 0.2 else round(depth, 1)
    return None


def _off_grid(samples: Floats, step: float) -> float:
    """0 for samples that lie on a grid with this step, and about 1 for samples that ignore it."""
    return float(1 - abs(np.exp(2j * np.pi * samples / step).mean()))
