"""Faults that show without a reference.

A suspect counts only if it is foreign to the sound around it: `context` says what a sound does by itself.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...audio.container import Audio
from ...audio.pair import BLOWN_UP, bad_samples, describe_bad_samples
from ...audio.track import Track
from ...clock import Clock
from ...dsp.arrays import runs
from ...findings import Finding, merged
from ..local.blocks import block_finding
from .breaks import break_findings, find_breaks, lone_click
from .edges import find_grid
from .gaps import find_rests, rest_findings
from .levels import dc_offset, silence
from .overload import clipping, past_full_scale, wrap_around

__all__ = ["blind_findings", "lone_click"]


def blind_findings(audio: Audio, kinds: Collection[str]) -> list[Finding]:
    """A kind that is left out does not come back under another name."""
    clock = Clock(audio.sr, audio.origin)
    return merged([[found for found in _findings(track, clock) if found.kind in kinds] for track in audio.tracks])


def _findings(track: Track, clock: Clock) -> list[Finding]:
    if not (bad := bad_samples(track)):
        return _of_finite(track, clock, [])
    start = clock.seconds(bad[0])
    finding = Finding("non_finite", describe_bad_samples(bad, clock.sr, clock.origin), None, start, start, start)
    samples = track.read()
    usable = np.abs(samples) < BLOWN_UP
    if not usable.any():
        return [finding]
    return [finding, *_of_finite(Track(np.where(usable, samples, samples[usable].mean())), clock, runs(~usable))]


def _of_finite(track: Track, clock: Clock, holes: list[tuple[int, int]]) -> list[Finding]:
    """`holes` were filled in, and are no faults of their own."""
    if len(track) == 0:
        return []
    if track.silent:
        return [*silence(track, clock), *dc_offset(track)]
    rests = [rest for rest in find_rests(track, clock) if not any(a < rest[1] and rest[0] < b for a, b in holes)]
    findings = [*silence(track, clock), *rest_findings(rests, len(track), clock)]
    if wrapped := wrap_around(track, clock):
        return [*findings, *wrapped]  # its jumps would read as an offset, as clicks and as block edges
    flat_tops = clipping(track, clock)
    findings += [*(flat_tops or past_full_scale(track, clock)), *dc_offset(track)]
    if any(finding.kind == "block_edges" for finding in findings):
        return findings
    if grid := find_grid(track, clock, is_clipped=bool(flat_tops)):
        findings.append(block_finding(grid.period, "a discontinuity", clock.sr))
    breaks = [
        found
        for found in find_breaks(track, clock, [*holes, *rests], is_clipped=bool(flat_tops))
        if not (grid and (grid.holds(found.start) or grid.holds(found.stop)))
    ]
    return [*findings, *break_findings(breaks, track, clock)]
