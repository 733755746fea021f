"""The linear response from the model to the output: a filter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ... import finding_of
from ...dsp.arrays import TINY, Array, Floats, cell_means, squared
from ...dsp.correlation import convolve_centred, kernel_of
from ...dsp.decibels import amplitude_db, amplitudes_db, powers_db
from ...dsp.filter_shape import filter_shape
from ...dsp.frames import NOMINAL_RATE, fade, power_of_two, spectral_matrix
from ...findings import Finding
from ..fitting.evidence import CLEAR_ODDS
from ..fitting.fit import Effect, Fit

FLAT_DB = 0.1  # A response that stays this close to one level is only a gain.
RIPPLE_DB = 0.5  # A passband with no flat stretch may lie this far from 0 dB by its own shape.
FILTER_SECONDS = 0.1  # A filter this long resolves a rumble filter.
SAMPLES_PER_TAP = 12  # With fewer samples for each of its taps, a filter would fit anything.
FRAMES_PER_SIZE = 1.8  # Half-overlapping Hann frames are worth this many independent ones for each frame's length.
LEAKAGE_SHARE = 1e-10  # The window leaks this share of the strongest bin into every other.
VISIBLE_BAND_SHARE = 1e-8  # A band with less of the strongest bin's power shows nothing of the response.
ALL_PASS_SHARE = 0.7  # A filter that changes no level has to explain this share of the error.
SMALLEST_ALL_PASS = 1e-3  # A smaller share of the signal's power is only a hundredth of a sample's delay.
FILTER_PASSES = 3  # Each pass fits what the last one left, which removes the bias of the analysis window.


@dataclass(frozen=True)
class ThirdOctaves:
    """The response in those bands where the reference has enough signal to show it."""

    centres: Floats  # They are in cycles per sample.
    level_db: Floats
    error_db: Floats


def response(fit: Fit) -> Effect | None:
    """The filter that takes the model nearest to the output, if it is more than a gain."""
    size = min(power_of_two(fit.clock.samples(FILTER_SECONDS)), power_of_two(len(fit.model) / SAMPLES_PER_TAP))
    if size < 32 or not fit.model.any():
        return None
    model = fit.model - fit.model.mean()  # Otherwise the filter would absorb a DC offset.
    plain = fit.gain * model
    target = fit.residual + plain * fit.trusted
    # The cut ends ring differently in any two filters, so they do not count.
    weights = fit.trusted * fade(len(plain), size / 4)
    resumed = fit.states.get(response)
    spectrum, filtered = resumed if isinstance(resumed, tuple) else (np.full(size // 2 + 1, fit.gain + 0j), plain)
    for turn in range(FILTER_PASSES - 1 if resumed else FILTER_PASSES):
        matrix = spectral_matrix([model, _without_bursts((target - filtered) * weights, filtered, size)], size)
        power = matrix[0, 0].real
        power += LEAKAGE_SHARE * power.max() + TINY
        noise = np.maximum(matrix[1, 1].real - squared(matrix[1, 0]) / power, 0) * size / len(plain) / FRAMES_PER_SIZE
        # Where noise leaves the response less sure than its own size, it stays near the plain gain.
        step = matrix[1, 0] / (power + FILTER_PASSES * noise / (fit.gain**2 + TINY))
        spectrum = spectrum + step
        bands = _bands(spectrum, power, noise, fit, size)
        turns_phase = squared(step) @ power > ALL_PASS_SHARE * matrix[1, 1].real.sum()
        if not (turn or resumed or turns_phase or _is_shaped(bands, fit.gain)):
            return None
        filtered = convolve_centred(model, kernel_of(spectrum))
    passband_db, adds = _passband(bands), filtered - plain
    findings = []
    if shaped := _is_shaped(bands, 10 ** (passband_db / 20)):
        findings.append(_describe(bands, passband_db, fit.clock.sr))
    elif not fit.interpolated and fit.mean_power(adds * weights) > SMALLEST_ALL_PASS * fit.signal_power:
        message = "the phase changes with frequency, and the level does not: an all-pass filter"
        findings.append(finding_of.filter(message))
    is_level = np.count_nonzero(np.abs(bands.level_db - passband_db) + bands.error_db < FLAT_DB / 2) >= 5
    gain = 10 ** (passband_db / 20) if abs(passband_db) > (FLAT_DB if is_level or not shaped else RIPPLE_DB) else 1.0
    return Effect(
        tuple(findings),
        adds,
        2,
        size,
        gain=gain,
        approximate=True,
        odds=CLEAR_ODDS,
        provisional=True,
        state=(spectrum, filtered),
    )


def through_filter(fit: Fit, samples: Floats, backwards: bool = False) -> Floats:
    """Through the fitted filter if there is one, without its gain."""
    if response not in fit.effects or not isinstance(state := fit.states[response], tuple):
        return samples
    return convolve_centred(samples, kernel_of((state[0].conj() if backwards else state[0]) / fit.gain))


def _without_bursts(error: Floats, level: Floats, size: int) -> Floats:
    """The error with its short, loud stretches zeroed, so that a local fault does not pass for a filter."""
    cell = max(size // 8, 1)
    errors, levels = cell_means(error**2, cell), cell_means(level**2, cell)
    shares = errors / (levels + 0.01 * levels.mean() + TINY)
    bursts = shares > 100 * np.quantile(shares[levels >= 0.1 * levels.mean()], 0.85) + 1e-3
    return error * np.repeat(~bursts, cell)[: len(error)] if bursts.any() else error


def _band_edges(size: int, sr: int | None, bandwidth: float) -> Array:
    """Third octaves in bins, finer at the top."""
    lowest, top = max(2.0, 25 * size / (sr or NOMINAL_RATE)), int(min(bandwidth, 0.49) * size)
    return np.unique(np.round(top * 2 ** -np.r_[0, 1 / 12, 1 / 6, np.arange(1, 40) / 3]).clip(min=lowest).astype(int))


def describe_response(spectrum: Array, power: Floats, sr: int | None) -> list[Finding]:
    """For a response that is known exactly wherever the input has `power`."""
    size = 2 * (len(spectrum) - 1)
    edges = _band_edges(size, sr, 0.5)
    energy, output = (np.add.reduceat(values[: edges[-1]], edges[:-1]) for values in (power, squared(spectrum) * power))
    visible = energy / np.diff(edges) > VISIBLE_BAND_SHARE * power.max()
    levels = powers_db(output[visible] / energy[visible])
    bands = ThirdOctaves(np.sqrt(edges[:-1] * edges[1:])[visible] / size, levels, np.zeros(len(levels)))
    if len(levels) == 0:
        return []
    passband_db = _passband(bands)
    gains = [finding_of.gain(passband_db)] if abs(passband_db) > RIPPLE_DB else []
    return [_describe(bands, passband_db, sr), *gains]


def _bands(spectrum: Array, power: Floats, noise: Floats, fit: Fit, size: int) -> ThirdOctaves:
    edges = _band_edges(size, fit.clock.sr, fit.bandwidth)
    if len(edges) < 2:
        return ThirdOctaves(np.zeros(0), np.zeros(0), np.zeros(0))

    def summed(values: Array) -> Array:
        return np.add.reduceat(values[: edges[-1]], edges[:-1])

    energy, widths = summed(power) + TINY, np.diff(edges)
    # Noise lifts a measured magnitude, most of all in a stopband.
    gain = np.maximum(summed(squared(spectrum) * power - noise) / energy, 1e-12 * np.abs(spectrum).max() ** 2 + TINY)
    rounding = fit.rounding_power * size * 0.375  # This is in one bin, on the scale of `noise`.
    error = np.sqrt((summed(noise) / widths + rounding) / energy)
    level, scatter = np.sqrt(gain), np.sqrt(2 * summed(noise**2)) / energy
    error += np.sqrt(gain + scatter) - level
    usual = np.sqrt(energy @ gain / energy.sum())
    visible = (error < 0.1 * np.maximum(level, usual)) & (energy / widths > VISIBLE_BAND_SHARE * power.max())
    visible &= usual**2 * energy / widths > 10 * rounding * len(fit.model) / size
    level = np.maximum(level, error)
    centres = np.sqrt(edges[:-1] * edges[1:]) / size
    return ThirdOctaves(centres[visible], amplitudes_db(level[visible]), amplitudes_db(1 + error / level)[visible])


def _is_shaped(bands: ThirdOctaves, gain: float) -> bool:
    deviation = bands.level_db - amplitude_db(gain)
    # Amplitudes are compared, not decibels, so that a stopband lost in noise still differs from the passband.
    error = (10 ** (bands.error_db / 20) - 1) * 10 ** (deviation / 20)
    return bool(np.any((np.abs(deviation) > FLAT_DB) & (np.abs(10 ** (deviation / 20) - 1) > 6 * error)))


def _passband(bands: ThirdOctaves) -> float:
    """The level of the response's flat part: 0 dB if any part is there."""
    levels, slack = bands.level_db, np.minimum(2 * bands.error_db, 0.5)
    if len(levels) == 0:
        return 0.0
    # The plateau is the level that most of the loud bands share.
    company = (np.abs(levels[:, None] - levels) < 0.15 + slack) @ np.ones(len(levels)) * (levels > levels.max() - 20)
    plateau = float(np.median(levels[np.abs(levels - levels[np.argmax(company + 1e-3 * levels)]) < 0.15 + slack]))
    at_unity = np.abs(levels) < 0.3 + slack
    ends_at_unity = min(abs(levels[0]), abs(levels[-1]), abs(levels.max())) < 0.6
    # The skirt of a filter passes through 0 dB too, but does not stay there.
    stays = (
        at_unity.sum() >= 3
        or (ends_at_unity and abs(plateau - levels.max()) > 0.3 and plateau < 0)
        or abs(levels[[0, -1]]).min() < 0.15
    )
    return 0.0 if abs(plateau) > 0.5 and stays else plateau


def _describe(bands: ThirdOctaves, passband_db: float, sr: int | None) -> Finding:
    levels_db, centres = bands.level_db - passband_db, bands.centres
    is_moved = np.abs(levels_db) > np.maximum(0.4 * np.abs(levels_db).max(), 3 * np.minimum(bands.error_db, 1))
    edges = centres * 2 ** (-1 / 6), np.minimum(centres * 2 ** (1 / 6), 0.5)
    return finding_of.filter_of(filter_shape(levels_db, centres, edges, is_moved), sr)
