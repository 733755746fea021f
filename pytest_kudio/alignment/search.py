"""Finding the lag of a pair among all possible ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import Array, Floats, dot, moving_mean, squared
from ..dsp.frames import fast_length, hann
from .identity import is_filtered
from .periodic import read_periodic, read_start_up
from .phase import (
    EXACT_FIT,
    MAX_FRAME,
    ON_TIME,
    RIVAL_HEIGHT,
    Expected,
    Reading,
    Response,
    read_phase,
    read_plain_delay,
)

WHOLE_SAMPLES = 1 << 20  # longer audio is searched by its envelope, then in an excerpt
EXCERPT_SAMPLES = 1 << 19
COARSE_SAMPLES, CLEAR_FIT = 1 << 16, 0.98  # from here on a coarse search saves time; an echo or a waveshaper fits worse
TAPER_SAMPLES = 128  # a cut is a click at every frequency, and would line up with the other cut
WHITENING_FLOOR = 1e-4  # of the mean cross-spectrum: empty bands are not lifted to full weight
ENVELOPE_CELLS = 1 << 17  # bounds the memory of searching a long clip
ONSET_LEVEL = 0.1  # of the envelope's peak: where a long steady tone starts
OFFSET_SHARE = 0.01  # of the variance: removing a smaller mean would turn the silence before an onset into signal
ECHO_HEIGHT = 0.3  # of the highest peak: a lag this good may be the dry sound under an echo
WINDOW_SLIP = 1 / 256  # of a frame: the window blurs the phase unless the frames hold the same sound
PERIODIC_SIMILARITY = 0.97  # a voiced sound or a bar of music stays under it
NEAR_SAMPLES, SHORTEST_PERIOD = 256, 16  # closer lags lead to one reading: in other sound, and in a periodic one
CREST_SHARE = 0.95  # of the correlation's peak: a zero-phase filter's ends move it no further
VAGUE_SAMPLES = 32  # a reading this uncertain could hide a block of latency
INNER_DOUBT = 2.0  # uncertainties: where the ends upset one reading, they ring on into the inner frames too
SILENT_LEVEL = 1e-4  # of the peak: a lead-in under this starts no filter
START_UP_FIT = 0.999  # a causal filter's start-up is exact but for rounding
CURVE_SAMPLES = 4096  # enough to trace a waveshaper's curve
CURVE_GAIN = 0.25  # of the error that a straight line or another lag leaves: what the curve must come under


def read_timing(reference: Track, processed: Track, expected: Expected) -> Reading:
    if max(len(reference), len(processed)) <= WHOLE_SAMPLES:
        return _read_whole(reference, processed, expected)
    cell = -(-max(len(reference), len(processed)) // ENVELOPE_CELLS)
    envelopes = [np.sqrt(track.cell_energies(cell)) for track in (reference, processed)]
    rough = _correlate(*(envelope - envelope.mean() for envelope in envelopes))[2] * cell
    guesses = _distinct([round(expected.nearest(rough)), rough], EXCERPT_SAMPLES // 8)
    readings = [_read_excerpt(reference, processed, envelopes[0], cell, lag, expected) for lag in guesses]
    return _strongest(readings, expected)


def _read_excerpt(
    reference: Track, processed: Track, envelope: Floats, cell: int, lag: int, expected: Expected
) -> Reading:
    def read_from(start: int) -> Reading:
        first, second = max(start, 0), max(start + lag, 0)
        parts = reference.cut(first, first + EXCERPT_SAMPLES), processed.cut(second, second + EXCERPT_SAMPLES)
        return _read_whole(*parts, expected.shifted(first - second)).shifted(second - first)

    low, high = max(-lag, 0) // cell, min(len(reference), len(processed) - lag) // cell
    if high <= low:
        return Reading(lag, 0.0, expected.inverted, 0.0)
    loudest = low + int(np.argmax(moving_mean(envelope[low:high], EXCERPT_SAMPLES // cell)))
    reading = read_from(max(loudest * cell - EXCERPT_SAMPLES // 2, low * cell))
    if reading.ambiguous:  # only the onset can settle a steady tone
        return read_from(int(np.argmax(envelope > ONSET_LEVEL * envelope.max())) * cell - EXCERPT_SAMPLES // 4)
    return reading


def _read_whole(reference: Track, processed: Track, expected: Expected) -> Reading:
    if min(len(reference), len(processed)) < 4 or reference.silent or processed.silent:
        return Reading(expected.nearest(0), 0.0, expected.inverted, 0.0, ambiguous=True)
    head = reference.read(0, min(TAPER_SAMPLES, len(reference) // 8))
    if dot(head, head) > 0.5 * reference.power * len(reference):
        # An impulse at the very start is the signal, not a cut: move it clear of the taper.
        reference, processed = (Track(t.read(-MAX_FRAME, len(t))) for t in (reference, processed))
    x, y = (track.read() - track.mean for track in (reference, processed))
    x /= reference.variance**0.5
    y /= processed.variance**0.5
    if min(len(x), len(y)) > COARSE_SAMPLES and (reading := _read_coarsely(x, y, expected)):
        return reading
    plain, loud_lag, white_lag = _correlate(x, y)
    wanted = round(expected.nearest(white_lag))
    if _repeats(x, plain, loud_lag):
        raw = [t.read() - (t.mean if t.mean**2 > OFFSET_SHARE * t.variance else 0) for t in (reference, processed)]
        reading = _refined(read_periodic(raw[0], raw[1], expected), x, y, white_lag, expected)
    else:
        guesses = [white_lag, loud_lag]
        if -len(x) < wanted < len(y) and abs(plain[wanted]) > ECHO_HEIGHT * abs(plain[loud_lag]):
            guesses.append(wanted)
        readings = [_read_near(x, y, lag, expected) for lag in _distinct(guesses, min(len(x) // 64, NEAR_SAMPLES))]
        # Not scaled to the overlap, or a lag that leaves a few samples of each side would win.
        reading = _strongest(readings, expected, [plain[round(r.lag) % len(plain)] for r in readings])
        if reading.uncertainty > (VAGUE_SAMPLES if expected.allows(reading) else ON_TIME):
            height = plain[wanted % len(plain)] * (-1 if expected.inverted else 1)
            is_crest = height > CREST_SHARE * abs(plain[loud_lag])
            if ringing := _read_ringing(reference, processed, reading, wanted, is_crest, expected):
                return ringing
    reading = _undistorted(reading, x, y, [wanted, loud_lag])
    if reading.inverted != expected.inverted:
        a, b = (track.read() for track in shared_part(Track(x), Track(y), round(reading.lag)))
        if Response.measure(a, b).is_stopband():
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
        a, b = (track.read() for track in shared_part(reference, processed, lag))
        inner = read_plain_delay(Response.measure(a, b, ends=False), expected.inverted)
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


def _read_coarsely(x: Floats, y: Floats, expected: Expected) -> Reading | None:
    """Most pairs have one clear peak at a quarter of the rate, and a phase that bears it out."""
    plain, loud_lag, white_lag = _correlate(*(z[: len(z) // 4 * 4].reshape(-1, 4) @ np.ones(4) for z in (x, y)))
    around = np.roll(plain, -loud_lag) / plain[loud_lag] if plain[loud_lag] else np.ones(2)
    lobe = int(np.argmax(around < 0)), len(around) - int(np.argmax(around[::-1] < 0))
    if abs(loud_lag - white_lag) > 1 or np.abs(around[slice(*lobe)]).max(initial=0) > RIVAL_HEIGHT:
        return None
    reading = _read_near(x, y, 4 * white_lag, expected)
    is_clear = reading.fit > CLEAR_FIT and reading.uncertainty < ON_TIME and abs(reading.lag - 4 * white_lag) < 4
    return reading if is_clear and reading.inverted == (plain[loud_lag] < 0) == expected.inverted else None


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
    """A loop, or speech under hum, repeats and yet fills the spectrum, so a filter's phase can be read."""
    if repeating.fit > EXACT_FIT:
        return repeating
    preferred = [round(expected.nearest(repeating.lag))] if repeating.ambiguous else []
    for lag in _distinct([*preferred, round(repeating.lag), white_lag], SHORTEST_PERIOD):
        a, b = (track.read() for track in shared_part(Track(x), Track(y), lag))
        if 2 * len(a) > min(len(x), len(y)) and Response.measure(a, b, ends=False).is_broadband():
            fine = _read_near(x, y, lag, expected)
            return replace(fine, ambiguous=fine.ambiguous or repeating.ambiguous)
    return repeating


def _strongest(readings: list[Reading], expected: Expected, correlations: list[float] | None = None) -> Reading:
    """The best reading, or the expected one where an echo makes two about equally good."""
    strengths = [r.fit * abs(c) for r, c in zip(readings, correlations or [1.0] * len(readings), strict=True)]
    best = readings[int(np.argmax(strengths))]
    for reading, strength in zip(readings, strengths, strict=True):
        if expected.distance(reading.lag) <= reading.uncertainty + 0.5 and strength >= RIVAL_HEIGHT * max(strengths):
            return replace(reading, ambiguous=reading.ambiguous or abs(reading.lag - best.lag) > 1)
    return best


def _read_near(x: Floats, y: Floats, lag: int, expected: Expected) -> Reading:
    for _ in range(3):
        a, b = (track.read() for track in shared_part(Track(x), Track(y), lag))
        if len(a) < 4:
            return Reading(lag, 0.0, expected.inverted, 0.0)
        response = Response.measure(_tapered(a), _tapered(b))
        reading = read_phase(response, expected.shifted(-lag)).shifted(lag)
        if abs(reading.lag - lag) <= max(1, WINDOW_SLIP * response.size):
            break
        lag = round(reading.lag)
    return reading


def _distinct(lags: list[int], apart: int) -> list[int]:
    return [lag for index, lag in enumerate(lags) if all(abs(lag - kept) > apart for kept in lags[:index])]


def _tapered(samples: Floats, dtype: type = np.float64) -> Floats:
    tapered: Floats = samples.astype(dtype)
    if width := min(TAPER_SAMPLES, len(samples) // 8):
        tapered[:width] *= hann(2 * width)[:width]
        tapered[-width:] *= hann(2 * width)[width:]
    return tapered


def _correlate(x: Floats, y: Floats) -> tuple[Array, int, int]:
    """The cross-correlation (index it by lag), its peak, and the peak once whitened (PHAT)."""
    size = fast_length(len(x) + len(y))
    # Without a `norm`, numpy transforms float32 three times as slowly.
    cross, other = (np.fft.rfft(_tapered(samples, np.float32), size, norm="ortho") for samples in (y, x))
    cross *= np.conjugate(other, out=other)
    plain, magnitude = np.fft.irfft(cross, size), np.abs(cross)
    magnitude += WHITENING_FLOOR * magnitude.mean() + 1e-30
    cross *= np.reciprocal(magnitude, out=magnitude)
    peaks = [int(c.argmax() if c.max() >= -c.min() else c.argmin()) for c in (plain, np.fft.irfft(cross, size))]
    loud_lag, white_lag = (peak if peak < len(y) else peak - size for peak in peaks)
    return plain, loud_lag, white_lag


def is_periodic(track: Track) -> bool:
    x, size = track.centred().read(), fast_length(2 * len(track))
    return _repeats(x, np.fft.irfft(squared(np.fft.rfft(x, size)), size), 0)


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
