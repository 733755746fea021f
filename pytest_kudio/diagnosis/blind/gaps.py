"""Flat stretches that cut the sound off: dropouts, and silence at either end."""

from __future__ import annotations

import itertools

import numpy as np

from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import cell_means, rms_of, runs, spans
from ...findings import Finding
from ..local.gaps import dropout_findings
from .context import resolution_of

Span = tuple[int, int]

SHORTEST_SECONDS, SHORTEST_SAMPLES = 0.001, 8  # the peak of a coarsely rounded wave is flat for nearly as long
RIPPLE_SHARE = 0.003  # of the mean step between samples: what a DC blocker leaves in a gap
DITHER_STEPS = 2.01  # what dither leaves there
OVER_RIPPLE = 15.0  # how much more the sound beside a gap moves than the gap may
EDGE_SECONDS, FADE_SECONDS = 0.001, 0.004  # the sound right beside a gap, and the shortest fade
ABRUPT = 0.3  # the level at the edge against that over the fade's length: a linear fade leaves 0.25
AUDIBLE = 10 ** (-50 / 20)  # of the RMS
LOUD = 10 ** (-20 / 20)  # of the RMS; a drum sample or a gate may cut off a quieter decay
DECAYED, DECAY_SECONDS = 0.5, 0.1  # a decay has fallen to this share of its level in this time
TOP_SHARE = 0.02  # a flat stretch this near the peak is clipping or saturation
MOVING_SHARE = 0.5  # of the steps beside a gap; an impulse, a square or sparse reflections move in fewer
LONGEST_PADDING_SECONDS, LONGEST_PADDING_SHARE = 0.5, 0.2  # zeros that fill a last block; twice that as latency
SHORTEST_PAUSE_SECONDS, SHORTEST_PAUSE_SHARE = 0.02, 0.1  # between bursts, and against a burst's length
FULL_POWER = 0.25  # of its mean power a burst has from the start; speech after some latency comes in gently
ALIKE = 1.25  # the longest or loudest burst against the shortest or quietest


def find_rests(track: Track, clock: Clock) -> list[Span]:
    """Flat stretches that sound runs into without a fade. For one at the start, that sound comes after it."""
    shortest, resolution = max(SHORTEST_SAMPLES, clock.samples(SHORTEST_SECONDS)), resolution_of(track)
    exact = _flat_runs(track, 0.0, shortest)
    rests = [span for span in exact if _cuts_sound(track, span, resolution, clock)]
    if _are_pauses(track, exact, rests, clock.samples(SHORTEST_PAUSE_SECONDS)):
        return []
    mean_step = sum(float(np.abs(np.diff(block)).sum()) for block in track.blocks()) / len(track)
    ripple, starts = max(DITHER_STEPS * resolution, RIPPLE_SHARE * mean_step), [start for start, _ in rests]
    for start, stop in _flat_runs(track, ripple, 2 * shortest):
        is_new = np.searchsorted(starts, start) == np.searchsorted(starts, stop)
        if start > 0 and is_new and _cuts_sound(track, (start, stop), ripple, clock):
            rests.append((start, stop))
    return sorted(rests)


def rest_findings(rests: list[Span], length: int, clock: Clock) -> list[Finding]:
    findings, padding = [], min(clock.samples(LONGEST_PADDING_SECONDS), LONGEST_PADDING_SHARE * length)
    for start, stop in rests:
        if start == 0 and stop > 2 * padding:
            findings.append(clock.local("silence", f"silent until {clock.moment(stop)}", 0, stop, clock.seconds(0)))
        elif stop == length and stop - start > padding:
            message = f"silent from {clock.moment(start)} to the end"
            findings.append(clock.local("silence", message, start, stop, clock.seconds(start)))
    return [*findings, *dropout_findings([(a, b) for a, b in rests if a > 0 and b < length], clock)]


def _flat_runs(track: Track, ripple: float, shortest: int) -> list[Span]:
    found: list[Span] = []
    for first, last in spans(len(track)):
        steps = np.abs(np.diff(track.cut(first, last + shortest).read()))
        for start, stop in runs(steps <= ripple, shortest=shortest - 1):
            goes_on = found and found[-1][1] > first + start + 1
            found.append((found.pop()[0] if goes_on else first + start, first + stop + 1))
    return found


def _cuts_sound(track: Track, span: Span, ripple: float, clock: Clock) -> bool:
    start, stop = span
    held, rms = track.read(start, start + 1)[0], track.variance**0.5
    edge, fade = (clock.samples(seconds) for seconds in (EDGE_SECONDS, FADE_SECONDS))
    if 0 < start < fade:  # a filter's impulse response is over so soon, and has a fade to match
        edge = max(start // 8, 2)
    beside = (track.cut(start - fade, start).read()[::-1] if start else track.cut(stop, stop + fade).read()) - held
    is_top = held != 0 and min(abs(held - end) for end in track.extremes) < TOP_SHARE * abs(held)
    if len(beside) <= edge or is_top:
        return False
    moves = np.abs(np.diff(beside))
    if np.mean(moves > 0) < MOVING_SHARE or np.median(moves[:edge]) < OVER_RIPPLE * ripple:
        return False
    level = max(rms_of(beside[:edge]), abs(beside[0]))
    if level < max(AUDIBLE * rms, ABRUPT * rms_of(beside)):
        return False
    if start == 0:
        return True
    past = (
        cell_means((track.cut(start - clock.samples(DECAY_SECONDS), start).read()[::-1] - held) ** 2, 2 * fade) ** 0.5
    )
    return bool(past[0] > min(LOUD * rms, DECAYED * past.max()))


def _are_pauses(track: Track, flats: list[Span], rests: list[Span], pause: int) -> bool:
    """Whether the audio is a gated burst, or several that are alike. The clip's ends may cut one short."""
    pauses = [(start, stop) for start, stop in flats if stop - start >= pause]
    if len(pauses) < 2 or not rests or not set(rests) <= {*pauses, (rests[-1][0], len(track))}:
        return False
    bursts = [track.cut(before[1], after[0]) for before, after in itertools.pairwise(pauses)]
    if not all(len(burst) and burst.cut(0, pause).power > FULL_POWER * burst.power for burst in bursts):
        return False
    lengths, levels = [len(burst) for burst in bursts], [burst.power**0.5 for burst in bursts]
    inner = [stop - start for start, stop in pauses if start > 0 and stop < len(track)]
    return (
        all(max(values) <= ALIKE * min(values) for values in (lengths, levels, inner) if values)
        and max(pauses[0][0], len(track) - pauses[-1][1]) <= ALIKE * max(lengths)
        and min(inner or [pauses[0][1] - pauses[0][0]]) >= SHORTEST_PAUSE_SHARE * max(lengths)
    )
