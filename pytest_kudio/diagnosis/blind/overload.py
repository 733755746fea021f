"""Too much level: flat tops, samples past full scale, and integers that wrap around."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import wording
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Array, Floats, runs, spans
from ...dsp.decibels import amplitude_db
from ...dsp.frames import frames_of
from ...findings import Finding
from ..amplitude.clipping import clipping_finding
from .context import resolution_of

FEWEST_FLAT = 3  # two samples can lie on either side of a round peak
NEAR_TOP, UNDER_TOP = 0.001, 0.01  # depths, as shares of the top
ROUNDED = 0.4  # samples near the top, against those under it: 0.11 at a corner, 0.46 on a sine, more on a saturated one
CHANCE_COUNT = 2  # samples that may lie near a corner's top anyway
PILE_UP = 6.0  # a rounded sine spends 2.4 times as long at its top step as at the next
DIGITS = 7  # the cycles of a tone agree to these
CORNER_SLOPE = 0.003  # of the top, to a sample; a saturated wave arrives more slowly
CORNER_STEPS = 8  # of the resolution; a coarsely rounded peak is reached by fewer
CUT = 0.02  # of a whole step, is left of the one that the top cuts short
SLOWING = 2.5  # or slows down by more than this from one sample to the next
SQUARE_SHARE = 0.75  # of a square wave's samples lie at its two levels
EDGE_SAMPLES = 2  # between them, where its edges are smoothed against aliasing
STEADY_CYCLES = 0.9  # the share of its cycles that are as long as the one before

FULL_SCALE = 1.0
WRAP_REACH = 64  # samples each way, in which the audio is tried with and without its jumps
WRAP_GAIN = 10.0  # how much more predictable unwrapping must make it; on noise and high tones it does not help
CYCLE_SECONDS = 0.05  # of the lowest audible tone
MOST_TRIED = 32  # jumps in each block


def clipping(track: Track, clock: Clock) -> list[Finding]:
    """Flat tops at any level, which the wave runs into at a corner."""
    tops = [
        top
        for top in track.extremes
        if abs(top) > NEAR_TOP * track.peak and any(_is_cut(block, top) for block in track.blocks())
    ]
    if not tops:
        return []
    count, start, stop = _extent(track, lambda block: np.isin(block, tops))
    finding = clipping_finding(float(np.mean(np.abs(tops))), count, len(track))
    return [replace(finding, start=clock.seconds(start), end=clock.seconds(stop))]


def _is_cut(samples: Floats, top: float) -> bool:
    depths = np.round(1 - samples / top, DIGITS)
    at_top = depths == 0
    if np.count_nonzero(at_top) < FEWEST_FLAT or _is_square(samples):
        return False
    if _has_corners(depths, resolution_of(Track(samples)) / abs(top)):
        return True
    # A slow wave, or one that only touches the top, shows it by the count of samples there.
    values, counts = np.unique(depths[~at_top & (depths < 1)], return_counts=True)
    near, under = (counts[values < depth].sum() for depth in (NEAR_TOP, UNDER_TOP))
    rivals = counts[: max(FEWEST_FLAT, np.count_nonzero(values < UNDER_TOP))]
    reached = np.count_nonzero(at_top[1:] & (depths[:-1] != 1))  # an impulse rises from nothing
    return bool(reached >= PILE_UP * rivals.max(initial=1) and near <= ROUNDED * (under - near) + CHANCE_COUNT)


def _has_corners(depths: Floats, resolution: float) -> bool:
    """Whether the wave runs into its flat tops at full speed."""
    entries = np.array([start for start, _ in runs(depths == 0, shortest=FEWEST_FLAT) if start >= FEWEST_FLAT])
    if not len(entries):
        return False
    cut, last, earlier = (np.median(depths[entries - back - 1] - depths[entries - back]) for back in range(3))
    return bool(last > max(CORNER_SLOPE, CORNER_STEPS * resolution) and earlier < SLOWING * last and cut > CUT * last)


def _is_square(samples: Floats) -> bool:
    """Two levels at a steady pitch. Speech that is clipped to two levels has none."""
    low, high = samples.min(), samples.max()
    between = (samples > low) & (samples < high) & (samples != 0)
    if between.mean() > 1 - SQUARE_SHARE or runs(between, shortest=EDGE_SAMPLES + 1):
        return False
    cycles = np.diff(np.flatnonzero(np.diff((samples == high).astype(int)) > 0))
    return len(cycles) < 2 or bool(np.mean(np.abs(np.diff(cycles)) <= EDGE_SAMPLES) >= STEADY_CYCLES)


def past_full_scale(track: Track, clock: Clock) -> list[Finding]:
    if track.peak <= FULL_SCALE:
        return []
    count, start, stop = _extent(track, lambda block: np.abs(block) > FULL_SCALE)
    what = f"{wording.count(count, 'sample')} past full scale, up to {amplitude_db(track.peak):+.1f} dBFS"
    return [clock.local("clipping", f"{what}: playing it or saving it as PCM will clip", start, stop, track.peak)]


def _extent(track: Track, marks: Callable[[Floats], Array]) -> tuple[int, int, int]:
    """How many samples are marked, the first, and the one after the last."""
    count, first, last = 0, len(track), 0
    for start, stop in spans(len(track)):
        if len(places := start + np.flatnonzero(marks(track.read(start, stop)))):
            count, first, last = count + len(places), min(first, int(places[0])), int(places[-1])
    return count, first, last + 1


def wrap_around(track: Track, clock: Clock) -> list[Finding]:
    """Jumps from one end of the scale to the other, without which the audio runs on smoothly."""
    if track.peak > FULL_SCALE * (1 + 2**-14):  # the lowest 16-bit value, over 32767
        return []
    for start, stop in spans(len(track)):
        jumps = start + 1 + np.flatnonzero(np.abs(np.diff(track.read(start, stop))) > FULL_SCALE)
        for at in jumps[np.unique(np.geomspace(1, len(jumps), MOST_TRIED).astype(int)) - 1] if len(jumps) else ():
            if _wraps(track, int(at), clock):
                message = f"integer overflow: samples past full scale wrap around, from {clock.moment(at)}"
                return [clock.local("clipping", message, at, at + 1, FULL_SCALE)]
    return []


def _wraps(track: Track, at: int, clock: Clock) -> bool:
    near = track.cut(at - WRAP_REACH, at + WRAP_REACH).read()
    unwrapped = np.unwrap(near, period=2 * FULL_SCALE)
    if len(near) < WRAP_REACH or WRAP_GAIN * _unforeseen(unwrapped) >= _unforeseen(near):
        return False
    earlier, last, step = np.diff(np.unwrap(track.read(at - 3, at + 1), period=2 * FULL_SCALE))
    if not (earlier * step > 0 and 0 < step**2 < SLOWING * last * step):
        return False  # the wave was not on its way over the top: a square stands still, or has turned back
    # A sawtooth unwraps as well, but it passes zero smoothly in one direction at most.
    reach = clock.samples(CYCLE_SECONDS)
    around = track.cut(at - reach, at + reach).read()
    steps = np.diff(around)
    crossings = steps[((around[:-1] > 0) != (around[1:] > 0)) & (np.abs(steps) < FULL_SCALE)]
    return bool(min(np.count_nonzero(crossings > 0), np.count_nonzero(crossings < 0)) > 0)


def _unforeseen(samples: Floats) -> float:
    """The energy of the steps that the two before do not predict. They predict any one tone."""
    rows = frames_of(np.diff(samples), 3, 1)
    errors = rows[:, 2] - rows[:, :2] @ np.linalg.lstsq(rows[:, :2], rows[:, 2], rcond=None)[0]
    return float(errors @ errors)
