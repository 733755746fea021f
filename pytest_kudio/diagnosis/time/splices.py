"""Samples lost or inserted inside the clip: the lag jumps, and stays."""

from __future__ import annotations

import itertools

import numpy as np

from ... import wording
from ...audio.resampling import delayed
from ...audio.track import Track, shared_part
from ...clock import Clock
from ...dsp.arrays import Floats, cell_means, dot, moving_mean, squared
from ...dsp.correlation import convolve_centred
from ...dsp.frames import fade, faded, fast_length, hann, is_sweep, power_of_two, spectral_matrix
from ..linear import kernel_of, unexplained_share
from ..scene import Scene

CLEARER = 0.95  # what the spliced model leaves, against what one delay does
MOST_SEARCHES = 8
CELL_SAMPLES = 256
LONGEST_REPEAT_SECONDS = 0.5  # a longer one leaves the pair out of line, and is two splices
CODEC_JUMP = 4  # samples by which Opus moves when it changes its mode, so such a jump has to fit well
JUMP_COST = 8.0  # what a new lag has to earn, in nepers of error power summed over cells


def splices(scene: Scene) -> None:
    output = scene.loudest()
    source = scene.likely_sources(output)[0]
    alignment = scene.alignment(source, output)
    x, y = scene.model[source], scene.observed[output]
    if alignment.correlation > 1 - 1e-8 or min(len(x), len(y)) < 16 * CELL_SAMPLES:
        return
    if is_sweep(x) or not (joints := _joints(x, y, alignment.delay, scene.clock)):
        return
    lags, cuts = joints
    jumps = [new - old for old, new in itertools.pairwise(lags)]
    # On held notes, a filter fitted to one stretch can make a lag of whole periods look better in another.
    weights = np.ones(len(y))  # without the joints, whose clicks neither model has right
    for jump, cut in zip(jumps, cuts, strict=True):
        span = weights[max(cut - CELL_SAMPLES, 0) : cut + max(jump, 0) + CELL_SAMPLES]
        span *= 1 - fade(len(span), 0.9 * CELL_SAMPLES)
    spliced, plain = (
        unexplained_share(delayed(model - model.mean(), lag, len(y)) * weights, (y - y.mean()) * weights, 0)
        for model, lag in ((_spliced(x, lags, cuts), lags[0]), (x, alignment.delay))
    )
    if spliced > CLEARER * plain:
        return
    findings, margin = [], scene.clock.samples(0.004)  # whatever rings around the joint belongs to the splice
    for jump, cut in zip(jumps, cuts, strict=True):
        stop = cut + max(jump, 0)
        for known in scene.known:
            known[max(cut - margin, 0) : stop + margin] = False
        what = f"{wording.samples_and_time(abs(jump), scene.clock.sr)} {'inserted' if jump > 0 else 'lost'}"
        findings.append(scene.clock.local("splice", f"{what} at {scene.clock.moment(cut)}", cut, stop, jump))
    scene.model = [_spliced(model, lags, cuts) for model in scene.model]
    scene.natural_end += lags[-1] - lags[0]
    scene.report(*findings)


def _spliced(model: Floats, lags: list[int], cuts: list[int]) -> Floats:
    """The model with each jump, but without the first lag."""
    length = max(len(model) + lags[-1] - lags[0], 1)
    spliced = delayed(model, 0, length).copy()
    for cut, lag in zip(cuts, lags[1:], strict=True):
        spliced[max(cut - lags[0], 0) :] = delayed(model, lag - lags[0], length)[max(cut - lags[0], 0) :]
    return spliced


def _joints(x: Floats, y: Floats, delay: int, clock: Clock) -> tuple[list[int], list[int]] | None:
    """The lag of each stretch of the output, and the cuts between them."""
    if (matched := _matched(x, y, delay)) is None:
        return None
    pieces = _without_repeats(_pieces(*matched, _candidates(*matched, delay)), clock.samples(LONGEST_REPEAT_SECONDS))
    cuts = [_sharpened(x, y, _locate(*matched, a, b), a[0], b[0]) for a, b in itertools.pairwise(pieces)]
    return ([lag for lag, _, _ in pieces], cuts) if cuts else None


def _without_repeats(pieces: list[tuple[int, int, int]], longest: int) -> list[tuple[int, int, int]]:
    """A lag that leaves for a moment and returns has moved nothing: a stretch is replaced, as by a repeat."""
    kept: list[tuple[int, int, int]] = []
    for lag, start, stop in pieces:
        if len(kept) > 1 and kept[-2][0] == lag and start - kept[-1][1] < longest:
            kept[-2:] = [(lag, kept[-2][1], stop)]
        else:
            kept.append((lag, start, stop))
    return kept


def _matched(x: Floats, y: Floats, lag: int) -> tuple[Floats, Floats] | None:
    """`x` through the filter that fits where the pair agrees best, and both weighted against what is left there.

    After that only the right lag matches, whatever filter, hum or noise the output also has.
    """
    a, b = (track.read() for track in shared_part(Track(x), Track(y), lag))
    size = min(2048, power_of_two(len(a) / 64))
    if size < 16:
        return None
    best = None
    for start in np.linspace(0, len(a) * 0.75, 7).astype(int):
        part = slice(start, start + min(len(a) // 4, 1 << 17))
        matrix = spectral_matrix([faded(a[part], size), faded(b[part], size)], size)
        power, heard = matrix[0, 0].real + 1e-200, matrix[1, 1].real + 1e-200
        left = np.maximum(heard - squared(matrix[1, 0]) / power, 1e-4 * heard)
        misfit = np.log(left / heard) @ (1 / (8 + np.arange(len(left))))
        if power.sum() > 1e-4 * dot(a, a) * size / 20 and (best is None or misfit < best[0]):
            best = misfit, matrix[1, 0], power, heard, left
    if best is None:
        return None
    _, cross, power, heard, left = best
    # Where this stretch has no signal, the response is taken to be a plain gain.
    prior = 1e-6 * power.max()
    response = (cross + prior * cross.real.sum() / power.sum()) / (power + prior)
    weights = (moving_mean(left, 3) + 1e-3 * moving_mean(heard, 9) + 1e-7 * heard.max()) ** -0.5
    weights[0] = 0
    x, y = (
        convolve_centred(z - z.mean(), kernel_of(h) * hann(size) ** 0.5)
        for z, h in ((x, weights * response), (y, weights))
    )
    scale = 1 / max(float(y.std()), 1e-200)
    return x * scale, y * scale


def _errors(x: Floats, y: Floats, lag: int) -> Floats:
    return cell_means((y - delayed(x, lag, len(y))) ** 2, CELL_SAMPLES)


def _candidates(x: Floats, y: Floats, lag: int) -> dict[int, Floats]:
    """Lags, with each cell's error at them. Every search looks where the last ones failed."""
    size, heard = fast_length(len(x) + len(y)), cell_means(y**2, CELL_SAMPLES)
    level_x, level_y = (z / np.sqrt(moving_mean(z**2, 8 * CELL_SAMPLES) + 1e-4) for z in (x, y))
    spectrum = np.fft.rfft(level_x.astype(np.float32), size, norm="ortho").conj()
    longer = len(y) - len(x)  # a single splice is as long as this, unless the output was also cut or padded
    errors = {near: _errors(x, y, near) for near in {*range(lag - 3, lag + 4), 0, longer, lag - longer, lag + longer}}
    failing = len(heard) + 1
    for _ in range(MOST_SEARCHES):
        left = moving_mean(np.min(list(errors.values()), axis=0), 5) / (moving_mean(heard, 5) + 1e-6)
        failed = left > min(0.6, 0.05 + 4 * np.quantile(left, 0.1))
        if not 4 <= np.count_nonzero(failed) < failing:
            break
        failing = int(failed.sum())
        unmatched = (level_y * np.repeat(failed, CELL_SAMPLES)[: len(y)]).astype(np.float32)
        curve = np.fft.irfft(np.fft.rfft(unmatched, size, norm="ortho") * spectrum, size)
        for _ in range(3):  # music that repeats has several good lags
            peak = int(np.argmax(curve))
            curve[np.arange(peak - 8, peak + 9) % size] = 0
            lag = peak if peak < len(y) else peak - size
            errors[lag] = _errors(x, y, lag)
    return errors


def _pieces(x: Floats, y: Floats, errors: dict[int, Floats]) -> list[tuple[int, int, int]]:
    """(lag, start, stop) of each stretch of `y` that has a lag of its own, or nothing if unsure."""
    # No lag earns anything by predicting silence.
    lags, table = list(errors), np.minimum(list(errors.values()), cell_means(y**2, CELL_SAMPLES))
    path = _best_path(-np.log(table + 0.3 * np.quantile(table.min(axis=0), 0.3) + 1e-5))
    edges = np.r_[0, np.flatnonzero(np.diff(path)) + 1, len(path)] * CELL_SAMPLES
    pieces = [
        (lags[path[start // CELL_SAMPLES]], int(start), min(int(stop), len(y)))
        for start, stop in itertools.pairwise(edges)
    ]
    while len(pieces) > 1:
        pairs = [(index + step, index + 1 - step) for index in range(len(pieces) - 1) for step in (0, 1)]
        doubtful = [own for own, other in pairs if not _replaces(x, y, pieces[own], pieces[other][0])]
        if not doubtful:
            break
        if len(pieces) > MOST_SEARCHES + 4 and len(set(doubtful)) > len(pieces) / 3:
            return []
        del pieces[min(doubtful, key=lambda index: pieces[index][2] - pieces[index][1])]
        grouped = [list(group) for _, group in itertools.groupby(pieces, key=lambda piece: piece[0])]
        pieces = [(group[0][0], group[0][1], group[-1][2]) for group in grouped]
    return pieces


def _replaces(x: Floats, y: Floats, piece: tuple[int, int, int], other: int) -> bool:
    """An echo or a filter adds a lag. After a splice the other lag is gone, and this one is all there is."""
    lag, start, stop = piece
    heard = y[start:stop]
    both = np.stack([delayed(x, at - start, stop - start) for at in (lag, other)])
    # Every cell has one vote, so that a click or a dropout inside the piece does not decide.
    misses, levels = (cell_means(z**2, CELL_SAMPLES) for z in (heard - both[0], heard))
    sounding = levels > 0.01 * misses
    if not sounding.any():
        return False
    weights = np.repeat(sounding / (misses + np.median(misses[sounding]) + 1e-5), CELL_SAMPLES)[: len(heard)]
    gram = (both * weights) @ both.T
    own, rival = np.linalg.solve(gram + (1e-9 * np.trace(gram) + 1e-200) * np.eye(2), both @ (weights * heard))
    here, there, total = (dot(weights, z**2) for z in (heard - both[0], heard - both[1], heard))
    if not (0.5 < own < 2 and abs(rival) < 0.25 * own):
        return False
    if here < 0.01 * total:
        return stop - start >= 2 * CELL_SAMPLES and here < 0.75 * there
    if stop - start < (6 if here < 0.1 * min(there, total) else 12) * CELL_SAMPLES or gram[1, 1] < 0.02 * gram[0, 0]:
        return False
    if abs(lag - other) <= CODEC_JUMP:
        return here < 0.15 * there or here < min(0.025 * total, 0.75 * there)
    # Under heavy noise a lag explains little, but over a long piece its weight is still exact.
    exact = abs(own - 1) < 0.15 and abs(rival) < 0.1 and (there - here) * (stop - start) > 2000 * total
    return bool(exact or here < 0.75 * min(there, total))


def _best_path(matches: Floats) -> list[int]:
    """Viterbi's algorithm, with one price for every change of lag."""
    totals, origins = np.zeros(len(matches)), []
    for column in matches.T:
        leader = int(totals.argmax())
        jumps = totals < totals[leader] - JUMP_COST
        origins.append((leader, jumps))
        totals = np.where(jumps, totals[leader] - JUMP_COST, totals) + column
    path = [int(totals.argmax())]
    for leader, jumps in origins[:0:-1]:
        path.append(leader if jumps[path[-1]] else path[-1])
    return path[::-1]


def _locate(x: Floats, y: Floats, before: tuple[int, int, int], after: tuple[int, int, int]) -> int:
    reach = 16 * CELL_SAMPLES + max(after[0] - before[0], 0)
    return _crossing(x, y, before[0], after[0], max(before[1], before[2] - reach), min(after[2], after[1] + reach))[0]


def _sharpened(x: Floats, y: Floats, cut: int, old: int, new: int) -> int:
    """Weighting smears the joint, so look again in the plain signals if they match there."""
    start, stop = max(cut - 4 * CELL_SAMPLES, 0), min(cut + max(new - old, 0) + 4 * CELL_SAMPLES, len(y))
    model = delayed(x, old - start, cut - start)
    gain = float(np.median(y[start:cut][model != 0] / model[model != 0])) if model.any() else 1.0
    sharp, misfit = _crossing(gain * x, y, old, new, start, stop)
    return sharp if misfit < 1e-3 else cut


def _crossing(x: Floats, y: Floats, old: int, new: int, start: int, stop: int) -> tuple[int, float]:
    """Where the old lag stops fitting and (after any insertion) the new one starts; and the misfit."""
    heard = y[start:stop]
    errors = [(heard - delayed(x, lag - start, stop - start)) ** 2 for lag in (old, new)]
    # On a log scale, an exact match in a quiet passage counts as much as one in a loud passage.
    floor = float(np.quantile(np.minimum(*errors), 0.25)) * 10 + 1e-12 * np.mean(heard**2) + 1e-200
    before, after = (np.r_[0, np.cumsum(np.log1p(error / floor))] for error in errors)
    count = max(len(before) - max(new - old, 0), 1)
    return start + int(np.argmin(before[:count] - after[-count:])), floor / (np.mean(heard**2) + 1e-200)
