"""A delayed or early copy of the signal, and an echo of the reference that has moved or gone."""

from __future__ import annotations

import numpy as np

from ... import finding_of, wording
from ...audio.resampling import delayed
from ...dsp.arrays import TINY, Floats, least_squares, squared
from ...dsp.correlation import cross_spectrum, whitened
from ...dsp.decibels import amplitude_db
from ...dsp.frames import faded, fast_length
from ...findings import Finding
from ..fitting.fit import CLEAR_ODDS, Effect, Fit

NEAREST_ECHO_SECONDS = 0.001  # A closer copy is heard as a filter.
MOST_COPIES = 6  # A delay line with feedback makes several.
ECHO_SIGMAS = 8.0  # Chance reaches 5 times the RMS over all lags.
ECHO_OVER_RINGING = 0.7  # A peak under this share of the strength at the nearest lags is the ringing of a filter.
ECHO_WHITENING_FLOOR = 1e-4  # Bands under this share of the mean are not lifted to full weight.


def echo(fit: Fit) -> Effect | None:
    length, nearest = len(fit.model), max(8, fit.clock.samples(NEAREST_ECHO_SECONDS))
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
    least, lags = ECHO_SIGMAS * np.sqrt(np.mean(strengths**2)), list[int]()
    while len(lags) < MOST_COPIES and strengths[peak := int(np.argmax(strengths))] > least:
        strengths[max(peak - nearest, 0) : peak + nearest] = 0
        lags.append(peak if peak < size // 2 else peak - size)
    if isinstance(earlier := fit.states.get(echo), list):
        lags = list(earlier)  # The samples that have been left out since then blur the search.
    if not lags:
        return None
    had, has = (_cepstrum(side * fit.trusted, size)[np.abs(lags)] for side in (source, source + fit.residual))
    is_lost = (np.abs(has) < np.abs(had) / 2) & (np.array(lags) > 0)
    for old, new in ((0, 1), (1, 0)) if len(lags) > 1 and min(lags[:2]) > 0 else ():
        # A moved echo keeps its level, and leaves nothing behind.
        is_moved = max(abs(has[new] - had[old]), abs(has[old]), abs(had[new])) < abs(had[old]) / 2
        if is_moved and (moved := _moved(fit, source, lags[old], lags[new], lags)):
            return moved
    # Feedback brings the strongest copy back at multiples of its lag.
    multiples = range(2 * lags[0], min(MOST_COPIES * lags[0] + 1, length), lags[0]) if lags[0] > 0 else ()
    lost = np.array(lags)[is_lost]
    lags += [lag for lag in multiples if all(abs(lag - other) > 1 for other in lags)]
    gains, copies = _fitted_copies(fit, source, [(source, lag) for lag in lags])
    levels = np.abs(gains[1:-1].reshape(-1, 3).sum(axis=1) / (1 + gains[0]))
    lag, others = lags[int(np.argmax(levels))], int(np.count_nonzero(levels > 0.05 * levels.max())) - 1
    finding = finding_of.echo(lag, amplitude_db(levels.max()), fit.clock.sr)
    if lag in lost:
        finding = finding_of.weaker_echo(lag, fit.clock.sr)
    elif others:
        finding = finding.adding(f"with {wording.count(others, 'weaker one')}")
    return _effect(fit, finding, gains, copies, lags)


def _cepstrum(samples: Floats, size: int) -> Floats:
    """An echo shows in it as a peak at its lag, whatever the signal is."""
    power = squared(np.fft.rfft(faded(samples, len(samples) / 8), size))
    return np.fft.irfft(np.log(power + TINY + 1e-8 * power.mean()), size)


def _moved(fit: Fit, source: Floats, old: int, new: int, lags: list[int]) -> Effect | None:
    """The output through the old delay line equals the reference through the new one, whatever their feedback."""
    both = [(side, lag) for side in (source, source + fit.residual) for lag in (old, new, old + new)]
    gains, copies = _fitted_copies(fit, source, both)
    effect = _effect(fit, finding_of.moved_echo(old, new, fit.clock.sr), gains, copies, lags)
    return effect if fit.beats_healthy(effect.adds, CLEAR_ODDS) else None


def _fitted_copies(fit: Fit, source: Floats, delays: list[tuple[Floats, int]]) -> tuple[Floats, Floats]:
    """The gains and the rows that come nearest to the error: the source, three rows for each delay, and an offset."""
    # A delay line that interpolates spreads each copy over neighbouring samples.
    taps = [(source, 0), *((samples, lag + side) for samples, lag in delays for side in (-1, 0, 1))]
    copies = np.tile(fit.trusted.astype(float), (len(taps) + 1, 1))
    for copy, (samples, lag) in zip(copies, taps, strict=False):
        copy *= delayed(samples, lag, len(source))
    return least_squares(copies, fit.residual), copies


def _effect(fit: Fit, finding: Finding, gains: Floats, copies: Floats, lags: list[int]) -> Effect:
    gain, offset = fit.gain * (1 + float(gains[0])), float(gains[-1])
    return Effect(
        (finding,), gains @ copies, len(gains), gain=gain, offset=offset, approximate=True, odds=1, state=lags
    )
