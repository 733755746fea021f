"""The part of a failure's audio that is worth hearing."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import wording
from ..audio.spectra import NOMINAL_RATE
from ..audio.track import Array
from ..results import CheckResult
from ..verdict import Evidence

REPORT_SECONDS = 5
REPORT_FRAMES = 240_000


@dataclass(frozen=True)
class Excerpt:
    """`signals` are float32 (frames, channels). `span` says which part they are, if not the whole."""

    signals: dict[str, Array]
    sr: int
    start: int
    span: str

    @classmethod
    def of(cls, result: CheckResult, evidence: Evidence, most_frames: int) -> Excerpt:
        reference, processed = evidence.reference, evidence.processed
        sides = (
            {"processed": processed}
            if reference is None or not reference.frames
            else {"reference": reference, "processed": processed}
        )
        sr, frames = processed.sr or NOMINAL_RATE, max(audio.frames for audio in sides.values())
        start = max(min(_fault(result, sr, frames) - most_frames // 3, frames - most_frames), 0)
        stop = min(start + most_frames, frames)
        with np.errstate(over="ignore", invalid="ignore"):
            signals = {
                name: np.stack([t.cut(start, stop).read() for t in audio.tracks], axis=1)
                for name, audio in sides.items()
            }
            if reference and reference.channels == processed.channels:
                late = [
                    t.read(start - evidence.delay, start - evidence.delay + len(signals["processed"]))
                    for t in reference.tracks
                ]
                signals["difference"] = signals["processed"] - np.stack(late, axis=1)
            signals = {name: samples.astype(np.float32) for name, samples in signals.items()}
        times = [wording.moment(at, processed.sr) for at in (start, stop, frames)]
        return cls(signals, sr, start, "" if stop - start == frames else "{} to {} of {}".format(*times))

    @classmethod
    def decode(cls, data: dict[str, Any]) -> Excerpt:
        signals = {
            name: np.frombuffer(base64.b64decode(text), "<f4").reshape(-1, data["channels"][name])
            for name, text in data["signals"].items()
        }
        return cls(signals, data["sr"], data["start"], data["span"])


def _fault(result: CheckResult, sr: int, frames: int) -> int:
    for finding in result.findings:
        if finding.start is not None:
            return round(finding.start * sr)
    if result.findings and result.findings[0].kind == "length":
        return frames
    return int(np.argmax(result.timeline)) * frames // len(result.timeline) if result.timeline else 0


def for_report(result: CheckResult, evidence: Evidence) -> dict[str, Any]:
    """As JSON, with the channel to draw. Of more than two channels, only that one is kept."""
    excerpt = Excerpt.of(result, evidence, min(REPORT_SECONDS * (evidence.processed.sr or NOMINAL_RATE), REPORT_FRAMES))
    errors = np.abs(np.nan_to_num(excerpt.signals.get("difference", excerpt.signals["processed"]), nan=1e9)).sum(
        axis=0, dtype=float
    )
    channel = next((f.channel for f in result.findings if f.channel is not None), int(np.argmax(errors)))
    signals = {
        name: x if x.shape[1] <= 2 else x[:, [min(channel, x.shape[1] - 1)]] for name, x in excerpt.signals.items()
    }
    return {
        "signals": {
            name: base64.b64encode(samples.astype("<f4").tobytes()).decode() for name, samples in signals.items()
        },
        "channels": {name: samples.shape[1] for name, samples in signals.items()},
        "sr": excerpt.sr,
        "start": excerpt.start,
        "span": excerpt.span,
        "channel": channel,
        "channel_name": wording.channel(channel, evidence.processed.channels, ""),
        "delay": evidence.delay,
        "has_rate": evidence.processed.sr is not None,
    }
