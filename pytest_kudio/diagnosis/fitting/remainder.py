"""What is left once every other cause is undone: coarse steps, aliasing, noise, or no name."""

from __future__ import annotations

import numpy as np

from ... import finding_of, wording
from ...alignment.fits import MISFIT_FRAME_SECONDS
from ...audio.rounding import FLOAT16_SHARE
from ...audio.track import PCM16_STEP
from ...clock import Place
from ...dsp.arrays import Floats, best_stretch, cell_means, runs
from ...dsp.decibels import power_db
from ...findings import Finding
from ..spectral.aliasing import folded_from_above
from .description import described
from .fit import ROUNDING_SCATTER, Fit
from .healthy import is_added_noise

PLACED_SHARE = 0.7  # An error has a place if this share of it lies within half of the clip.


def has_remainder(fit: Fit) -> bool:
    """Whether the error anywhere is more than rounding."""
    shares, errors, levels = _cells(fit, fit.trusted, fit.residual**2, fit.expected**2 * fit.trusted)
    rounding = ROUNDING_SCATTER * fit.rounding_power * shares + 3 * FLOAT16_SHARE * levels
    return bool(np.any((shares > 0.1) & (errors > rounding)))


def named_remainder(fit: Fit) -> Finding | None:
    """The causes that cannot be fitted sample by sample, and are known by what the error is like."""
    power = fit.mean_power(fit.residual)
    snr_db = power_db(fit.signal_power) - power_db(power)
    if bits := _bit_depth(fit, power):
        return finding_of.quantisation(bits, snr_db)
    if finding := folded_from_above(fit):
        return finding
    place = _place(fit)
    span = slice(int(place.start), int(place.stop)) if place else fit.worst_span()
    if power < fit.floor_power or not is_added_noise(fit, span):
        return None
    if not fit.signal_power:
        return finding_of.noise_in_silence(power_db(power), snr_db)
    return finding_of.noise(power_db(fit.signal_power / np.mean(fit.residual[span] ** 2)) if place else snr_db, place)


def unexplained(fit: Fit, error: Floats) -> Finding:
    """The description of `error`, which is all that the named causes leave."""
    now = fit.observed * fit.trusted
    power, signal_power = fit.mean_power(error), fit.mean_power(now - error)
    below_db, place = power_db(signal_power) - power_db(power), _place(fit)
    size = wording.against_signal(below_db) if fit.signal_power else f"at {power_db(power):.0f} dBFS"
    span = slice(int(place.start), int(place.stop)) if place else slice(None)
    where = f"mostly {place.during}" if place else "all through the clip"
    clauses = described((now - error)[span], now[span], fit.clock) if fit.signal_power else []
    return finding_of.unexplained("; ".join([f"a difference {size}, {where}", *clauses]), -below_db, place)


def _cells(fit: Fit, *values: Floats) -> list[Floats]:
    return [cell_means(each, _cell_samples(fit)) for each in values]


def _cell_samples(fit: Fit) -> int:
    return min(max(256, fit.clock.samples(MISFIT_FRAME_SECONDS)), max(len(fit.residual) // 4, 1))


def _place(fit: Fit) -> Place | None:
    """Where the error lies, unless it is spread over the clip."""
    shares, errors = _cells(fit, fit.trusted, fit.residual**2)
    cell, errors = _cell_samples(fit), errors / np.maximum(shares, 1e-9)
    first, last = max(runs(errors >= 0.1 * errors.max(), bridge=3), key=lambda run: errors[run[0] : run[1]].sum())
    if errors[first:last].sum() <= PLACED_SHARE * errors.sum() or last - first >= len(errors) / 2:
        return None
    # The place reaches as far as the error stays well over that of the rest.
    rest = 10 * np.median(errors[shares > 0.1]) + fit.floor_power
    fine = max(cell // 16, 1)
    start, stop = (fine * edge for edge in best_stretch(np.log(cell_means(fit.residual**2, fine) / rest + 0.1)))
    if start > (first + 1) * cell or stop < (last - 1) * cell or stop - start > len(fit.residual) / 2:
        start, stop = first * cell, last * cell
    return fit.clock.place(start, min(stop, len(fit.residual)))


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
