"""Decibels, from powers and amplitudes and back."""

from __future__ import annotations

import math

import numpy as np

from .arrays import TINY, Array, Floats


def power_db(power: float) -> float:
    return 10 * math.log10(max(power, TINY))


def amplitude_db(amplitude: float) -> float:
    return 2 * power_db(abs(amplitude))


def powers_db(powers: Array, floor: float | Array = TINY) -> Array:
    """`power_db` of each item. Powers under `floor` count as `floor`, which must fit their number type."""
    return 10 * np.log10(np.maximum(powers, floor))


def amplitudes_db(amplitudes: Array) -> Array:
    return 2 * powers_db(np.abs(amplitudes))


def powers_of(levels_db: Array) -> Floats:
    return 10 ** (levels_db.astype(np.float64) / 10)
