"""Findings and failures as about ten lines of text."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ..results import CheckResult, Finding

MOST_FINDINGS = 6
BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-:=+*#"

# Where each kind of fault usually comes from.
NEXT_STEPS = {
    "delay": "look for look-ahead, STFT padding, a FIR's half length or codec priming",
    "polarity": "look for a swapped subtraction or a negative gain",
    "length": "check that the last block is flushed, and that padding is trimmed",
    "gain": "check normalisation, the window's overlap sum, and integer/float scaling",
    "dc_offset": "look for unsigned samples read as signed, truncation, or a removed high-pass",
    "silence": "check that every channel and block of the output is written",
    "non_finite": "look for a division by zero, log(0) or an unstable filter",
    "clipping": "leave headroom before a clamp or an integer conversion",
    "click": "look for uninitialised state, an unsmoothed parameter or an index off by one",
    "dropout": "look for a buffer underrun or a skipped block",
    "block_edges": "carry the filter state and the overlap from one block to the next",
    "splice": "look for a dropped or repeated block, or a wrong read position",
    "drift": "check the resampling ratio, and rounding of each block's length",
    "sample_rate": "check the rate that is passed along, and whether a resampler is skipped",
    "channel_swap": "check the channel order where audio enters and leaves",
    "channel_mix": "look for a downmix, state shared between channels, or reshape in place of transpose",
    "channel_count": "look for a mono default in a loader or an encoder",
    "filter": "check cutoffs against the sample rate, the resampler's passband and the dry/wet mix",
    "noise": "look for dither, lower precision, or noise that is no longer removed",
    "tone": "look for aliasing, a limit cycle or a DC step in each frame",
    "quantisation": "look for a conversion to fewer bits on the way",
    "different_recording": "check that both sides come from the same file, and the same part of it",
    "unexplained": "listen to the difference",
}


def next_step(findings: Sequence[Finding]) -> tuple[str, ...]:
    return tuple(f"Next: {NEXT_STEPS[f.kind]}." for f in findings[:1] if f.kind in NEXT_STEPS)


def failure_text(result: CheckResult) -> str:
    return text(result.headline, result.findings, result.timeline, result.timeline_end, result.notes)


def text(headline: str, findings: Sequence[Finding], timeline: Sequence[float], end: str, notes: Sequence[str]) -> str:
    rows = [(f.kind, f.message + (f" (undone: {f.undone})" if f.undone else "")) for f in findings[:MOST_FINDINGS]]
    if rest := findings[MOST_FINDINGS:]:
        rows.append(("more", f"{len(rest)} not shown: {', '.join(dict.fromkeys(f.kind for f in rest))}"))
    if timeline:
        bars = _bars()
        picture = "".join(bars[min(int(level * len(bars)), len(bars) - 1)] for level in timeline)
        rows.append(("error", f"0 |{picture}| {end}"))
    width = max((len(label) for label, _ in rows), default=0)
    lines = [f"{label:{width}}  {message}" for label, message in rows]
    return "\n  ".join([headline, *lines, *notes])


def _bars() -> str:
    # The real stream, because pytest's capture always claims UTF-8.
    encoding = getattr(sys.__stdout__, "encoding", None) or "ascii"
    return BARS if len(BARS.encode(encoding, "ignore")) >= len(BARS) else ASCII_BARS
