"""Confirming an expected delay from a few frames, which costs a tenth of searching every lag."""

from __future__ import annotations

import numpy as np

from ..audio.spectra import hann, squared
from ..audio.track import Track, correlation, shared_part
from .delay import Alignment
from .phase import Response, read_plain_delay

FRAME = 512
FRAMES = 24
LARGEST_ERROR = 0.3  # samples, uncertainty included: far enough from the half at which a verdict turns
STEADY_SIMILARITY = 0.85  # frames this alike may be periodic, and then only a search can tell the lag


def confirmed(reference: Track, processed: Track, sr: int | None, delay: int, inverted: bool) -> Alignment | None:
    """The alignment if the pair is plainly at this delay and polarity. None proves nothing."""
    x, y = shared_part(reference, processed, delay)
    if len(x) < FRAME * FRAMES or (similarity := correlation(x, y) * (-1 if inverted else 1)) < 0.5:
        return None
    energies = x.cell_energies(FRAME)[:-1]
    # The first sound is examined too: a loop that is late by one round matches everywhere else.
    chosen = [int(np.argmax(energies > 0.1 * energies.mean())), *np.argsort(energies)[-FRAMES + 1 :].tolist()]
    frames = np.array([[track.read(at * FRAME, (at + 1) * FRAME) for at in chosen] for track in (x, y)])
    a, b = np.fft.rfft((frames - np.array([x.mean, y.mean])[:, None, None]) * hann(FRAME))
    powers = squared(a), squared(b)
    gains = powers[1].sum(axis=1) / (powers[0].sum(axis=1) + 1e-300)
    shapes = np.sqrt(powers[0] / (powers[0].sum(axis=1, keepdims=True) + 1e-300))[1:]
    if gains[0] < 0.01 * np.median(gains) or (shapes @ shapes.T).mean() > STEADY_SIMILARITY:
        return None
    response = Response((b * a.conj()).sum(axis=0), powers[0].sum(axis=0), powers[1].sum(axis=0))
    reading = read_plain_delay(response, inverted)
    if reading is None or reading.fit < 0.9 or abs(reading.lag) + reading.uncertainty > LARGEST_ERROR:
        return None
    return Alignment(delay, float(delay), similarity, inverted, False, LARGEST_ERROR, sr)
