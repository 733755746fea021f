"""Steady tones that the reference does not have: hum, whine, a leaking clock."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...dsp.arrays import Array, Floats, moving_mean, squared
from ...dsp.decibels import amplitude_db
from ...dsp.frames import fast_length
from ...findings import Finding
from ..fitting.fit import Effect, Fit

MOST_TONES = 4
PROMINENCE = 60.0  # over the neighbouring bins' median; noise reaches 25
PARTS = 8  # of the clip, in each of which a tone has the same level and phase
LEAST_SHARE = 0.05  # a steady line is evidence in itself, so it may be far under the rest


def tones(fit: Fit) -> Effect | None:
    left, length = fit.residual, len(fit.residual)
    if length < 1024:
        return None
    size = fast_length(length)
    power = squared(np.fft.rfft(left * np.hanning(length), size))
    power[: 3 + round(size * 10 / (fit.clock.samples(1)))] = 0
    around = np.repeat(np.median(np.resize(power, (len(power) // 64 + 1, 64)), axis=1), 64)[: len(power)]
    power[power < PROMINENCE * around] = 0
    adds, found = np.zeros(length), []
    for _ in range(MOST_TONES):
        peak = int(np.argmax(power))
        if power[peak] == 0:
            break
        power[max(peak - 8, 0) : peak + 9] = 0
        if tone := _fit_tone(left, fit.trusted, peak / size):
            frequency, amplitude, samples = tone
            if amplitude**2 / 2 > fit.floor_power and not _is_in_model(fit, frequency, amplitude):
                adds += samples
                left = left - samples * fit.trusted
                found.append((frequency, amplitude))
    if not found:
        return None
    sr = fit.clock.sr
    names = wording.listed(
        [f"{frequency * sr:.0f} Hz" if sr else wording.frequency(frequency, sr) for frequency, _ in found]
    )
    message = f"added tone at {names} ({amplitude_db(found[0][1]):.0f} dBFS)"
    finding = Finding("tone", message, value=found[0][0] * (sr or 1))
    return Effect((finding,), adds, 3 * len(found), approximate=True, least_share=LEAST_SHARE)


def _carrier(frequency: float, length: int) -> Array:
    # An outer product of two short tables costs far less than an exponential of every sample.
    rows, columns = np.arange(0, length + 1024, 1024), np.arange(1024)
    return np.outer(np.exp(2j * np.pi * frequency * rows), np.exp(2j * np.pi * frequency * columns)).ravel()[:length]


def _parts(samples: Floats, trusted: Array, frequency: float) -> tuple[Array, Floats]:
    """The tone's complex amplitude in each part of the clip, and where those parts lie."""
    cell = len(samples) // PARTS
    window = np.hanning(cell) * trusted[: cell * PARTS].reshape(PARTS, cell)
    mixed = (samples * _carrier(-frequency, len(samples)))[: cell * PARTS].reshape(PARTS, cell)
    weights = window.sum(axis=1)
    kept = weights > 0.1 * cell
    centres = (window @ np.arange(cell))[kept] / weights[kept] + cell * np.flatnonzero(kept)
    return 2 * (mixed * window).sum(axis=1)[kept] / weights[kept], centres


def _fit_tone(residual: Floats, trusted: Array, frequency: float) -> tuple[float, float, Floats] | None:
    amplitudes, centres = _parts(residual, trusted, frequency)
    if len(amplitudes) < 3:
        return None
    turns = np.angle(amplitudes[1:] * amplitudes[:-1].conj()) / np.diff(centres)
    levels = np.abs(amplitudes)
    level = float(np.median(levels))
    slope = np.polyfit(centres, np.unwrap(np.angle(amplitudes)), 1)[0]
    steadied = amplitudes * np.exp(-1j * slope * centres)
    if np.abs(steadied - steadied.mean()).max() < 0.3 * level:
        frequency += float(slope) / (2 * np.pi)
        return (
            frequency,
            float(abs(steadied.mean())),
            (steadied.mean() * _carrier(frequency, len(residual))).real,
        )
    if np.count_nonzero(np.abs(levels - level) > 0.1 * level) > 2 or len(levels) < 6:
        return None
    # A steady level with a jump in phase, as a splice or a gap leaves it: follow the phase.
    frequency += float(np.median(turns)) / (2 * np.pi)
    carrier, width = _carrier(frequency, len(residual)), len(residual) // (4 * PARTS)
    mixed, weights = 2 * residual * carrier.conj(), moving_mean(trusted, width) + 1e-3
    envelope = (moving_mean(mixed.real, width) + 1j * moving_mean(mixed.imag, width)) / weights
    return frequency, level, (envelope * carrier).real


def _is_in_model(fit: Fit, frequency: float, amplitude: float) -> bool:
    """A change to the reference's own steady tone is a gain or a filter."""
    own = _fit_tone(fit.gain * fit.model * fit.trusted, fit.trusted, frequency)
    return own is not None and own[1] > 0.5 * amplitude
