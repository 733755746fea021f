"""Faults that one delay for each channel cannot show: a splice, drift, or swapped channels."""

from __future__ import annotations

import numpy as np

from ..alignment.delay import Alignment
from ..alignment.phase import Expected
from ..alignment.search import plain_lag
from ..audio.pair import Pair
from ..audio.track import correlation, shared_part
from ..findings import Finding
from . import channels, speed, splices
from .scene import Clock, Scene

PARTS = 8
PART_SAMPLES = 1 << 15
EXAMINED_SAMPLES = 1 << 21  # over all channels; of more, only the stretch up to a suspect part


def structure_findings(
    pair: Pair, alignments: dict[int, Alignment], expected: Expected, tolerance: float, thorough: bool = False
) -> list[Finding]:
    """A delay that moves by more than `tolerance` samples, and a wrong channel order.

    Unless `thorough`, the fit runs only if a part of the clip matches better at another lag or channel.
    """
    size = EXAMINED_SAMPLES // pair.channels
    suspect = next((at for item in alignments.items() if (at := _suspect_place(pair, *item)) is not None), None)
    if suspect is None and not _is_crossed(pair, alignments) and not (thorough and pair.processed.frames <= size):
        return []
    start = max((suspect or 0) + PART_SAMPLES - size, 0)
    model, observed = (
        [t.cut(start, start + size).read() for t in side.tracks] for side in (pair.reference, pair.processed)
    )
    if min(len(model[0]), len(observed[0])) == 0:
        return []
    scene = Scene(model, observed, Clock(pair.sr, start), lambda *_: None, expected)
    with np.errstate(all="ignore"):
        for cause in (speed.stretch, splices.splices, channels.routing):
            cause(scene)
    allowed = 2 * tolerance + expected.high - expected.low
    samples_per_unit = {"splice": 1.0, "drift": 1e-6 * len(model[0])}
    return [
        finding
        for finding in scene.findings
        if finding.kind in ("sample_rate", "channel_swap")
        or (finding.kind in samples_per_unit and abs(finding.value) * samples_per_unit[finding.kind] >= allowed)
    ]


def _suspect_place(pair: Pair, index: int, found: Alignment) -> int | None:
    x, y = shared_part(
        pair.reference.tracks[index], pair.processed.tracks[index].scaled(-1 if found.inverted else 1), found.delay
    )
    size = min(len(x) // PARTS, PART_SAMPLES)
    starts = np.linspace(0, len(x) - size, PARTS).astype(int).tolist() if size >= 256 else []
    parts = {start: (x.cut(start, start + size), y.cut(start, start + size)) for start in starts}
    errors = {start: 1 - correlation(a, b) for start, (a, b) in parts.items() if a.variance > 0.01 * x.variance}
    for start in sorted(errors, key=lambda start: -errors[start])[:2]:
        a, b = parts[start]
        if errors[start] > 1.5 * min(errors.values()) + 1e-3 and not b.silent:
            moved = shared_part(a, b, plain_lag(a, b))
            if 1 - correlation(*moved) < 0.6 * errors[start]:
                return start
    return None


def _is_crossed(pair: Pair, alignments: dict[int, Alignment]) -> bool:
    """Whether a channel is more like its neighbour's reference than like its own."""
    delay = next(iter(alignments.values())).delay
    tracks = [shared_part(pair.reference.tracks[i], pair.processed.tracks[i], delay) for i in alignments]
    return any(
        abs(correlation(other, processed)) > abs(correlation(own, processed)) + 0.02
        for (own, processed), (other, _) in zip(tracks, tracks[1:] + tracks[:1], strict=True)
        if other is not own
    )
