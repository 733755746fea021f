"""The linear response from the model to the output: a filter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ... import wording
from ...dsp.arrays import Array, Floats, cell_means, runs, squared
from ...dsp.correlation import convolve_centred
from ...dsp.decibels import amplitude_db
from ...dsp.frames import NOMINAL_RATE, fade, power_of_two, spectral_matrix
from ...findings import Finding
from ..amplitude.level import gain_finding
from ..fitting.fit import Effect, Fit
from ..linear import kernel_of

FLAT_DB = 0.1  # a response that stays this close to one level is a gain
RIPPLE_DB = 0.5  # a passband with no level stretch may lie this far from 0 dB by its own shape
STOPBAND_DB = -12.0  # a response that falls less is an equaliser, and has no cutoff
FILTER_SECONDS = 0.1  # resolves a rumble filter
FEWEST_FRAMES = 12  # a filter with more taps than this leaves room for would fit anything
FRAMES_PER_SIZE = 1.8  # independent Hann frames, at half overlap
EMPTY_BIN = 1e-10  # of the strongest: the window's own leakage
ALL_PASS_SHARE = 0.7  # of the error, for a filter that changes no level
SMALLEST_ALL_PASS = 1e-3  # of the signal's power: less is a hundredth of a sample's delay
PASSES = 3  # each refits what the last left, which removes the bias of the analysis window


@dataclass(frozen=True)
class Bands:
    """The response in third octaves, where the reference has enough signal to show it."""

    centres: Floats  # cycles per sample
    level_db: Floats
    error_db: Floats


def response(fit: Fit) -> Effect | None:
    size = min(power_of_two(fit.clock.samples(FILTER_SECONDS)), power_of_two(len(fit.model) / FEWEST_FRAMES))
    if size < 32 or not fit.model.any():
        return None
    model = fit.model - fit.model.mean()  # or the filter would take up an offset
    plain = fit.gain * model
    target = fit.residual + plain * fit.trusted
    # The cut ends ring differently in any two filters, so they do not count.
    weights = fit.trusted * fade(len(plain), size / 4)
    resumed = fit.states.get(response)
    spectrum, filtered = resumed if isinstance(resumed, tuple) else (np.full(size // 2 + 1, fit.gain + 0j), plain)
    for turn in range(PASSES - 1 if resumed else PASSES):
        matrix = spectral_matrix([model, _without_bursts((target - filtered) * weights, filtered, size)], size)
        power = matrix[0, 0].real
        power += EMPTY_BIN * power.max() + 1e-300
        noise = np.maximum(matrix[1, 1].real - squared(matrix[1, 0]) / power, 0) * size / len(plain) / FRAMES_PER_SIZE
        # Where noise leaves the response less sure than its own size, it stays near the plain gain.
        step = matrix[1, 0] / (power + PASSES * noise / (fit.gain**2 + 1e-300))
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
        findings.append(Finding("filter", message))
    is_level = np.count_nonzero(np.abs(bands.level_db - passband_db) + bands.error_db < FLAT_DB / 2) >= 5
    gain = 10 ** (passband_db / 20) if abs(passband_db) > (FLAT_DB if is_level or not shaped else RIPPLE_DB) else 1.0
    return Effect(
        tuple(findings), adds, 2, size, gain=gain, approximate=True, least_share=3, state=(spectrum, filtered)
    )


def through_filter(fit: Fit, samples: Floats, backwards: bool = False) -> Floats:
    """Through the fitted filter if there is one, without its gain."""
    if response not in fit.effects or not isinstance(state := fit.states[response], tuple):
        return samples
    return convolve_centred(samples, kernel_of((state[0].conj() if backwards else state[0]) / fit.gain))


def _without_bursts(error: Floats, level: Floats, size: int) -> Floats:
    """A short stretch of other sound must not pass for a filter."""
    cell = max(size // 8, 1)
    errors, levels = cell_means(error**2, cell), cell_means(level**2, cell)
    shares = errors / (levels + 0.01 * levels.mean() + 1e-300)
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
    visible = energy / np.diff(edges) > 1e-8 * power.max()
    levels = 10 * np.log10(output[visible] / energy[visible] + 1e-30)
    bands = Bands(np.sqrt(edges[:-1] * edges[1:])[visible] / size, levels, np.zeros(len(levels)))
    if len(levels) == 0:
        return []
    passband_db = _passband(bands)
    gains = [gain_finding(10 ** (passband_db / 20))] if abs(passband_db) > RIPPLE_DB else []
    return [_describe(bands, passband_db, sr), *gains]


def _bands(spectrum: Array, power: Floats, noise: Floats, fit: Fit, size: int) -> Bands:
    edges = _band_edges(size, fit.clock.sr, fit.bandwidth)
    if len(edges) < 2:
        return Bands(np.zeros(0), np.zeros(0), np.zeros(0))

    def summed(values: Array) -> Array:
        return np.add.reduceat(values[: edges[-1]], edges[:-1])

    energy, widths = summed(power) + 1e-300, np.diff(edges)
    # Noise lifts a measured magnitude, most of all in a stopband.
    gain = np.maximum(summed(squared(spectrum) * power - noise) / energy, 1e-12 * np.abs(spectrum).max() ** 2 + 1e-300)
    rounding = fit.rounding_power * size * 0.375  # in one bin, on the scale of `noise`
    error = np.sqrt((summed(noise) / widths + rounding) / energy)
    level, scatter = np.sqrt(gain), np.sqrt(2 * summed(noise**2)) / energy
    error += np.sqrt(gain + scatter) - level
    usual = np.sqrt(energy @ gain / energy.sum())
    visible = (error < 0.1 * np.maximum(level, usual)) & (energy / widths > 1e-8 * power.max())
    visible &= usual**2 * energy / widths > 10 * rounding * len(fit.model) / size
    level = np.maximum(level, error)
    centres = np.sqrt(edges[:-1] * edges[1:]) / size
    return Bands(centres[visible], 20 * np.log10(level[visible]), 20 * np.log10(1 + error / level)[visible])


def _is_shaped(bands: Bands, gain: float) -> bool:
    deviation = bands.level_db - amplitude_db(gain)
    # Judged on amplitudes, so that a stopband lost in noise still differs from the passband.
    error = (10 ** (bands.error_db / 20) - 1) * 10 ** (deviation / 20)
    return bool(np.any((np.abs(deviation) > FLAT_DB) & (np.abs(10 ** (deviation / 20) - 1) > 6 * error)))


def _passband(bands: Bands) -> float:
    """The level of the response's flat part: 0 dB if any part is there."""
    levels, slack = bands.level_db, np.minimum(2 * bands.error_db, 0.5)
    if len(levels) == 0:
        return 0.0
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


def _describe(bands: Bands, passband_db: float, sr: int | None) -> Finding:
    deviation, centres = bands.level_db - passband_db, bands.centres
    passing = np.flatnonzero(deviation > -3)
    cutoffs = {}
    if len(passing):
        for name, inner, outer, beyond in (
            ("high-pass", passing[0], passing[0] - 1, deviation[: passing[0]]),
            ("low-pass", passing[-1], passing[-1] + 1, deviation[passing[-1] + 1 :]),
        ):
            far = beyond[:2] if name == "high-pass" else beyond[-2:]
            shelf = len(beyond) > 3 and abs(far[0] - far[-1]) < 0.3 and far.min() > -30
            if len(beyond) and far.min() < STOPBAND_DB and not shelf:
                levels = 10 ** (deviation[[outer, inner]] / 10)
                cutoffs[name] = float(np.exp(np.interp(0.5, levels, np.log(centres[[outer, inner]]))))
    if cutoffs:
        message = " and ".join(f"{name} at about {wording.frequency(cutoff, sr)}" for name, cutoff in cutoffs.items())
        values = [cutoff * (sr or 1) for cutoff in cutoffs.values()]
        return Finding("filter", message, value=values[0] if len(values) == 1 else tuple(values))
    clear = np.abs(deviation) > np.maximum(0.4 * np.abs(deviation).max(), 3 * np.minimum(bands.error_db, 1))
    changes = []
    for sign in (1, -1):
        for start, stop in runs(clear & (sign * deviation > 0)):
            change = sign * float(np.abs(deviation[start:stop]).max())
            changes.append((centres[start] * 2 ** (-1 / 6), min(centres[stop - 1] * 2 ** (1 / 6), 0.5), change))
    changes = sorted(changes, key=lambda change: -abs(change[2]))[:3]
    parts = [
        f"{db:+.1f} dB at {wording.frequency(low, sr)} to {wording.frequency(high, sr)}" for low, high, db in changes
    ]
    value = tuple((float(low * (sr or 1)), float(high * (sr or 1)), db) for low, high, db in changes)
    return Finding("filter", "filtered: " + (", ".join(parts) or "the response is uneven"), value=value)
