"""The time map of an excerpt, to the sample: first its speed, and then each lag that the reference comes at."""

from __future__ import annotations

import itertools

import numpy as np

from ...audio.resampling import delayed
from ...audio.track import Track, shared_part
from ...dsp.arrays import TINY, Array, Floats, cell_means, covered, dot, moving_mean, squared
from ...dsp.arrays import runs as runs_of
from ...dsp.correlation import convolve_centred, cross_correlation, kernel_of
from ...dsp.frames import NOMINAL_RATE, fade, faded, fast_length, hann, is_sweep, power_of_two, spectral_matrix
from ..delay import Alignment, measure_alignment
from ..fits import EXACT_CORRELATION, WORTHWHILE_SHARE, is_heard_too, unexplained_share
from .bends import with_bend
from .model import Run, TimeMap, cheapest_cut, cheapest_runs, stretched
from .speed import find_ratio

STEP_SAMPLES = 256  # Each lag is scored in steps of this length.
FEWEST_STEPS = 16  # A shorter clip holds too little to follow a lag through.
STEP_JOINT_COST = 8.0  # A new lag has to lower the logarithms of the steps' errors by this much in all.
MOST_SEARCHES, LAGS_PER_SEARCH = 8, 3  # Music that repeats has several good lags.
MOST_RUNS = 12  # More runs than this, many of them doubtful, are the marks of an effect.
ECHOED_SHARE = 0.2  # A shorter part of the clip may show a second lag by chance.
LONGEST_REPEAT_SECONDS = 0.5  # A longer repeat leaves the pair out of line, and counts as two splices.
CODEC_JUMP = 4  # Opus moves by up to this many samples when it changes its mode, so such a jump has to fit well.

# Matching the two sides. After it both have a power of 1, and the floors further down are shares of that.
FILTER_PARTS = 4  # At least one of this many parts of a clip is likely to hold no splice.
FILTER_SIZES, FILTER_FRAMES = (16, 2048), 16  # The filter has so many taps, and is averaged over this many frames.
MOST_FILTER_SAMPLES = 1 << 17  # More samples add time, and no accuracy.
PAUSE_SHARE = 5e-6  # A part with less than this share of the energy, for each tap, is a pause and agrees with anything.
LEAST_LEFT_SHARE = 1e-4  # No frequency counts as explained better than this, so that none has all the weight.
LOG_AXIS_BINS = 8  # Above this bin, each octave has the same say.
LACKING_SHARE = 1e-6  # At frequencies under this share of the strongest, the filter is taken to be a plain gain.
NEAR_FLOOR, PEAK_FLOOR = 1e-3, 1e-7  # No frequency is lifted from further under its neighbours, or the strongest one.
ERROR_BINS, NEAR_BINS = 3, 9  # The error's spectrum and the neighbours' level are smoothed over so many bins.

# Searching for lags.
NEAR_LAGS = 3  # Lags this near the delay are always tried, since they share its peak.
PEAK_SAMPLES = 8  # A peak of the correlation is this wide on either side.
SMOOTHED_STEPS, LEVELLED_STEPS = 5, 8  # Errors are smoothed, and the sound is levelled, over so many steps.
QUIETEST_STEP, QUIETEST_LEVELLED = 1e-6, 1e-4  # Quieter sound is a pause, which is neither judged nor lifted.
BEST_STEPS = 0.1  # This quantile of the steps shows how well a right lag fits.
FAILED_TIMES = 4  # A step fails if it leaves this many times as much.
FAILED_SHARES = (0.05, 0.6)  # The first share of the sound is allowed on top of that, and the second at most.
FEWEST_FAILED_STEPS = 4  # Fewer hold too little to find a lag in.
NOISE_QUANTILE, NOISE_SHARE = 0.3, 0.3  # Errors under this share of that quantile differ by chance.
LEAST_ERROR = 1e-5  # An error under this is as good as none.
DOUBTFUL_SHARE = 1 / 3  # An effect leaves more than this share of its many runs doubtful.

# Judging a run.
SOUNDING_SHARE_OF_MISS = 0.01  # A step that is this far under its own error is a gap, and has no vote.
RIDGE = 1e-9  # This share of the power keeps the gains of two equal lags solvable.
OWN_GAINS = (0.5, 2.0)  # The gain of the run's own lag lies between these.
OTHER_GAIN_SHARE = 0.25  # A lag with more than this share of that gain is still there.
EXACT_LEFT = 0.01  # A lag that leaves less than this share of the sound is exact.
CLEAR_SHARE, BETTER_SHARE = 0.1, 0.75  # Otherwise it is clear, or just better, by its share of the other lag's error.
EXACT_STEPS, CLEAR_STEPS, BETTER_STEPS = 2, 6, 12  # The less exactly its lag fits, the longer a run has to be.
OTHER_POWER_SHARE = 0.02  # Where the other lag predicts less than this share of the power, its absence proves nothing.
CODEC_CLEAR_SHARE, CODEC_LEFT = 0.15, 0.025  # A codec's jump leaves more of the other lag's error, and of the sound.
OWN_GAIN_SLACK, OTHER_GAIN_SLACK = 0.15, 0.1  # Over a long run the gains come this near to 1 and 0, even in noise.
DECISIVE_SAMPLES = 2000  # Under heavy noise, a lag has to explain as much more as this many samples hold.

# Placing a joint.
JOINT_FADE_SHARE = 0.9  # This share of a step fades out on each side of a joint.
SHARPENED_STEPS, SHARP_MISFIT = 4, 1e-3  # Plain signals that match this well move a joint up to so many steps.
FLOOR_TIMES, LEAST_FLOOR = 10, 1e-12  # Errors under so many times the usual one, or this share of power, are alike.


def sampled_map(x: Floats, y: Floats, direct: Alignment) -> TimeMap | None:
    """The map that fits clearly better than the `direct` alignment, if there is one."""
    # In a sweep, a filter and a change over time look alike.
    if direct.correlation > EXACT_CORRELATION or min(len(x), len(y)) < FEWEST_STEPS * STEP_SAMPLES or is_sweep(x):
        return None
    sr, delay = direct.sr or NOMINAL_RATE, direct.delay
    model = stretched(x, ratio := find_ratio(x, y, delay, sr))
    if ratio != 1:
        delay = measure_alignment(Track(model), Track(y), sr).delay
    lags, cuts = _steps(model, y, delay, sr)
    if not cuts or not _fits_better(model, y, TimeMap.stepped(lags, cuts), delay) or _is_echo(model, y, lags, cuts, sr):
        lags, cuts = [delay], []
    found = TimeMap.stepped(lags, cuts, ratio)
    return with_bend(x, y, found, sr) or (found if cuts or ratio != 1 else None)


def locate_jump(x: Floats, y: Floats, old: int, new: int, settled: int, start: int, stop: int) -> int:
    """Where in `y`, from `start` to `stop`, the lag jumps. The old lag holds in the first `settled` samples."""
    matched = _matched(x, y, old, settled, parts=1) or (x, y)
    return _sharpened(x, y, old, new, _crossing(*matched, old, new, start, stop)[0])


def _steps(x: Floats, y: Floats, delay: int, sr: int) -> tuple[list[int], list[int]]:
    """The lag of each stretch of `y`, and the cuts between them."""
    if (matched := _matched(x, y, delay, len(y), parts=FILTER_PARTS)) is None:
        return [], []
    runs, cuts = _without_repeats(_runs(*matched, delay), LONGEST_REPEAT_SECONDS * sr), []
    for before, after in itertools.pairwise(runs):
        reach = FEWEST_STEPS * STEP_SAMPLES + max(after.line - before.line, 0)
        span = max(before.start, before.stop - reach), min(after.stop, after.start + reach)
        cuts.append(_sharpened(x, y, before.line, after.line, _crossing(*matched, before.line, after.line, *span)[0]))
    return [run.line for run in runs], cuts


def _fits_better(x: Floats, y: Floats, spliced: TimeMap, delay: int) -> bool:
    """On held notes, a filter fitted to one stretch can make a lag of whole periods look better in another."""
    weights = np.ones(len(y))
    for piece, jump in spliced.joints():  # Neither account has the click at a joint right, so it is left out.
        span = weights[max(piece.start - STEP_SAMPLES, 0) : piece.start + max(jump, 0) + STEP_SAMPLES]
        span *= 1 - fade(len(span), JOINT_FADE_SHARE * STEP_SAMPLES)
    models = spliced.apply(x - x.mean(), len(y)), delayed(x - x.mean(), delay, len(y))
    new, old = (unexplained_share(model * weights, (y - y.mean()) * weights, 0) for model in models)
    return new <= WORTHWHILE_SHARE * old


def _is_echo(x: Floats, y: Floats, lags: list[int], cuts: list[int], sr: int) -> bool:
    """Whether much of the clip has all the lags at once, as a delay line's output does."""
    echoed = sum(
        stop - start
        for lag, (start, stop) in zip(lags, itertools.pairwise([0, *cuts, len(y)]), strict=True)
        if all(is_heard_too(x, y[start:stop], lag - start, other - start, sr) for other in set(lags) - {lag})
    )
    return echoed > ECHOED_SHARE * len(y)


def _matched(x: Floats, y: Floats, lag: int, examined: int, parts: int) -> tuple[Floats, Floats] | None:
    """`x` through the pair's filter, and both sides weighted against what that filter leaves unexplained.

    After that only the right lag matches, whatever filter, hum or noise `y` has too. The filter is measured in the
    first `examined` samples, in whichever of so many `parts` of them the two agree best.
    """
    a, b = (track.read() for track in shared_part(Track(x), Track(y[:examined]), lag))
    if (size := min(FILTER_SIZES[1], power_of_two(len(a) / parts / FILTER_FRAMES))) < FILTER_SIZES[0]:
        return None
    fits = []
    for start in np.linspace(0, len(a) - len(a) // parts, 2 * parts - 1).astype(int):
        part = slice(start, start + min(len(a) // parts, MOST_FILTER_SAMPLES))
        matrix = spectral_matrix([faded(a[part], size), faded(b[part], size)], size)
        power, heard = matrix[0, 0].real + TINY, matrix[1, 1].real + TINY
        left = np.maximum(heard - squared(matrix[1, 0]) / power, LEAST_LEFT_SHARE * heard)
        if power.sum() > PAUSE_SHARE * size * dot(a, a):
            misfit = np.log(left / heard) @ (1 / (LOG_AXIS_BINS + np.arange(len(left))))
            fits.append((misfit, matrix[1, 0], power, heard, left))
    if not fits:
        return None
    _, cross, power, heard, left = min(fits, key=lambda fit: fit[0])
    prior = LACKING_SHARE * power.max()
    response = (cross + prior * cross.real.sum() / power.sum()) / (power + prior)
    floor = NEAR_FLOOR * moving_mean(heard, NEAR_BINS) + PEAK_FLOOR * heard.max()
    weights = (moving_mean(left, ERROR_BINS) + floor) ** -0.5
    weights[0] = 0
    x = convolve_centred(x - x.mean(), kernel_of(weights * response) * hann(size) ** 0.5)
    is_sound = ~covered(len(y), runs_of(y == 0, shortest=STEP_SAMPLES))  # What rings into silence shows no lag.
    y = convolve_centred(y - y.mean(), kernel_of(weights) * hann(size) ** 0.5) * is_sound
    scale = 1 / max(float(y.std()), TINY)
    return x * scale, y * scale


def _errors_by_lag(x: Floats, y: Floats, delay: int) -> dict[int, Floats]:
    """Each step's error at the lags worth trying. Every search looks where all the lags so far have failed."""

    def errors_at(lag: int) -> Floats:
        return cell_means((y - delayed(x, lag, len(y))) ** 2, STEP_SAMPLES)

    def levelled(z: Floats) -> Array:
        return (z / np.sqrt(moving_mean(z**2, LEVELLED_STEPS * STEP_SAMPLES) + QUIETEST_LEVELLED)).astype(np.float32)

    size, level_x, level_y = fast_length(len(x) + len(y)), levelled(x), levelled(y)
    heard = moving_mean(cell_means(y**2, STEP_SAMPLES), SMOOTHED_STEPS) + QUIETEST_STEP
    longer = len(y) - len(x)  # A single splice is as long as this, unless the output was also cut or padded.
    near = range(delay - NEAR_LAGS, delay + NEAR_LAGS + 1)
    errors = {lag: errors_at(lag) for lag in {*near, 0, longer, delay - longer, delay + longer}}
    failing = len(heard) + 1
    for _ in range(MOST_SEARCHES):
        left = moving_mean(np.min(list(errors.values()), axis=0), SMOOTHED_STEPS) / heard
        failed = left > min(FAILED_SHARES[0] + FAILED_TIMES * np.quantile(left, BEST_STEPS), FAILED_SHARES[1])
        if not FEWEST_FAILED_STEPS <= np.count_nonzero(failed) < failing:
            break
        failing = int(failed.sum())
        curve = cross_correlation(level_x, level_y * np.repeat(failed, STEP_SAMPLES)[: len(y)], size)
        for _ in range(LAGS_PER_SEARCH):
            peak = int(np.argmax(curve))
            curve[np.arange(peak - PEAK_SAMPLES, peak + PEAK_SAMPLES + 1) % size] = 0
            lag = peak if peak < len(y) else peak - size
            errors[lag] = errors_at(lag)
    return errors


def _runs(x: Floats, y: Floats, delay: int) -> list[Run]:
    """The stretches of `y` that have a lag of their own, in samples. Each run's `line` is that lag."""
    errors = _errors_by_lag(x, y, delay)
    lags = list(errors)
    table = np.minimum(list(errors.values()), cell_means(y**2, STEP_SAMPLES))  # No lag gains by predicting silence.
    costs = np.log(table + NOISE_SHARE * np.quantile(table.min(axis=0), NOISE_QUANTILE) + LEAST_ERROR).T
    runs = [
        Run(lags[line], start * STEP_SAMPLES, min(stop * STEP_SAMPLES, len(y)))
        for line, start, stop in cheapest_runs(costs, STEP_JOINT_COST)
    ]
    while len(runs) > 1:
        neighbours = [pair for both in itertools.pairwise(runs) for pair in (both, both[::-1])]
        doubtful = {own for own, other in neighbours if not _has_replaced(x, y, own, other.line)}
        if not doubtful:
            break
        if len(runs) > MOST_RUNS and len(doubtful) > DOUBTFUL_SHARE * len(runs):
            return []
        runs.remove(min(doubtful, key=lambda run: (run.stop - run.start, run.start)))
        groups = [list(group) for _, group in itertools.groupby(runs, key=lambda run: run.line)]
        runs = [group[0]._replace(stop=group[-1].stop) for group in groups]
    return runs


def _has_replaced(x: Floats, y: Floats, run: Run, other: int) -> bool:
    """An echo or a filter adds a lag. After a splice the `other` lag is gone, and the run's own is all there is."""
    heard, length = y[run.start : run.stop], run.stop - run.start
    both = np.stack([delayed(x, lag - run.start, length) for lag in (run.line, other)])
    misses, levels = (cell_means(z**2, STEP_SAMPLES) for z in (heard - both[0], heard))
    if not (sounding := levels > SOUNDING_SHARE_OF_MISS * misses).any():
        return False
    # Every step has one vote, so that a click or a dropout inside the run does not decide.
    weights = np.repeat(sounding / (misses + np.median(misses[sounding]) + LEAST_ERROR), STEP_SAMPLES)[:length]
    gram = (both * weights) @ both.T
    own_gain, other_gain = np.linalg.solve(gram + (RIDGE * np.trace(gram) + TINY) * np.eye(2), both @ (weights * heard))
    if not (OWN_GAINS[0] < own_gain < OWN_GAINS[1] and abs(other_gain) < OTHER_GAIN_SHARE * own_gain):
        return False
    own_left, other_left = (dot(weights, (heard - model) ** 2) / dot(weights, heard**2) for model in both)
    if own_left < EXACT_LEFT:
        return length >= EXACT_STEPS * STEP_SAMPLES and own_left < BETTER_SHARE * other_left
    fewest_steps = CLEAR_STEPS if own_left < CLEAR_SHARE * min(other_left, 1) else BETTER_STEPS
    if length < fewest_steps * STEP_SAMPLES or gram[1, 1] < OTHER_POWER_SHARE * gram[0, 0]:
        return False
    if abs(run.line - other) <= CODEC_JUMP:
        return own_left < CODEC_CLEAR_SHARE * other_left or own_left < min(CODEC_LEFT, BETTER_SHARE * other_left)
    # Under heavy noise a lag explains little, but over a long run its gain still comes out exactly.
    is_exact = abs(own_gain - 1) < OWN_GAIN_SLACK and abs(other_gain) < OTHER_GAIN_SLACK
    is_decisive = is_exact and (other_left - own_left) * length > DECISIVE_SAMPLES
    return is_decisive or own_left < BETTER_SHARE * min(other_left, 1)


def _without_repeats(runs: list[Run], longest: float) -> list[Run]:
    """A lag that leaves for a moment and returns has moved nothing: a stretch is replaced, as by a repeat."""
    kept: list[Run] = []
    for run in runs:
        if len(kept) > 1 and kept[-2].line == run.line and run.start - kept[-1].start < longest:
            kept[-2:] = [kept[-2]._replace(stop=run.stop)]
        else:
            kept.append(run)
    return kept


def _sharpened(x: Floats, y: Floats, old: int, new: int, cut: int) -> int:
    """Weighting smears a joint, so it is looked for again in the plain signals, if they match there."""
    reach = SHARPENED_STEPS * STEP_SAMPLES
    start, stop = max(cut - reach, 0), min(cut + max(new - old, 0) + reach, len(y))
    model = delayed(x, old - start, cut - start)
    gain = float(np.median(y[start:cut][model != 0] / model[model != 0])) if model.any() else 1.0
    sharp, misfit = _crossing(gain * x, y, old, new, start, stop)
    return sharp if misfit < SHARP_MISFIT else cut


def _crossing(x: Floats, y: Floats, old: int, new: int, start: int, stop: int) -> tuple[int, float]:
    """Where the old lag stops fitting, and the share of `y` that the two lags typically leave."""
    heard, power = y[start:stop], float(np.mean(y[start:stop] ** 2)) + TINY
    errors = [(heard - delayed(x, lag - start, stop - start)) ** 2 for lag in (old, new)]
    # On a log scale, an exact match in a quiet passage counts as much as one in a loud passage.
    floor = FLOOR_TIMES * float(np.median(np.minimum(*errors))) + LEAST_FLOOR * power
    before, after = (np.log((error + floor) / (heard**2 + floor)) for error in errors)
    return start + cheapest_cut(before, after, new - old), floor / power
