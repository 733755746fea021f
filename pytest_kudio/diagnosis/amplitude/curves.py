"""Least-squares curves: a gain along time, along a cycle, or an output against its input."""

from __future__ import annotations

import numpy as np

from ...dsp.arrays import TINY, Floats

STIFFNESS = 1e-6  # This share of the mean weight keeps the curve straight where there is no signal to fit.


def fit_curve(position: Floats, carrier: Floats, target: Floats) -> Floats:
    """The curve f, straight between whole positions, for which f(position) * carrier is nearest to `target`.

    Returns f at each position. Positions start at 0.
    """
    index = position.astype(np.intp)
    knots, right = int(index.max()) + 2, (position - index) * carrier
    left = carrier - right

    def summed(values: Floats, shift: int = 0) -> Floats:
        return np.roll(np.bincount(index, values, knots), shift)

    diagonal = summed(left * left) + summed(right * right, 1)
    stiffness = STIFFNESS * diagonal.mean() + TINY
    values = _solve_tridiagonal(
        diagonal + 2 * stiffness, summed(left * right) - stiffness, summed(left * target) + summed(right * target, 1)
    )
    return values[index] + (position - index) * np.diff(values)[index]


def _solve_tridiagonal(diagonal: Floats, beside: Floats, sums: Floats) -> Floats:
    """Thomas's algorithm, because scipy.linalg takes longer to import than a diagnosis takes."""
    d, e, x = diagonal.tolist(), beside.tolist(), [*sums.tolist(), 0.0]
    for k in range(1, len(d)):
        factor = e[k - 1] / d[k - 1]
        d[k] -= factor * e[k - 1]
        x[k] -= factor * x[k - 1]
    for k in reversed(range(len(d))):
        x[k] = (x[k] - e[k] * x[k + 1]) / d[k]
    return np.array(x[:-1])
