"""Levels in dB as text: one or two base64 digits for each, counted down from the highest."""

from __future__ import annotations

import math
import string

import numpy as np

from ..dsp.arrays import Array

DIGITS = np.frombuffer((string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/").encode(), np.uint8)
_VALUES = np.full(256, -1)
_VALUES[DIGITS] = np.arange(64)
SILENT_POWER = 1e-30


def decibels(power: Array) -> Array:
    return (10 * np.log10(power + SILENT_POWER)).astype(np.float32)


def powers(levels_db: Array) -> Array:
    return 10 ** (levels_db.astype(np.float64) / 10)


def encode(levels_db: Array, step_db: float, digits: int) -> str:
    """`top:step:digits`. A level that lies too far down is stored as the lowest that fits."""
    top = round(float(levels_db.max()), 2)
    steps = np.minimum(np.round((top - levels_db.ravel()) / step_db), 64**digits - 1).astype(int)
    places = steps[:, None] >> 6 * np.arange(digits)[::-1] & 63
    return f"{top:.2f}:{step_db:g}:{DIGITS[places].tobytes().decode()}"


def decode(text: str, digits: int, shape: tuple[int, ...]) -> Array:
    top, step, data = text.split(":")
    places = _VALUES[np.frombuffer(data.encode("ascii"), np.uint8)]
    if (
        len(places) != digits * math.prod(shape)
        or (places < 0).any()
        or not 0 < float(step) < 10
        or not abs(float(top)) < 999
    ):
        raise ValueError("a list of levels is damaged")
    steps = places.reshape(-1, digits) @ 64 ** np.arange(digits)[::-1]
    return (float(top) - float(step) * steps).astype(np.float32).reshape(shape)
