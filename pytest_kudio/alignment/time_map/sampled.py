"""The time map of an excerpt, to the sample: first its speed, and then each lag that the reference comes at."""

from __future__ import annotations

import itertools

import numpy as np

from ...audio.resampling import delayed
from ...audio.track import Track, shared_part
from ...dsp.arrays import TINY, Floats, cell_means, dot, moving_mean, squared
from ...dsp.correlation import convolve_centred, cross_correlation, kernel_of
from ...dsp.frames import NOMINAL_RATE, fade, faded, fast_length, hann, is_sweep, power_of_two, spectral_matrix
from ..delay import Alignment, measure_alignment
from ..fits import unexplained_share
from .model import Run, TimeMap, cheapest_cut, cheapest_runs, stretched
from .speed import find_ratio

STEP_SAMPLES = 256  # Each lag is scored in steps of this length.
FEWEST_STEPS = 16  # A shorter clip holds too little to follow a lag through.
EXACT_CORRELATION = 1 - 1e-8  # A pair that correlates this well is a copy.
STEP_JOINT_COST = 8.0  # A new lag has to lower the logarithms of the steps' errors by this much in all.
MOST_SEARCHES, LAGS_PER_SEARCH = 8, 3  # Music that repeats has several good lags.
MOST_RUNS = 12  # More runs than this, many of them doubtful, are the marks of an effect.
SPLICED_SHARE = 0.95  # Splices have to leave less than this share of what one delay leaves unexplained.
LONGEST_REPEAT_SECONDS = 0.5  # A longer repeat leaves the pair out of line, and counts as two splices.
CODEC_JUMP = 4  # Opus moves by up to this many samples when it changes its mode, so such a jump has to fit well.
DECISIVE_SAMPLES = 2000  # Under heavy noise, a lag has to explain as much more as this many samples hold.


def sampled_map(x: Floats, y: Floats, direct: Alignment) -> TimeMap | None:
    """The map that fits clearly better than the `direct` alignment, if there is one."""
    # In a sweep, a filter and a change over time look alike.
    if direct.correlation > EXACT_CORRELATION or min(len(x), len(y)) < FEWEST_STEPS * STEP_SAMPLES or is_sweep(x):
        return None
    sr, delay = direct.sr or NOMINAL_RATE, direct.delay
    if (ratio := find_ratio(x, y, delay, sr)) != 1:
        x = stretched(x, ratio)
        delay = measure_alignment(Track(x), Track(y), sr).delay
    lags, cuts = _steps(x, y, delay, sr)
    if cuts and _fits_better(x, y, TimeMap.stepped(lags, cuts), delay):
        return TimeMap.stepped(lags, cuts, ratio)
    return None if ratio == 1 else TimeMap.stepped([delay], [], ratio)


def locate_jump(x: Floats, y: Floats, old: int, new: int, settled: int, start: int, stop: int) -> int:
    """Where in `y`, from `start` to `stop`, the lag jumps. The old lag holds in the first `settled` samples."""
    matched = _matched(x, y, old, settled, parts=1) or (x, y)
    return _sharpened(x, y, old, new, _crossing(*matched, old, new, start, stop)[0])


def _steps(x: Floats, y: Floats, delay: int, sr: int) -> tuple[list[int], list[int]]:
    """The lag of each stretch of `y`, and the cuts between them."""
    if (matched := _matched(x, y, delay, len(y), parts=4)) is None:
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
        span *= 1 - fade(len(span), 0.9 * STEP_SAMPLES)
    models = spliced.apply(x - x.mean(), len(y)), delayed(x - x.mean(), delay, len(y))
    new, old = (unexplained_share(model * weights, (y - y.mean()) * weights, 0) for model in models)
    return new <= SPLICED_SHARE * old


def _matched(x: Floats, y: Floats, lag: int, examined: int, parts: int) -> tuple[Floats, Floats] | None:
    """`x` through the pair's filter, and both sides weighted against what that filter leaves unexplained.

    After that only the right lag matches, whatever filter, hum or noise `y` has too. The filter is measured in the
    first `examined` samples, in whichever of so many `parts` of them the two agree best.
    """
    a, b = (track.read() for track in shared_part(Track(x), Track(y[:examined]), lag))
    if (size := min(2048, power_of_two(len(a) / parts / 16))) < 16:
        return None
    fits = []
    for start in np.linspace(0, len(a) - len(a) // parts, 2 * parts - 1).astype(int):
        part = slice(start, start + min(len(a) // parts, 1 << 17))
        matrix = spectral_matrix([faded(a[part], size), faded(b[part], size)], size)
        power, heard = matrix[0, 0].real + TINY, matrix[1, 1].real + TINY
        left = np.maximum(heard - squared(matrix[1, 0]) / power, 1e-4 * heard)
        if power.sum() > 5e-6 * size * dot(a, a):  # A pause agrees with anything.
            fits.append((np.log(left / heard) @ (1 / (8 + np.arange(len(left)))), matrix[1, 0], power, heard, left))
    if not fits:
        return None
    _, cross, power, heard, left = min(fits, key=lambda fit: fit[0])
    prior = 1e-6 * power.max()  # At frequencies that this part lacks, the filter is taken to be a plain gain.
    response = (cross + prior * cross.real.sum() / power.sum()) / (power + prior)
    weights = (moving_mean(left, 3) + 1e-3 * moving_mean(heard, 9) + 1e-7 * heard.max()) ** -0.5
    weights[0] = 0
    x = convolve_centred(x - x.mean(), kernel_of(weights * response) * hann(size) ** 0.5)
    y = convolve_centred(y - y.mean(), kernel_of(weights) * hann(size) ** 0.5)
    scale = 1 / max(float(y.std()), TINY)
    return x * scale, y * scale


def _errors_by_lag(x: Floats, y: Floats, delay: int) -> dict[int, Floats]:
    """Each step's error at the lags worth trying. Every search looks where all the lags so far have failed."""

    def errors_at(lag: int) -> Floats:
        return cell_means((y - delayed(x, lag, len(y))) ** 2, STEP_SAMPLES)

    size, heard = fast_length(len(x) + len(y)), moving_mean(cell_means(y**2, STEP_SAMPLES), 5) + 1e-6
    level_x, level_y = ((z / np.sqrt(moving_mean(z**2, 8 * STEP_SAMPLES) + 1e-4)).astype(np.float32) for z in (x, y))
    longer = len(y) - len(x)  # A single splice is as long as this, unless the output was also cut or padded.
    errors = {lag: errors_at(lag) for lag in {*range(delay - 3, delay + 4), 0, longer, delay - longer, delay + longer}}
    failing = len(heard) + 1
    for _ in range(MOST_SEARCHES):
        left = moving_mean(np.min(list(errors.values()), axis=0), 5) / heard
        failed = left > min(0.6, 0.05 + 4 * np.quantile(left, 0.1))
        if not 4 <= np.count_nonzero(failed) < failing:
            break
        failing = int(failed.sum())
        curve = cross_correlation(level_x, level_y * np.repeat(failed, STEP_SAMPLES)[: len(y)], size)
        for _ in range(LAGS_PER_SEARCH):
            peak = int(np.argmax(curve))
            curve[np.arange(peak - 8, peak + 9) % size] = 0
            lag = peak if peak < len(y) else peak - size
            errors[lag] = errors_at(lag)
    return errors


def _runs(x: Floats, y: Floats, delay: int) -> list[Run]:
    """The stretches of `y` that have a lag of their own, in samples. Each run's `line` is that lag."""
    errors = _errors_by_lag(x, y, delay)
    lags = list(errors)
    table = np.minimum(list(errors.values()), cell_means(y**2, STEP_SAMPLES))  # No lag gains by predicting silence.
    costs = np.log(table + 0.3 * np.quantile(table.min(axis=0), 0.3) + 1e-5).T
    runs = [
        Run(lags[line], start * STEP_SAMPLES, min(stop * STEP_SAMPLES, len(y)))
        for line, start, stop in cheapest_runs(costs, STEP_JOINT_COST)
    ]
    while len(runs) > 1:
        neighbours = [pair for both in itertools.pairwise(runs) for pair in (both, both[::-1])]
        doubtful = {own for own, other in neighbours if not _has_replaced(x, y, own, other.line)}
        if not doubtful:
            break
        if len(runs) > MOST_RUNS and len(doubtful) > len(runs) / 3:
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
    if not (sounding := levels > 0.01 * misses).any():
        return False
    # Every step has one vote, so that a click or a dropout inside the run does not decide.
    weights = np.repeat(sounding / (misses + np.median(misses[sounding]) + 1e-5), STEP_SAMPLES)[:length]
    gram = (both * weights) @ both.T
    own_gain, other_gain = np.linalg.solve(gram + (1e-9 * np.trace(gram) + TINY) * np.eye(2), both @ (weights * heard))
    if not (0.5 < own_gain < 2 and abs(other_gain) < 0.25 * own_gain):
        return False
    own_left, other_left = (dot(weights, (heard - model) ** 2) / dot(weights, heard**2) for model in both)
    # The less exactly its lag fits, the longer a run has to be.
    if own_left < 0.01:
        return length >= 2 * STEP_SAMPLES and own_left < 0.75 * other_left
    if length < (6 if own_left < 0.1 * min(other_left, 1) else 12) * STEP_SAMPLES or gram[1, 1] < 0.02 * gram[0, 0]:
        return False
    if abs(run.line - other) <= CODEC_JUMP:
        return own_left < 0.15 * other_left or own_left < min(0.025, 0.75 * other_left)
    # Under heavy noise a lag explains little, but over a long run its gain still comes out exactly.
    is_exact = abs(own_gain - 1) < 0.15 and abs(other_gain) < 0.1
    return (is_exact and (other_left - own_left) * length > DECISIVE_SAMPLES) or own_left < 0.75 * min(other_left, 1)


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
    start, stop = max(cut - 4 * STEP_SAMPLES, 0), min(cut + max(new - old, 0) + 4 * STEP_SAMPLES, len(y))
    model = delayed(x, old - start, cut - start)
    gain = float(np.median(y[start:cut][model != 0] / model[model != 0])) if model.any() else 1.0
    sharp, misfit = _crossing(gain * x, y, old, new, start, stop)
    return sharp if misfit < 1e-3 else cut


def _crossing(x: Floats, y: Floats, old: int, new: int, start: int, stop: int) -> tuple[int, float]:
    """Where the old lag stops fitting, and the share of `y` that the two lags typically leave."""
    heard, power = y[start:stop], float(np.mean(y[start:stop] ** 2)) + TINY
    errors = [(heard - delayed(x, lag - start, stop - start)) ** 2 for lag in (old, new)]
    # On a log scale, an exact match in a quiet passage counts as much as one in a loud passage.
    floor = 10 * float(np.median(np.minimum(*errors))) + 1e-12 * power
    before, after = (np.log((error + floor) / (heard**2 + floor)) for error in errors)
    return start + cheapest_cut(before, after, new - old), floor / power
