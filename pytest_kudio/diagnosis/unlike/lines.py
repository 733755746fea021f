"""Steady tones in a pair that shares no waveform: lines in processed's quiet spectrum that the reference's lacks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ... import wording
from ...alignment.envelopes import power_spectra
from ...audio.track import Track
from ...dsp.arrays import Floats
from ...dsp.decibels import power_db
from ...dsp.frames import NOMINAL_RATE, frames_of, power_of_two
from ...findings import Finding

FRAME_SECONDS = 0.25  # tells 50 Hz from 60
MOST_FRAMES = 128
PROMINENCE = 20.0  # over the median of the bins around; noise in a few frames reaches 8
NEWNESS = 10.0  # a reverb raises one partial of the reference by less than this
STEADY_SHARE = 0.3  # of a line's usual power, which it keeps in its quiet frames
FAINTEST = 1e-6  # of the signal's power
MOST_LINES = 4


@dataclass(frozen=True)
class Line:
    frequency: float  # in cycles per sample
    power: float


def new_lines(reference: Track, processed: Track, sr: int | None) -> list[Line]:
    """The strongest first."""
    shortest = min(len(reference), len(processed))
    size = min(power_of_two(FRAME_SECONDS * (sr or NOMINAL_RATE)), power_of_two(shortest / 8))
    if size < 256:
        return []
    (before, usual_before), (now, usual) = (_quiet_and_usual(track, size) for track in (reference, processed))
    prominence = now / _around(now, 33, np.median)
    own = _around(before / _around(before, 33, np.median), 5, np.max)
    # A partial of the reference that fades or beats is no line in its quiet spectrum, but its usual level shows it.
    known = processed.variance / reference.variance * _around(usual_before, 3, np.max)
    is_new = (prominence > NEWNESS * own) & (now > np.minimum(own, NEWNESS) * known / 4)
    is_line = (prominence > PROMINENCE) & (now == _around(now, 5, np.max)) & (now > STEADY_SHARE * usual)
    lines = []
    for peak in 2 + np.flatnonzero((is_line & is_new & (now > FAINTEST * processed.variance))[2:-2]):
        lobe = now[peak - 2 : peak + 3]
        lines.append(Line(float(peak + lobe @ np.arange(-2, 3) / lobe.sum()) / size, float(lobe.sum())))
    return sorted(lines, key=lambda line: -line.power)


def _quiet_and_usual(track: Track, size: int) -> Floats:
    spectra = power_spectra(track.centred(), size, max(size // 2, len(track) // MOST_FRAMES))
    return np.quantile(np.concatenate(list(spectra)), (0.2, 0.7), axis=0) + 1e-14 * track.variance


def _around(values: Floats, width: int, summary: Callable[..., Floats]) -> Floats:
    return summary(frames_of(np.pad(values, width // 2, mode="reflect"), width, 1), axis=-1)


def tone_findings(lines: list[Line], sr: int | None) -> list[Finding]:
    if not lines:
        return []
    names = [f"{line.frequency * sr:.0f} Hz" if sr else wording.frequency(line.frequency, sr) for line in lines]
    message = f"added tone at {wording.listed(names, MOST_LINES)} ({power_db(2 * lines[0].power):.0f} dBFS)"
    return [Finding("tone", message, value=lines[0].frequency * (sr or 1))]
