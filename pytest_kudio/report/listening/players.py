"""What the page needs to play and draw a failure. It is made where the test runs, so that no audio is held whole."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ... import wording
from ...audio.wav import flac_bytes
from ...dsp.arrays import Floats, rms_of
from ...dsp.decibels import amplitude_db, amplitudes_db
from ...results import CheckResult
from ...verdict import Evidence
from ..records import Passage, Player, Signal
from .lineup import Lineup, faults, is_golden, passages, tail_of

MOST_PLAYER_SECONDS = 20
LEAST_PASSAGE_SECONDS = 0.2  # A fault cannot be heard in less.
FULL_PLAYER_SAMPLES = 4_000_000  # All signals share these. They are 10 s of four signals in 48 kHz stereo.
BRIEF_PLAYER_SAMPLES = 140_000  # At this size 200 failures fit in a report, even if nothing compresses.
OUTLINE_RANGE_DB = 60
SILENT_OUTLINE_DB = -200  # Without this floor, silence would be scaled up to fill the outline.
SIGNAL_LABELS = {"reference": "Reference", "before": "Before", "processed": "Now", "difference": "Difference"}
SIGNAL_MEANINGS = {
    "reference": "what the test compares with",
    "before": "the old output, from a run that matched the old golden",
    "processed": "this run's output",
}

HIGHEST_PEAK = 0.98
DIFFERENCE_PEAK = 0.5
LEAST_BOOST_DB, MOST_BOOST_DB = 6, 120  # A difference that needs less is left alone, and more would raise rounding.
QUIETEST_RMS = 1e-3  # A difference is raised to this level at least, even if the output is silent.
BURYING_GAIN_DB = -20  # Turned down further for the sake of a loud side, a normal one could not be heard.
QUIET_PEAK = 0.03  # Quieter audio gets 24 bits, since 16 would show as steps when zoomed in.
BROWSER_RATES = 8000, 192000


def players(
    result: CheckResult, heard: Sequence[tuple[Evidence, Lineup]]
) -> tuple[tuple[Player, ...], tuple[Player, ...]]:
    """The full players, and brief ones for a report that is short of room."""
    full, brief = [], []
    for evidence, lineup in heard:
        places = faults(lineup, evidence.findings or result.findings, result.timeline)
        width = sum(lineup.audio(name).channels * lineup.rate(name) / lineup.rate() for name in lineup.names)
        least, most = math.ceil(LEAST_PASSAGE_SECONDS * lineup.rate()), MOST_PLAYER_SECONDS * lineup.rate()
        long, short = (
            passages(places, lineup.frames, min(int(samples / width), most), least)
            for samples in (FULL_PLAYER_SAMPLES, BRIEF_PLAYER_SAMPLES / len(heard))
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
        tail=tail_of(lineup, evidence.findings if evidence.name else result.findings),
        signals=tuple(
            Signal(
                name, SIGNAL_LABELS[name], _meaning(lineup, name), lineup.rate(name), file_rate(lineup.rate(name)), gain
            )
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
    return SIGNAL_MEANINGS.get(name) or f"Now less {SIGNAL_LABELS[lineup.against or name]}"


def _outline(lineup: Lineup) -> tuple[int, ...]:
    levels_db = amplitudes_db(np.minimum(lineup.peaks[1], 1e30))  # NaN is drawn as the highest peak.
    floor_db = max(levels_db.max(), SILENT_OUTLINE_DB) - OUTLINE_RANGE_DB
    return tuple(np.round(100 * np.maximum(levels_db - floor_db, 0) / OUTLINE_RANGE_DB).astype(int).tolist())


def _remarks(lineup: Lineup, spans: list[tuple[int, int]], is_broken: bool) -> Iterator[str]:
    if spans != [(0, lineup.frames)]:
        parts = wording.listed([lineup.describe(*span) for span in spans])
        yield f"The page holds {parts}, of a clip of {wording.duration(lineup.frames, lineup.now.sr)}."
    for name, side in lineup.sides.items():
        label = SIGNAL_LABELS[name]
        if side.delay:
            shift = f"{wording.count(abs(side.delay), 'sample')} {'later' if side.delay > 0 else 'earlier'}"
            yield f"{label} is moved {shift}, to line up with Now."
        if lineup.rate(name) != lineup.rate():
            yield f"{label} is at {lineup.rate(name)} Hz, and Now at {lineup.rate()} Hz."
        if side.audio.channels != lineup.now.channels:
            yield f"{label} has {wording.count(side.audio.channels, 'channel')}, and Now {lineup.now.channels}."
    if is_broken:
        yield "NaN and infinity are played and drawn as zero."
    if lineup.now.sr is None:
        yield f"The check had no sample rate, so it plays at {lineup.rate()} Hz."


def finite(samples: Floats) -> Floats:
    return np.nan_to_num(samples, nan=0.0, posinf=0.0, neginf=0.0)


def gains_db(signals: dict[str, Floats]) -> dict[str, int]:
    """The gain to play each finite signal with. A faint difference is raised until it is as loud as the output."""
    peaks = {name: float(np.abs(samples).max()) for name, samples in signals.items()}
    gains = {
        name: math.floor(amplitude_db(HIGHEST_PEAK) - amplitude_db(peak)) if peak > 1 else 0
        for name, peak in peaks.items()
    }
    # One gain for all sides keeps a change of level audible, unless it would bury one of them.
    sides = [name for name in gains if name != "difference"]
    if (shared := min(gains[name] for name in sides)) > BURYING_GAIN_DB:
        gains.update(dict.fromkeys(sides, shared))
    if peak := peaks.get("difference"):
        heard_rms = max(rms_of(signals["processed"] * 10 ** (gains["processed"] / 20)), QUIETEST_RMS)
        wanted_peak = min(DIFFERENCE_PEAK, heard_rms / rms_of(signals["difference"] / peak))
        room_db = min(amplitude_db(wanted_peak) - amplitude_db(peak), MOST_BOOST_DB)
        if room_db >= LEAST_BOOST_DB or min(gains.values()) < 0:
            gains["difference"] = math.floor(room_db)
    return gains


def file_rate(sr: int) -> int:
    """The nearest rate that both FLAC and browsers take. The player corrects the speed."""
    rate = min(max(sr, BROWSER_RATES[0]), BROWSER_RATES[1])
    return rate if rate < 65536 else round(rate, -1)


def playable(samples: Floats, sr: int, gain_db: int) -> tuple[bytes, ...]:
    """One FLAC file for mono or stereo, and else one for each channel."""
    samples = samples * 10 ** (gain_db / 20)
    parts = [samples] if samples.shape[1] <= 2 else np.hsplit(samples, samples.shape[1])
    return tuple(flac_bytes(part, file_rate(sr), 24 if np.abs(part).max() < QUIET_PEAK else 16) for part in parts)
