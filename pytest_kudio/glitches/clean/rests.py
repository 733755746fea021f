"""Which gaps cut the sound off. Inside the clip they are dropouts, and at either end they are silence."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ... import finding_of
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Span, cell_means, rms_of
from ...findings import Finding
from ..gaps import find_gaps, flat_runs
from ..listing import dropouts
from ..scan import ScanBlock
from .context import KEENNESS, SAME_LEVEL_RATIO, dies_away, quarters, resolution_of, starts_with_jump

SHORTEST_REST_SECONDS, SHORTEST_REST_SAMPLES = 0.001, 8  # The peak of a coarsely rounded wave is flat for less.
RIPPLE_SHARE = 0.003  # A DC blocker leaves this share of the mean step between samples in a gap.
DITHER_STEPS = 2.01  # Dither leaves this many steps of the resolution there.
OVER_RIPPLE = 15.0  # The sound beside a gap moves this many times as much as anything inside it.
BESIDE_SECONDS, SHORTEST_FADE_SECONDS = 0.001, 0.004
UNFADED_SHARE = 0.3  # A linear fade leaves 0.25 of its mean level right beside the gap.
FAINT_STOP_SHARE = 10 ** (-50 / 20)  # Sound under this share of the clip's RMS may stop in any way.
QUIET_TAIL_SHARE = 10 ** (-20 / 20)  # A drum sample or a gate may cut off a decay that is under this share of the RMS.
TAIL_FALL_SHARE, DECAY_SECONDS = 0.5, 0.1  # A decay has fallen to this share of its level within this time.
TOP_SHARE = 0.02  # A flat stretch this near the peak is clipping or saturation.
MOVING_SHARE = 0.5  # An impulse, a square or sparse reflections move in fewer of their samples.
LONGEST_PADDING_SECONDS, LONGEST_PADDING_SHARE = 0.5, 0.2  # Zeros may fill a last block, and latency is twice that.
PRE_ROLL_SECONDS = 0.3  # This much silence may come before any sound, however short.
SHORTEST_PAUSE_SECONDS, SHORTEST_PAUSE_SHARE = 0.02, 0.1  # The share is that of a burst's length.
BURST_START_POWER = 0.25  # A burst has this share of its mean power at once, while speech comes in gently.
BURST_SPREAD = 1.25  # The longest or loudest burst may be this many times the shortest or quietest.


class Flat(NamedTuple):
    """A stretch in which no step from one sample to the next is larger than `ripple`."""

    start: int
    stop: int
    ripple: float = 0.0


def flats_in(track: Track, block: ScanBlock, clock: Clock) -> list[Flat]:
    """The gaps that start in this block, placed to the sample."""
    shortest, flats = max(SHORTEST_REST_SAMPLES, clock.samples(SHORTEST_REST_SECONDS)), []
    samples = track.read(block.first, block.first + len(block.samples))
    most = max(DITHER_STEPS * resolution_of(samples), RIPPLE_SHARE * float(np.abs(np.diff(samples)).mean()))
    for gap in find_gaps(KEENNESS * block.samples, clock.samples(1), cell=shortest // 4):
        near, first = (
            samples[max(gap.start - shortest, 0) : gap.stop + shortest],
            block.first + max(gap.start - shortest, 0),
        )
        for ripple, least in ((0.0, shortest), (most, 2 * shortest)):
            found = [(first + start, first + stop) for start, stop in flat_runs(near, ripple, least) if start > 0]
            flats += [Flat(start, _end_of_flat(track, stop - 1, ripple), ripple) for start, stop in found]
    return [flat for flat in flats if block.start <= flat.start < block.stop]


def _end_of_flat(track: Track, start: int, ripple: float) -> int:
    for first in range(start, len(track), 4096):
        if (moves := np.abs(np.diff(track.cut(first, first + 4097).read())) > ripple).any():
            return first + int(moves.argmax()) + 1
    return len(track)


def judge_rests(
    track: Track, lead: int, flats: list[Flat], holes: list[Span], clock: Clock
) -> tuple[list[Finding], list[Span]]:
    """The findings, and the stretches whose edges need no other name. The track comes after `lead` zeros."""
    flats = sorted({Flat(-lead, 0) if lead else Flat(0, _end_of_flat(track, 0, 0.0)), *flats})
    cuts = [flat for flat in flats if lead + flat.stop >= SHORTEST_REST_SAMPLES and _cuts_sound(track, flat, clock)]
    exact = [cut.start for cut in cuts if not cut.ripple]
    rests = [(a, b) for a, b, ripple in cuts if not ripple or bisect_left(exact, a) == bisect_left(exact, b)]
    pause = clock.samples(SHORTEST_PAUSE_SECONDS)
    if _are_pauses(track, flats, rests, pause):
        # A gate cuts both ends of a test burst. Notes that all start cleanly must not end with a jump.
        is_gated = any(starts_with_jump(track.read(flat.stop, flat.stop + pause)) for flat in flats if not flat.ripple)
        return [], [flat[:2] for flat in flats if is_gated]
    rests = [(start, stop) for start, stop in rests if not any(a < stop and start < b for a, b in holes)]
    longest = clock.samples(LONGEST_PADDING_SECONDS)
    padding = min(longest, LONGEST_PADDING_SHARE * len(track))
    latency = max(2 * min(longest, LONGEST_PADDING_SHARE * (lead + len(track))), clock.samples(PRE_ROLL_SECONDS))
    inner = [(start, stop) for start, stop in rests if start > 0 and stop < len(track)]
    outer = [(a, b) for a, b in rests if (a <= 0 and b - a > latency) or (b == len(track) and b - a > padding)]
    silences = [finding_of.silence(clock.place(*rest, len(track))) for rest in outer]
    return [*silences, *dropouts(inner, clock)], [*inner, *outer]


def _cuts_sound(track: Track, flat: Flat, clock: Clock) -> bool:
    """Whether sound runs into the flat stretch without a fade. For one at the start, that sound comes after it."""
    start, stop, ripple = flat
    held, rms = track.read(start, start + 1)[0], track.variance**0.5
    edge, fade = clock.samples(BESIDE_SECONDS), clock.samples(SHORTEST_FADE_SECONDS)
    if 0 < start < fade:  # A filter's impulse response is over this soon, and its fade is as short.
        edge = max(start // 8, 2)
    beside = (track.cut(start - fade, start).read()[::-1] if start > 0 else track.cut(stop, stop + fade).read()) - held
    is_top = held != 0 and min(abs(held - end) for end in track.extremes) < TOP_SHARE * abs(held)
    if len(beside) <= edge or is_top:
        return False
    moves = np.abs(np.diff(beside))
    level = max(rms_of(beside[:edge]), abs(beside[0]))
    if np.mean(moves > 0) < MOVING_SHARE or level < max(FAINT_STOP_SHARE * rms, UNFADED_SHARE * rms_of(beside)):
        return False
    past = track.cut(start - clock.samples(DECAY_SECONDS), start).read()[::-1] - held if start > 0 else beside
    if np.median(moves[:edge]) < OVER_RIPPLE * max(ripple, resolution_of(past)):
        return False
    levels = cell_means(past**2, 2 * fade) ** 0.5
    return bool(levels[0] > min(QUIET_TAIL_SHARE * rms, TAIL_FALL_SHARE * levels.max()))


def _is_steady(burst: Track) -> bool:
    levels = [part.power**0.5 for part in quarters(burst)]
    return max(levels) < SAME_LEVEL_RATIO * min(levels) and not dies_away(burst)


def _are_pauses(track: Track, flats: list[Flat], rests: list[Span], pause: int) -> bool:
    """Whether the audio is a gated burst, or several that are alike. The clip's ends may cut one short."""
    pauses = [(start, stop) for start, stop, ripple in flats if stop - start >= pause and not ripple]
    if len(pauses) < 2 or not rests or not set(rests) <= {*pauses, (rests[-1][0], len(track))}:
        return False
    bursts = [track.cut(before[1], after[0]) for before, after in itertools.pairwise(pauses)]
    if not all(len(burst) and burst.cut(0, pause).power > BURST_START_POWER * burst.power for burst in bursts):
        return False
    if len(bursts) == 1 and not _is_steady(bursts[0]):  # Any output that starts late and dies lies between two pauses.
        return False
    lengths, levels = [len(burst) for burst in bursts], [burst.power**0.5 for burst in bursts]
    inner = [stop - start for start, stop in pauses if start > 0 and stop < len(track)]
    return (
        all(max(values) <= BURST_SPREAD * min(values) for values in (lengths, levels, inner) if values)
        and max(pauses[0][0], len(track) - pauses[-1][1]) <= BURST_SPREAD * max(lengths)
        and min(inner or [pauses[0][1] - pauses[0][0]]) >= SHORTEST_PAUSE_SHARE * max(lengths)
    )
