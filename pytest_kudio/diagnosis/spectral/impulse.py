"""A reference too brief for short-time spectra, such as an impulse or a short impulse response."""

from __future__ import annotations

import numpy as np

from ...dsp.arrays import dot, squared
from ...dsp.frames import fast_length
from ..scene import Scene
from .response import describe_response

IMPULSE_SAMPLES = 256
RINGING_SAMPLES = 1 << 13


def impulse_response(scene: Scene) -> None:
    """Whatever rings on from such a reference is a filter, though sample by sample it looks like a click."""
    for index, (model, observed) in enumerate(zip(scene.model, scene.observed, strict=True)):
        peak = int(np.argmax(np.abs(model)))
        brief, span = (slice(max(peak - reach, 0), peak + reach) for reach in (IMPULSE_SAMPLES, RINGING_SAMPLES))
        if len(model) < 4 * IMPULSE_SAMPLES or not dot(model[brief], model[brief]) > 0.9999 * dot(model, model):
            continue
        x, y = model[span], observed[span]
        error = y - x * dot(x, y) / dot(x, x)
        # A fault of its own lies apart from the impulse, or holds next to none of the output's energy there.
        near = slice(max(peak - span.start - IMPULSE_SAMPLES, 0), peak - span.start + IMPULSE_SAMPLES)
        if dot(error[near], error[near]) < max(1e-6 * dot(y, y), 0.2 * dot(error, error)):
            continue
        size = fast_length(max(2 * len(x), 4096))
        source, output = np.fft.rfft(x, size), np.fft.rfft(y, size)
        power = squared(source)
        findings = describe_response(output * source.conj() / (power + 1e-12 * power.max()), power, scene.clock.sr)
        scene.known[index][span] = False
        scene.report(*(finding.on_channel(index, scene.channels) for finding in findings))
