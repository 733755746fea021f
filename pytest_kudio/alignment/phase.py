"""Reading latency and polarity from a frequency response, leaving out a filter's own phase.

The response's phase is fitted twice: as a pure delay (a zero-phase or linear-phase filter, an STFT
mask), and as a delay on top of the minimum phase that its magnitude implies (a causal filter;
Oppenheim and Schafer, Discrete-Time Signal Processing, "Discrete Hilbert Transforms").
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.arrays import Array, Floats, moving_mean, spans, squared
from ..dsp.frames import hann, padded_frames

MAX_FRAME = 4096  # resolves a 100 Hz high-pass at 48 kHz
MAX_FRAMES = 32  # more adds time, not accuracy
SPECTRAL_FLOOR = 1e-13  # below this share of the strongest bin lies the window's own leakage
STOPBAND_POWER = 0.03  # bins 15 dB under the passband count half: a stopband's phase says little
STOPBAND_SLOPE = 2.5  # of power against frequency: steeper than a first-order filter gets
FIT_BANDS = 40  # noise averages out inside a band, and a wrong model does not
INNER_SHARE = 0.75  # of the energy: with less away from its ends, as in a drum hit, a clip needs those too
COHERENCE_CAP = 1.02  # no bin outweighs the rest, however clean it is
SHARED_COHERENCE, SHARED_BINS = 0.8, 0.15  # a few lines never make this share of the bins cohere
TRUSTED_COHERENCE = 0.5  # below it a bin's gain is the noise's
SKIRT_NEPERS = 0.5  # of frequency: the top of the trusted band, whose slope is taken to go on
MODEL_ERROR = 1.5  # standard errors: a model's error does not average out over the bands
WINDOW_BLUR = 1.0  # a band of a few low bins fits some delay closely, but the window has tilted its phase
SYMMETRIC_FIT = 0.97  # of the doubled phase: a stopband's few noisy bins cost the rest
CLOSE_MISFIT = 2.0  # a plain and a causal reading this close to each other are both possible
FLIP_MISFIT = 3.0  # the other polarity wins with this many times less misfit
ON_TIME = 0.25  # samples
EXACT_FIT = 1 - 1e-7  # a copy, to within rounding
GOOD_FIT = 0.9  # filters, masks and codecs fit better; reverbs and distortion worse
RIVAL_HEIGHT = 0.7  # in a poor fit, such as a reverb's, a peak this high is as good a reading


@dataclass(frozen=True)
class Reading:
    """One way to read a pair's timing. `fit` is 1 where the phase matches it at every frequency."""

    lag: float
    uncertainty: float
    inverted: bool
    fit: float
    ambiguous: bool = False

    def shifted(self, samples: float) -> Reading:
        return replace(self, lag=self.lag + samples)


@dataclass(frozen=True)
class Expected:
    """The timing that wins a tie."""

    low: float = 0.0
    high: float = 0.0
    inverted: bool = False

    def nearest(self, lag: float) -> float:
        return min(max(lag, self.low), self.high)

    def distance(self, lag: float) -> float:
        return abs(lag - self.nearest(lag))

    def allows(self, reading: Reading) -> bool:
        return self.distance(reading.lag) <= reading.uncertainty + ON_TIME and reading.inverted == self.inverted

    def holds(self, reading: Reading) -> bool:
        return self.distance(reading.lag) <= ON_TIME / 2 and reading.inverted == self.inverted

    def shifted(self, samples: float) -> Expected:
        return Expected(self.low + samples, self.high + samples, self.inverted)


@dataclass(frozen=True)
class Response:
    """The cross-spectrum of a pair, and the power spectra of its two sides."""

    cross: Array
    input_power: Floats
    output_power: Floats

    @classmethod
    def measure(cls, x: Array, y: Array, ends: bool = True) -> Response:
        """Welch's estimate, for signals of one length that are roughly lined up."""
        size = min(MAX_FRAME, max(16, 1 << (len(x) // 8).bit_length()))
        first, second = padded_frames(x, size, size // 2), padded_frames(y, size, size // 2)
        energies = np.einsum("ij,ij->i", first, first)
        chosen = np.arange(len(first))
        # The cuts at the ends have no delay, and outweigh the sound in an empty band.
        if not ends or (size == MAX_FRAME and energies[2:-2].sum() > INNER_SHARE * energies.sum()):
            chosen = chosen[2:-2]
        chosen = chosen[np.argsort(energies[chosen])[-MAX_FRAMES:]]
        window = hann(size) ** 2  # its leakage falls fast enough to see deep into a stopband
        cross, powers = np.zeros(size // 2 + 1, complex), np.zeros((2, size // 2 + 1))
        for start, stop in spans(len(chosen), 4 * MAX_FRAME // size):  # large temporaries cost more than their sums
            a, b = (np.fft.rfft(frames[chosen[start:stop]] * window) for frames in (first, second))
            cross += (b * a.conj()).sum(axis=0)
            powers += squared(a).sum(axis=0), squared(b).sum(axis=0)
        return cls(cross, *powers)

    @property
    def size(self) -> int:
        return 2 * (len(self.cross) - 1)

    def coherence(self) -> Floats:
        powers = (self.input_power, self.output_power)
        visible = np.logical_and(*(power > SPECTRAL_FLOOR * power.max() for power in powers))
        return np.where(visible, squared(self.cross) / np.where(visible, powers[0] * powers[1], 1), 0)

    def is_broadband(self) -> bool:
        """Whether the two sides share more than a few spectral lines."""
        return bool(np.mean(self.coherence() > SHARED_COHERENCE) > SHARED_BINS)

    def is_stopband(self) -> bool:
        """Whether all the output lies on a low-pass's slope, where each 12 dB an octave inverts it."""
        weights = (np.abs(self.cross) ** 0.5 * self.coherence())[1:]
        if not weights.any():
            return False
        logs = np.log(np.arange(1, len(self.cross))), np.log(self.power_gain()[1:] + 1e-100)
        covariances = np.cov(*logs, aweights=weights, bias=True)
        return bool(covariances[0, 1] < -STOPBAND_SLOPE * covariances[0, 0])

    def power_gain(self) -> Floats:
        return squared(self.cross / np.maximum(self.input_power, 1e-100))


def _phasors(response: Response) -> Array | None:
    coherence, gain = response.coherence(), response.power_gain()
    typical_gain = float(gain @ response.input_power) / max(float(response.input_power.sum()), 1e-100)
    # Each bin counts by the inverse variance of its phase (Knapp and Carter 1976), up to a cap.
    weights = coherence**2 / (COHERENCE_CAP - coherence) * gain / (gain + STOPBAND_POWER * typical_gain + 1e-100)
    weights[[0, -1]] = 0
    return weights / weights.sum() * np.exp(1j * np.angle(response.cross)) if weights.any() else None


def read_plain_delay(response: Response, inverted: bool) -> Reading | None:
    """The best pure delay of this polarity."""
    phasors = _phasors(response)
    return None if phasors is None else _Model(phasors).peak(inverted).reading


def read_phase(response: Response, expected: Expected) -> Reading:
    if (phasors := _phasors(response)) is None:
        return Reading(expected.nearest(0), 0.0, expected.inverted, 0.0, ambiguous=True)
    coherence, gain = response.coherence(), response.power_gain()
    linear = _Model(phasors)
    best = min(linear.peak(False), linear.peak(True), key=lambda peak: -peak.reading.fit)
    if best.reading.fit > EXACT_FIT:
        return best.reading
    if symmetric := _read_symmetric(linear, best.reading, response.output_power * coherence):
        return symmetric
    held, continued = _minimum_phases(gain, coherence)
    causal = _Model(phasors * np.exp(-1j * continued))
    unseen_delay = abs(causal.slope(continued - held))
    return _choose(linear, causal, unseen_delay, np.abs(response.cross) * (phasors != 0), expected)


@dataclass(frozen=True)
class _Peak:
    reading: Reading
    misfit: float
    residual: Array


class _Model:
    """Weighted unit phasors, to be explained by a delay and a sign."""

    def __init__(self, phasors: Array) -> None:
        self.phasors, self.weights = phasors, np.abs(phasors)
        self.size = 2 * (len(phasors) - 1)
        self.omega = np.linspace(0, np.pi, len(phasors))
        self.curve = np.fft.irfft(phasors, 2 * self.size) * self.size  # at every half sample
        self.spread = float(self.weights @ self.omega**2)
        self.bands = np.minimum(np.cumsum(self.weights) * FIT_BANDS, FIT_BANDS - 1).astype(int)

    def slope(self, phase: Floats) -> float:
        return float(self.weights @ (phase * self.omega)) / self.spread

    def peak(self, inverted: bool, within: Expected | None = None) -> _Peak:
        sign = -1 if inverted else 1
        lags = np.fft.fftfreq(len(self.curve), 1 / self.size)
        heights = sign * self.curve
        if within:
            heights = np.where((lags >= within.low - 0.5) & (lags <= within.high + 0.5), heights, -np.inf)
        lag = float(lags[np.argmax(heights)])
        for _ in range(3):  # Newton's method on the height
            residual = sign * self.phasors * np.exp(1j * self.omega * lag)
            curvature = max(float(residual.real @ self.omega**2), 0.05 * self.spread)
            lag -= min(max(float(residual.imag @ self.omega) / curvature, -0.5), 0.5)
        residual = sign * self.phasors * np.exp(1j * self.omega * lag)
        angles = np.arctan2(np.bincount(self.bands, residual.imag), np.bincount(self.bands, residual.real))
        misfit = float(np.bincount(self.bands, self.weights) @ angles**2)
        fit, uncertainty = float(residual.real.sum()), MODEL_ERROR * (misfit / self.spread) ** 0.5
        if fit < EXACT_FIT:
            uncertainty += WINDOW_BLUR / (self.spread * self.size)
        return _Peak(Reading(lag, uncertainty, inverted, fit), misfit, residual)


def _read_symmetric(linear: _Model, plain: Reading, passed_power: Floats) -> Reading | None:
    """A linear-phase FIR whose lobes change sign: doubling the phase leaves a straight line."""
    doubled = _Model(linear.phasors**2 / np.maximum(linear.weights, 1e-100)).peak(False).reading
    if doubled.fit < SYMMETRIC_FIT or doubled.uncertainty > plain.uncertainty:
        return None
    signs = np.cos(np.angle(linear.phasors) + linear.omega * doubled.lag / 2)
    return Reading(doubled.lag / 2, doubled.uncertainty / 2, bool(passed_power @ signs < 0), doubled.fit)


def _choose(linear: _Model, causal: _Model, unseen_delay: float, energy: Floats, expected: Expected) -> Reading:
    def best_of(inverted: bool) -> list[_Peak]:
        plain, filtered = linear.peak(inverted), causal.peak(inverted)
        wider = replace(filtered.reading, uncertainty=filtered.reading.uncertainty + unseen_delay)
        peaks = [plain, replace(filtered, reading=wider)]
        least = min(peak.misfit for peak in peaks)
        return sorted((peak for peak in peaks if peak.misfit <= CLOSE_MISFIT * least), key=lambda peak: peak.misfit)

    wanted, other = best_of(expected.inverted), best_of(not expected.inverted)
    ours, theirs = wanted[0], other[0]
    clearly_wins = ours.reading.fit < RIVAL_HEIGHT * theirs.reading.fit or FLIP_MISFIT * theirs.misfit < ours.misfit
    # An all-pass inverts only the top of the spectrum; a flipped wire inverts where the energy is too.
    energy_agrees = energy @ np.cos(np.angle(theirs.residual)) > 0
    peaks = other if clearly_wins and energy_agrees and theirs.reading.fit > ours.reading.fit else wanted
    for peak in peaks:
        if expected.distance(peak.reading.lag) <= peak.reading.uncertainty + ON_TIME:
            return peak.reading
    best = peaks[0].reading
    if best.fit < GOOD_FIT and expected.distance(0) < linear.size / 4:
        near = [model.peak(flip, expected).reading for model in (linear, causal) for flip in (False, True)]
        rival = max(near, key=lambda reading: reading.fit)
        if rival.fit >= RIVAL_HEIGHT * best.fit and (
            expected.distance(best.lag) > 1 or rival.inverted != best.inverted
        ):
            return replace(rival, inverted=best.inverted, ambiguous=True)
    return best


def _minimum_phases(power_gain: Floats, coherence: Floats) -> tuple[Floats, Floats]:
    """The minimum phase if the magnitude holds above the last bin that shows it, and if it falls on."""
    bins = np.arange(len(power_gain))
    trusted = bins[np.minimum(moving_mean(coherence, 9), 2 * coherence) > TRUSTED_COHERENCE]
    if len(trusted) < 4:
        return np.zeros(len(bins)), np.zeros(len(bins))
    held = np.interp(bins, trusted, 0.5 * np.log(power_gain[trusted]))
    # On this axis the skirt of a filter made by the bilinear transform is a straight line.
    warped = np.log(np.tan(np.pi / 2 * np.clip(bins, 0.25, bins[-1] - 0.25) / bins[-1]))
    top = trusted[-1]
    skirt = trusted[warped[trusted] > warped[top] - SKIRT_NEPERS]
    continued = held.copy()
    if len(skirt) > 2:
        slope = min(float(np.polyfit(warped[skirt], held[skirt], 1)[0]), 0.0)
        continued[top:] += slope * (warped[top:] - warped[top])
    cepstra = np.fft.irfft(np.stack([held, continued]))
    cepstra[:, bins[-1] :] = 0
    phases = 2 * np.fft.rfft(cepstra).imag
    return phases[0], phases[1]
