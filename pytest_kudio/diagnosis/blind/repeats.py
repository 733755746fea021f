"""Stale frames: of the stretches that play again, those that no tone, loop or repeated note accounts for."""

from __future__ import annotations

import itertools

import numpy as np

from ...clock import Clock
from ...dsp.arrays import Array
from ...dsp.frames import NOMINAL_RATE
from ...glitches.glitch import Glitch
from ...glitches.repeats import EXACT_DB, LONGEST_SECONDS, exact_repeats, near_repeat
from ...glitches.whitening import Whitened
from .context import SIDE_SECONDS, cycle_of

MOST_SPLICES = 3  # the strongest spikes of a block, at which a repeat is looked for
NEAR_REPEAT_DB = 25.0  # a low note's first cycle is nearly as like its second
SPLICE_SAMPLES = 2  # a splice's spike lies this near to it
SOUNDING = 0.1  # of a frame's level; a repeated note starts from less, or ends in less
FAINTEST = 0.001  # of the clip's RMS: one silence is like another
UNLIKE = 0.01  # of the level: by this much a frame differs from the one before, unless the sound is periodic
STEADY = 0.98  # the likeness of a tone, whose every stretch is like an earlier one
SECOND_SPLICE = 0.02  # of the first one's height


def find_repeats(samples: Array, whitened: Whitened, spikes: list[Glitch], clock: Clock) -> list[Glitch]:
    sr = clock.sr or NOMINAL_RATE
    splices = sorted(spike.start for spike in sorted(spikes, key=lambda spike: spike.strength_db)[-MOST_SPLICES:])
    near = (near_repeat(samples, at, sr) for at in splices)
    repeats: list[Glitch] = []
    for repeat in (
        *exact_repeats(samples, whitened, sr),
        *(
            _between(samples, *ends)
            for ends in itertools.combinations(splices, 2)
            if ends[1] - ends[0] < LONGEST_SECONDS * sr
        ),
        *(repeat for repeat in near if repeat and repeat.strength_db > NEAR_REPEAT_DB),
    ):
        is_new = repeat and not any(repeat.is_near(known, whitened.cell) for known in repeats)
        if repeat and is_new and _is_stale(samples, whitened, repeat, clock):
            repeats.append(repeat)
    return repeats


def _between(samples: Array, start: int, stop: int) -> Glitch | None:
    """In a tone that divides the rate so many lags match that only its two splices tell the frame's."""
    inner = samples[start + SPLICE_SAMPLES : stop - SPLICE_SAMPLES]
    for lag in range(stop - start - SPLICE_SAMPLES, min(stop - start + SPLICE_SAMPLES, start) + 1):
        if np.array_equal(inner, samples[start + SPLICE_SAMPLES - lag :][: len(inner)]):
            return Glitch("repeat", start, start + lag, EXACT_DB, lag)
    return None


def _is_stale(samples: Array, whitened: Whitened, repeat: Glitch, clock: Clock) -> bool:
    """A stale frame is cut from the middle of a sound that does not repeat by itself."""
    lag, first = repeat.period, repeat.start - repeat.period
    frame, earlier = samples[first : repeat.start], samples[max(first - lag, 0) : first]
    level, end = float(frame.std()), max(lag // 8, 4)
    edges = (earlier[-end:], frame[:end], frame[-end:])
    if len(earlier) < end or level < FAINTEST or min(np.median(np.abs(edge)) for edge in edges) <= SOUNDING * level:
        return False
    if min(np.median(np.abs(frame[-size:] - earlier[-size:])) for size in (end, len(earlier))) < UNLIKE * level:
        return False
    # In a tone, one splice is just as well lost samples. A frame that stands in for another has two.
    opening, closing = (
        np.abs(whitened.samples[at - SPLICE_SAMPLES : at + SPLICE_SAMPLES]).max() for at in (repeat.start, repeat.stop)
    )
    reach = clock.samples(2 * SIDE_SECONDS)
    sides = samples[max(repeat.start - 2 * reach, 0) : repeat.start], samples[repeat.start :][: 2 * reach]
    return bool(closing > SECOND_SPLICE * opening or all(cycle_of(side, reach).likeness < STEADY for side in sides))
