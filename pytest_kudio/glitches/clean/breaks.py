"""Which spikes and repeats are breaks in the sound: clicks, lost samples, very short gaps and stale frames."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ... import finding_of
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Array
from ...dsp.correlation import cycle_of
from ...dsp.decibels import amplitude_db
from ...findings import Finding
from ..clicks import OWN_CELLS, find_clicks
from ..gaps import flat_runs
from ..glitch import Glitch
from ..listing import dropouts, few_or_first
from ..repeats import LONGEST_FRAME_SECONDS, find_repeats, likely_splices, repeat_between
from ..scan import ScanBlock, scaled_block
from ..whitening import SPLICE_SAMPLES, Whitened
from .context import KEENNESS, SIDE_SECONDS, carries_on, is_own_edge, side_levels

# Recordings have small ticks of their own, from lips, keys and edits. So a spike at the lower of these heights, against
# the clip's RMS, must tower more over the sound beside it than one at the higher.
TICK_HEIGHTS_DB, TICK_TOWERS_DB = (-14.0, 8.0), (35.0, 26.0)
WHITENED_TONE_DB, PURE_TOWER_DB = -51.0, 20.0  # Whitening leaves less than this of a tone, which has no ticks.
LONE_TOWER_DB = 15.0  # In a stretch that is known to have changed, a click needs to tower less.
FAINTEST_CLICK_DB = -47.0  # The corners of a linear envelope lie further under the RMS.
WIDE_CELLS = 7  # The two ends of a short frame hide each other, so the search is run again this much coarser.
SPIKES_SHARE = 0.25  # Spikes that hold more of the energy are the signal itself, as an impulse is.
NEAR_KNOWN_SECONDS = 0.003  # A spike this near to a known fault belongs to it.
SHORTEST_GAP_SAMPLES = 4
STALE_DB = 25.0  # A low note's first cycle is nearly this like its second.
FRAME_EDGE_SHARE = 0.1  # A repeated note starts from less than this share of its level, or ends in less.
FAINTEST_FRAME = 0.001  # Under this share of the clip's RMS, one silence is like another.
UNLIKE_SHARE = 0.01  # Unless the sound is periodic, a frame differs from the one before by this share of its level.
JOINT_SAMPLES = 32  # Where this many samples before a frame repeat too, it does not start with a splice.
TONE_LIKENESS = 0.98  # Every stretch of a sound that is this like itself repeats an earlier one.
SECOND_SPLICE_SHARE = 0.02  # The lower of a frame's two splices reaches this share of the higher.


def find_breaks(block: ScanBlock, clock: Clock) -> list[Glitch]:
    samples, whitened = block.samples, block.whitened
    suspects = [*find_clicks(replace(whitened, peaks=KEENNESS * whitened.peaks)), *_wide_clicks(whitened)]
    spikes = list({spike.start: spike for spike in sorted(suspects, key=lambda spike: spike.strength_db)}.values())
    breaks = _stale_frames(samples, whitened, likely_splices(spikes), clock)
    breaks += [
        _as_gap(samples, click, whitened.cell)
        for click in _foreign_spikes(samples, whitened, spikes, clock)
        if not any(click.is_near(repeat, whitened.cell) for repeat in breaks)
    ]
    placed = sorted((found.later(block.first) for found in breaks), key=lambda found: found.start)
    return [found for found in placed if block.start <= found.start < block.stop]


def is_explained(found: Glitch, track: Track, known: Array, tops: set[float], clock: Clock) -> bool:
    """Whether it is an edge of one of the `known` stretches, or a corner of clipping at one of the `tops`."""
    reach = clock.samples(NEAR_KNOWN_SECONDS)
    start, stop = found.start - reach, found.stop + reach
    is_corner = found.kind != "repeat" and not tops.isdisjoint(track.cut(start, stop).read())
    return is_corner or bool(((known[:, 0] < stop) & (start < known[:, 1])).any())


def break_findings(breaks: list[Glitch], track: Track, clock: Clock) -> list[Finding]:
    gaps, repeats, clicks = ([one for one in breaks if one.kind == kind] for kind in ("dropout", "repeat", "click"))
    rms_db = amplitude_db(track.variance**0.5)
    stale = [finding_of.repeat(repeat.period, clock.place(repeat.start, repeat.stop)) for repeat in repeats]
    spikes = [finding_of.spike(clock.place(click.start, click.stop), click.height_db + rms_db) for click in clicks]
    short_gaps = dropouts([(gap.start, gap.stop) for gap in gaps], clock)
    return [*short_gaps, *few_or_first(stale, "first"), *few_or_first(spikes, "first")]


def lone_click(track: Track, start: int, stop: int, clock: Clock) -> Finding | None:
    """The click in a stretch that is known to have changed, if it holds one and no more."""
    if track.silent:
        return None
    margin = 2 * clock.samples(SIDE_SECONDS)
    first = max(start - margin, 0)
    whitened = Whitened.of(KEENNESS * scaled_block(track, first, stop + margin), clock.samples(1))
    clicks = [click.later(first) for click in find_clicks(whitened) if click.strength_db > LONE_TOWER_DB]
    clicks = [click for click in clicks if start <= click.start < stop]
    return finding_of.click(clock.place(clicks[0].start, clicks[0].stop)) if len(clicks) == 1 else None


def _wide_clicks(whitened: Whitened) -> list[Glitch]:
    cells = np.pad(whitened.peaks, (0, -len(whitened.peaks) % WIDE_CELLS)).reshape(-1, WIDE_CELLS)
    best = cells.argmax(axis=1) + WIDE_CELLS * np.arange(len(cells))
    peaks, places = KEENNESS * whitened.peaks[best], whitened.places[best]
    wide = Whitened(whitened.samples, WIDE_CELLS * whitened.cell, peaks, places)
    # Anything would tower over a side that lies outside the clip.
    return [click for click in find_clicks(wide) if click.start > (OWN_CELLS + 1) * wide.cell]


def _foreign_spikes(samples: Array, whitened: Whitened, spikes: list[Glitch], clock: Clock) -> Iterator[Glitch]:
    """The spikes that tower over a sound which carries on, and which has no such edge in each cycle."""
    places = np.array([spike.start for spike in spikes], dtype=int)
    heights = np.abs(whitened.samples[places])
    if heights @ heights > SPIKES_SHARE * (samples @ samples):
        return
    for spike, height in zip(spikes, heights, strict=True):
        if _towers(samples, spike, amplitude_db(height), clock) and carries_on(samples, spike.start, clock):
            distances = np.abs(places[(heights > height / 2) & (places != spike.start)] - spike.start)
            if not is_own_edge(samples, spike.start, int(distances.min(initial=len(samples))), clock):
                yield replace(spike, height_db=amplitude_db(height))


def _towers(samples: Array, spike: Glitch, height_db: float, clock: Clock) -> bool:
    if spike.strength_db <= PURE_TOWER_DB or height_db < FAINTEST_CLICK_DB:
        return False
    level_db = amplitude_db(side_levels(samples, spike.start, spike.stop, clock)[:, 0].max())
    is_pure = height_db - spike.strength_db < level_db + WHITENED_TONE_DB
    return is_pure or bool(spike.strength_db > np.interp(height_db, TICK_HEIGHTS_DB, TICK_TOWERS_DB))


def _as_gap(samples: Array, click: Glitch, cell: int) -> Glitch:
    """The click, or the flat stretch that it is an edge of."""
    first = max(click.start - 2 * cell, 0)
    near = samples[first : click.start + 2 * cell]
    flats = flat_runs(near, 0.0, SHORTEST_GAP_SAMPLES)
    if len(flats) == 1:  # The crest of a rounded wave has several.
        start, stop = flats[0]
        is_edge = min(abs(first + start - click.start), abs(first + stop - 1 - click.start)) <= SPLICE_SAMPLES
        if is_edge and start > 0 and stop < len(near):
            return replace(click, kind="dropout", start=first + start, stop=first + stop)
    return click


def _stale_frames(samples: Array, whitened: Whitened, splices: list[Glitch], clock: Clock) -> list[Glitch]:
    pairs = itertools.combinations(sorted(splice.start for splice in splices), 2)
    longest = clock.samples(LONGEST_FRAME_SECONDS)
    between = [repeat_between(samples, start, stop) for start, stop in pairs if stop - start < longest]
    suspects = [*find_repeats(samples, whitened, splices, clock.samples(1)), *filter(None, between)]
    stale: list[Glitch] = []
    for repeat in sorted(suspects, key=lambda repeat: -repeat.strength_db):
        is_new = not any(repeat.is_near(known, whitened.cell) for known in stale)
        if is_new and repeat.strength_db > STALE_DB and _is_stale(samples, whitened, repeat, clock):
            stale.append(repeat)
    return stale


def _is_stale(samples: Array, whitened: Whitened, repeat: Glitch, clock: Clock) -> bool:
    """A stale frame is cut from the middle of a sound that does not repeat by itself."""
    lag, first = repeat.period, repeat.start - repeat.period
    frame, earlier = samples[first : repeat.start], samples[max(first - lag, 0) : first]
    end = max(lag // 8, 4)
    if len(earlier) < end or (level := float(frame.std())) < FAINTEST_FRAME:
        return False
    if min(np.median(np.abs(edge)) for edge in (earlier[-end:], frame[:end], frame[-end:])) <= FRAME_EDGE_SHARE * level:
        return False
    sizes = min(JOINT_SAMPLES, end), end, len(earlier)
    if min(np.median(np.abs(frame[-size:] - earlier[-size:])) for size in sizes) < UNLIKE_SHARE * level:
        return False
    # In a tone, one splice could as well be lost samples. A frame that stands in for another has two.
    splices = whitened.height_at(repeat.start), whitened.height_at(repeat.stop)
    if min(splices) > SECOND_SPLICE_SHARE * max(splices):
        return True
    reach = clock.samples(2 * SIDE_SECONDS)
    sides = samples[max(repeat.start - 2 * reach, 0) : repeat.start], samples[repeat.start :][: 2 * reach]
    return all(cycle_of(side, reach).likeness < TONE_LIKENESS for side in sides)
