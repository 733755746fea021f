"""A failure's signals on one clock, their difference, and the parts of them that are worth hearing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeGuard

import numpy as np

from ... import wording
from ...audio.container import Audio
from ...dsp.arrays import BLOCK_SAMPLES, Array, Floats, spans
from ...dsp.frames import NOMINAL_RATE
from ...findings import Finding
from ...results import CheckResult
from ...verdict import Evidence

OUTLINE_CELLS = 200  # The clip's outline has this many cells, so each is a few pixels wide.

MOST_PASSAGES = 32
MOST_UNNAMED_PLACES = 4  # Where the difference has more peaks than there are passages, this many of them are played.
TIMES_USUAL_PEAK = 4  # Such a peak must stand 12 dB over the difference's median peak.
SAME_PLACE_SHARE = 0.05  # Faults that are closer than this share of a passage's length count as one.


@dataclass(frozen=True)
class DelayedAudio:
    audio: Audio
    delay: int = 0  # The processed audio is this many frames later.


@dataclass(frozen=True)
class Lineup:
    """`sides` are among reference, before and processed. Frames are counted as in processed."""

    sides: dict[str, DelayedAudio]
    against: str | None  # the side that the difference is taken from

    @classmethod
    def of(cls, result: CheckResult, evidence: Evidence) -> Lineup:
        now = evidence.processed
        given = {
            "reference": (evidence.reference, evidence.delay),
            "before": (evidence.before, evidence.before_delay),
            "processed": (now, 0),
        }
        sides = {name: DelayedAudio(audio, delay) for name, (audio, delay) in given.items() if has_samples(audio)}
        # A golden's output differs from its reference by design, which would bury the change.
        against = "before" if is_golden(result) else "reference"
        other = sides.get(against)
        return cls(
            sides, against if other and (other.audio.sr, other.audio.channels) == (now.sr, now.channels) else None
        )

    @property
    def now(self) -> Audio:
        return self.sides["processed"].audio

    @property
    def names(self) -> list[str]:
        return [*self.sides, "difference"] if self.against else [*self.sides]

    def audio(self, name: str) -> Audio:
        """That side's audio. The difference has the rate and the channels of the processed side."""
        return self.sides[name].audio if name in self.sides else self.now

    def rate(self, name: str = "processed") -> int:
        return self.audio(name).sr or self.now.sr or NOMINAL_RATE

    @property
    def frames(self) -> int:
        return max(side.audio.frames * self.rate() // self.rate(name) for name, side in self.sides.items())

    @property
    def origin(self) -> int:
        """The frame of the original file at which the clip starts. The times of findings include it."""
        other = self.sides.get("before") or self.sides.get("reference")
        return self.now.origin or (other.audio.origin if other and other.audio.sr == self.now.sr else 0)

    def seconds(self, frame: int) -> float:
        return (self.origin + frame) / self.rate()

    def describe(self, start: int, stop: int) -> str:
        return " to ".join(wording.moment(self.origin + frame, self.now.sr) for frame in (start, stop))

    def lined_up(self, name: str, start: int, stop: int) -> Floats:
        """The signal's (frames, channels) that sound at the same time as these frames of the processed side."""
        if name == "difference" and self.against:
            with np.errstate(over="ignore", invalid="ignore"):
                return self.lined_up("processed", start, stop) - self.lined_up(self.against, start, stop)
        start, stop = self._own_span(name, start - self.sides[name].delay, stop - self.sides[name].delay)
        return np.stack([track.read(start, stop) for track in self.audio(name).tracks], axis=1)

    def unshifted(self, name: str, start: int, stop: int) -> Floats:
        """A side as the test gave it. Only the difference is lined up."""
        if name == "difference" and self.against:
            return self.lined_up(
                name, start, max(start, min(stop, max(self.now.frames, self.audio(self.against).frames)))
            )
        start, stop = self._own_span(name, start, stop)
        stop = self.audio(name).frames if stop >= self._own_span(name, 0, self.frames)[1] else stop
        return np.stack([track.cut(start, stop).read() for track in self.audio(name).tracks], axis=1)

    def _own_span(self, name: str, start: int, stop: int) -> tuple[int, int]:
        ratio = self.rate(name) / self.rate()
        return round(start * ratio), max(round(stop * ratio), round(start * ratio) + 1)

    @cached_property
    def peaks(self) -> tuple[Array, Floats]:
        """Where the difference (or else processed) peaks in each cell, and how high. NaN counts as infinite."""
        cell, places, heights = -(-self.frames // OUTLINE_CELLS), [], []
        for start, stop in spans(self.frames, cell * max(1, BLOCK_SAMPLES // self.now.channels // cell)):
            sizes = np.zeros(-(-(stop - start) // cell) * cell)
            for channel in self.lined_up(self.names[-1], start, stop).T:
                np.maximum(sizes[: stop - start], np.abs(channel), out=sizes[: stop - start])
            cells = sizes.reshape(-1, cell)
            places.append(start + cell * np.arange(len(cells)) + cells.argmax(axis=1))
            heights.append(cells.max(axis=1))
        return np.concatenate(places), np.nan_to_num(np.concatenate(heights), nan=np.inf, posinf=np.inf)


def has_samples(audio: Audio | None) -> TypeGuard[Audio]:
    return audio is not None and audio.frames * audio.channels > 0


def is_golden(result: CheckResult) -> bool:
    return result.check.startswith("kudio_golden.")


def tail_of(lineup: Lineup, findings: Sequence[Finding]) -> Finding | None:
    """A finding of another length, placed on the tail that is lost or added."""
    if not (length := next((finding for finding in findings if finding.kind == "length"), None)):
        return None
    other = lineup.sides.get(lineup.against or "")
    wanted = other.audio.frames + other.delay if other else lineup.now.frames - length.value
    start, stop = sorted(min(max(frame, 0), lineup.frames) for frame in (lineup.now.frames, wanted))
    return replace(length, start=lineup.seconds(start), end=lineup.seconds(stop))


def faults(lineup: Lineup, findings: Sequence[Finding], timeline: Sequence[float]) -> list[int]:
    """The frames to listen at, the most telling first. There is always one."""
    placed = (*findings, tail_of(lineup, findings))
    found = [round(f.start * lineup.rate()) - lineup.origin for f in placed if f and f.start is not None]
    places, heights = lineup.peaks
    if not found and timeline and not lineup.against:
        found.append(round((int(np.argmax(timeline)) + 0.5) * lineup.frames / len(timeline)))
    if lineup.against:
        usual = np.sort(heights)[len(heights) // 2]
        highest = np.argsort(-heights, kind="stable")
        peaks = [int(places[cell]) for cell in highest if heights[cell] / TIMES_USUAL_PEAK > usual]
        found += peaks if len(peaks) <= MOST_PASSAGES else peaks[: len(found) + MOST_UNNAMED_PLACES]
    return [min(max(frame, 0), lineup.frames - 1) for frame in found] or [int(places[np.argmax(heights)])]


def passages(faults: Sequence[int], frames: int, most_frames: int, least_frames: int = 1) -> list[tuple[int, int]]:
    """The whole clip if it fits in `most_frames`, and else a part around each fault, in order of time.

    The last faults are left out if the parts would be shorter than `least_frames`.
    """
    if frames <= most_frames:
        return [(0, frames)]
    apart: list[int] = []
    for fault in faults:
        if all(abs(fault - other) > SAME_PLACE_SHARE * most_frames / len(faults) for other in apart):
            apart.append(fault)
    apart = apart[: min(max(most_frames // least_frames, 1), MOST_PASSAGES)]
    size, spans = max(most_frames // len(apart), 1), list[tuple[int, int]]()
    for fault in sorted(apart):
        start = max(min(fault - size // 3, frames - size), 0)
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, start + size))
    return spans
