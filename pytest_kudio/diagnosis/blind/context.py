"""What a sound does by itself: it starts, stops and dies away, and may have an edge in each cycle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Array, dot, moving_mean, runs, spans, squared
from ...dsp.frames import fast_length

SIDE_SECONDS = 0.025  # half a cycle of the lowest audible tone
SHORTEST_SIDE_SECONDS = 0.005  # nearer to an end of the clip, nothing shows what the sound was
CLEARANCE_SECONDS = 0.002  # left out on each side of an edge, for the edge itself
LEVEL_QUANTILE = 0.75  # a level that neither a spike nor a few reflections can raise
SAME_LEVEL = 2.0  # a note or a drum that starts changes the level, or that of the treble, by more
STEADY_PITCH, NEW_PITCH = 0.005, 0.04  # a note drifts by less than the first, and a semitone is more than the second
FALLING = 0.9  # of the power; that of a steady sound varies by less
JUMP = 0.8  # of the whole swing: the edge of a naive sawtooth or square
MOST_JUMPS = 0.25  # of the steps; with more, and no flats between them, it is a high tone
STEP_SLACK, MOST_STEPS = 0.05, 64  # small steps are this near to whole multiples of the resolution, even as float32
FEWEST_STEPS = 4  # with no more from bottom to top it is a square or a very high tone, and not rounding
FLOAT_ERROR = 1e-12  # of the peak: a smaller step is none
CYCLE_SHARE = 0.7  # of the best likeness: a tone with block edges is nearly as like itself after one cycle


@dataclass(frozen=True)
class Cycle:
    samples: int
    likeness: float  # the correlation of the sound with itself, at the lag where that is highest


def side_levels(samples: Array, start: int, stop: int, clock: Clock) -> Array:
    """[before or after, of the samples or of their steps]; zeros for a side that the clip does not have."""
    width, clearance = clock.samples(SIDE_SECONDS), clock.samples(CLEARANCE_SECONDS)
    sides = samples[: max(start - clearance, 0)][-width:], samples[stop + clearance :][:width]
    levels = np.zeros((2, 2))
    for index, side in enumerate(sides):
        if len(side) > clock.samples(SHORTEST_SIDE_SECONDS):
            levels[index] = np.quantile(np.abs([side[1:], np.diff(side)]), LEVEL_QUANTILE, axis=1)
    return levels


def carries_on(samples: Array, start: int, stop: int, clock: Clock) -> bool:
    """Whether there is sound before this stretch, and much the same sound after it."""
    levels = side_levels(samples, start, stop, clock)
    return bool((levels.max(axis=0) < SAME_LEVEL * levels.min(axis=0)).all()) and not is_new_note(samples, start, clock)


def is_new_note(samples: Array, at: int, clock: Clock) -> bool:
    """Whether one steady tone gives way to another here. A sweep is steady on neither side."""
    width, clearance = clock.samples(SIDE_SECONDS / 2), clock.samples(CLEARANCE_SECONDS)
    starts = at + np.array([-clearance - 2 * width, -clearance - width, clearance, clearance + width])
    if starts[0] < 0 or starts[-1] + width > len(samples):
        return False
    before, across, after = np.abs(np.diff(np.log([_pitch(samples[start : start + width]) for start in starts])))
    return bool(max(before, after) < STEADY_PITCH and across > NEW_PITCH)


def _pitch(samples: Array) -> float:
    """Near a sine's radians to a sample: its second difference is minus their square times itself."""
    inner = samples[1:-1].astype(float)
    return float(np.sqrt((abs(dot(inner, np.diff(samples.astype(float), 2))) + 1e-300) / (dot(inner, inner) + 1e-300)))


def resolution_of(track: Track) -> float:
    """The step to which the samples were rounded, at any gain; next to nothing if they were not."""
    found = []
    for block in track.blocks():
        steps = np.abs(np.diff(block))
        if len(steps := steps[steps > FLOAT_ERROR * track.peak]):
            multiples = steps / steps.min()
            small = multiples[multiples < MOST_STEPS]
            if np.ptp(block) > FEWEST_STEPS * steps.min() and np.abs(small - small.round()).max() < STEP_SLACK:
                found.append(float(steps.min()))
    return min(found, default=0.0)


def quarters(track: Track) -> list[Track]:
    return [track.cut(start, stop) for start, stop in spans(len(track), max(len(track) // 4, 1))][:4]


def dies_away(track: Track) -> bool:
    """Whether each quarter is quieter than the one before, as in a note or an impulse response."""
    powers = np.array([part.variance for part in quarters(track)])
    return bool((powers[1:] < FALLING * powers[:-1]).all())


def jump_rate(track: Track) -> float:
    """How many jumps to a sample a naive sawtooth or square makes; 0 for other sound."""
    least, jumps, moves = JUMP * np.ptp(track.extremes), 0, 0
    for steps in map(np.diff, track.blocks()):
        jumps, moves = jumps + int(np.count_nonzero(np.abs(steps) > least)), moves + int(np.count_nonzero(steps))
    return jumps / len(track) if jumps <= MOST_JUMPS * len(track) or 2 * moves <= len(track) else 0.0


def cycle_of(samples: Array, longest: int) -> Cycle:
    """The shortest lag, up to `longest`, at which the sound is about as like itself as at any."""
    longest = min(longest, 2 * len(samples) // 3)
    centred = samples - moving_mean(samples, 2 * longest + 1)
    size = fast_length(len(samples) + longest)
    products = np.fft.irfft(squared(np.fft.rfft(centred, size)), size)[: longest + 1]
    heads, tails = (np.cumsum(part**2, dtype=float)[::-1][: longest + 1] for part in (centred, centred[::-1]))
    likeness = products / (np.sqrt(heads * tails) + 1e-300)
    likeness[: np.argmax(likeness < 0) or len(likeness)] = 0  # any sound is like itself at the smallest lags
    if not (peaks := runs(likeness > CYCLE_SHARE * likeness.max())):
        return Cycle(0, 0.0)
    start, stop = peaks[0]
    return Cycle(start + int(likeness[start:stop].argmax()), float(likeness.max()))
