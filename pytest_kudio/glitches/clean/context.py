"""What a sound does by itself: it starts, stops, echoes and dies away, and may have an edge in each cycle."""

from __future__ import annotations

import itertools

import numpy as np

from ...audio.track import FLOAT64_WOBBLE, Track
from ...clock import Clock
from ...dsp.arrays import TINY, Array, Span, dot, rms_of, spans
from ...dsp.correlation import cycle_of
from ...dsp.frames import frames_of
from ..periods import EXAMINED_SAMPLES, PREDICTOR_ORDER, innovation
from ..repeats import LONGEST_FRAME_SECONDS
from ..whitening import SPLICE_SAMPLES

KEENNESS = 30.0  # A tone shows fainter faults than a golden stores, so the detectors get it 30 dB louder.
SIDE_SECONDS = 0.025  # This is half a cycle of the lowest audible tone.
SHORTEST_SIDE_SECONDS = 0.005  # Nearer to an end of the clip, nothing shows what the sound was.
CLEARANCE_SECONDS = 0.002  # An edge itself takes up this much of each side.
SIDE_QUANTILE = 0.75  # Neither a spike nor a few reflections can raise this measure of level.
SAME_LEVEL_RATIO = 2.0  # A note or a drum that starts changes the level, or that of the treble, by more.
SAME_BRIGHTNESS_RATIO = 1.3  # A change of gain moves the level and that of the treble alike, to within this.
FROM_SILENCE_RATIO = 30.0  # A sound that grows by more starts anew.
LEAST_JUMP = 0.1  # A quiet tail may be cut off with a jump under this share of the clip's RMS.
CLEAN_START_SHARE = 0.05  # A clean start misses zero by less than this share of the wave's largest step.
STEADY_PITCH, NEW_PITCH = 0.005, 0.04  # A note drifts by less than the first share, and a semitone exceeds the second.
FALLING_SHARE = 0.9  # The power of a steady sound varies by less.
ECHO_LIKENESS, LONE_ECHO_LIKENESS = 0.9, 0.995  # One echo alone must be more like its source than each of a row.
FAINTER_SHARE = 0.99  # Two edges of one size agree more closely than this.
FULL_SWING = 0.8  # The edge of a naive sawtooth or square covers this share of the whole swing.
MOST_JUMPS_SHARE = 0.25  # If more of the steps are such edges, with no flats between them, it is a high tone.
STEP_SLACK, MOST_STEPS = 0.05, 64  # Small steps are this near to whole multiples of the resolution, even as float32.
FEWEST_ROUNDED_STEPS = 4  # A wave with no more steps from bottom to top is a square or a very high tone.
EDGED_LIKENESS = 0.8  # A wave that is this like itself has its edges in every cycle.


def side_levels(samples: Array, start: int, stop: int, clock: Clock) -> Array:
    """One row for before and one for after, each with the level of the samples and that of their steps.

    A side that the clip does not have gives zeros.
    """
    width, clearance = clock.samples(SIDE_SECONDS), clock.samples(CLEARANCE_SECONDS)
    sides = samples[: max(start - clearance, 0)][-width:], samples[stop + clearance :][:width]
    levels = np.zeros((2, 2))
    for index, side in enumerate(sides):
        if len(side) > clock.samples(SHORTEST_SIDE_SECONDS):
            levels[index] = np.quantile(np.abs([side[1:], np.diff(side)]), SIDE_QUANTILE, axis=1)
    return levels


def carries_on(samples: Array, at: int, clock: Clock) -> bool:
    """Whether the sound before `at` goes on after it: at much the same level, or with a jump to another gain."""
    before, after = levels = side_levels(samples, at, at + 1, clock)
    if (levels.max(axis=0) < SAME_LEVEL_RATIO * levels.min(axis=0)).all():
        return not is_new_note(samples, at, clock)
    if not (FROM_SILENCE_RATIO * before > after).all() or not 8 < at < len(samples) - max(
        clock.samples(SIDE_SECONDS), 5
    ):
        return False
    gains = after / before
    is_same_sound = gains.max() <= SAME_BRIGHTNESS_RATIO * gains.min() or gains[1] < 1 / FROM_SILENCE_RATIO
    return bool(is_same_sound and _jumps(samples, at, clock) and not is_new_note(samples, at, clock))


def _jumps(samples: Array, at: int, clock: Clock) -> bool:
    """Whether the waveform jumps here, and does not merely bend as it does when a gain changes at a zero crossing.

    Each sample of a tone follows from its two neighbours. At a bend they miss it to one side, and at a jump they
    miss two samples in a row to opposite sides.
    """
    past = samples[max(at - clock.samples(SIDE_SECONDS) - 8, 0) : at - 2 * SPLICE_SAMPLES]
    curvature = _pitch(past) ** 2
    usual, misses = (np.diff(z, 2) + curvature * z[1:-1] for z in (past, samples[at - 4 : at + 5]))
    heights = np.minimum(np.abs(misses[1:]), np.abs(misses[:-1]))[misses[1:] * misses[:-1] < 0]
    return bool(heights.max(initial=0) > max(LEAST_JUMP, 2 * np.abs(usual).max()))


def starts_with_jump(samples: Array) -> bool:
    """Whether the wave, traced one sample back from its start, misses zero. A fade or a tone from phase 0 meets it."""
    before = (2 - _pitch(samples) ** 2) * samples[0] - samples[1] if len(samples) > 2 else 0.0
    return bool(abs(before) > CLEAN_START_SHARE * np.abs(np.diff(samples)).max(initial=0))


def is_new_note(samples: Array, at: int, clock: Clock) -> bool:
    """Whether one steady tone gives way to another here. A sweep is steady on neither side."""
    width, clearance = clock.samples(SIDE_SECONDS / 2), clock.samples(CLEARANCE_SECONDS)
    starts = at + np.array([-clearance - 2 * width, -clearance - width, clearance, clearance + width])
    if starts[0] < 0 or starts[-1] + width > len(samples):
        return False
    pitches = np.array([_pitch(samples[start : start + width]) for start in starts])
    if not pitches.all():
        return False
    before, across, after = np.abs(np.diff(np.log(pitches)))
    return bool(max(before, after) < STEADY_PITCH and across > NEW_PITCH)


def _pitch(samples: Array) -> float:
    """About the radians to a sample of a sine, whose second difference is minus their square times the sine."""
    inner = samples[1:-1].astype(float)
    return float(np.sqrt(abs(dot(inner, np.diff(samples.astype(float), 2))) / (dot(inner, inner) + TINY)))


def is_own_edge(samples: Array, at: int, spacing: int, clock: Clock) -> bool:
    """Whether a spike is the edge of a sawtooth or a square. The next spike of its size lies `spacing` away."""
    if spacing <= clock.samples(LONGEST_FRAME_SECONDS):  # The edges of a low wave are far enough apart to stand alone.
        cycle = cycle_of(samples[max(at - 3 * spacing, 0) : at + 3 * spacing], 3 * spacing)
        if cycle.likeness > EDGED_LIKENESS and cycle.samples > EDGED_LIKENESS * spacing:
            return True
    # A higher wave is predictable but for the odd cycle that is a sample longer, whose edge then stands out.
    width = max(clock.samples(SIDE_SECONDS), 2 * SPLICE_SAMPLES)
    sides = samples[max(at - width, 0) : at - SPLICE_SAMPLES], samples[at + SPLICE_SAMPLES : at + width]
    step = np.abs(np.diff(samples[at - SPLICE_SAMPLES : at + SPLICE_SAMPLES + 1])).max()
    return all(jump_rate(Track(side)) > 0 and FULL_SWING < step / np.ptp(side) < 1 / FULL_SWING for side in sides)


def echoes_of_start(track: Track) -> list[Span]:
    """Where the edge with which the sound starts comes back at even steps, fainter each time, as from a delay line."""
    size = 2 * PREDICTOR_ORDER
    samples = np.pad(track.cut(0, EXAMINED_SAMPLES).read(), size)
    surprise, onset = innovation(samples)[:-size], int(np.argmax(samples != 0))
    own, later = surprise[onset - SPLICE_SAMPLES :][:size], np.abs(surprise[onset + size :])
    if len(later) < 2 * size or not (norm := np.linalg.norm(own)):
        return []
    due = onset + size + int(np.argmax(later > later.max() / 8)) - SPLICE_SAMPLES
    places, heights, likeness = [onset - SPLICE_SAMPLES], [np.inf], list[float]()
    while due + 2 * size < len(surprise):
        rows = frames_of(surprise[due - size // 4 : due + size + size // 4], size, 1)
        matched = np.abs(rows @ own) / norm
        if (height := matched.max()) >= FAINTER_SHARE * heights[-1]:
            break
        likeness.append(height / (np.linalg.norm(rows[matched.argmax()]) + TINY))
        places.append(due - size // 4 + int(matched.argmax()))
        heights.append(height)
        due = 2 * places[-1] - places[-2]
    if len(likeness) > 1 and min(likeness[:2]) > ECHO_LIKENESS:
        # The block edges of a note that dies away get fainter too, but only as fast as the note does.
        shares = heights[1:] / np.array([rms_of(samples[a:b]) + TINY for a, b in itertools.pairwise(places)])
        count = len(shares) if min(shares) < FALLING_SHARE * max(shares) else 0
    else:
        # All jumps look alike, so after a start with a jump, a single one could as well be lost samples.
        count = bool(likeness) and likeness[0] > LONE_ECHO_LIKENESS and not starts_with_jump(samples[onset:][:size])
    return [(place - size, place) for place in places[1 : 1 + count]]


def resolution_of(samples: Array) -> float:
    """The step to which the samples were rounded, at any gain. It is 0 if they were not."""
    steps = np.abs(np.diff(samples))
    if not len(steps := steps[steps > FLOAT64_WOBBLE * np.abs(samples).max()]):
        return 0.0
    multiples = steps[steps < MOST_STEPS * steps.min()] / steps.min()
    is_rounded = np.abs(multiples - multiples.round()).max() < STEP_SLACK
    return float(steps.min()) if is_rounded and np.ptp(samples) > FEWEST_ROUNDED_STEPS * steps.min() else 0.0


def quarters(track: Track) -> list[Track]:
    return [track.cut(start, stop) for start, stop in spans(len(track), max(len(track) // 4, 1))][:4]


def dies_away(track: Track) -> bool:
    """Whether each quarter is quieter than the one before, as in a note or an impulse response."""
    powers = np.array([part.variance for part in quarters(track)])
    return bool((powers[1:] < FALLING_SHARE * powers[:-1]).all())


def jump_rate(track: Track) -> float:
    """How many jumps to a sample a naive sawtooth or square makes. It is 0 for other sound."""
    least, jumps, moves = FULL_SWING * np.ptp(track.extremes), 0, 0
    for steps in map(np.diff, track.blocks()):
        jumps, moves = jumps + int(np.count_nonzero(np.abs(steps) > least)), moves + int(np.count_nonzero(steps))
    return jumps / len(track) if jumps <= MOST_JUMPS_SHARE * len(track) or 2 * moves <= len(track) else 0.0
