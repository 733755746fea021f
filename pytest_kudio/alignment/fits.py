"""How well one waveform accounts for another: moved, filtered, reversed, wavering, or with new phases."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import TINY, Array, Floats, squared
from ..dsp.correlation import cross_correlation, cross_spectrum, whitened
from ..dsp.frames import NOMINAL_RATE, faded, fast_length, hann, power_of_two, spectral_matrix
from .phase import SPECTRAL_FLOOR

FILTERED_SAMPLES = range(17, 1 << 17)  # A shorter clip has no quarters to compare, and a longer one suits the survey.
FILTER_NEPERS = 8  # The window decays by this much over the clip. More would lift the rounding at its end.
FILTER_ERROR = 0.03  # Another hit, even of the same pitch, leaves more than this share of the power.
REVERSED_SAMPLES, REVERSED_CELLS = 1 << 19, 512  # These bound the waveform and the envelope that are tried reversed.
REVERSED_ODDS = 4.0  # Reversed, the reference has to explain this many times as much for each part that it leaves.
MISFIT_FRAME_SECONDS, MISFIT_FRAMES = 0.032, 96  # More frames add time, and no accuracy.
WAVER_SHARE = 1 / 12  # A delay may waver by this share of a frame.
SKIPPED_SHARE = 0.01  # A frame with less than this share of the mean energy is a pause, and is not compared.
MOST_ROUTED_CHANNELS = 16  # The search for each channel's source grows with the square of their number.
ROUTING_MARGIN = 0.12  # Another source has to lower the logarithm of a channel's unexplained share by this much.
APART_SHARE = 0.4  # Where a filter leaves more than this share of the output, the phases may be new.
RIVAL_MISFIT = 0.2  # An account wins if it leaves this share of what a filter does. Magnitudes leave 0.3 of a reverb.
EXACT_CORRELATION = 1 - 1e-8  # A pair that correlates this well is a copy.
WORTHWHILE_SHARE = 0.95  # Undoing a splice or a fraction of a sample has to leave less than this share of the error.
ECHO_SECONDS = 0.005  # Two lags that are closer than this share one peak where the sound is low.
SECOND_LAG_HEIGHT = 0.4  # A lag whose peak has this share of another's height is heard beside it. Ringing has less.
NEARLY_ALL = 0.9  # A lag that correlates this well leaves no room for a second copy of its size.
LAG_WHITENING_FLOOR = 0.01  # Bins under this share of the mean hold noise, and are not lifted to full weight.


def best_match(x: Floats, y: Floats) -> tuple[float, int]:
    """The correlation at the peak of the plain cross-correlation, and its lag; 0 unless half of `x` is shared there."""
    if min(len(x), len(y)) < 64 or Track(x).silent or Track(y).silent:
        return 0.0, 0
    size = fast_length(len(x) + len(y))
    a, b = (((z - z.mean()) / z.std()).astype(np.float32) for z in (x, y))
    peak = int(np.argmax(np.abs(cross_correlation(a, b, size))))
    shared = shared_part(Track(x), Track(y), lag := peak if peak < len(y) else peak - size)
    return abs(correlation(*shared)) if 2 * len(shared[0]) > len(x) else 0.0, lag


def unexplained_share(x: Floats, y: Floats, lag: int) -> float:
    """The share of `y` that no filter of `x` accounts for, as a geometric mean over log frequency."""
    a, b = (track.read() for track in shared_part(Track(x), Track(y), lag))
    if 3 * len(a) < min(len(x), len(y)):
        return 1.0
    size = max(8, min(2048, power_of_two(len(a) / 32)))
    matrix = spectral_matrix([faded(a, size), faded(b, size)], size)[..., 1:]
    powers = matrix[0, 0].real + TINY, matrix[1, 1].real + TINY
    weights = np.minimum(*(power / (power + 1e-6 * power.max()) for power in powers)) / (8 + np.arange(size // 2))
    left = np.maximum(1 - squared(matrix[1, 0]) / powers[0] / powers[1], 1e-7)
    return float(np.exp(weights @ np.log(left) / weights.sum()))


def is_heard_too(x: Floats, y: Floats, lag: int, other: int, sr: int | None) -> bool:
    """Whether `y` has `x` at the `other` lag as well as at `lag`. An echo adds a lag, and a fault replaces it."""
    if abs(lag - other) < ECHO_SECONDS * (sr or NOMINAL_RATE):
        return False
    if abs(correlation(*shared_part(Track(x), Track(y), lag))) > NEARLY_ALL:  # A loop or a tone fits at many lags.
        return False
    size = fast_length(len(x) + len(y))
    heights = np.abs(np.fft.irfft(whitened(cross_spectrum(x, y, size), LAG_WHITENING_FLOOR), size))
    own, rival = (heights.take(range(at - 1, at + 2), mode="wrap").max() for at in (lag, other))
    return bool(rival > SECOND_LAG_HEIGHT * own)


def channel_order(misfits: Floats) -> list[int]:
    """The source of each output, given the logarithm of the share that each source leaves of it: [output, source]."""
    order = [int(np.argmin(row)) if row.min() < row[own] - ROUTING_MARGIN else own for own, row in enumerate(misfits)]
    return order if len(set(order)) == len(order) else list(range(len(order)))


def is_filtered(x: Track, y: Track) -> bool:
    """Whether one causal filter, measured in the first quarter of a short clip, predicts all the rest.

    A deep low-pass leaves a hit too few frequencies for the survey, and rings for longer than its frames.
    """
    if len(x) not in FILTERED_SAMPLES:
        return False
    size, quarter = fast_length(2 * len(x)), len(x) // 4
    # An exponential window hides the cut at the end, and leaves a filter's output that of the windowed input.
    window = np.exp(-FILTER_NEPERS * np.arange(len(x)) / len(x))
    a, b = (np.fft.rfft(window * track.read(), size) for track in (x, y))
    taps = np.fft.irfft(b * a.conj() / (squared(a) + SPECTRAL_FLOOR * squared(a).max()), size)[:quarter]
    error = Track(np.fft.irfft(a * np.fft.rfft(taps, size), size)[: len(x)] / window - y.read())
    heard = y.cell_energies(quarter // 4)
    return bool(np.all(error.cell_energies(quarter // 4) < FILTER_ERROR * (heard + 1e-4 * heard.mean())))


def is_reversed(reference: Track, processed: Track) -> bool:
    """Whether the reference fits far better played backwards. A reversed loop also passes for a filtered one."""
    cell = max(len(reference), len(processed)) // REVERSED_CELLS + 16
    due, heard = (np.sqrt(track.cell_energies(cell)) for track in (reference, processed))
    due, heard = due - due.mean(), heard - heard.mean()
    if np.convolve(heard, due).max() < np.convolve(heard, due[::-1]).max():  # The envelopes settle most pairs cheaply.
        return False
    length, y = min(len(reference), REVERSED_SAMPLES), processed.cut(0, REVERSED_SAMPLES).read()
    rivals = reference.read(0, length), reference.read(len(reference) - length)[::-1]
    forwards, backwards = (share / (1.01 - share) for share in (best_match(x, y)[0] ** 2 for x in rivals))
    return backwards > max(REVERSED_ODDS * forwards, 1 / REVERSED_ODDS)


@dataclass(frozen=True)
class Misfits:
    """The share of processed that each account leaves unexplained in a typical frame."""

    filtered: float = 1.0
    wavering: float = 1.0
    rephased: float = 1.0
    swing_samples: float = 0.0  # This is the amplitude of the wavering, if it is a sine.

    @classmethod
    def of(cls, reference: Track, processed: Track, delay: int, sr: int | None) -> Misfits:
        x, y = shared_part(reference, processed, delay)
        size = min(power_of_two(MISFIT_FRAME_SECONDS * (sr or NOMINAL_RATE)), power_of_two(len(x) / 16))
        if size < 32 or x.silent or y.silent:
            return cls()
        starts = range(0, len(x) - size + 1, max(size // 2, len(x) // MISFIT_FRAMES))
        sides = (track.centred().scaled(track.variance**-0.5) for track in (x, y))
        a, b = (np.fft.rfft([side.read(start, start + size) * hann(size) for start in starts]) for side in sides)
        energies = squared(a).sum(axis=1)
        a, b = (spectra[energies >= SKIPPED_SHARE * energies.mean()] for spectra in (a, b))
        cross, power, heard = b * a.conj(), squared(a).sum(axis=0) + TINY, squared(b).sum(axis=1) + 1e-12

        def left(errors: Array) -> float:
            return float(np.median(squared(errors).sum(axis=1) / heard))

        # Each frame's own lag is read to a quarter of a sample.
        quarters = np.arange(-int(4 * WAVER_SHARE * size), int(4 * WAVER_SHARE * size) + 1)
        curves = np.fft.irfft((cross * np.sign(cross.real.sum())).astype(np.complex64), 4 * size)
        lags = quarters[np.argmax(curves[:, quarters], axis=1)] / 4
        moved = a * np.exp(-2j * np.pi * lags[:, None] * np.fft.rfftfreq(size))
        return cls(
            left(b - a * cross.sum(axis=0) / power),
            left(b - moved * (b * moved.conj()).real.sum() / power.sum()),
            left(np.abs(b) - np.abs(a) * np.abs(cross).sum(axis=0) / power),
            float(np.ptp(np.quantile(lags, [0.25, 0.75])) / 2**0.5),
        )
