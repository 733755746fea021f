"""Block edges: kinks on a fixed grid that neither a rhythm nor the waveform accounts for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...audio.rounding import on_pcm16_grid
from ...audio.track import PCM16_STEP, Track
from ...clock import Clock
from ...dsp.arrays import Floats, runs, spans
from ...dsp.frames import frames_of
from ...glitches.periods import EXAMINED_SAMPLES, PREDICTOR_ORDER, find_period, spikiness
from .context import SAME_LEVEL, SIDE_SECONDS, cycle_of, dies_away, is_new_note, jump_rate, side_levels

FAINTEST = 1e-9  # of the power: under this, a tone's spikes are those of floating-point rounding
LOST_BESIDE = 0.1  # of the RMS: between neighbours this high, a sample is not zero by chance
LOST_SPIKE = 3.0  # what such a sample counts for: as much as a plain kink
MOST_EDGES = 3  # in a period: a gap has two ends, and blocks resampled to a third lie on a grid in threes
REPEATS = 0.5  # the likeness from which a sound has a cycle
ROUGHLY_REPEATS = 0.2  # is enough where the edges are too many for plain blocks, as in a riff of buzzy notes
MOST_TRIED = 16  # the strongest edges are looked at for a rhythm
STOPPED = 0.1  # of the level; a reverb that is reset in each block falls by less
EDGE_SHARE = 0.3  # of the highest edge; chance stays below
PLAIN_EDGE = 2.0  # a kink in a decaying note reaches 3 or more, and a reverb's echoes 1
EDGES_IN_CYCLE = 2  # of a square or a saturated tone
CORNERS_IN_CYCLE = 12  # the four corners of a clipped tone may lie on a grid this fine
PITCH_SLACK, PITCH_SLACK_SHARE = 2, 0.01  # in samples, and of the cycle: a chorus blurs the pitch


@dataclass(frozen=True)
class Grid:
    period: int
    phase: int

    def holds(self, place: int) -> bool:
        return (place - self.phase + PREDICTOR_ORDER) % self.period <= 2 * PREDICTOR_ORDER


def find_grid(track: Track, clock: Clock, is_clipped: bool) -> Grid | None:
    """The first that a part of the track shows."""
    in_cycle = CORNERS_IN_CYCLE if is_clipped else EDGES_IN_CYCLE
    rounding = 4 * PCM16_STEP**2 * on_pcm16_grid(track)
    for start, stop in spans(len(track), EXAMINED_SAMPLES):
        samples = track.read(start, stop)
        # In noise no sample is a surprise, but one that is exactly zero in every block is.
        lost = (samples[1:-1] == 0) & (np.abs(samples[:-2] + samples[2:]) > LOST_BESIDE * samples.std())
        for spikes in (spikiness(samples, FAINTEST * samples.var() + rounding), LOST_SPIKE * np.pad(lost, 1)):
            if found := find_period(spikes):
                grid = Grid(*found)
                if not (
                    _is_waveform(samples, spikes, grid.period, in_cycle) or _is_rhythm(samples, spikes, grid, clock)
                ):
                    return Grid(grid.period, grid.phase + start)
    return None


def _is_waveform(samples: Floats, spikes: Floats, period: int, most_in_cycle: int) -> bool:
    """A waveform has many edges in a period, or repeats with them. Blocks have few, and the sound ignores them."""
    profile = frames_of(spikes, period, period).mean(axis=0)
    profile = np.roll(profile - np.median(profile), -int(profile.argmin()))
    edges = runs(profile > EDGE_SHARE * profile.max(), bridge=min(period // 8, PREDICTOR_ORDER))
    if len(edges) > 1 and profile.max() < PLAIN_EDGE and dies_away(Track(samples)):
        return True  # the echoes of a reverb's loops
    distances = np.diff([*(start for start, _ in edges), edges[0][0] + period])
    is_wide = sum(stop - start for start, stop in edges) > min(period / 2, MOST_EDGES * PREDICTOR_ORDER)
    is_uneven = len(edges) == MOST_EDGES and np.ptp(distances) > 2 * PITCH_SLACK
    if is_wide or is_uneven or len(edges) > MOST_EDGES or round(jump_rate(Track(samples)) * period) >= MOST_EDGES:
        return True
    cycle, spacing = cycle_of(samples, most_in_cycle * period + PITCH_SLACK), period / len(edges)
    in_cycle = round(cycle.samples / spacing)
    fits = abs(cycle.samples - in_cycle * spacing) <= max(PITCH_SLACK, PITCH_SLACK_SHARE * cycle.samples)
    return cycle.likeness > (REPEATS if len(edges) == 1 else ROUGHLY_REPEATS) and in_cycle > 0 and fits


def _is_rhythm(samples: Floats, spikes: Floats, grid: Grid, clock: Clock) -> bool:
    """Sounds start or stop on a rhythm's grid, and carry on across block edges."""
    if grid.period < clock.samples(SIDE_SECONDS):
        return False
    places = np.arange(grid.phase, len(samples), grid.period)
    strongest = places[np.argsort(spikes[places])[-MOST_TRIED:]]
    strongest = strongest[spikes[strongest] >= EDGE_SHARE * spikes[strongest].max()]
    before, after = np.stack([side_levels(samples, at, at, clock) for at in strongest], axis=1)
    changes = ((after > SAME_LEVEL * before) | (after <= STOPPED * before)).any(axis=1)
    return bool(np.median(changes | [is_new_note(samples, at, clock) for at in strongest]) > 0)
