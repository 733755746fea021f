"""An output that is a smooth curve of its input."""

from __future__ import annotations

import numpy as np

from ...dsp.arrays import dot
from ...dsp.decibels import amplitude_db, power_db
from ...findings import Finding
from ..fitting.fit import Effect, Fit
from .clipping import blurred_clipping
from .curves import fit_curve
from .envelope import KNOT_PARAMETERS, MOST
from .level import against_signal

KNOTS = 48  # on each side of zero, closer together near it
CLEARLY_SMOOTH = 0.5  # what the curve leaves, against what clipping does; resampling rounds off a clipped corner too
FEWEST_SAMPLES = 16  # that share the curve's energy; any change to one impulse is a curve too
FEWEST_LEVELS = 512  # an output with fewer values than this, and than its input, is a staircase: quantisation


def waveshape(fit: Fit) -> Effect | None:
    """Distortion, or clipping whose top is no longer flat, unless the curve is clearly better than that."""
    hard, smooth = blurred_clipping(fit), _distortion(fit)
    if hard and smooth:
        lefts = [fit.mean_power(fit.residual - effect.adds * fit.trusted) for effect in (smooth, hard)]
        return smooth if lefts[0] < CLEARLY_SMOOTH * lefts[1] else hard
    return hard or smooth


def _distortion(fit: Fit) -> Effect | None:
    x = fit.signal
    if not x.any():
        return None
    position = KNOTS * (1 + np.sign(x) * np.sqrt(np.abs(x) / np.abs(x).max()))
    curve = fit_curve(position, fit.trusted.astype(float), fit.residual) * fit.trusted
    if fit.share_explained(curve) < MOST or _is_staircase(fit):
        return None
    if dot(curve, curve) ** 2 < FEWEST_SAMPLES * dot(curve**2, curve**2):
        return None
    slope = 1 + dot(curve, x) / dot(x, x)
    below_db = power_db(slope**2 * dot(x, x) / len(x)) - power_db(float(np.var(x + curve - slope * x)))
    gain_db = amplitude_db(fit.gain * slope)
    message = f"distortion {against_signal(below_db)}: a smooth nonlinearity, at a gain of {gain_db:+.1f} dB"
    finding = Finding("distortion", message, value=below_db)
    return Effect((finding,), curve, 2 * KNOTS * KNOT_PARAMETERS, gain=fit.gain, includes_gain=True, approximate=True)


def _is_staircase(fit: Fit) -> bool:
    stride = len(fit.model) // (8 * FEWEST_LEVELS) | 1
    levels = np.unique(fit.observed[::stride])
    is_coarse = len(levels) < 3 or np.diff(levels).min() > np.ptp(levels) / FEWEST_LEVELS
    return bool(is_coarse and 2 * len(levels) < len(np.unique(fit.model[::stride])))
