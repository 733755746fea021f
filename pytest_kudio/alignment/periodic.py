"""Timing of a periodic signal, where every period correlates and only onsets and endings differ."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..audio.track import Track, shared_part
from ..dsp.arrays import Array, Floats, dot, squared
from ..dsp.correlation import cross_correlation
from ..dsp.frames import fast_length, frames_of
from .phase import GOOD_FIT, CrossSpectra, Expected, Reading, read_phase

START_UP_SAMPLES = 8192  # This holds a filter's start-up.
START_UP_NEPERS = 24  # A window that decays by this much leaves nothing to cut off at its end.
FADE_MISFIT = 5.0  # A fade-in fits a lag of half its length four times better than it fits the true lag.
CREST_HEIGHT = 0.2  # A peak under this share of the highest is a harmonic's, or rounding over silence.
ONSET_LEVEL = 0.1  # A sound has started once it reaches this share of its full amplitude.
COPY_ERROR = 1e-4  # With more than this share of the power as error, the start may hide a filter's start-up.
HEAD_SAMPLES, HEAD_RISE = 128, 4.0  # A start-up leaves this many times more error in the first samples than later.


def read_periodic(x: Floats, y: Floats, expected: Expected) -> Reading:
    peaks = _Peaks(x, y)
    if len(peaks.lags) == 0:
        return Reading(expected.nearest(0), 0.0, expected.inverted, 0.0, ambiguous=True)
    reading = _settle(peaks, x, y, expected)
    best = int(peaks.lags[peaks.best])
    if expected.holds(reading) or min(len(x), len(y)) < 2 * HEAD_SAMPLES or _is_steady_copy(x, y, best):
        return reading
    # An effect can make a later period fit best, so the start is read where it is expected too.
    start = read_start_up(x, y, round(expected.nearest(best)), expected)
    return start if start and expected.holds(start) else read_start_up(x, y, best, expected) or reading


def _settle(peaks: _Peaks, x: Floats, y: Floats, expected: Expected) -> Reading:
    best = peaks.best
    ties = peaks.shared_misfit <= peaks.shared_misfit[best] + 1e-9
    # An onset rules out the lags on one side of the best. In a steady tone, lags on both sides fit equally well.
    steady = bool(ties[:best].any() and ties[best + 1 :].any())
    distances = np.abs(peaks.fractional - np.clip(peaks.fractional, expected.low, expected.high))
    other_sign = peaks.inverted != expected.inverted
    costs = distances + other_sign * np.where(distances > 0.5, len(x), 0.5)
    wanted = int(np.argmin(costs))
    fits_about_as_well = peaks.whole_misfit[wanted] <= FADE_MISFIT * peaks.whole_misfit[best]
    if wanted != best and fits_about_as_well and not _starts_late(x, y, peaks.lags[wanted], peaks.lags[best]):
        return replace(peaks.reading(wanted), ambiguous=True)
    if steady:
        return replace(peaks.reading(int(np.argmin(np.where(ties, costs, np.inf)))), ambiguous=True)
    return peaks.reading(best)


class _Peaks:
    """Every peak of the cross-correlation, with the share of `y` that it leaves unexplained.

    `shared_misfit` counts the overlap alone; `whole_misfit` takes `x` to be silent outside its ends.
    Each peak is fitted from two neighbouring lags, so a period of no whole length costs nothing.
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        circular = cross_correlation(x, y, fast_length(len(x) + len(y)))
        half = min(len(x), len(y)) // 4
        lags = np.arange(half - len(x), len(y) - half + 1)
        height = np.abs(circular[lags])
        crest = (
            (height[1:-1] >= height[:-2]) & (height[1:-1] > height[2:]) & (height[1:-1] > CREST_HEIGHT * height.max())
        )
        self.lags = lags = lags[1:-1][crest]
        centre, before, after = circular[lags], circular[lags - 1], circular[lags + 1]
        self.inverted = centre < 0
        toward = np.where((after - before) * centre > 0, 1, -1)
        beside = np.where(toward > 0, after, before)

        def in_view(values: Floats, at: Array) -> Floats:
            sums = np.concatenate([[0], np.cumsum(values)])
            return sums[np.clip(len(y) - at, 0, len(values))] - sums[np.clip(-at, 0, len(values))]

        own, other = in_view(x * x, lags), in_view(x * x, lags + toward)
        mixed = in_view(x[:-1] * x[1:], np.maximum(lags, lags + toward))
        rest = np.maximum(other - mixed**2 / own, 1e-9 * own)
        explained = centre**2 / own + (beside - centre * mixed / own) ** 2 / rest
        sums = np.concatenate([[0], np.cumsum(y * y)])
        shared = sums[np.clip(len(x) + lags, 0, len(y))] - sums[np.clip(lags, 0, len(y))]
        exact = centre**2 / own >= shared * (1 - 1e-9)
        self.whole_misfit = np.maximum(1 - explained / sums[-1], 1e-12)
        self.shared_misfit = np.maximum(1 - explained / shared, 1e-12)
        omega = np.arccos(np.clip((before + after) / (2 * centre), -0.999, 1 - 1e-12))
        offset = np.arctan((after - before) / (2 * centre * np.sin(omega))) / omega
        self.fractional = lags + np.where(exact, 0, np.clip(offset, -0.5, 0.5))
        # Noise blurs the phase, and so does the unfinished period at each end.
        self.uncertainty = np.where(exact, 0, (np.sqrt(self.shared_misfit) + 2 / omega / len(x)) / omega)

    @property
    def best(self) -> int:
        return int(np.argmin(self.whole_misfit * (1 + 1e-9 * np.abs(self.lags))))

    def reading(self, index: int) -> Reading:
        fit = float(np.sqrt(max(1 - self.shared_misfit[index], 0)))
        return Reading(float(self.fractional[index]), float(self.uncertainty[index]), bool(self.inverted[index]), fit)


def _starts_late(x: Floats, y: Floats, early: int, late: int) -> bool:
    """Whether `y` is silent where the lag `early` puts the start of `x`, up to where `late` does."""
    if late <= max(early, 0):
        return False
    a, b = (track.read() for track in shared_part(Track(x), Track(y), early))
    onset = int(np.argmax(np.abs(a) > ONSET_LEVEL * np.abs(a).max()))
    gap = slice(onset, onset + late - max(early, 0))
    return abs(dot(a[gap], b[gap])) * dot(a, a) < ONSET_LEVEL * abs(dot(a, b)) * dot(a[gap], a[gap])


def read_start_up(x: Floats, y: Floats, lag: int, expected: Expected) -> Reading | None:
    """A tone cannot tell a causal filter's phase from a delay, but the filter's start-up can.

    Under a decaying exponential window, the ratio of the two spectra is the filter's z-transform just
    outside the unit circle, with no error from cutting the signals off.
    """
    size = min(START_UP_SAMPLES, 1 << min(len(x), len(y)).bit_length() - 1)
    skipped = max(0, lag - size // 16)
    window = np.exp(-START_UP_NEPERS * np.arange(size) / size)
    a, b = (np.fft.rfft(window * Track(z).read(at, at + size)) for z, at in ((x, 0), (y, skipped)))
    reading = read_phase(CrossSpectra(b * a.conj(), squared(a), squared(b)), expected.shifted(-skipped))
    return reading.shifted(skipped) if reading.fit > GOOD_FIT else None


def _is_steady_copy(x: Floats, y: Floats, lag: int) -> bool:
    """Whether `y` is `x` at this lag, plus noise at most, from the first shared sample on."""
    a, b = (track.read(0, min(len(track), 4 * START_UP_SAMPLES)) for track in shared_part(Track(x), Track(y), lag))
    # Three taps take up the gain and a fraction of a sample.
    taps = frames_of(a, 3, 1)
    left = (b[1:-1] - taps @ np.linalg.lstsq(taps, b[1:-1], rcond=1e-4)[0]) ** 2
    head = min(len(left) // 4, HEAD_SAMPLES)
    return bool(
        left[:head].mean() <= HEAD_RISE * left[head:].mean() + 1e-12 * np.mean(b**2)
        and left.mean() < COPY_ERROR * np.mean(b**2)
    )
