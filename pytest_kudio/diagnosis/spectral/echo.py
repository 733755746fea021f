"""A delayed or early copy of the signal."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...audio.resampling import delayed
from ...dsp.decibels import amplitude_db
from ...dsp.frames import faded, fast_length
from ...findings import Finding
from ..fitting.fit import Effect, Fit
from ..linear import least_squares

NEAREST_SECONDS = 0.001  # a closer copy is heard as a filter
MOST_COPIES = 6  # of a delay line with feedback
STANDS_OUT = 8.0  # times the RMS over all lags; chance reaches 5
APART = 0.7  # of the strength at the nearest lags; with less, a peak is the ringing of a filter
MOST = 0.5  # of the error: a reverb's first reflections are copies too, but a small part of it
WHITENING_FLOOR = 1e-4  # of the mean cross-spectrum: empty bands are not lifted to full weight


def echo(fit: Fit) -> Effect | None:
    length, nearest = len(fit.model), max(8, fit.clock.samples(NEAREST_SECONDS))
    if length < 16 * nearest or not fit.signal_power:
        return None
    source = fit.gain * fit.model + fit.added("filter")
    size, scale = fast_length(3 * length // 2), fit.signal_power**-0.5
    heard, sent = (
        np.fft.rfft(faded(scale * z, 8 * nearest).astype(np.float32), size, norm="ortho")
        for z in (fit.residual, source)
    )
    cross = heard * sent.conj()
    magnitude = np.abs(cross)
    strengths = np.abs(np.fft.irfft(cross / (magnitude + WHITENING_FLOOR * magnitude.mean() + 1e-30), size))
    near = max(strengths[:nearest].max(), strengths[-nearest:].max())
    strengths[:nearest] = strengths[-nearest:] = 0
    strengths[length // 2 : -length // 2] = 0  # a copy in less than half of the clip could be any late fault
    if strengths.max() < APART * near:
        return None
    least, lags = STANDS_OUT * np.sqrt(np.mean(strengths**2)), list[int]()
    while len(lags) < MOST_COPIES and strengths[peak := int(np.argmax(strengths))] > least:
        strengths[max(peak - nearest, 0) : peak + nearest] = 0
        lags.append(peak if peak < size // 2 else peak - size)
    if isinstance(earlier := fit.states.get(echo), list):
        lags = list(earlier)  # the samples that are left out since then blur the search
    if not lags:
        return None
    # Feedback brings the strongest copy back at multiples of its lag.
    multiples = range(2 * lags[0], min(MOST_COPIES * lags[0] + 1, length), lags[0]) if lags[0] > 0 else ()
    lags += [lag for lag in multiples if all(abs(lag - other) > 1 for other in lags)]
    # A delay line that interpolates spreads each copy over neighbouring samples.
    taps = [0, *(lag + side for lag in lags for side in (-1, 0, 1))]
    copies = np.stack([*(delayed(source, tap, length) for tap in taps), np.ones(length)]) * fit.trusted
    gains = least_squares(copies, fit.residual)
    if fit.share_explained(adds := gains @ copies) < MOST:
        return None
    levels = np.abs(gains[1:-1].reshape(-1, 3).sum(axis=1) / (1 + gains[0]))
    lag, others = lags[int(np.argmax(levels))], int(np.count_nonzero(levels > 0.05 * levels.max())) - 1
    when = f"{wording.samples_and_time(abs(lag), fit.clock.sr)} {'late' if lag > 0 else 'early'}"
    message = f"a copy of the signal at {amplitude_db(levels.max()):.1f} dB comes {when}"
    if others:
        message += f", with {wording.count(others, 'weaker one')}"
    return Effect(
        (Finding("echo", message, value=lag),),
        adds,
        len(taps),
        gain=fit.gain * (1 + float(gains[0])),
        offset=float(gains[-1]),
        approximate=True,
        state=lags,
    )
