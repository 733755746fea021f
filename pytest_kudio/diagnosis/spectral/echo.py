"""A delayed or early copy of the signal, and an echo of the reference that has moved or gone."""

from __future__ import annotations

from itertools import product

import numpy as np

from ... import finding_of, wording
from ...alignment.fits import ECHO_SECONDS, RIVAL_MISFIT
from ...audio.resampling import delayed
from ...dsp.arrays import TINY, Array, Floats, least_squares, squared
from ...dsp.correlation import cross_spectrum, whitened
from ...dsp.decibels import amplitude_db
from ...dsp.frames import faded, fast_length
from ...findings import Finding, merged
from ..fitting.evidence import CHANCE_SIGMAS, MOST_COMPONENTS, SLIVER_SHARE
from ..fitting.fit import WORST_SPAN_SAMPLES, Effect, Fit
from ..scene import SAME_WAVEFORM, Scene

ECHO_OVER_RINGING = 0.7  # A peak under this share of the strength at the nearest lags is the ringing of a filter.
ECHO_WHITENING_FLOOR = 1e-4  # Bands under this share of the mean are not lifted to full weight.


def echo(fit: Fit) -> Effect | None:
    length, nearest = len(fit.model), fit.brief_samples  # A closer copy is heard as a filter.
    if length < 16 * nearest or not fit.signal_power:
        return None
    source = fit.gain * fit.model + fit.added("filter")
    size, scale = fast_length(3 * length // 2), fit.signal_power**-0.5
    heard, sent = (faded(scale * z, 8 * nearest).astype(np.float32) for z in (fit.residual, source))
    strengths = np.abs(np.fft.irfft(whitened(cross_spectrum(sent, heard, size), ECHO_WHITENING_FLOOR), size))
    near = max(strengths[:nearest].max(), strengths[-nearest:].max())
    strengths[:nearest] = strengths[-nearest:] = 0
    strengths[length // 2 : -length // 2] = 0  # A copy in less than half of the clip could be any late fault.
    if strengths.max() < ECHO_OVER_RINGING * near:
        return None
    least, lags = CHANCE_SIGMAS * np.sqrt(np.mean(strengths**2)), list[int]()
    while len(lags) < MOST_COMPONENTS and strengths[peak := int(np.argmax(strengths))] > least:
        strengths[max(peak - nearest, 0) : peak + nearest] = 0
        lags.append(peak if peak < size // 2 else peak - size)
    if isinstance(earlier := fit.states.get(echo), list):
        lags = list(earlier)  # The samples that have been left out since then blur the search.
    if not lags:
        return None
    # Feedback brings the strongest copy back at multiples of its lag.
    multiples = range(2 * lags[0], min(MOST_COMPONENTS * lags[0] + 1, length), lags[0]) if lags[0] > 0 else ()
    lags += [lag for lag in multiples if all(abs(lag - other) > 1 for other in lags)]
    gains, copies = _fitted_copies(fit.residual, fit.trusted, source, [(source, lag) for lag in lags])
    levels = np.abs(gains[1:-1].reshape(-1, 3).sum(axis=1) / (1 + gains[0]))
    lag, others = lags[int(np.argmax(levels))], int(np.count_nonzero(levels > 0.05 * levels.max())) - 1
    finding = finding_of.echo(lag, amplitude_db(levels.max()), fit.clock.sr)
    had, has = (_cepstrum(side * fit.trusted, size)[abs(lag)] for side in (source, source + fit.residual))
    if lag > 0 and abs(has) < abs(had) / 2:
        finding = finding_of.weaker_echo(lag, fit.clock.sr)
    elif others:
        finding = finding.adding(f"with {wording.count(others, 'weaker one')}")
    gain, offset = fit.gain * (1 + float(gains[0])), float(gains[-1])
    return Effect(
        (finding,), gains @ copies, len(gains), gain=gain, offset=offset, approximate=True, odds=1, state=lags
    )


def moved_echo(scene: Scene) -> None:
    """Runs before splices and delays are read, because a loud echo that has moved passes for either."""
    if len(scene.model) == scene.channels:
        scene.report(*merged([_move_echo(scene, index) for index in range(scene.channels)]))


def _move_echo(scene: Scene, index: int) -> list[Finding]:
    """The output through the old delay line equals the reference through the new one, whatever their feedback."""
    x, direct, nearest = scene.model[index], scene.alignment(index, index), scene.clock.samples(ECHO_SECONDS)
    if direct.correlation > SAME_WAVEFORM or not (lags := _moved_lags(x, scene.observed[index], nearest)):
        return []
    for delay in dict.fromkeys([round(scene.expected.nearest(direct.delay)), direct.delay]):
        y, known = (delayed(z, -delay, len(x)) for z in (scene.observed[index], scene.known[index].astype(float)))
        # The rivals are a plain filter, and an output that its own past predicts, as in a held note once it has begun.
        lefts = []
        for sides in ((x,), (y,), (x, y)):
            gains, copies = _fitted_copies(y, known, x, list(product(sides, (*lags, sum(lags)))))
            lefts.append(np.var((y * known - gains @ copies)[sum(lags) :]))
        is_needed = min(lefts[:2]) > max(lefts[2] / RIVAL_MISFIT**2, SLIVER_SHARE * np.var(y))
        if is_needed and 2 * abs(gains[0]) * np.std(x) > np.std(y):
            scene.model[index], scene.interpolated = gains @ copies / gains[0], True
            return [finding_of.moved_echo(*lags, scene.clock.sr)]
    return []


def _moved_lags(x: Floats, y: Floats, nearest: int) -> tuple[int, int] | None:
    """The lags of an echo before and now. The signal's own cepstrum is on both sides, so only they are left over."""
    length = min(len(x) // 2, len(y) // 2, WORST_SPAN_SAMPLES)
    if length <= nearest:
        return None
    had, has = (_cepstrum(side[: 2 * length], fast_length(2 * length))[:length] for side in (x, y))
    ends = (nearest + int(find((has - had)[nearest:])) for find in (np.argmin, np.argmax))
    new, old = sorted(ends, key=lambda lag: abs(had[lag]))
    # A moved echo keeps its level, and leaves nothing behind.
    is_moved = max(abs(has[new] - had[old]), abs(has[old]), abs(had[new])) < abs(had[old]) / 2
    return (old, new) if is_moved and abs(had[old]) > CHANCE_SIGMAS * np.std((has - had)[nearest:]) else None


def _cepstrum(samples: Floats, size: int) -> Floats:
    """An echo shows in it as a peak at its lag, whatever the signal is."""
    power = squared(np.fft.rfft(faded(samples, len(samples) / 8), size))
    return np.fft.irfft(np.log(power + TINY + 1e-8 * power.mean()), size)


def _fitted_copies(
    target: Floats, known: Array, source: Floats, delays: list[tuple[Floats, int]]
) -> tuple[Floats, Floats]:
    """The gains and the rows that come nearest to `target`: the source, three rows for each delay, and an offset."""
    # A delay line that interpolates spreads each copy over neighbouring samples.
    taps = [(source, 0), *((samples, lag + side) for samples, lag in delays for side in (-1, 0, 1))]
    copies = np.tile(known.astype(float), (len(taps) + 1, 1))
    for copy, (samples, lag) in zip(copies, taps, strict=False):
        copy *= delayed(samples, lag, len(source))
    return least_squares(copies, target), copies
