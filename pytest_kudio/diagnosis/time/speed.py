"""A wrong sample rate, or a drifting clock: the output is the reference stretched in time."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import soxr

from ...alignment.delay import measure_alignment
from ...audio.resampling import delayed
from ...audio.track import Track, shared_part
from ...dsp.arrays import Array, Floats, moving_mean, squared, weighted_median
from ...dsp.frames import fast_length, hann, is_sweep, power_of_two, spectral_matrix, stft
from ...findings import Finding
from ..linear import best_match, unexplained_share
from ..scene import Scene

COMMON_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000)
MAX_DRIFT = 0.005  # no clock is further off; more is a wrong rate
WINDOWS = 24
SHORTEST_SAMPLES = 4096  # fewer hold too few frames to follow a lag through
MOMENT_SECONDS = 1.0
APART = 3.0  # one channel's misfit over another's, when only one of them drifts
PASSBAND = 0.42  # cycles per sample, up to which resamplers agree
MATCHED_SHARE = 0.25  # with less than this unexplained, no other ratio is tried
SURE_GAIN, CLEAR_GAIN = 0.97, 0.7  # the share that a ratio may leave, of what none does
SMALLEST_DRIFT_SAMPLES = 0.03  # over the whole clip


def stretch(scene: Scene) -> None:
    if min(len(scene.model[0]), len(scene.observed[0])) < SHORTEST_SAMPLES:
        return
    misfits = {scene.loudest(): 0.0}
    if len(scene.model) == scene.channels:
        sounding = [k for k in range(scene.channels) if scene.known[k].any() and not Track(scene.observed[k]).silent]
        misfits |= {index: 1 - scene.alignment(index, index).correlation for index in sounding}
    loudest, worst = scene.loudest(), max(misfits, key=lambda index: misfits[index])
    for output in (loudest, worst) if misfits[worst] > APART * misfits[loudest] and worst != loudest else (loudest,):
        if (ratio := _ratio_of(scene, output)) == 1:
            continue
        models = [stretched(model, ratio) for model in scene.model]
        steady = [
            k for k in misfits if k != output and 1 - best_match(models[k], scene.observed[k])[0] > APART * misfits[k]
        ]
        for index in steady:
            models[index] = scene.model[index]
        scene.model = [delayed(model, 0, len(scene.model[0])) for model in models] if steady else models
        scene.natural_end *= 1 if steady else ratio
        scene.bandwidth, scene.interpolated, scene.stretch = PASSBAND * min(1, 1 / ratio), True, ratio
        finding, moved = _finding(ratio, scene), [index for index in misfits if index not in steady]
        scene.report(*([scene.about(finding, index) for index in moved] if steady else [finding]))
        return


def _ratio_of(scene: Scene, output: int) -> float:
    sources = scene.likely_sources(output)
    direct = scene.alignment(sources[0], output)
    if direct.correlation > 1 - 1e-7 or is_sweep(scene.model[sources[0]]):
        return 1.0
    size = power_of_two(scene.clock.samples(0.064))
    # Over a moment, a chorus or a phaser does change the speed. But it leaves more than a wrong rate does.
    most = CLEAR_GAIN if len(scene.observed[output]) > scene.clock.samples(MOMENT_SECONDS) else MATCHED_SHARE / 10
    ratios = (
        _find_ratio(scene.model[source], scene.observed[output], direct.delay, size, most) for source in sources[:2]
    )
    return next(filter(None, ratios), 1.0)


def stretched(samples: Floats, ratio: float) -> Floats:
    """`samples` at positions n / ratio."""
    return np.asarray(soxr.resample(samples, 1, ratio, quality="VHQ"))


def _finding(ratio: float, scene: Scene) -> Finding:
    pace = "slow" if ratio > 1 else "fast"
    if abs(ratio - 1) <= MAX_DRIFT:
        ppm, gathered = (ratio - 1) * 1e6, abs(ratio - 1) * scene.reference_length
        message = f"processed drifts by {ppm:+.4g} ppm: it runs {pace}, by {gathered:.4g} samples over the clip"
        return Finding("drift", message, value=ppm)
    message = f"processed plays too {pace}: it lasts {ratio:.5g} times as long as the reference"
    pairs = [pair for pair in itertools.permutations(COMMON_RATES, 2) if abs(pair[0] / pair[1] / ratio - 1) < 3e-4]
    if pairs:
        made, read = min(
            pairs,
            key=lambda pair: (
                {44100, 48000} != set(pair),
                scene.clock.sr not in pair,
                pair[1] != scene.clock.sr,
            ),
        )
        message += f", as {made / 1000:g} kHz audio does at {read / 1000:g} kHz"
    return Finding("sample_rate", message, value=ratio)


def _find_ratio(x: Floats, y: Floats, delay: int, size: int, most: float) -> float | None:
    """1 if there is no stretch, and None if the two match at no ratio."""
    best_ratio, least = 1.0, unexplained_share(x, y, delay)
    for guess in _guesses(x, y):
        model = x if guess == 1 else stretched(x, guess)
        centre = delay if guess == 1 else measure_alignment(Track(model), Track(y), None).delay
        starts = [(guess, centre)]
        if (line := _track(model, y, centre, size)) and abs(line[0]) * len(model) > 1.5:
            starts.insert(0, (guess * (1 + line[0]), line[1]))
        if guess == 1 and 0.5 / len(x) < abs(creep := _creep(x, y, centre, size)) < MAX_DRIFT:
            starts.append((1 + creep, centre))
        for start, lag in starts:
            ratio = _refine(x, y, start, lag, size)
            # A slow phaser passes for a drift of a sample or so, and any far ratio fits something by chance.
            needed = SURE_GAIN if guess == 1 and abs(ratio - 1) * len(x) > 2 else CLEAR_GAIN
            if ratio != 1 and (share := unexplained_share(stretched(x, ratio), y, lag)) < needed * least:
                best_ratio, least = ratio, share
                break
        if least < MATCHED_SHARE:
            break
    return best_ratio if least < most or (best_ratio == 1 and least < CLEAR_GAIN) else None


def _guesses(x: Floats, y: Floats) -> Iterator[float]:
    yield 1.0
    tried = [1.0]
    for ratio in (len(y) / len(x), *_spectral_ratios(x, y)):
        if 0.08 < ratio < 12.5 and all(abs(ratio / other - 1) > 3e-4 for other in tried):
            tried.append(ratio)
            yield ratio


def _spectral_ratios(x: Floats, y: Floats) -> list[float]:
    """Stretching time by r moves every spectral line to f / r: a shift on a logarithmic axis."""
    size, step = min(1 << 15, power_of_two(min(len(x), len(y)) / 2)), 2e-4
    axis = np.exp(np.arange(np.log(size / 600), np.log(size * 0.45), step))
    details = []
    for samples in (x, y):
        power = spectral_matrix([samples], size)[0, 0].real
        level = np.interp(axis, np.arange(len(power)), np.log(power + 1e-7 * power.mean() + 1e-200))
        details.append(np.clip(moving_mean(level, 5) - moving_mean(level, 300), -2, 2))
    padded = fast_length(2 * len(axis))
    match = np.fft.irfft(np.fft.rfft(details[0], padded) * np.fft.rfft(details[1], padded).conj(), padded)
    shifts = np.fft.fftfreq(padded, 1 / padded) * step
    ratios = []
    for _ in range(2):
        best = shifts[np.argmax(match)]
        ratios.append(float(np.exp(best)))
        match[np.abs(shifts - best) < 0.004] = -np.inf
    return ratios


def _track(x: Floats, y: Floats, centre: int, size: int) -> tuple[float, int] | None:
    """The slope and intercept of the lag over time, if most windows agree on a slope."""
    low, high = max(0, -centre), min(len(x), len(y) - centre) - size
    if high - low < 2 * size:
        return None
    # The loudest window of each stretch: a pause has no lag.
    loudness = moving_mean(Track(x).cell_energies(size // 8), 8)
    parts = np.array_split(np.arange(low // (size // 8) + 4, high // (size // 8) + 4), WINDOWS)
    starts = np.array([(part[np.argmax(loudness[part])] - 4) * (size // 8) for part in parts if len(part)])
    starts = starts[loudness[starts // (size // 8) + 4] > 1e-4 * loudness.max()]
    if len(starts) < 5:
        return None
    reach = min(int(MAX_DRIFT * len(x)) + size, 1 << 16)
    lags = np.array([_window_lag(x, y, start, size, centre, reach) for start in starts])
    first, second = np.triu_indices(len(starts), 1)
    slopes = np.r_[0, (lags[second] - lags[first]) / (starts[second] - starts[first])]
    slopes = slopes[np.abs(slopes) < 1.2 * MAX_DRIFT]
    # Counting neighbours that agree, not points on one line, lets a splice through.
    errors = np.abs(np.diff(lags) - slopes[:, None] * np.diff(starts))
    agreeing = errors <= 1.5 + 0.25 * np.abs(slopes[:, None]) * size
    best = int(np.argmax(np.where(agreeing, 2 - errors / (1.5 + 0.25 * np.abs(slopes[:, None]) * size), 0).sum(axis=1)))
    if agreeing[best].mean() < 0.35:
        return None
    kept = agreeing[best]
    slope = float(np.diff(lags)[kept].sum() / np.diff(starts)[kept].sum()) if slopes[best] else 0.0
    return slope, round(float(np.quantile((lags - slope * (starts + size / 2))[:-1][kept], 0.5, method="nearest")))


def _creep(x: Floats, y: Floats, lag: int, size: int) -> float:
    """A drift of a few samples, from how the phase turns between frames. A filter cancels, and a splice is outvoted."""
    a, b = (stft(track.read(), size) for track in shared_part(Track(x), Track(y), lag))
    if (apart := len(a) // 8) == 0:
        return 0.0
    cross = b * a.conj()
    cross /= np.abs(cross) + 1e-3 * np.abs(cross).mean() + 1e-200
    turns = (cross[apart:] * cross[:-apart].conj()).sum(axis=0)
    curve = np.fft.irfft(turns * np.abs(turns), 64 * size)
    return float(np.fft.fftfreq(len(curve), 1 / size)[np.argmax(curve)]) / (apart * size / 2)


def _window_lag(x: Floats, y: Floats, start: int, size: int, centre: int, reach: int) -> int:
    padded = fast_length(size + 2 * reach)
    piece = np.fft.rfft(Track(x).read(start, start + size) * hann(size), padded)
    around = np.fft.rfft(Track(y).read(start + centre - reach, start + centre + size + reach), padded)
    cross = around * piece.conj()
    magnitude = np.abs(cross)
    curve = np.fft.irfft(cross / (magnitude + 0.01 * magnitude.mean() + 1e-200), padded)[: 2 * reach + 1]
    return int(np.argmax(np.abs(curve))) - reach + centre


def _refine(x: Floats, y: Floats, ratio: float, lag: int, size: int) -> float:
    """Fit the lag of each frame's phase against the clip's average response, which holds any filter."""
    scatter = last_slope = 0.0
    boost = 1.0
    for turn in range(5):
        model = x if ratio == 1 else stretched(x, ratio)
        if turn == 1 and abs((moved := best_match(model, y)[1]) - lag) < size / 8:
            lag = moved  # the first lag was that of the clip's middle
        a, b = (track.read() for track in shared_part(Track(model), Track(y), lag))
        if len(a) < 4 * size:
            return ratio
        slope, scatter = _phase_drift(stft(a, size), stft(b, size))
        change = slope * len(a) / (size / 2)
        if ratio == 1 and abs(change) < max(SMALLEST_DRIFT_SAMPLES, 4 * scatter):
            return 1.0
        if not abs(slope) < MAX_DRIFT * size:  # no phase agreed, and such a ratio could ask for any amount of memory
            return 1.0
        # The average response takes up a part of the drift where each note sounds only once: the secant method.
        if last_slope:
            boost = min(max(boost / (1 - slope / last_slope), 1), 3) if slope / last_slope < 0.8 else 1
        ratio, last_slope = ratio * (1 + boost * slope / (size / 2)), slope
        if abs(change) < 2e-3:
            break
    # A wobble also tilts the line, but leaves scatter that drift does not.
    return ratio if abs(ratio - 1) * len(x) > max(SMALLEST_DRIFT_SAMPLES, 15 * scatter) else 1.0


def _phase_drift(a: Array, b: Array) -> tuple[float, float]:
    """The lag's slope per frame, and its typical distance from that line."""
    cross = (b * a.conj())[2:-2]
    usual = cross.sum(axis=0)
    coherence = squared(usual) / (squared(a).sum(axis=0) * squared(b).sum(axis=0) + 1e-200)
    magnitude = np.abs(cross)
    weights = coherence**2 * magnitude / (magnitude + 0.3 * magnitude.mean(axis=0) + 1e-6 * magnitude.mean() + 1e-200)
    omega = np.linspace(0, np.pi, cross.shape[1])
    angles = np.angle(cross * usual.conj())
    spread = weights @ omega**2 + 1e-200
    lags = -((weights * angles) @ omega) / spread
    noise = (weights * (angles + lags[:, None] * omega) ** 2).sum(axis=1) / (weights.sum(axis=1) + 1e-200)
    trust = spread / (noise + np.quantile(noise, 0.25) + 1e-12)
    frames, apart = np.arange(len(lags)), max(len(lags) // 8, 1)
    # Medians first: a splice is a step, which would tilt a least-squares line.
    slope = weighted_median((lags[apart:] - lags[:-apart]) / apart, np.minimum(trust[apart:], trust[:-apart]))
    errors = lags - slope * frames
    errors -= weighted_median(errors, trust)
    for _ in range(3):
        scatter = weighted_median(np.abs(errors), trust)
        robust = trust * (np.abs(errors) <= 5 * scatter + 1e-9)
        centred = frames - robust @ frames / robust.sum()
        slope = float(robust @ (centred * lags) / max(robust @ centred**2, 1e-200))
        errors = lags - robust @ lags / robust.sum() - slope * centred
    return slope, scatter
