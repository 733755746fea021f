"""Steady tones that the reference does not have: hum, whine, a leaking clock.

A tone is a line that stands out of a spectrum. Where the pair shares a waveform, it is looked for in the residual, and
fitted so that it can be undone. Where it does not, it is looked for in the output's quiet frames.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ... import finding_of
from ...alignment.envelopes import power_spectra
from ...audio.track import Track
from ...dsp.arrays import Array, Floats, moving_mean, squared
from ...dsp.decibels import power_db
from ...dsp.frames import NOMINAL_RATE, fast_length, frames_of, power_of_two
from ...dsp.peaks import prominence
from ...findings import Finding
from ..fitting.evidence import CHANCE_PROMINENCE, MOST_COMPONENTS
from ..fitting.fit import STEADY_ODDS, STEADY_PARTS, Effect, Fit

QUIET_PROMINENCE = 20.0  # In the quiet spectrum of a few frames, noise reaches 8.
TONE_FRAME_SECONDS = 0.25  # Frames this long tell 50 Hz from 60.
MOST_TONE_FRAMES = 128
NEW_PROMINENCE_TIMES = 10.0  # A reverb makes a partial of the reference stand out by less than this.
TONE_QUIET_SHARE = 0.3  # A steady tone keeps this share of its usual power in its quiet frames.
FAINTEST_SHARE = 1e-6  # An added sound with a smaller share of the signal's power is not worth a finding.


class AddedTone(NamedTuple):
    frequency: float  # It is in cycles per sample.
    power: float


def tone_findings(added: list[AddedTone], sr: int | None) -> list[Finding]:
    """One finding for all of the tones, which come with the strongest first."""
    frequencies = [tone.frequency for tone in added]
    return [finding_of.tone(frequencies, sr, f"{power_db(2 * added[0].power):.0f} dBFS")] if added else []


def tones(fit: Fit) -> Effect | None:
    """The tones in the residual of a pair that shares a waveform."""
    left, length = fit.residual, len(fit.residual)
    if length < 1024:
        return None
    size = fast_length(length)
    power = squared(np.fft.rfft(left * np.hanning(length), size))
    power[: 3 + round(size * 10 / fit.clock.samples(1))] = 0  # Under 10 Hz lies a drifting offset, and no tone.
    power[prominence(power, 64, hop=64) < CHANCE_PROMINENCE] = 0
    adds, found = np.zeros(length), []
    for _ in range(MOST_COMPONENTS):
        peak = int(np.argmax(power))
        if power[peak] == 0:
            break
        power[max(peak - 8, 0) : peak + 9] = 0
        if tone := _fit_tone(left, fit.trusted, peak / size):
            frequency, amplitude, samples = tone
            if amplitude**2 / 2 > fit.floor_power and not _is_in_model(fit, frequency, amplitude):
                adds += samples
                left = left - samples * fit.trusted
                found.append(AddedTone(frequency, amplitude**2 / 2))
    if not found:
        return None
    # Where the reference has a partial, any processor's error is a line too, so there a tone has to be most of it.
    is_masked = np.mean(squared(_parts(fit.signal, fit.trusted, found[0].frequency)[0])) > 2 * found[0].power
    findings, odds = tuple(tone_findings(found, fit.clock.sr)), 1 if is_masked else STEADY_ODDS
    return Effect(findings, adds, 3 * len(found), approximate=True, odds=odds, provisional=True)


def _carrier(frequency: float, length: int) -> Array:
    # An outer product of two short tables costs far less than an exponential of every sample.
    rows, columns = np.arange(0, length + 1024, 1024), np.arange(1024)
    return np.outer(np.exp(2j * np.pi * frequency * rows), np.exp(2j * np.pi * frequency * columns)).ravel()[:length]


def _parts(samples: Floats, trusted: Array, frequency: float) -> tuple[Array, Floats]:
    """The tone's complex amplitude in each part of the clip, and where those parts lie."""
    cell = len(samples) // STEADY_PARTS
    window = np.hanning(cell) * trusted[: cell * STEADY_PARTS].reshape(STEADY_PARTS, cell)
    mixed = (samples * _carrier(-frequency, len(samples)))[: cell * STEADY_PARTS].reshape(STEADY_PARTS, cell)
    weights = window.sum(axis=1)
    kept = weights > 0.1 * cell
    centres = (window @ np.arange(cell))[kept] / weights[kept] + cell * np.flatnonzero(kept)
    return 2 * (mixed * window).sum(axis=1)[kept] / weights[kept], centres


def _fit_tone(residual: Floats, trusted: Array, frequency: float) -> tuple[float, float, Floats] | None:
    """The exact frequency, the amplitude and the samples of a steady tone near `frequency`, if there is one."""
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
    # The level is steady but the phase jumps, as after a splice or a gap, so the fit follows the phase.
    frequency += float(np.median(turns)) / (2 * np.pi)
    carrier, width = _carrier(frequency, len(residual)), len(residual) // (4 * STEADY_PARTS)
    mixed, weights = 2 * residual * carrier.conj(), moving_mean(trusted, width) + 1e-3
    envelope = (moving_mean(mixed.real, width) + 1j * moving_mean(mixed.imag, width)) / weights
    return frequency, level, (envelope * carrier).real


def _is_in_model(fit: Fit, frequency: float, amplitude: float) -> bool:
    """A change to the reference's own steady tone is a gain or a filter."""
    own = _fit_tone(fit.gain * fit.model * fit.trusted, fit.trusted, frequency)
    return own is not None and own[1] > 0.5 * amplitude


def quiet_tones(reference: Track, processed: Track, sr: int | None) -> list[AddedTone]:
    """The tones in the output's quiet frames that the reference's lack, with the strongest first."""
    shortest = min(len(reference), len(processed))
    size = min(power_of_two(TONE_FRAME_SECONDS * (sr or NOMINAL_RATE)), power_of_two(shortest / 8))
    if size < 256:
        return []
    (before, usual_before), (now, usual) = (_quiet_and_usual(track, size) for track in (reference, processed))
    standing, standing_before = prominence(now, 33), _highest_of(prominence(before, 33), 5)
    # A partial of the reference that fades or beats is no line in its quiet spectrum, but its usual level shows it.
    known = processed.variance / reference.variance * _highest_of(usual_before, 3)
    is_new = standing > NEW_PROMINENCE_TIMES * standing_before
    is_new &= now > np.minimum(standing_before, NEW_PROMINENCE_TIMES) * known / 4
    is_line = (standing > QUIET_PROMINENCE) & (now == _highest_of(now, 5)) & (now > TONE_QUIET_SHARE * usual)
    found = []
    for peak in 2 + np.flatnonzero((is_line & is_new & (now > FAINTEST_SHARE * processed.variance))[2:-2]):
        lobe = now[peak - 2 : peak + 3]
        found.append(AddedTone(float(peak + lobe @ np.arange(-2, 3) / lobe.sum()) / size, float(lobe.sum())))
    return sorted(found, key=lambda tone: -tone.power)


def _quiet_and_usual(track: Track, size: int) -> Floats:
    """Each bin's power in its quiet frames, and in its usual ones."""
    spectra = power_spectra(track.centred(), size, max(size // 2, len(track) // MOST_TONE_FRAMES))
    return np.quantile(np.concatenate(list(spectra)), (0.2, 0.7), axis=0) + 1e-14 * track.variance


def _highest_of(values: Floats, width: int) -> Floats:
    return frames_of(np.pad(values, width // 2, mode="reflect"), width, 1).max(axis=-1)
