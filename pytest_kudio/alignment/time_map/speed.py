"""The slope of a time map: how many times as long processed lasts, by a wrong rate or a drifting clock."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...audio.track import Track, shared_part
from ...dsp.arrays import TINY, Array, Floats, moving_mean, squared, weighted_median
from ...dsp.correlation import cross_correlation, cross_spectrum, signed_lags, whitened
from ...dsp.frames import fast_length, hann, power_of_two, spectral_matrix, stft
from ..delay import measure_alignment
from ..fits import best_match, unexplained_share
from ..survey import SURVEY_FRAME_SECONDS
from .model import MOST_ANCHORS, LagLine, sloped_lines, stretched

LARGEST_DRIFT = 0.005  # No clock is further off. More than this is a wrong rate.
SMALLEST_DRIFT_SAMPLES = 0.03  # This is the least change over the whole clip that the phase can show.
WIDEST_RATIO = 12.5  # This covers 8 kHz against 96 kHz.
MOMENT_SECONDS = 1.0  # Over so short a time, a chorus or a phaser does change the speed.
MATCHED_SHARE = 0.25  # With less than this share unexplained, no other ratio is tried.
FAR_RATIO_SHARE = 0.7  # A ratio has to leave less than this share of what is unexplained without it.
NEAR_RATIO_SHARE = 0.97  # Drift that is followed from the pair's own delay is no lucky guess, and may leave this.


def find_ratio(x: Floats, y: Floats, delay: int, sr: int) -> float:
    """How many times as long `y` lasts. It is 1 unless another ratio explains clearly more."""
    size = power_of_two(SURVEY_FRAME_SECONDS * sr)
    best, least = 1.0, unexplained_share(x, y, delay)
    for guess in _guesses(x, y):
        model = stretched(x, guess)
        lag = delay if guess == 1 else measure_alignment(Track(model), Track(y), None).delay
        for start in _starting_lines(model, y, lag, size, may_creep=guess == 1):
            ratio = _refined(x, y, guess * start.ratio, round(start.lag), size)
            # A slow phaser passes for a drift of a sample or so, and any far ratio fits something by chance.
            needed = NEAR_RATIO_SHARE if guess == 1 and abs(ratio - 1) * len(x) > 2 else FAR_RATIO_SHARE
            if ratio != 1 and (share := unexplained_share(stretched(x, ratio), y, round(start.lag))) < needed * least:
                best, least = ratio, share
                break
        if least < MATCHED_SHARE:
            break
    return best if least < (FAR_RATIO_SHARE if len(y) > MOMENT_SECONDS * sr else MATCHED_SHARE / 10) else 1.0


def _guesses(x: Floats, y: Floats) -> Iterator[float]:
    yield 1.0
    tried = [1.0]
    for ratio in (len(y) / len(x), *_spectral_ratios(x, y)):
        if 1 / WIDEST_RATIO < ratio < WIDEST_RATIO and all(abs(ratio / other - 1) > 3e-4 for other in tried):
            tried.append(ratio)
            yield ratio


def _spectral_ratios(x: Floats, y: Floats) -> Iterator[float]:
    """Stretching time by r moves every spectral line to f / r, which is a shift on a logarithmic axis."""
    size, step = min(1 << 15, power_of_two(min(len(x), len(y)) / 2)), 2e-4
    axis = np.exp(np.arange(np.log(size / 600), np.log(size * 0.45), step))

    def detail(samples: Floats) -> Floats:
        power = spectral_matrix([samples], size)[0, 0].real
        level = np.interp(axis, np.arange(len(power)), np.log(power + 1e-7 * power.mean() + TINY))
        return np.clip(moving_mean(level, 5) - moving_mean(level, 300), -2, 2)

    match = cross_correlation(detail(y), detail(x), fast_length(2 * len(axis)))
    shifts = signed_lags(len(match)) * step
    for _ in range(2):
        best = shifts[np.argmax(match)]
        yield float(np.exp(best))
        match[np.abs(shifts - best) < 0.004] = -np.inf


def _starting_lines(x: Floats, y: Floats, lag: int, size: int, may_creep: bool) -> Iterator[LagLine]:
    """Lines to refine: the one that most windows of `size` samples lie on, the flat one at `lag`, and the creep's."""
    cell = size // 8
    loudness = moving_mean(Track(x).cell_energies(cell), 8)
    inside = np.arange(max(-lag, 0) // cell + 4, (min(len(x), len(y) - lag) - size) // cell + 4)
    # A pause has no lag, so each part of the clip gives its loudest window.
    cells = [part[np.argmax(loudness[part])] for part in np.array_split(inside, MOST_ANCHORS) if len(part)]
    middles = np.array([at * cell for at in cells if loudness[at] > 1e-4 * loudness.max()])
    reach = min(int(LARGEST_DRIFT * len(x)) + size, 1 << 16)
    lags = np.array([_window_lag(x, y, middle - size // 2, size, lag, reach) for middle in middles])

    def support(line: LagLine) -> float:
        """Lags are compared with those a few windows on, and not with the line itself, so a splice does little harm."""
        offsets, apart = lags - line.lags(middles), len(lags) // 5
        errors = np.abs(offsets[apart:] - offsets[:-apart]) / (1.5 + abs(line.ratio - 1) * size / 4)
        return float(np.mean(np.maximum(1 - errors**2, 0)) + 0.1 * np.mean(np.abs(offsets) <= 2))

    if len(lags) > 4:
        best = max([LagLine(lag), *sloped_lines(middles, lags, 1.2 * LARGEST_DRIFT)], key=support)
        if abs(best.ratio - 1) * len(x) > 1.5 and support(best) > 0.25:
            yield best
    yield LagLine(lag)
    if may_creep and 0.5 / len(x) < abs(creep := _creep(x, y, lag, size)) < LARGEST_DRIFT:
        yield LagLine(lag, 1 + creep)


def _creep(x: Floats, y: Floats, lag: int, size: int) -> float:
    """The slope of the lag, from how the phase turns between frames. It shows even in held notes."""
    a, b = (stft(track.read(), size) for track in shared_part(Track(x), Track(y), lag))
    apart, cross = max(len(a) // 8, 1), whitened(b * a.conj(), 1e-3)
    turns = (cross[apart:] * cross[:-apart].conj()).sum(axis=0)
    curve = np.fft.irfft(turns * np.abs(turns), 64 * size)
    return float(signed_lags(len(curve))[np.argmax(curve)]) / 64 / (apart * size / 2)


def _window_lag(x: Floats, y: Floats, start: int, size: int, centre: int, reach: int) -> int:
    window, padded = Track(x).read(start, start + size) * hann(size), fast_length(size + 2 * reach)
    around = Track(y).read(start + centre - reach, start + centre + size + reach)
    curve = np.fft.irfft(whitened(cross_spectrum(window, around, padded), 0.01), padded)[: 2 * reach + 1]
    return int(np.argmax(np.abs(curve))) - reach + centre


def _refined(x: Floats, y: Floats, ratio: float, lag: int, size: int) -> float:
    """Stretch by the ratio, measure the drift that is left, and repeat."""
    scatter, last_slope, boost = 0.0, 0.0, 1.0
    for turn in range(5):
        model = stretched(x, ratio)
        if turn == 1 and abs((moved := best_match(model, y)[1]) - lag) < size / 8:
            lag = moved  # The first lag was that of the clip's middle.
        a, b = (track.read() for track in shared_part(Track(model), Track(y), lag))
        if len(a) < 4 * size:
            return ratio
        slope, scatter = _phase_drift(stft(a, size), stft(b, size))
        change = slope * len(a) / (size / 2)
        # A wild slope means that no phase agreed, and its ratio could ask for any amount of memory.
        is_wild = not abs(slope) < LARGEST_DRIFT * size
        if is_wild or (ratio == 1 and abs(change) < max(SMALLEST_DRIFT_SAMPLES, 4 * scatter)):
            return 1.0
        # Where each note sounds only once, the mean response hides some drift. The secant method allows for it.
        if last_slope:
            boost = min(max(boost / (1 - slope / last_slope), 1), 3) if slope / last_slope < 0.8 else 1
        ratio, last_slope = ratio * (1 + boost * slope / (size / 2)), slope
        if abs(change) < 2e-3:
            break
    # A wobble also tilts the line, but it leaves scatter that drift does not.
    return ratio if abs(ratio - 1) * len(x) > max(SMALLEST_DRIFT_SAMPLES, 15 * scatter) else 1.0


def _phase_drift(a: Array, b: Array) -> tuple[float, float]:
    """The lag's slope per frame, and its typical distance from that line.

    Each frame's lag is read from its phase against the clip's mean response, which holds any filter.
    """
    cross = (b * a.conj())[2:-2]
    usual, magnitude, omega = cross.sum(axis=0), np.abs(cross), np.linspace(0, np.pi, cross.shape[1])
    coherence = squared(usual) / (squared(a).sum(axis=0) * squared(b).sum(axis=0) + TINY)
    weights = coherence**2 * magnitude / (magnitude + 0.3 * magnitude.mean(axis=0) + 1e-6 * magnitude.mean() + TINY)
    angles, spread = np.angle(cross * usual.conj()), weights @ omega**2 + TINY
    lags = -((weights * angles) @ omega) / spread
    noise = (weights * (angles + lags[:, None] * omega) ** 2).sum(axis=1) / (weights.sum(axis=1) + TINY)
    trust = spread / (noise + np.quantile(noise, 0.25) + 1e-12)
    frames, apart = np.arange(len(lags)), max(len(lags) // 8, 1)
    # Medians come first, because a splice is a step, which would tilt a least-squares line.
    slope = weighted_median((lags[apart:] - lags[:-apart]) / apart, np.minimum(trust[apart:], trust[:-apart]))
    errors = lags - slope * frames
    errors -= weighted_median(errors, trust)
    for _ in range(3):
        scatter = weighted_median(np.abs(errors), trust)
        robust = trust * (np.abs(errors) <= 5 * scatter + 1e-9)
        centred = frames - robust @ frames / robust.sum()
        slope = float(robust @ (centred * lags) / max(robust @ centred**2, TINY))
        errors = lags - robust @ lags / robust.sum() - slope * centred
    return slope, scatter
