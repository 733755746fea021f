"""Too much level: flat tops that are cut and not rounded, samples past full scale, and integers that wrap around."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ... import finding_of
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Array, Floats, runs, spans
from ...dsp.frames import frames_of
from ...findings import Finding
from ..flat_tops import CHANCE_COUNT, FLAT_DEPTHS, QUIETEST_TOP, are_crests
from ..scan import ScanBlock
from .context import SIDE_SECONDS, resolution_of

FEWEST_FLAT = 3  # Two samples can lie on either side of a round peak.
ROUNDED_RATIO = 0.4  # The layer just under a top holds 0.11 of the next one's samples at a corner, and 0.46 on a sine.
EQUAL_DIGITS = 7  # The cycles of a tone agree to this many digits.
CORNER_SLOPE = 0.003  # A saturated wave nears its top by less than this share of it in one sample.
CORNER_STEPS = 8  # A coarsely rounded wave nears its top by fewer steps of its resolution.
PILE_UP = 6.0  # A rounded sine spends 2.4 times as long at its top step as at the next.
CUT_STEP_SHARE = 0.02  # A top that cuts a step short leaves at least this share of it.
SLOWING_RATIO = 2.5  # A saturated wave slows down by more than this from one sample to the next.
SQUARE_SHARE = 0.75  # A square wave has this share of its samples at its two levels.
SQUARE_EDGE_SAMPLES = 2  # Its edges may be smoothed over this many samples, against aliasing.
STEADY_CYCLES_SHARE = 0.9  # This share of its cycles are as long as the one before.
FULL_SCALE = 1.0
WRAP_REACH_SAMPLES = 64  # This far each way, the audio is tried with and without its jumps.
WRAP_GAIN = 10.0  # Unwrapping must make it this much more predictable, which it does not for noise or high tones.
JUMPS_TRIED = 32


def clipped_tops(track: Track, block: ScanBlock) -> set[float]:
    """Those of the track's lowest and highest value at which this block is cut."""
    samples = track.read(block.start, block.stop)
    tops = (top for top in track.extremes if abs(top) > QUIETEST_TOP * track.variance**0.5)
    return {top for top in tops if _is_cut(samples, top)}


def clipping(track: Track, tops: set[float], clock: Clock) -> list[Finding]:
    if not tops:
        return []
    count, start, stop = _extent(track, lambda block: np.isin(block, list(tops)))
    return [finding_of.clipping(sum(map(abs, tops)) / len(tops), clock.place(start, stop), count / len(track))]


def _is_cut(samples: Floats, top: float) -> bool:
    """Whether the wave runs into this top at a corner, and does not round off under it."""
    if len(places := np.flatnonzero(samples / top > 1 - 10.0**-EQUAL_DIGITS)) <= CHANCE_COUNT or are_crests(places):
        return False
    depths = np.round(1 - samples / top, EQUAL_DIGITS)
    reached = np.count_nonzero((depths[1:] == 0) & (depths[:-1] != 1))  # An impulse rises from nothing.
    if reached < FEWEST_FLAT or _is_square(samples):
        return False
    entries = np.array([start for start, _ in runs(depths == 0, shortest=FEWEST_FLAT) if start >= FEWEST_FLAT])
    if len(entries):
        cut, last, earlier = (np.median(depths[entries - back - 1] - depths[entries - back]) for back in range(3))
        least = max(CORNER_SLOPE, CORNER_STEPS * resolution_of(samples) / abs(top))
        if last > least and earlier < SLOWING_RATIO * last and cut > CUT_STEP_SHARE * last:
            return True
    # A slow wave, or one that only touches the top, shows its corner by how few samples lie just under it.
    values, counts = np.unique(depths[(depths > 0) & (depths < 1)], return_counts=True)
    near, under = (counts[values < depth].sum() for depth in FLAT_DEPTHS)
    commonest = counts[: max(FEWEST_FLAT, np.count_nonzero(values < FLAT_DEPTHS[1]))].max(initial=1)
    return bool(reached >= PILE_UP * commonest and near < ROUNDED_RATIO * (under - near) + CHANCE_COUNT)


def _is_square(samples: Floats) -> bool:
    """Two levels at a steady pitch. Speech that is clipped to two levels has none."""
    low, high = samples.min(), samples.max()
    between = (samples > low) & (samples < high) & (samples != 0)
    if between.mean() > 1 - SQUARE_SHARE or runs(between, shortest=SQUARE_EDGE_SAMPLES + 1):
        return False
    cycles = np.diff(np.flatnonzero(np.diff((samples == high).astype(int)) > 0))
    return len(cycles) < 2 or bool(np.mean(np.abs(np.diff(cycles)) <= SQUARE_EDGE_SAMPLES) >= STEADY_CYCLES_SHARE)


def past_full_scale(track: Track, clock: Clock) -> list[Finding]:
    if track.peak <= FULL_SCALE:
        return []
    count, start, stop = _extent(track, lambda block: np.abs(block) > FULL_SCALE)
    return [finding_of.overload(count, track.peak, clock.place(start, stop))]


def _extent(track: Track, marks: Callable[[Floats], Array]) -> tuple[int, int, int]:
    """How many samples are marked, the first, and the one after the last."""
    count, first, last = 0, len(track), 0
    for start, stop in spans(len(track)):
        if len(places := start + np.flatnonzero(marks(track.read(start, stop)))):
            count, first, last = count + len(places), min(first, int(places[0])), int(places[-1])
    return count, first, last + 1


def wrap_around(track: Track, clock: Clock) -> list[Finding]:
    """Jumps from one end of the scale to the other, without which the audio runs on smoothly."""
    if track.peak > FULL_SCALE * (1 + 2**-14):  # The lowest 16-bit value, divided by 32767, is just past it.
        return []
    for start, stop in spans(len(track)):
        jumps = start + 1 + np.flatnonzero(np.abs(np.diff(track.read(start, stop))) > FULL_SCALE)
        for at in jumps[np.unique(np.geomspace(1, len(jumps), JUMPS_TRIED).astype(int)) - 1] if len(jumps) else ():
            if _wraps(track, int(at), clock):
                return [finding_of.overflow(clock.place(at, at + 1))]
    return []


def _wraps(track: Track, at: int, clock: Clock) -> bool:
    near = track.cut(at - WRAP_REACH_SAMPLES, at + WRAP_REACH_SAMPLES).read()
    unwrapped = np.unwrap(near, period=2 * FULL_SCALE)
    if len(near) < WRAP_REACH_SAMPLES or WRAP_GAIN * _unforeseen(unwrapped) >= _unforeseen(near):
        return False
    earlier, last, step = np.diff(np.unwrap(track.read(at - 3, at + 1), period=2 * FULL_SCALE))
    if not (earlier * step > 0 and 0 < step**2 < SLOWING_RATIO * last * step):
        return False  # The wave was not on its way over the top. A square stands still, or has turned back.
    # A sawtooth unwraps as well, but it passes zero smoothly in one direction at most.
    reach = clock.samples(2 * SIDE_SECONDS)
    around = track.cut(at - reach, at + reach).read()
    steps = np.diff(around)
    crossings = steps[((around[:-1] > 0) != (around[1:] > 0)) & (np.abs(steps) < FULL_SCALE)]
    return bool(min(np.count_nonzero(crossings > 0), np.count_nonzero(crossings < 0)) > 0)


def _unforeseen(samples: Floats) -> float:
    """The energy of the steps that the two before do not predict. They predict any one tone."""
    rows = frames_of(np.diff(samples), 3, 1)
    errors = rows[:, 2] - rows[:, :2] @ np.linalg.lstsq(rows[:, :2], rows[:, 2], rcond=None)[0]
    return float(errors @ errors)
