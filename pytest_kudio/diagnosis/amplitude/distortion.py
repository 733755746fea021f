"""An output that is a smooth curve of its input."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import dot
from ...dsp.decibels import amplitude_db, power_db
from ..fitting.fit import Effect, Fit
from .clipping import blurred_clipping
from .curves import fit_curve
from .envelope import KNOT_PARAMETERS, curve_effect

SHAPE_KNOTS = 48  # The curve has this many on each side of zero, closer together near it.
CLEARLY_SMOOTH = 0.5  # Resampling rounds off clipping too, so a curve must leave less than this share of its error.
FEWEST_SHAPED = 16  # Any change to one impulse is a curve too, so this many samples must share its energy.
FEWEST_LEVELS = 512  # An output with fewer values than this, and than its input, is quantised.


def waveshape(fit: Fit) -> Effect | None:
    """Distortion, or clipping whose top is no longer flat, unless the curve is clearly better than that."""
    hard, smooth = blurred_clipping(fit), _distortion(fit)
    if hard and smooth and fit.merit(smooth) > 0:
        lefts = [fit.mean_power(fit.residual - effect.adds * fit.trusted) for effect in (smooth, hard)]
        return smooth if lefts[0] < CLEARLY_SMOOTH * lefts[1] else hard
    return hard or smooth


def _distortion(fit: Fit) -> Effect | None:
    x = fit.signal
    if not x.any():
        return None
    position = SHAPE_KNOTS * (1 + np.sign(x) * np.sqrt(np.abs(x) / np.abs(x).max()))
    curve = fit_curve(position, fit.trusted.astype(float), fit.residual) * fit.trusted
    if _is_staircase(fit) or dot(curve, curve) ** 2 < FEWEST_SHAPED * dot(curve**2, curve**2):
        return None
    slope = 1 + dot(curve, x) / dot(x, x)
    below_db = power_db(slope**2 * dot(x, x) / len(x)) - power_db(float(np.var(x + curve - slope * x)))
    gain_db = amplitude_db(fit.gain * slope)
    finding = finding_of.distortion(below_db, f"a smooth nonlinearity, at a gain of {gain_db:+.1f} dB")
    return curve_effect(fit, finding, curve, 2 * SHAPE_KNOTS * KNOT_PARAMETERS)


def _is_staircase(fit: Fit) -> bool:
    stride = len(fit.model) // (8 * FEWEST_LEVELS) | 1
    levels = np.unique(fit.observed[::stride])
    is_coarse = len(levels) < 3 or np.diff(levels).min() > np.ptp(levels) / FEWEST_LEVELS
    return bool(is_coarse and 2 * len(levels) < len(np.unique(fit.model[::stride])))
