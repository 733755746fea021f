"""Single breaks in a sound: clicks, lost samples, gaps too short to tell by their flatness, and repeated frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ... import wording
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import BLOCK_SAMPLES, Array, runs, spans
from ...dsp.decibels import amplitude_db
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding
from ...glitches.clicks import OWN_CELLS, find_clicks
from ...glitches.glitch import Glitch
from ...glitches.periods import innovation
from ...glitches.repeats import LONGEST_SECONDS
from ...glitches.scan import scaled_block
from ...glitches.whitening import Whitened
from ..fitting.fit import MOST_LISTED
from ..local.gaps import dropout_findings
from .context import JUMP, SIDE_SECONDS, carries_on, cycle_of, jump_rate, side_levels
from .repeats import find_repeats

# Recordings have small ticks of their own, from lips, keys and edits, so a lower spike must tower more.
HEIGHTS_DB, TOWERS_DB = (-14.0, 8.0), (35.0, 26.0)  # against the clip's RMS, and over the sound on either side
PURE_DB, PURE_TOWER_DB = -51.0, 20.0  # a tone leaves less than this of itself beside a spike, and has no ticks
FAINTEST_DB = -47.0  # of the RMS; the corners of a linear envelope are lower
KEENER = 30.0  # a tone is searched 30 dB further down than the detector would
WIDE_CELLS = 7  # the two ends of a short frame hide each other, so the search is run again this much coarser
OWN_SHARE = 0.25  # of the energy: spikes that hold more are the signal, as an impulse is
REPEATS = 0.8  # the likeness from which a sound has a cycle
NEAR_SECONDS = 0.003  # a spike this near to a known fault belongs to it
EDGE_SAMPLES = 2  # an edge's spike lies this near to it
SHORTEST_GAP = 4  # samples
LONE_TOWER = 8.0  # over the RMS of what prediction leaves around it
LONE_SAMPLES = 24  # a click and the predictor's answer to it


def find_breaks(track: Track, clock: Clock, known: list[tuple[int, int]], is_clipped: bool) -> list[Glitch]:
    """Leaves out the edges of the `known` stretches, and the corners of clipping."""
    sr, breaks = clock.sr or NOMINAL_RATE, []
    margin, reach = clock.samples(2 * LONGEST_SECONDS), clock.samples(NEAR_SECONDS)
    starts, stops = np.array(known, dtype=int).reshape(-1, 2).T
    for start, stop in spans(len(track), max(8 * margin, BLOCK_SAMPLES)):
        first = max(start - margin, 0)
        for found in _in_block(scaled_block(track.centred(), first, stop + margin), sr, clock):
            found = found.later(first)
            is_known = ((starts - reach < found.stop) & (found.start < stops + reach)).any()
            near = track.cut(found.start - reach, found.stop + reach).read()
            is_corner = is_clipped and found.kind != "repeat" and np.isin(near, track.extremes).any()
            if start <= found.start < stop and not is_known and not is_corner:
                breaks.append(found)
    return sorted(breaks, key=lambda found: found.start)


def _in_block(samples: Array, sr: int, clock: Clock) -> list[Glitch]:
    whitened = Whitened.of(samples, sr)
    suspects = [*find_clicks(replace(whitened, peaks=KEENER * whitened.peaks)), *_wide_clicks(whitened)]
    spikes = list({spike.start: spike for spike in sorted(suspects, key=lambda spike: spike.strength_db)}.values())
    clicks, repeats = list(_foreign(samples, whitened, spikes, clock)), find_repeats(samples, whitened, spikes, clock)
    lone = [click for click in clicks if not any(click.is_near(repeat, whitened.cell) for repeat in repeats)]
    return [*repeats, *(_as_gap(samples, click, whitened.cell) for click in lone)]


def _wide_clicks(whitened: Whitened) -> list[Glitch]:
    cells = np.pad(whitened.peaks, (0, -len(whitened.peaks) % WIDE_CELLS)).reshape(-1, WIDE_CELLS)
    best = cells.argmax(axis=1) + WIDE_CELLS * np.arange(len(cells))
    wide = Whitened(whitened.samples, WIDE_CELLS * whitened.cell, KEENER * whitened.peaks[best], whitened.places[best])
    # Anything would tower over a side that lies outside the clip.
    return [click for click in find_clicks(wide) if click.start > (OWN_CELLS + 1) * wide.cell]


def _foreign(samples: Array, whitened: Whitened, spikes: list[Glitch], clock: Clock) -> Iterator[Glitch]:
    """The spikes that tower over a sound which carries on, and which has no such edge in each cycle."""
    places = np.array([spike.start for spike in spikes], dtype=int)
    heights = np.abs(whitened.samples[places])
    if heights @ heights > OWN_SHARE * (samples @ samples):
        return
    for spike, height in zip(spikes, heights, strict=True):
        if _towers(samples, spike, amplitude_db(height), clock) and carries_on(samples, spike.start, spike.stop, clock):
            distances = np.abs(places[(heights > height / 2) & (places != spike.start)] - spike.start)
            spacing = int(distances.min(initial=len(samples)))
            is_own = spacing <= clock.samples(LONGEST_SECONDS) and _comes_each_cycle(samples, spike.start, spacing)
            if not is_own and not _is_one_of_many_jumps(samples, spike.start, clock):
                yield replace(spike, height_db=amplitude_db(height))


def _towers(samples: Array, spike: Glitch, height_db: float, clock: Clock) -> bool:
    if spike.strength_db <= PURE_TOWER_DB or height_db < FAINTEST_DB:
        return False
    level_db = amplitude_db(side_levels(samples, spike.start, spike.stop, clock)[:, 0].min())
    is_pure = height_db - spike.strength_db < level_db + PURE_DB
    return is_pure or bool(spike.strength_db > np.interp(height_db, HEIGHTS_DB, TOWERS_DB))


def _comes_each_cycle(samples: Array, at: int, spacing: int) -> bool:
    """The edges of a low sawtooth or square are far enough apart for each to stand alone."""
    cycle = cycle_of(samples[max(at - 3 * spacing, 0) : at + 3 * spacing], 3 * spacing)
    return cycle.likeness > REPEATS and cycle.samples > REPEATS * spacing


def _is_one_of_many_jumps(samples: Array, at: int, clock: Clock) -> bool:
    """A naive sawtooth is predictable but for the odd cycle that is a sample longer, whose jump then stands out."""
    width = clock.samples(SIDE_SECONDS)
    before, after = samples[max(at - width, 0) : at - EDGE_SAMPLES], samples[at + EDGE_SAMPLES : at + width]
    step = np.abs(np.diff(samples[at - EDGE_SAMPLES : at + EDGE_SAMPLES + 1])).max()
    return all(jump_rate(Track(side)) > 0 and JUMP < step / np.ptp(side) < 1 / JUMP for side in (before, after))


def _as_gap(samples: Array, click: Glitch, cell: int) -> Glitch:
    """The click, or the flat stretch that it is an edge of."""
    first = max(click.start - 2 * cell, 0)
    for start, last in runs(np.diff(samples[first : click.start + 2 * cell]) == 0, shortest=SHORTEST_GAP - 1):
        if min(abs(first + start - click.start), abs(first + last - click.start)) <= EDGE_SAMPLES:
            return replace(click, kind="dropout", start=first + start, stop=first + last + 1)
    return click


def break_findings(breaks: list[Glitch], track: Track, clock: Clock) -> list[Finding]:
    findings = dropout_findings([(gap.start, gap.stop) for gap in breaks if gap.kind == "dropout"], clock)
    for kind in ("repeat", "click"):
        group = [found for found in breaks if found.kind == kind]
        for found in group if len(group) <= MOST_LISTED else group[:1]:
            length, moment = found.stop - found.start, clock.moment(found.start)
            if kind == "repeat":
                message = (
                    f"repeat at {moment}: the {wording.samples_and_time(found.period, clock.sr)} before play again"
                )
            else:
                height_db = found.height_db + amplitude_db(track.variance**0.5)
                message = f"click at {moment} ({height_db:.0f} dBFS): a spike, or a jump where samples are lost"
            if len(group) > MOST_LISTED:
                message += f"; the first of {len(group)}"
            findings.append(clock.local(kind, message, found.start, found.stop, length / (clock.sr or 1)))
    return findings


def lone_click(track: Track, start: int, stop: int, clock: Clock) -> Finding | None:
    """The click in a stretch that is known to have changed, if one sample there stands far out."""
    margin = max(stop - start, 256)
    first = max(start - margin, 0)
    spikes = np.abs(innovation(track.cut(first, stop + margin).read()))
    inside = spikes[start - first : stop - first]
    if len(spikes) < 128 or not inside.any():
        return None
    strong = start + np.flatnonzero(inside > 0.4 * inside.max())
    around = np.delete(spikes, slice(max(strong[0] - first - 4, 0), strong[-1] - first + LONE_SAMPLES))
    if strong[-1] - strong[0] > LONE_SAMPLES or inside.max() < LONE_TOWER * np.sqrt(np.mean(around**2)):
        return None
    at, end = int(strong[0]), int(strong[-1]) + 1
    return clock.local("click", f"click at {clock.moment(at)}", at, end, (end - at) / (clock.sr or 1))
