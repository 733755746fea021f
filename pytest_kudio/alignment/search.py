"""Finding the lag of a pair among all possible ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import TINY, Array, Floats, dot, moving_mean, squared
from ..dsp.correlation import autocorrelation, cross_spectrum, whitened
from ..dsp.frames import fast_length, frames_of, hann
from .fits import is_filtered
from .periodic import ONSET_LEVEL, read_periodic, read_start_up
from .phase import (
    CLEAR_FIT,
    EXACT_FIT,
    LONGEST_FRAME,
    ON_TIME,
    RIVAL_HEIGHT,
    SPECTRAL_FLOOR,
    CrossSpectra,
    Expected,
    Reading,
    read_phase,
    read_plain_delay,
)

WHOLE_SEARCH_SAMPLES = 1 << 20  # Longer audio is searched by its envelope first, and then in an excerpt.
SEARCHED_SAMPLES = 1 << 19  # This is the length of that excerpt.
SEARCH_CELLS = 1 << 17  # That envelope has this many cells, which bounds the memory.
COARSE_SAMPLES, COARSE_STEP = 1 << 16, 8  # From this length on, a search at an eighth of the rate saves time.
TAPER_SAMPLES = 128  # The ends are faded, because a cut is a click that would line up with the other side's cut.
WHITENING_FLOOR = 1e-4  # Bands under this share of the mean cross-spectrum are empty, and are not lifted.
OFFSET_SHARE = 0.01  # Removing a mean with less than this share of the power would turn silence into signal.
ECHO_HEIGHT = 0.3  # A lag with this share of the highest peak may be the dry sound under an echo.
CLEARER_TIMES = 10.0  # A lag whose phase fits this many times better may correlate less, and still be the true one.
WINDOW_SLIP = 1 / 256  # The window blurs the phase unless both frames hold the same sound, to this share of a frame.
PERIODIC_SIMILARITY = 0.97  # A voiced sound or a bar of music matches its next round less well than this.
NEAR_SAMPLES, SHORTEST_PERIOD = 256, 16  # Closer lags lead to one reading, in other sound and in periodic sound.
CREST_SHARE = 0.95  # A zero-phase filter leaves the true lag at least this share of the correlation's peak.
VAGUE_SAMPLES = 32  # A reading that is this uncertain could hide a block of latency.
INNER_DOUBT = 2.0  # Ringing from the ends can move the inner frames' reading by this many of its uncertainties.
SILENT_LEVEL = 1e-4  # A lead-in under this share of the peak starts no filter.
START_UP_FIT = 0.999  # A causal filter's start-up fits exactly, but for rounding.
CURVE_SAMPLES = 4096  # This many samples are enough to trace a waveshaper's curve.
CURVE_GAIN = 0.25  # That curve has to leave under this share of what a straight line or another lag leaves.
COPY_BANDS, NOISE_BINS = (
    24,
    65,
)  # A copy's gain is checked in this many bands, against noise smoothed over so many bins.
NOISE_SIGMAS = 3.2  # Noise moves a band's gain, or the lag, this far in under one pair in 500.


def read_timing(reference: Track, processed: Track, expected: Expected) -> Reading:
    if max(len(reference), len(processed)) <= WHOLE_SEARCH_SAMPLES:
        return _read_whole(reference, processed, expected)
    cell = -(-max(len(reference), len(processed)) // SEARCH_CELLS)
    envelopes = [np.sqrt(track.cell_energies(cell)) for track in (reference, processed)]
    rough = _correlate(*(envelope - envelope.mean() for envelope in envelopes))[2] * cell
    guesses = _distinct([round(expected.nearest(rough)), rough], SEARCHED_SAMPLES // 8)
    readings = [_read_excerpt(reference, processed, envelopes[0], cell, lag, expected) for lag in guesses]
    return _strongest(readings, expected)


def _read_excerpt(
    reference: Track, processed: Track, envelope: Floats, cell: int, lag: int, expected: Expected
) -> Reading:
    def read_from(start: int) -> Reading:
        first, second = max(start, 0), max(start + lag, 0)
        parts = reference.cut(first, first + SEARCHED_SAMPLES), processed.cut(second, second + SEARCHED_SAMPLES)
        return _read_whole(*parts, expected.shifted(first - second)).shifted(second - first)

    low, high = max(-lag, 0) // cell, min(len(reference), len(processed) - lag) // cell
    if high <= low:
        return Reading(lag, 0.0, expected.inverted, 0.0)
    loudest = low + int(np.argmax(moving_mean(envelope[low:high], SEARCHED_SAMPLES // cell)))
    reading = read_from(max(loudest * cell - SEARCHED_SAMPLES // 2, low * cell))
    if reading.ambiguous:  # Only the onset can settle a steady tone.
        return read_from(int(np.argmax(envelope > ONSET_LEVEL * envelope.max())) * cell - SEARCHED_SAMPLES // 4)
    return reading


def _read_whole(reference: Track, processed: Track, expected: Expected) -> Reading:
    if min(len(reference), len(processed)) < 4 or reference.silent or processed.silent:
        return Reading(expected.nearest(0), 0.0, expected.inverted, 0.0, ambiguous=True)
    head = reference.read(0, min(TAPER_SAMPLES, len(reference) // 8))
    if dot(head, head) > 0.5 * reference.power * len(reference):
        # An impulse at the very start is the signal, not a cut: move it clear of the taper.
        reference, processed = (Track(t.read(-LONGEST_FRAME, len(t))) for t in (reference, processed))
    raw = [t.centred() if t.mean**2 > OFFSET_SHARE * t.variance else t for t in (reference, processed)]
    if min(map(len, raw)) > COARSE_SAMPLES and (reading := _read_coarsely(raw[0], raw[1], expected)):
        return reading
    x, y = (_standardised(track) for track in (reference, processed))
    plain, loud_lag, white_lag = _correlate(x, y)
    wanted = round(expected.nearest(white_lag))
    if _repeats(x, plain, loud_lag):
        reading = _refined(read_periodic(raw[0].read(), raw[1].read(), expected), x, y, white_lag, expected)
    else:
        guesses = [white_lag, loud_lag]
        if -len(x) < wanted < len(y) and abs(plain[wanted]) > ECHO_HEIGHT * abs(plain[loud_lag]):
            guesses.append(wanted)
        readings = [
            _read_near(Track(x), Track(y), lag, expected) for lag in _distinct(guesses, min(len(x) // 64, NEAR_SAMPLES))
        ]
        # The correlations are not scaled to the overlap, or a lag that shares only a few samples would win.
        reading = _strongest(readings, expected, [plain[round(r.lag) % len(plain)] for r in readings])
        if reading.uncertainty > (VAGUE_SAMPLES if expected.allows(reading) else ON_TIME):
            height = plain[wanted % len(plain)] * (-1 if expected.inverted else 1)
            is_crest = height > CREST_SHARE * abs(plain[loud_lag])
            if ringing := _read_ringing(reference, processed, reading, wanted, is_crest, expected):
                return ringing
    if not (expected.holds(reading) and reading.fit > CLEAR_FIT):  # A steady tone traces a curve at other lags too.
        reading = _undistorted(reading, x, y, [wanted, loud_lag])
    if not (expected.allows(reading) or reading.ambiguous or reading.fit > EXACT_FIT):
        between = plain.take(np.arange(*sorted((round(reading.lag), loud_lag))), mode="wrap")
        if np.all(between * plain[loud_lag] > 0):  # Both lags lie on one lobe of the correlation.
            reading = _read_noisy_copy(x, y, loud_lag) or reading
    shared = shared_part(Track(x), Track(y), round(reading.lag))
    if reading.inverted != expected.inverted and CrossSpectra.measure(*shared).is_stopband():
        return replace(reading, inverted=expected.inverted, ambiguous=True)
    return reading


def _read_ringing(
    reference: Track, processed: Track, blurred: Reading, lag: int, is_crest: bool, expected: Expected
) -> Reading | None:
    """A filter that rings for much of a frame blurs the phase of a hit, whose sound is all at one end of the clip.

    A causal one shows exactly in its start-up. A zero-phase one leaves the correlation's crest in place, and shows
    away from the ends, where it has to make up what came before and after.
    """
    if is_crest:
        a, b = shared_part(reference, processed, lag)
        inner = read_plain_delay(CrossSpectra.measure(a, b, ends=False), expected.inverted)
        if inner and inner.fit > CLEAR_FIT:
            disagreement = min(abs(inner.lag + lag - blurred.lag), INNER_DOUBT * inner.uncertainty)
            inner = replace(inner, lag=inner.lag + lag, uncertainty=max(inner.uncertainty, disagreement))
            if expected.allows(inner):
                return inner
    x, y = reference.read(), processed.read()
    onset = int(np.argmax(np.abs(x) > SILENT_LEVEL * reference.peak))
    start = max(onset + min(lag, 0) - TAPER_SAMPLES, 0)
    if min(len(x), len(y)) < start + 2 * TAPER_SAMPLES:
        return None
    causal = read_start_up(x[start:], y[start:], lag, expected)
    if causal is None or causal.fit < START_UP_FIT:
        return None
    # The start says nothing of the rest, which may be another sound.
    return causal if is_filtered(*shared_part(reference, processed, round(causal.lag))) else None


def _read_coarsely(x: Track, y: Track, expected: Expected) -> Reading | None:
    """Most pairs have one clear peak at a fraction of the rate, and a phase that bears it out."""
    sums = (frames_of(track.read(), COARSE_STEP, COARSE_STEP) @ np.ones(COARSE_STEP) for track in (x, y))
    plain, loud_lag, white_lag = _correlate(*(_standardised(Track(samples)) for samples in sums))
    around = np.roll(plain, -loud_lag) / plain[loud_lag] if plain[loud_lag] else np.ones(2)
    lobe = int(np.argmax(around < 0)), len(around) - int(np.argmax(around[::-1] < 0))
    if abs(loud_lag - white_lag) > 1 or np.abs(around[slice(*lobe)]).max(initial=0) > RIVAL_HEIGHT:
        return None
    reading = _read_near(x, y, COARSE_STEP * white_lag, expected)
    is_clear = (
        reading.fit > CLEAR_FIT and reading.uncertainty < ON_TIME and abs(reading.lag / COARSE_STEP - white_lag) < 1
    )
    return reading if is_clear and reading.inverted == (plain[loud_lag] < 0) == expected.inverted else None


def _read_noisy_copy(x: Floats, y: Floats, lag: int) -> Reading | None:
    """The likeliest lag near this one, if `y` is `x` plus noise, with no trace of a filter.

    Where the sound fills only a few bins, as a bass drum does, noise gives the others a phase and a slope of gain that
    mislead the fit of a filter. The uncertainty here is the Cramér-Rao bound (Knapp and Carter 1976).
    """
    sides = [_tapered(track.read()) for track in shared_part(Track(x), Track(y), lag)]
    if len(sides[0]) < 8 * NOISE_BINS:
        return None
    a, b = (np.fft.rfft(side, fast_length(len(side)))[1:] for side in sides)
    omega, gain = np.pi * np.arange(1, len(a) + 1) / len(a), dot(*sides) / (dot(sides[0], sides[0]) + TINY)
    model, rest = gain * a, b - gain * a
    noise = moving_mean(squared(rest), NOISE_BINS) + SPECTRAL_FLOOR * squared(b).mean() + TINY
    # Each bin's gain, against that of the copy, is `deviations / weights`.
    weights, deviations = squared(model) / noise + TINY, rest * model.conj() / noise
    offset = -float(omega @ deviations.imag) / float(omega**2 @ weights)
    deviations += weights * (1j * omega * offset - deviations.real.sum() / weights.sum())
    starts = np.unique(np.geomspace(1, len(a), COPY_BANDS, endpoint=False).astype(int)) - 1
    if np.max(squared(np.add.reduceat(deviations, starts)) / np.add.reduceat(weights, starts)) > NOISE_SIGMAS**2:
        return None
    return Reading(lag + offset, NOISE_SIGMAS * float(2 * omega**2 @ weights) ** -0.5, gain < 0, abs(gain))


def _undistorted(reading: Reading, x: Floats, y: Floats, lags: list[int]) -> Reading:
    """A waveshaper's harmonics mislead the phase, but at the true lag each sample is a function of the reference's."""

    def errors(lag: int) -> tuple[float, float, float]:
        a, b = (t.read()[:: len(x) // CURVE_SAMPLES + 1] for t in shared_part(Track(x), Track(y), lag))
        if 2 * len(a) < min(len(x), CURVE_SAMPLES // 2) or b.var() == 0:
            return 1.0, 1.0, 0.0
        similarity = correlation(Track(a), Track(b))
        return float(np.mean(np.diff(b[np.argsort(a)]) ** 2) / 2 / b.var()), 1 - similarity**2, similarity

    for lag in dict.fromkeys(lags):
        if abs(lag - reading.lag) > ON_TIME:
            off_curve, off_line, similarity = errors(lag)
            if off_curve < CURVE_GAIN * off_line and (
                lag == round(reading.lag) or off_curve < CURVE_GAIN * errors(round(reading.lag))[0]
            ):
                return Reading(lag, 0.0, similarity < 0, 1 - off_curve)
    return reading


def _refined(repeating: Reading, x: Floats, y: Floats, white_lag: int, expected: Expected) -> Reading:
    """A loop, or speech under hum, is periodic and yet fills the spectrum, so its phase can be read as usual."""
    if repeating.fit > EXACT_FIT:
        return repeating
    preferred = [round(expected.nearest(repeating.lag))] if repeating.ambiguous else []
    for lag in _distinct([*preferred, round(repeating.lag), white_lag], SHORTEST_PERIOD):
        a, b = shared_part(Track(x), Track(y), lag)
        if 2 * len(a) > min(len(x), len(y)) and CrossSpectra.measure(a, b, ends=False).is_broadband():
            fine = _read_near(Track(x), Track(y), lag, expected)
            return replace(fine, ambiguous=fine.ambiguous or repeating.ambiguous)
    return repeating


def _strongest(readings: list[Reading], expected: Expected, correlations: list[float] | None = None) -> Reading:
    """The best reading, or the expected one where an echo makes two about equally good."""
    strengths = [r.fit * abs(c) for r, c in zip(readings, correlations or [1.0] * len(readings), strict=True)]
    best = readings[int(np.argmax(strengths))]
    for reading, strength in zip(readings, strengths, strict=True):
        # A filter turns the phase of a low hit, which then correlates better at a lag that its phase does not bear out.
        is_clearer = reading.fit > CLEAR_FIT and CLEARER_TIMES * (1 - reading.fit) < 1 - best.fit
        is_rival = is_clearer or strength >= RIVAL_HEIGHT * max(strengths)
        if expected.distance(reading.lag) <= reading.uncertainty + 0.5 and is_rival:
            return replace(reading, ambiguous=reading.ambiguous or abs(reading.lag - best.lag) > 1)
    return best


def _read_near(x: Track, y: Track, lag: int, expected: Expected) -> Reading:
    for _ in range(3):
        a, b = shared_part(x, y, lag)
        if len(a) < 4:
            return Reading(lag, 0.0, expected.inverted, 0.0)
        response = CrossSpectra.measure(a, b, taper=min(TAPER_SAMPLES, len(a) // 8))
        reading = read_phase(response, expected.shifted(-lag)).shifted(lag)
        if abs(reading.lag - lag) <= max(1, WINDOW_SLIP * response.size):
            break
        lag = round(reading.lag)
    return reading


def _distinct(lags: list[int], apart: int) -> list[int]:
    return [lag for index, lag in enumerate(lags) if all(abs(lag - kept) > apart for kept in lags[:index])]


def _standardised(track: Track) -> Floats:
    return (track.read() - track.mean) / (track.variance**0.5 or 1)


def _tapered(samples: Floats, dtype: type = np.float64) -> Floats:
    tapered: Floats = samples.astype(dtype)
    if width := min(TAPER_SAMPLES, len(samples) // 8):
        tapered[:width] *= hann(2 * width)[:width]
        tapered[-width:] *= hann(2 * width)[width:]
    return tapered


def _correlate(x: Floats, y: Floats) -> tuple[Array, int, int]:
    """The cross-correlation (index it by lag), its peak, and the peak once whitened (PHAT)."""
    size = fast_length(len(x) + len(y))
    cross = cross_spectrum(_tapered(x, np.float32), _tapered(y, np.float32), size)
    plain, white = np.fft.irfft(cross, size), np.fft.irfft(whitened(cross, WHITENING_FLOOR), size)
    peaks = [int(curve.argmax() if curve.max() >= -curve.min() else curve.argmin()) for curve in (plain, white)]
    loud_lag, white_lag = (peak if peak < len(y) else peak - size for peak in peaks)
    return plain, loud_lag, white_lag


def is_periodic(track: Track) -> bool:
    x, size = track.centred().read(), fast_length(2 * len(track))
    return _repeats(x, autocorrelation(x, size), 0)


def _repeats(x: Floats, plain: Array, lag: int) -> bool:
    """Whether `x` matches itself at the distance from the correlation's peak to the next highest."""
    around, reach = np.roll(plain, -lag), 3 * len(x) // 4
    for curve in (around[:reach], np.concatenate([around[:1], around[:-reach:-1]])):
        lobe = int(np.argmax(curve * curve[0] < 0))
        if lobe:
            distance = lobe + int(np.argmax(np.abs(curve[lobe:])))
            repeats = abs(curve[distance]) > ECHO_HEIGHT * abs(curve[0])
            if repeats and abs(correlation(Track(x[:-distance]), Track(x[distance:]))) > PERIODIC_SIMILARITY:
                return True
    return False
