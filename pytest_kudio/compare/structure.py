"""Faults that one delay for each channel cannot show: a splice, drift, or swapped channels."""

from __future__ import annotations

import math

import numpy as np

from .. import finding_of
from ..alignment.delay import Alignment
from ..alignment.findings import map_findings
from ..alignment.fits import MOST_ROUTED_CHANNELS, channel_order, unexplained_share
from ..alignment.identity import MIN_CORRELATION
from ..alignment.time_map.surveyed import MAPPED_SAMPLES, time_maps
from ..audio.pair import Pair
from ..audio.track import correlation, shared_part
from ..dsp.frames import NOMINAL_RATE
from ..findings import Finding
from .policy import WHOLE_SAMPLE, Policy

CODEC_JITTER_SECONDS = 1e-4  # Opus jumps by less than this when it changes its mode.
CODEC_CORRELATION = 0.99  # At the bit rates where it does so, it correlates less than this.


def structure_findings(pair: Pair, alignments: dict[int, Alignment], policy: Policy) -> list[Finding]:
    """A wrong channel order, or a delay that moves further than the policy allows."""
    order = [] if policy.permute else _order(pair, next(iter(alignments.values())).delay)
    if order != sorted(order):
        return [finding_of.channel_swap(order)]
    low, high = policy.delays or (0, 0)
    if math.isinf(least := 2 * policy.delay_tolerance + high - low):
        return []
    may_be_coded = min(found.correlation for found in alignments.values()) <= CODEC_CORRELATION
    forgives_jitter = may_be_coded and policy.delay_tolerance >= WHOLE_SAMPLE
    least_jump = max(least, 1, CODEC_JITTER_SECONDS * (pair.sr or NOMINAL_RATE) if forgives_jitter else 0)

    def moves(index: int) -> list[Finding]:
        reference, clock = pair.reference.tracks[index], pair.clock
        maps = time_maps(reference, pair.processed.tracks[index], pair.sr, alignments[index].delay)
        return next(filter(None, (map_findings(found, clock, len(reference), least, least_jump) for found in maps)), [])

    moved = {index: moves(index) for index in alignments}
    if all(moved.values()):
        return next(iter(moved.values()))
    return [finding.on_channel(index, pair.channels) for index, findings in moved.items() for finding in findings]


def _order(pair: Pair, delay: int) -> list[int]:
    """The reference channel that each processed one holds, judged in the loudest excerpt."""
    sides = [shared_part(x, y, delay) for x, y in zip(pair.reference.tracks, pair.processed.tracks, strict=True)]
    if not 1 < pair.channels <= MOST_ROUTED_CHANNELS or len(sides[0][0]) == 0:
        return []
    size = MAPPED_SAMPLES // pair.channels
    start = size * int(np.argmax(sum(x.cell_energies(size) for x, _ in sides)))
    sources, outputs = ([track.cut(start, start + size) for track in side] for side in zip(*sides, strict=True))
    alike = np.abs([[correlation(x, y) for x in sources] for y in outputs])
    # Allowing for filters costs far more, and is needless where each channel is plainly most like its own reference.
    if np.all(alike.diagonal() >= np.maximum(alike.max(axis=1) - 1e-9, MIN_CORRELATION * alike.any(axis=0))):
        return []
    return channel_order(np.log([[unexplained_share(x.read(), y.read(), 0) for x in sources] for y in outputs]))
