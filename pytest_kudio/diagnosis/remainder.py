"""What is left once every other cause is undone: coarse steps, noise, a changing level, or no name."""

from __future__ import annotations

import numpy as np

from ..audio.spectra import cell_means, runs
from ..audio.track import PCM16_STEP, Floats, amplitude_db, power_db
from ..findings import Finding
from .fit import Fit

CELL_SECONDS = 0.04


def remainder(fit: Fit, explained_energy: float, after_blocks: bool) -> Finding | None:
    cell = min(max(256, fit.clock.samples(CELL_SECONDS)), max(len(fit.residual) // 4, 1))
    shares = cell_means(fit.trusted, cell)
    errors, levels = (
        cell_means(x**2, cell) / np.maximum(shares, 1e-9) for x in (fit.residual, fit.expected * fit.trusted)
    )
    above = (errors > 1.6 * fit.rounding_power + 3e-7 * levels) & (shares > 0.1)
    if not above.any():
        return None
    power = fit.mean_power(fit.residual)
    snr_db = power_db(fit.signal_power) - power_db(power)
    if bits := _bit_depth(fit, power):
        return Finding("quantisation", f"quantised to {bits:.3g} bits (SNR {snr_db:.1f} dB)", value=bits)
    # No fit is perfect: a sliver of a large cause is not a second cause, unless it is plainly noise.
    sliver = power * np.count_nonzero(fit.trusted) < (0.5 if after_blocks else 0.01) * explained_energy
    sliver |= not fit.is_exact and snr_db > 45
    steady, unrelated = _noise_evidence(errors[shares > 0.1], levels[shares > 0.1])
    if power > fit.rounding_power and (steady or (unrelated and not sliver)):
        message = f"added noise at {snr_db:.1f} dB SNR" if fit.signal_power else f"noise at {power_db(power):.0f} dBFS"
        return Finding("noise", message, value=snr_db)
    if sliver:
        return None
    first, last = max(runs(errors > 0.1 * errors.max(), bridge=3), key=lambda run: errors[run[0] : run[1]].sum())
    start, stop = first * cell, min(last * cell, len(fit.residual))
    if finding := _changing_level(fit):
        return finding
    local = errors[first:last].sum() > 0.7 * errors.sum() and last - first < 0.5 * len(errors)
    level = (
        f"{abs(snr_db):.1f} dB {'below' if snr_db > 0 else 'above'} the signal"
        if fit.signal_power
        else f"at {power_db(power):.0f} dBFS"
    )
    if not local:
        return Finding("unexplained", f"a difference {level}, all through the clip", value=-snr_db)
    message = f"a difference {level}, mostly from {fit.clock.moment(start)} to {fit.clock.moment(stop)}"
    return fit.clock.local("unexplained", message, start, stop, -snr_db)


def _noise_evidence(errors: Floats, levels: Floats) -> tuple[bool, bool]:
    """Whether the error is steady; and whether it is always there, not rising and falling with the signal."""
    low, middle, high = np.quantile(errors, [0.1, 0.5, 0.9])
    steady = bool(high < 2.5 * low and errors.mean() < 2 * middle)
    if len(errors) < 8 or low < 0.02 * middle or middle < 0.02 * errors.mean():
        return steady, False
    logs = [np.log(values + 1e-6 * values.mean() + 1e-300) for values in (errors, levels)]
    a, b = (values - values.mean() for values in logs)
    return steady, bool(a @ b < 0.3 * np.sqrt((a @ a) * (b @ b)))


def _bit_depth(fit: Fit, power: float) -> float | None:
    """The output lies on a grid, of about the step that its error implies."""
    stride = max(1, len(fit.observed) // 50000)
    observed = fit.observed[::stride][fit.trusted[::stride]]
    tone = fit.added("tone")
    spacings = np.diff(np.unique(observed))
    steps = [float(np.median(spacings))] if len(spacings) else []
    steps += [scale * 2.0**-bits for bits in range(1, 15) for scale in (1, fit.gain)]
    for step in steps:
        if not (step > 1.5 * PCM16_STEP * min(fit.gain, 1) and step**2 / 100 < power < step**2):
            continue
        for samples in (observed, (fit.observed - tone)[::stride][fit.trusted[::stride]]):
            on_grid = abs(np.exp(2j * np.pi * samples / step).mean())
            by_chance = abs(np.exp(2j * np.pi * fit.expected[::stride][fit.trusted[::stride]] / step).mean())
            if 1 - on_grid < 0.3 * (1 - by_chance):
                depths = [1 - np.log2(step / scale) for scale in (1, fit.gain)]
                depth = float(min(depths, key=lambda bits: abs(bits - round(bits)) > 0.1))
                return round(depth) if abs(depth - round(depth)) < 0.2 else round(depth, 1)
    return None


def _changing_level(fit: Fit) -> Finding | None:
    """A fade or a step in gain, where the output is otherwise the model."""
    cell = max(32, fit.clock.samples(0.002))
    model = fit.expected * fit.trusted
    energy, matched = cell_means(model**2, cell), cell_means(model * fit.residual, cell)
    gains = 1 + matched / (energy + 1e-300)
    if (matched * (gains - 1)).sum() < 0.97 * cell_means(fit.residual**2, cell).sum():
        return None
    # Against the reference's own level, which the overall gain was fitted around.
    loud = np.flatnonzero(energy > 1e-3 * energy.mean())
    levels = np.abs(gains[loud]) * fit.gain
    low, high = (amplitude_db(float(level)) for level in (max(levels.min(), 1e-3), levels.max()))
    changed = loud[np.abs(levels - 1) > 0.1 * np.abs(levels - 1).max()]
    start, stop = int(changed[0]) * cell, min(int(changed[-1] + 1) * cell, len(model))
    when = f"from {fit.clock.moment(start)} to {fit.clock.moment(stop)}"
    message = f"level changes over time, between {low:+.1f} and {high:+.1f} dB, {when}"
    return fit.clock.local("gain", message, start, stop, max(low, high, key=abs))
