"""A delayed or early copy of the signal."""

from __future__ import annotations

import numpy as np

from ... import finding_of, wording
from ...audio.resampling import delayed
from ...dsp.arrays import least_squares
from ...dsp.correlation import cross_spectrum, whitened
from ...dsp.decibels import amplitude_db
from ...dsp.frames import faded, fast_length
from ..fitting.fit import Effect, Fit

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
    # Feedback brings the strongest copy back at multiples of its lag.
    multiples = range(2 * lags[0], min(MOST_COPIES * lags[0] + 1, length), lags[0]) if lags[0] > 0 else ()
    lags += [lag for lag in multiples if all(abs(lag - other) > 1 for other in lags)]
    # A delay line that interpolates spreads each copy over neighbouring samples.
    taps = [0, *(lag + side for lag in lags for side in (-1, 0, 1))]
    copies = np.tile(fit.trusted.astype(float), (len(taps) + 1, 1))  # The last row fits the offset.
    for copy, tap in zip(copies, taps, strict=False):
        copy *= delayed(source, tap, length)
    gains = least_squares(copies, fit.residual)
    levels = np.abs(gains[1:-1].reshape(-1, 3).sum(axis=1) / (1 + gains[0]))
    lag, others = lags[int(np.argmax(levels))], int(np.count_nonzero(levels > 0.05 * levels.max())) - 1
    finding = finding_of.echo(lag, amplitude_db(levels.max()), fit.clock.sr)
    if others:
        finding = finding.adding(f"with {wording.count(others, 'weaker one')}")
    gain, offset = fit.gain * (1 + float(gains[0])), float(gains[-1])
    return Effect((finding,), gains @ copies, len(taps), gain=gain, offset=offset, approximate=True, odds=1, state=lags)
