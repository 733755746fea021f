"""A plain gain."""

from __future__ import annotations

import numpy as np

from ...clock import Clock
from ...dsp.arrays import Array, Floats, cell_means
from ...dsp.decibels import amplitude_db
from ...findings import Finding

INTEGER_SCALES = {7: "8-bit", 15: "16-bit", 16: "16-bit", 23: "24-bit", 31: "32-bit"}
SCALE_SLACK_DB = 1.0  # a processor's own gain may come on top of a mix-up
BYTE_SLACK_DB = 0.08  # but 42 dB can also be meant, so only 127 and 128 count


def gain_finding(gain: float) -> Finding:
    level_db = amplitude_db(gain)
    message = f"level is {abs(level_db):.2f} dB {'higher' if level_db > 0 else 'lower'} (a factor of {gain:.5g})"
    bits = round(level_db / amplitude_db(2))
    slack_db = BYTE_SLACK_DB if abs(bits) == 7 else SCALE_SLACK_DB
    if abs(bits) in INTEGER_SCALES and abs(level_db - amplitude_db(2.0**bits)) < slack_db:
        message += f": an integer/float mix-up, at the scale of {INTEGER_SCALES[abs(bits)]} PCM (2**{bits})"
    return Finding("gain", message, value=level_db)


def first_gain(model: Floats, observed: Floats, known: Array, clock: Clock) -> tuple[float, float]:
    """The gain and the offset as medians over time: a start that silence and clicks cannot pull."""
    cell = clock.samples(0.02)
    centred = (model - model.mean()) * known
    energy = cell_means(centred**2, cell)
    matched = cell_means(centred * (observed - np.median(observed[::7])), cell)
    loud = (energy > 0.1 * energy.mean()) & (np.abs(matched) > 0.01 * np.abs(matched).mean())
    gain = float(np.median(matched[loud] / energy[loud])) if loud.any() else 1.0
    return gain, float(np.median(observed[::7] - gain * model[::7]))


def against_signal(below_db: float) -> str:
    return f"{abs(below_db):.1f} dB {'below' if below_db > 0 else 'above'} the signal"
