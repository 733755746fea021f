"""Which grids of spikes are block edges, and not a rhythm, a row of echoes or the corners of the waveform."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...audio.rounding import on_pcm16_grid
from ...audio.track import PCM16_STEP, Track
from ...clock import Clock
from ...dsp.arrays import Floats, Span, covered, runs
from ...dsp.correlation import cycle_of
from ...dsp.frames import frames_of
from ..edges import find_block_edges
from ..glitch import Glitch
from ..periods import EXAMINED_SAMPLES, FEWEST_BLOCKS, MOST_EDGES_IN_BLOCK, PREDICTOR_ORDER, find_period, spikiness
from ..scan import ScanBlock
from .context import KEENNESS, SAME_LEVEL_RATIO, SIDE_SECONDS, dies_away, is_new_note, jump_rate, side_levels

FLOAT32_POWER = 1e-9  # Under this share of its power, a tone's spikes are those of floating-point rounding.
LOST_BESIDE_SHARE = 0.1  # Between neighbours over this share of the RMS, a sample is not zero by chance.
LOST_SPIKINESS = 3.0  # Such a sample counts as much as a plain kink.
CYCLIC_LIKENESS = 0.5  # A sound that is this like itself has a cycle.
ROUGH_LIKENESS = 0.2  # A lower likeness is enough where a period has several edges, as in a riff of buzzy notes.
EDGES_TRIED = 16
STOPPED_SHARE = 0.1  # A sound that stops falls to this share of its level. A reverb that is reset falls by less.
EDGE_SHARE = 0.3  # Chance stays below this share of the highest edge.
KINK_SPIKINESS = 2.0  # A kink in a decaying note reaches 3 or more, and a reverb's echoes reach 1.
EDGES_IN_CYCLE = 2  # A square or a saturated tone has two.
CORNERS_IN_CYCLE = 12  # The four corners of a clipped tone may lie on a grid this fine.
PITCH_SLACK_SAMPLES, PITCH_SLACK_SHARE = 2, 0.01  # A chorus blurs the length of a cycle by this much.


def foreign_grid(track: Track, block: ScanBlock, echoes: list[Span], clock: Clock, is_clipped: bool) -> Glitch | None:
    # A held note has a grid of its own while it lasts, so a suspect is judged with the audio before it.
    first = max(min(block.start, block.stop - EXAMINED_SAMPLES), 0)
    samples = track.read(first, block.stop)
    evidence = []
    louder = (replace(block.whitened, peaks=gain * block.whitened.peaks) for gain in (1, KEENNESS))
    if suspects := [grid.period for whitened in louder for grid in find_block_edges(whitened)]:
        # Whitening leaves faint spikes of its own, so prediction must show the grid too.
        spikes = spikiness(samples, FLOAT32_POWER * samples.var() + 4 * PCM16_STEP**2 * on_pcm16_grid(track))
        evidence.append(spikes * ~covered(len(samples), [(start - first, stop - first) for start, stop in echoes]))
    # In noise no sample is a surprise, but one that is exactly zero in every block is.
    lost = (samples[1:-1] == 0) & (np.abs(samples[:-2] + samples[2:]) > LOST_BESIDE_SHARE * samples.std())
    if np.count_nonzero(lost) >= FEWEST_BLOCKS:
        evidence.append(LOST_SPIKINESS * np.pad(lost, 1))
    for spikes in evidence:
        if found := find_period(spikes, suspects):
            period, phase = found
            is_waveform = _is_waveform(samples, spikes, period, CORNERS_IN_CYCLE if is_clipped else EDGES_IN_CYCLE)
            if not is_waveform and not _is_rhythm(samples, spikes, period, phase, clock):
                return Glitch("block_edges", first + phase, block.stop, 0.0, period)
    return None


def lies_on(grid: Glitch, glitch: Glitch) -> bool:
    places = np.array([glitch.start, glitch.stop])
    return bool(((places - grid.start + PREDICTOR_ORDER) % grid.period <= 2 * PREDICTOR_ORDER).any())


def _is_waveform(samples: Floats, spikes: Floats, period: int, most_in_cycle: int) -> bool:
    """A waveform has many edges in a period, or repeats with them. Blocks have few, and the sound ignores them."""
    profile = frames_of(spikes, period, period).mean(axis=0)
    profile = np.roll(profile - np.median(profile), -int(profile.argmin()))
    edges = runs(profile > EDGE_SHARE * profile.max(), bridge=min(period // 8, PREDICTOR_ORDER))
    if len(edges) > 1 and profile.max() < KINK_SPIKINESS and dies_away(Track(samples)):
        return True  # The loops of a reverb give such faint echoes.
    distances = np.diff([*(start for start, _ in edges), edges[0][0] + period])
    is_wide = sum(stop - start for start, stop in edges) > min(period / 2, MOST_EDGES_IN_BLOCK * PREDICTOR_ORDER)
    is_uneven = len(edges) == MOST_EDGES_IN_BLOCK and np.ptp(distances) > 2 * PITCH_SLACK_SAMPLES
    jumps = round(jump_rate(Track(samples)) * period)
    if is_wide or is_uneven or len(edges) > MOST_EDGES_IN_BLOCK or jumps >= MOST_EDGES_IN_BLOCK:
        return True
    cycle, spacing = cycle_of(samples, most_in_cycle * period + PITCH_SLACK_SAMPLES), period / len(edges)
    in_cycle = round(cycle.samples / spacing)
    fits = abs(cycle.samples - in_cycle * spacing) <= max(PITCH_SLACK_SAMPLES, PITCH_SLACK_SHARE * cycle.samples)
    return cycle.likeness > (CYCLIC_LIKENESS if len(edges) == 1 else ROUGH_LIKENESS) and in_cycle > 0 and fits


def _is_rhythm(samples: Floats, spikes: Floats, period: int, phase: int, clock: Clock) -> bool:
    """Sounds start or stop on a rhythm's grid, and carry on across block edges."""
    if period < clock.samples(SIDE_SECONDS):
        return False
    places = np.arange(phase, len(samples), period)
    strongest = places[np.argsort(spikes[places])[-EDGES_TRIED:]]
    strongest = strongest[spikes[strongest] >= EDGE_SHARE * spikes[strongest].max()]
    before, after = np.stack([side_levels(samples, at, at, clock) for at in strongest], axis=1)
    changes = ((after > SAME_LEVEL_RATIO * before) | (after <= STOPPED_SHARE * before)).any(axis=1)
    return bool(np.median(changes | [is_new_note(samples, at, clock) for at in strongest]) > 0)
