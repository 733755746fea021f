"""What the page needs to play and draw a failure. It is made where the test runs, so that no audio is held whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .. import wording
from ..results import CheckResult
from ..verdict import Evidence
from .lineup import Lineup, is_golden
from .listening import file_rate, finite, gains_db, playable
from .passages import faults, passages
from .records import Passage, Player, Signal

MOST_SECONDS = 20
FULL_SAMPLES = 4_000_000  # of all signals and channels together: 10 s of four signals in 48 kHz stereo
BRIEF_SAMPLES = 140_000  # so that 200 failures fit in a report, even if their audio does not compress
OUTLINE_RANGE_DB = 60
LABELS = {"reference": "Reference", "before": "Before", "processed": "Now", "difference": "Difference"}
MEANINGS = {
    "reference": "what the test compares with",
    "before": "the output that the golden was recorded from",
    "processed": "this run's output",
}


def players(
    result: CheckResult, heard: Sequence[tuple[Evidence, Lineup]]
) -> tuple[tuple[Player, ...], tuple[Player, ...]]:
    """In full, and in brief for a report that is short of room."""
    full, brief = [], []
    for evidence, lineup in heard:
        places = faults(lineup, evidence.findings or result.findings, result.timeline)
        width = sum(lineup.audio(name).channels * lineup.rate(name) / lineup.rate() for name in lineup.names)
        long, short = (
            passages(places, lineup.frames, min(int(samples / width), MOST_SECONDS * lineup.rate()))
            for samples in (FULL_SAMPLES, BRIEF_SAMPLES / len(heard))
        )
        full.append(_player(result, evidence, lineup, long, places[0]))
        brief.append(full[-1] if short == long else _player(result, evidence, lineup, short, places[0]))
    return tuple(full), tuple(brief)


def _player(
    result: CheckResult, evidence: Evidence, lineup: Lineup, spans: list[tuple[int, int]], focus: int
) -> Player:
    raw = {name: [lineup.lined_up(name, *span) for span in spans] for name in lineup.names}
    broken = [name for name, parts in raw.items() if not all(np.isfinite(part).all() for part in parts)]
    samples = {name: list(map(finite, parts)) if name in broken else parts for name, parts in raw.items()}
    gains = gains_db({name: np.concatenate(parts) for name, parts in samples.items()})
    channels = max(lineup.audio(name).channels for name in samples)
    return Player(
        name=evidence.name,
        findings=evidence.findings,
        plots=evidence.plots,
        signals=tuple(
            Signal(name, LABELS[name], _meaning(lineup, name), lineup.rate(name), file_rate(lineup.rate(name)), gain)
            for name, gain in gains.items()
        ),
        passages=tuple(
            Passage(
                lineup.seconds(start),
                lineup.seconds(stop),
                lineup.describe(start, stop),
                tuple(playable(samples[name][at], lineup.rate(name), gains[name]) for name in gains),
            )
            for at, (start, stop) in enumerate(spans)
        ),
        channels=tuple(wording.channel(index, channels, "mono") for index in range(channels)),
        start=lineup.seconds(0),
        end=lineup.seconds(lineup.frames),
        focus=lineup.seconds(focus),
        has_rate=lineup.now.sr is not None,
        lacks_before=is_golden(result) and "before" not in lineup.sides,
        outline=_outline(lineup),
        remarks=tuple(_remarks(lineup, spans, bool(broken))),
    )


def _meaning(lineup: Lineup, name: str) -> str:
    return MEANINGS.get(name) or f"Now less {LABELS[lineup.against or name]}"


def _outline(lineup: Lineup) -> tuple[int, ...]:
    levels_db = 20 * np.log10(np.clip(lineup.peaks[1], 1e-30, 1e30))
    floor_db = max(levels_db.max(), -200) - OUTLINE_RANGE_DB
    return tuple(np.round(100 * np.maximum(levels_db - floor_db, 0) / OUTLINE_RANGE_DB).astype(int).tolist())


def _remarks(lineup: Lineup, spans: list[tuple[int, int]], is_broken: bool) -> Iterator[str]:
    if spans != [(0, lineup.frames)]:
        parts = wording.listed([lineup.describe(*span) for span in spans])
        yield f"The page holds {parts}, of a clip of {wording.duration(lineup.frames, lineup.now.sr)}."
    for name, side in lineup.sides.items():
        if side.delay:
            shift = f"{wording.count(abs(side.delay), 'sample')} {'later' if side.delay > 0 else 'earlier'}"
            yield f"{LABELS[name]} is moved {shift}, to line up with Now."
        if lineup.rate(name) != lineup.rate():
            yield f"{LABELS[name]} is at {lineup.rate(name)} Hz, and Now at {lineup.rate()} Hz."
        if side.audio.channels != lineup.now.channels:
            yield f"{LABELS[name]} has {wording.count(side.audio.channels, 'channel')}, and Now {lineup.now.channels}."
    if is_broken:
        yield "NaN and infinity are played and drawn as zero."
    if lineup.now.sr is None:
        yield f"The check had no sample rate, so it plays at {lineup.rate()} Hz."
