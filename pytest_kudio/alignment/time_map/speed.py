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
MOMENT_MATCHED_SHARE = 0.025  # In a clip shorter than that moment, a ratio has to leave less than this.
PHASER_SAMPLES = 2  # A slow phaser passes for a drift of up to this many samples.

# Guessing a ratio from the spectra.
SAME_RATIO = 3e-4  # Guesses that differ by less are refined to the same ratio.
LARGEST_SPECTRUM, AXIS_STEP = 1 << 15, 2e-4  # The spectrum has up to so many points, and its log axis this step.
AXIS_CYCLES = (1 / 600, 0.45)  # In cycles per sample. Lower lines are too coarse, and a resampler cuts higher ones.
SPECTRUM_FLOOR = 1e-7  # Under this share of the mean power, rounding decides the level.
LINE_STEPS, TREND_STEPS = 5, 300  # A line is about so many steps wide, and a filter's shape at least so many.
TALLEST_LINE = 2  # Lines are cut at this many nepers, so that no single one decides.
SPECTRAL_GUESSES, GUESSES_APART = 2, 0.004  # So many peaks are tried, and they lie at least this far apart.

# Drawing a first line through the lags of windows.
WINDOW_CELLS = 8  # A window is placed to this fraction of its length.
PAUSE_LOUDNESS = 1e-4  # A window under this share of the loudest one's energy has no lag.
WIDEST_REACH = 1 << 16  # No window's lag is looked for more samples away.
FEWEST_WINDOWS = 5  # Each lag is compared with the one that lies a fifth of the windows on.
LAG_SCATTER, SMEAR_SHARE = 1.5, 0.25  # A lag is good to so many samples, plus this share of the drift in its window.
ON_LINE_SAMPLES, ON_LINE_WEIGHT = 2, 0.1  # Lags this near the line itself count this much, which settles a tie.
SLOPE_SLACK = 1.2  # A rough line may be this many times steeper than the largest drift.
LEAST_SUPPORT = 0.25  # Chance puts a smaller share of the windows on a line.
SMALLEST_CREEP = 0.5  # The flat line is as good a start for a drift of fewer samples.
CREEP_FLOOR, WINDOW_FLOOR = 1e-3, 0.01  # Whitening does not lift bins under these shares of the mean.
CREEP_STEPS = 64  # The creep is read to this fraction of a sample.
FRAMES_APART_SHARE = 1 / 8  # Phases are compared across this share of the clip, over which drift outgrows noise.

# Refining it by the phase.
MOST_TURNS, SETTLED_SAMPLES = 5, 2e-3  # Refining ends after so many turns, or at a change this small over the clip.
FEWEST_SIZES = 4  # A clip of fewer frame lengths has no frames clear of its ends.
EDGE_FRAMES = 2  # So many frames at each end hold the cut.
SAME_PEAK_SHARE = 1 / 8  # A lag that moved by more than this share of a frame is another peak.
FIRST_SCATTERS, FINAL_SCATTERS = 4, 15  # Drift is so many times the lags' scatter at first sight, and once refined.
CONVERGING_SHARE, LARGEST_BOOST = 0.8, 3  # A slope that fell under this share is followed up to so many times as far.
WEAK_SHARE, FAINT_SHARE = 0.3, 1e-6  # A bin fades from the vote under these shares of its own and of the overall mean.
QUIET_QUANTILE, LEAST_PHASE_NOISE = 0.25, 1e-12  # No frame counts as cleaner than this quantile of them, or than this.
FIT_ROUNDS, OUTLIER_SCATTERS, EXACT_SAMPLES = 3, 5, 1e-9  # Each fit leaves out lags beyond so many scatters.


def find_ratio(x: Floats, y: Floats, delay: int, sr: int) -> float:
    """How many times as long `y` lasts. It is 1 unless another ratio explains clearly more."""
    size = power_of_two(SURVEY_FRAME_SECONDS * sr)
    best, least = 1.0, unexplained_share(x, y, delay)
    for guess in _guesses(x, y):
        model = stretched(x, guess)
        lag = delay if guess == 1 else measure_alignment(Track(model), Track(y), None).delay
        for start in _starting_lines(model, y, lag, size, may_creep=guess == 1):
            ratio = _refined(x, y, guess * start.ratio, round(start.lag), size)
            # Any far ratio fits something by chance.
            needed = NEAR_RATIO_SHARE if guess == 1 and abs(ratio - 1) * len(x) > PHASER_SAMPLES else FAR_RATIO_SHARE
            if ratio != 1 and (share := unexplained_share(stretched(x, ratio), y, round(start.lag))) < needed * least:
                best, least = ratio, share
                break
        if least < MATCHED_SHARE:
            break
    return best if least < (FAR_RATIO_SHARE if len(y) > MOMENT_SECONDS * sr else MOMENT_MATCHED_SHARE) else 1.0


def _guesses(x: Floats, y: Floats) -> Iterator[float]:
    yield 1.0
    tried = [1.0]
    for ratio in (len(y) / len(x), *_spectral_ratios(x, y)):
        if 1 / WIDEST_RATIO < ratio < WIDEST_RATIO and all(abs(ratio / other - 1) > SAME_RATIO for other in tried):
            tried.append(ratio)
            yield ratio


def _spectral_ratios(x: Floats, y: Floats) -> Iterator[float]:
    """Stretching time by r moves every spectral line to f / r, which is a shift on a logarithmic axis."""
    size, step = min(LARGEST_SPECTRUM, power_of_two(min(len(x), len(y)) / 2)), AXIS_STEP
    axis = np.exp(np.arange(np.log(size * AXIS_CYCLES[0]), np.log(size * AXIS_CYCLES[1]), step))

    def detail(samples: Floats) -> Floats:
        power = spectral_matrix([samples], size)[0, 0].real
        level = np.interp(axis, np.arange(len(power)), np.log(power + SPECTRUM_FLOOR * power.mean() + TINY))
        return np.clip(moving_mean(level, LINE_STEPS) - moving_mean(level, TREND_STEPS), -TALLEST_LINE, TALLEST_LINE)

    match = cross_correlation(detail(y), detail(x), fast_length(2 * len(axis)))
    shifts = signed_lags(len(match)) * step
    for _ in range(SPECTRAL_GUESSES):
        best = shifts[np.argmax(match)]
        yield float(np.exp(best))
        match[np.abs(shifts - best) < GUESSES_APART] = -np.inf


def _starting_lines(x: Floats, y: Floats, lag: int, size: int, may_creep: bool) -> Iterator[LagLine]:
    """Lines to refine: the one that most windows of `size` samples lie on, the flat one at `lag`, and the creep's."""
    cell, half = size // WINDOW_CELLS, WINDOW_CELLS // 2
    loudness = moving_mean(Track(x).cell_energies(cell), WINDOW_CELLS)
    inside = np.arange(max(-lag, 0) // cell + half, (min(len(x), len(y) - lag) - size) // cell + half)
    # A pause has no lag, so each part of the clip gives its loudest window.
    cells = [part[np.argmax(loudness[part])] for part in np.array_split(inside, MOST_ANCHORS) if len(part)]
    middles = np.array([at * cell for at in cells if loudness[at] > PAUSE_LOUDNESS * loudness.max()])
    reach = min(int(LARGEST_DRIFT * len(x)) + size, WIDEST_REACH)
    lags = np.array([_window_lag(x, y, middle - size // 2, size, lag, reach) for middle in middles])

    def support(line: LagLine) -> float:
        """Lags are compared with those a few windows on, and not with the line itself, so a splice does little harm."""
        offsets, apart = lags - line.lags(middles), len(lags) // FEWEST_WINDOWS
        errors = np.abs(offsets[apart:] - offsets[:-apart]) / (LAG_SCATTER + abs(line.ratio - 1) * size * SMEAR_SHARE)
        return float(
            np.mean(np.maximum(1 - errors**2, 0)) + ON_LINE_WEIGHT * np.mean(np.abs(offsets) <= ON_LINE_SAMPLES)
        )

    if len(lags) >= FEWEST_WINDOWS:
        best = max([LagLine(lag), *sloped_lines(middles, lags, SLOPE_SLACK * LARGEST_DRIFT)], key=support)
        if abs(best.ratio - 1) * len(x) > LAG_SCATTER and support(best) > LEAST_SUPPORT:
            yield best
    yield LagLine(lag)
    if may_creep and SMALLEST_CREEP / len(x) < abs(creep := _creep(x, y, lag, size)) < LARGEST_DRIFT:
        yield LagLine(lag, 1 + creep)


def _creep(x: Floats, y: Floats, lag: int, size: int) -> float:
    """The slope of the lag, from how the phase turns between frames. It shows even in held notes."""
    a, b = (stft(track.read(), size) for track in shared_part(Track(x), Track(y), lag))
    apart, cross = max(int(FRAMES_APART_SHARE * len(a)), 1), whitened(b * a.conj(), CREEP_FLOOR)
    turns = (cross[apart:] * cross[:-apart].conj()).sum(axis=0)
    curve = np.fft.irfft(turns * np.abs(turns), CREEP_STEPS * size)
    return float(signed_lags(len(curve))[np.argmax(curve)]) / CREEP_STEPS / (apart * size / 2)


def _window_lag(x: Floats, y: Floats, start: int, size: int, centre: int, reach: int) -> int:
    window, padded = Track(x).read(start, start + size) * hann(size), fast_length(size + 2 * reach)
    around = Track(y).read(start + centre - reach, start + centre + size + reach)
    curve = np.fft.irfft(whitened(cross_spectrum(window, around, padded), WINDOW_FLOOR), padded)[: 2 * reach + 1]
    return int(np.argmax(np.abs(curve))) - reach + centre


def _refined(x: Floats, y: Floats, ratio: float, lag: int, size: int) -> float:
    """Stretch by the ratio, measure the drift that is left, and repeat."""
    scatter, last_slope, boost = 0.0, 0.0, 1.0
    for turn in range(MOST_TURNS):
        model = stretched(x, ratio)
        if turn == 1 and abs((moved := best_match(model, y)[1]) - lag) < SAME_PEAK_SHARE * size:
            lag = moved  # The first lag was that of the clip's middle.
        a, b = (track.read() for track in shared_part(Track(model), Track(y), lag))
        if len(a) < FEWEST_SIZES * size:
            return ratio
        slope, scatter = _phase_drift(stft(a, size), stft(b, size))
        change = slope * len(a) / (size / 2)
        # A wild slope means that no phase agreed, and its ratio could ask for any amount of memory.
        is_wild = not abs(slope) < LARGEST_DRIFT * size
        if is_wild or (ratio == 1 and abs(change) < max(SMALLEST_DRIFT_SAMPLES, FIRST_SCATTERS * scatter)):
            return 1.0
        # Where each note sounds only once, the mean response hides some drift. The secant method allows for it.
        if last_slope:
            left = slope / last_slope
            boost = min(max(boost / (1 - left), 1), LARGEST_BOOST) if left < CONVERGING_SHARE else 1
        ratio, last_slope = ratio * (1 + boost * slope / (size / 2)), slope
        if abs(change) < SETTLED_SAMPLES:
            break
    # A wobble also tilts the line, but it leaves scatter that drift does not.
    return ratio if abs(ratio - 1) * len(x) > max(SMALLEST_DRIFT_SAMPLES, FINAL_SCATTERS * scatter) else 1.0


def _phase_drift(a: Array, b: Array) -> tuple[float, float]:
    """The lag's slope per frame, and its typical distance from that line.

    Each frame's lag is read from its phase against the clip's mean response, which holds any filter.
    """
    cross = (b * a.conj())[EDGE_FRAMES:-EDGE_FRAMES]
    usual, magnitude, omega = cross.sum(axis=0), np.abs(cross), np.linspace(0, np.pi, cross.shape[1])
    coherence = squared(usual) / (squared(a).sum(axis=0) * squared(b).sum(axis=0) + TINY)
    floor = WEAK_SHARE * magnitude.mean(axis=0) + FAINT_SHARE * magnitude.mean() + TINY
    weights = coherence**2 * magnitude / (magnitude + floor)
    angles, spread = np.angle(cross * usual.conj()), weights @ omega**2 + TINY
    lags = -((weights * angles) @ omega) / spread
    noise = (weights * (angles + lags[:, None] * omega) ** 2).sum(axis=1) / (weights.sum(axis=1) + TINY)
    trust = spread / (noise + np.quantile(noise, QUIET_QUANTILE) + LEAST_PHASE_NOISE)
    frames, apart = np.arange(len(lags)), max(int(FRAMES_APART_SHARE * len(lags)), 1)
    # Medians come first, because a splice is a step, which would tilt a least-squares line.
    slope = weighted_median((lags[apart:] - lags[:-apart]) / apart, np.minimum(trust[apart:], trust[:-apart]))
    errors = lags - slope * frames
    errors -= weighted_median(errors, trust)
    for _ in range(FIT_ROUNDS):
        scatter = weighted_median(np.abs(errors), trust)
        robust = trust * (np.abs(errors) <= OUTLIER_SCATTERS * scatter + EXACT_SAMPLES)
        centred = frames - robust @ frames / robust.sum()
        slope = float(robust @ (centred * lags) / max(robust @ centred**2, TINY))
        errors = lags - robust @ lags / robust.sum() - slope * centred
    return slope, scatter
