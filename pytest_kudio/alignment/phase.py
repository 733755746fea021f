"""Reading latency and polarity from a frequency response, leaving out a filter's own phase.

The response's phase is fitted twice: as a pure delay (a zero-phase or linear-phase filter, an STFT
mask), and as a delay on top of the minimum phase that its magnitude implies (a causal filter;
Oppenheim and Schafer, Discrete-Time Signal Processing, "Discrete Hilbert Transforms").
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import TINY, Array, Floats, moving_mean, spans, squared
from ..dsp.correlation import signed_lags
from ..dsp.frames import hann

LONGEST_FRAME = 4096  # This resolves a 100 Hz high-pass at 48 kHz.
LOUDEST_FRAMES = 32  # More frames add time, and no accuracy.
SPECTRAL_FLOOR = 1e-13  # Under this share of the strongest bin lies the window's own leakage.
STOPBAND_POWER = 0.03  # A bin 15 dB under the passband counts half, because a stopband's phase says little.
STOPBAND_SLOPE = 2.5  # A first-order filter's power never falls with this power of the frequency.
PHASE_BANDS = 40  # The misfit is summed in bands, because noise averages out inside one and a wrong model does not.
INNER_SHARE = 0.75  # A clip with less of its energy away from its ends, such as a drum hit, needs its ends too.
COHERENCE_CAP = 1.02  # This keeps one clean bin from outweighing all the others.
SHARED_COHERENCE, SHARED_BINS = 0.8, 0.15  # A few spectral lines never make this share of the bins so coherent.
TRUSTED_COHERENCE = 0.5  # In a less coherent bin, the measured gain is that of the noise.
SKIRT_NEPERS = 0.5  # The slope of this top part of the trusted band, in log frequency, is taken to go on above it.
MODEL_ERROR = 1.5  # The uncertainty is this many standard errors, as a model's error does not average out.
WINDOW_BLUR = 1.0  # This widens the uncertainty of a band of a few low bins, whose phase the window has tilted.
SYMMETRIC_FIT = 0.97  # A linear-phase filter's doubled phase fits this well, despite its stopband's noisy bins.
CLOSE_MISFIT = 2.0  # A plain and a causal reading whose misfits lie within this factor are both possible.
FLIP_MISFIT = 3.0  # The polarity that was not expected wins only with this many times less misfit.
ON_TIME = 0.25  # A lag within this many samples of the expected one agrees with it.
EXACT_FIT = 1 - 1e-7  # A copy fits this well, despite rounding.
CLEAR_FIT = 0.98  # An echo or a waveshaper fits worse than this.
GOOD_FIT = 0.9  # Filters, masks and codecs fit better than this. Reverbs and distortion fit worse.
RIVAL_HEIGHT = 0.7  # In a poor fit, such as a reverb's, a peak with this share of the highest is as good a reading.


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
    """The range of delays and the polarity that a test expects. They win where the evidence allows several."""

    low: float = 0.0
    high: float = 0.0
    inverted: bool = False

    @classmethod
    def at(cls, lag: float) -> Expected:
        return cls(lag, lag)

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
class CrossSpectra:
    """The cross-spectrum of a pair, and the power spectra of its two sides."""

    cross: Array
    input_power: Floats
    output_power: Floats

    @classmethod
    def measure(cls, x: Track, y: Track, ends: bool = True, taper: int = 0) -> CrossSpectra:
        """Welch's estimate, for tracks of one length that are roughly lined up. `taper` samples fade at each end."""
        size = min(LONGEST_FRAME, max(16, 1 << (len(x) // 8).bit_length()))
        energies = np.convolve(x.cell_energies(size // 2), [1, 1])  # Frame k is centred on the start of cell k.
        chosen = np.arange(len(energies))
        # The cuts at the two ends coincide whatever the delay, and in an empty band they outweigh the sound.
        if not ends or (size == LONGEST_FRAME and energies[2:-2].sum() > INNER_SHARE * energies.sum()):
            chosen = chosen[2:-2]
        window = hann(size) ** 2  # Its leakage falls fast enough to see deep into a stopband.

        def frame(track: Track, start: int) -> Floats:
            samples = track.read(start, start + size) * window
            if taper and (start < taper or start + size > len(x) - taper):
                places = np.arange(start, start + size)
                samples *= hann(2 * taper)[np.minimum(places, len(x) - 1 - places).clip(0, taper)]
            return samples

        starts = ((chosen[np.argsort(energies[chosen])[-LOUDEST_FRAMES:]] - 1) * (size // 2)).tolist()
        cross, powers = np.zeros(size // 2 + 1, complex), np.zeros((2, size // 2 + 1))
        for first, last in spans(len(starts), 4 * LONGEST_FRAME // size):  # Small batches stay in the cache.
            a, b = (np.fft.rfft([frame(track, start) for start in starts[first:last]]) for track in (x, y))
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
        """Whether all the output lies on a low-pass's slope, where every two orders of the filter invert it."""
        weights = (np.abs(self.cross) ** 0.5 * self.coherence())[1:]
        if not weights.any():
            return False
        logs = np.log(np.arange(1, len(self.cross))), np.log(self.power_gain()[1:] + TINY)
        covariances = np.cov(*logs, aweights=weights, bias=True)
        return bool(covariances[0, 1] < -STOPBAND_SLOPE * covariances[0, 0])

    def power_gain(self) -> Floats:
        return squared(self.cross / np.maximum(self.input_power, TINY))


def _phasors(response: CrossSpectra) -> Array | None:
    coherence, gain = response.coherence(), response.power_gain()
    typical_gain = float(gain @ response.input_power) / max(float(response.input_power.sum()), TINY)
    # Each bin counts by the inverse variance of its phase (Knapp and Carter 1976), up to a cap.
    weights = coherence**2 / (COHERENCE_CAP - coherence) * gain / (gain + STOPBAND_POWER * typical_gain + TINY)
    weights[[0, -1]] = 0
    return weights / (weights.sum() * np.abs(response.cross) + TINY) * response.cross if weights.any() else None


def read_plain_delay(response: CrossSpectra, inverted: bool) -> Reading | None:
    """The best pure delay of this polarity."""
    phasors = _phasors(response)
    return None if phasors is None else _Model(phasors).peak(inverted).reading


def read_phase(response: CrossSpectra, expected: Expected) -> Reading:
    if (phasors := _phasors(response)) is None:
        return Reading(expected.nearest(0), 0.0, expected.inverted, 0.0, ambiguous=True)
    linear = _Model(phasors)
    best = max(linear.peak(False), linear.peak(True), key=lambda peak: peak.reading.fit)
    is_plainly_expected = expected.holds(best.reading) and best.reading.uncertainty < ON_TIME / 4
    if best.reading.fit > (CLEAR_FIT if is_plainly_expected else EXACT_FIT):  # No filter's model could change this.
        return best.reading
    coherence, gain = response.coherence(), response.power_gain()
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
        self.curve = np.fft.irfft(phasors, 2 * self.size) * self.size  # This is the fit at every half sample.
        self.lags = signed_lags(len(self.curve)) / 2
        self.squares = self.omega**2
        self.spread = float(self.weights @ self.squares)
        self.bands = np.minimum(np.cumsum(self.weights) * PHASE_BANDS, PHASE_BANDS - 1).astype(int)

    def slope(self, phase: Floats) -> float:
        return float(self.weights @ (phase * self.omega)) / self.spread

    def _advanced(self, lag: float) -> Array:
        turns = np.full(len(self.phasors), np.exp(1j * self.omega[1] * lag))
        turns[0] = 1
        return self.phasors * np.cumprod(turns)  # A running product costs a fifth of an exponential for each bin.

    def peak(self, inverted: bool, within: Expected | None = None) -> _Peak:
        sign, lags = -1 if inverted else 1, self.lags
        heights = sign * self.curve
        if within:
            heights = np.where((lags >= within.low - 0.5) & (lags <= within.high + 0.5), heights, -np.inf)
        lag = float(lags[np.argmax(heights)])
        residual = sign * self._advanced(lag)
        for _ in range(3):  # Newton's method finds the top of the peak.
            curvature = max(float(residual.real @ self.squares), 0.05 * self.spread)
            if abs(step := float(residual.imag @ self.omega) / curvature) < 1e-6:
                break
            lag -= min(max(step, -0.5), 0.5)
            residual = sign * self._advanced(lag)
        angles = np.arctan2(np.bincount(self.bands, residual.imag), np.bincount(self.bands, residual.real))
        misfit = float(np.bincount(self.bands, self.weights) @ angles**2)
        fit, uncertainty = float(residual.real.sum()), MODEL_ERROR * (misfit / self.spread) ** 0.5
        if fit < EXACT_FIT:
            uncertainty += WINDOW_BLUR / (self.spread * self.size)
        return _Peak(Reading(lag, uncertainty, inverted, fit), misfit, residual)


def _read_symmetric(linear: _Model, plain: Reading, passed_power: Floats) -> Reading | None:
    """A linear-phase FIR whose lobes change sign: doubling the phase leaves a straight line."""
    doubled = _Model(linear.phasors**2 / np.maximum(linear.weights, TINY)).peak(False).reading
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
    """Two minimum phases: if the gain stays level above the last trusted bin, and if it goes on falling there."""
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
