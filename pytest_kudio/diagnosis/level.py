"""Gain and DC offset."""

from __future__ import annotations

import numpy as np

from ..audio.spectra import cell_means
from ..audio.track import amplitude_db, dot
from ..findings import Finding
from .fit import Effect, Fit

SMALLEST_GAIN_DB = 0.005
INTEGER_SCALES = {7: "8-bit", 15: "16-bit", 16: "16-bit", 23: "24-bit", 31: "32-bit"}


def gain_finding(gain: float) -> Finding:
    level_db = amplitude_db(gain)
    message = f"level is {abs(level_db):.2f} dB {'higher' if level_db > 0 else 'lower'} (a factor of {gain:.5g})"
    bits = round(level_db / amplitude_db(2))
    if abs(bits) in INTEGER_SCALES and abs(level_db - amplitude_db(2.0**bits)) < (0.08 if abs(bits) == 7 else 1):
        message += f": an integer/float mix-up, at the scale of {INTEGER_SCALES[abs(bits)]} PCM (2**{bits})"
    return Finding("gain", message, value=level_db)


def first_gain(fit: Fit) -> float:
    """A median over time, as a start that silence and clicks cannot pull."""
    model = (fit.model - fit.model.mean()) * fit.trusted
    cell = fit.clock.samples(0.02)
    energy, matched = (
        cell_means(model**2, cell),
        cell_means(model * (fit.observed - np.median(fit.observed[::7])), cell),
    )
    loud = (energy > 0.1 * energy.mean()) & (np.abs(matched) > 0.01 * np.abs(matched).mean())
    return float(np.median(matched[loud] / energy[loud])) if loud.any() else 1.0


def dc_offset(fit: Fit) -> Effect | None:
    offset = float(fit.residual.sum()) / max(int(np.count_nonzero(fit.trusted)), 1)
    # Rumble has a mean too, but not the same one in every part of the clip.
    cell = max(len(fit.residual) // 8, 1)
    shares = cell_means(fit.trusted, cell)[:8]
    parts = cell_means(fit.residual, cell)[:8][shares > 0.2] / shares[shares > 0.2]
    steady = len(parts) > 0 and abs(offset) > 3 * parts.std()
    named = steady and offset**2 > 2 * fit.rounding_power
    findings = (Finding("dc_offset", f"DC offset of {offset:+.3g}", value=offset),) if named else ()
    return Effect(findings, adds=np.full(len(fit.model), offset))


def least_squares_gain(fit: Fit) -> float:
    model = fit.model * fit.trusted
    model = model - model.sum() / max(int(np.count_nonzero(fit.trusted)), 1) * fit.trusted
    return 1 + dot(fit.residual, model) / max(dot(model, model), 1e-300)
