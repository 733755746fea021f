"""The faults of one recording, each under one name."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ... import finding_of
from ...audio.container import Audio
from ...audio.pair import BLOWN_UP, bad_samples
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import Span, runs
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding, merged
from ..scan import scan_blocks
from .breaks import break_findings, find_breaks, is_explained
from .context import SHORTEST_SIDE_SECONDS, echoes_of_start
from .grids import foreign_grid, lies_on
from .levels import dc_offset, silence
from .overload import clipped_tops, clipping, past_full_scale, wrap_around
from .rests import flats_in, judge_rests


def blind_findings(audio: Audio, kinds: Collection[str]) -> list[Finding]:
    """A kind that is left out does not come back under another name."""
    clock = Clock(audio.sr, audio.origin)
    return merged([[found for found in _findings(track, clock) if found.kind in kinds] for track in audio.tracks])


def _findings(track: Track, clock: Clock) -> list[Finding]:
    if not (bad := bad_samples(track)):
        return _of_finite(track, clock, [])
    first, count, what = bad
    finding = finding_of.non_finite(count, what, clock.place(first, first))
    samples = track.read()
    usable = np.abs(samples) < BLOWN_UP
    if not usable.any():
        return [finding]
    return [finding, *_of_finite(Track(np.where(usable, samples, samples[usable].mean())), clock, runs(~usable))]


def _lead(track: Track, clock: Clock) -> int:
    """The digital silence before the sound, which is judged apart so that no other verdict depends on its length.

    A blip with silence after it is not the sound's start, and may be a click.
    """
    lead, blip = track.leading_zeros, clock.samples(SHORTEST_SIDE_SECONDS)
    after = track.cut(lead + blip, lead + 2 * blip)
    return 0 if len(after) == 0 or after.silent else lead


def _of_finite(track: Track, clock: Clock, holes: list[Span]) -> list[Finding]:
    """The `holes` were filled in, and are no faults of their own."""
    if len(track) == 0:
        return []
    if track.silent:
        return [*silence(track, clock), *dc_offset(track)]
    lead = _lead(track, clock)
    track, clock = track.cut(lead, len(track)), Clock(clock.sr, clock.origin + lead)
    holes = [(start - lead, stop - lead) for start, stop in holes]
    echoes = echoes_of_start(track)
    flats, tops, breaks, grid = [], set[float](), [], None
    for block in scan_blocks(track.centred(), clock.sr or NOMINAL_RATE):
        flats += flats_in(track, block, clock)
        tops |= clipped_tops(track, block)
        breaks += find_breaks(block, clock)
        grid = grid or foreign_grid(track, block, echoes, clock, is_clipped=bool(tops))
    findings, rests = judge_rests(track, lead, flats, holes, clock)
    findings = [*silence(track, clock), *findings]
    if wrapped := wrap_around(track, clock):
        return [*findings, *wrapped]  # Its jumps would read as an offset, as clicks and as block edges.
    findings += [*(clipping(track, tops, clock) or past_full_scale(track, clock)), *dc_offset(track)]
    if any(finding.kind == "block_edges" for finding in findings):
        return findings
    if grid:
        findings.append(finding_of.block_edges(grid.period, clock.sr))
        breaks = [found for found in breaks if not lies_on(grid, found)]
    known = np.array([*holes, *rests, *echoes], dtype=int).reshape(-1, 2)
    breaks = [found for found in breaks if not is_explained(found, track, known, tops, clock)]
    return [*findings, *break_findings(breaks, track, clock)]
