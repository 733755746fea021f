"""`Finding`, the one table of its kinds, and the one rule for their order. `finding_of` builds findings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Flag, auto
from typing import Any

from . import wording


@dataclass(frozen=True)
class Finding:
    """One cause of a difference.

    `channel` is None for mono and where all channels share the cause. `start` and `end` are seconds
    into the processed audio, for a local fault. `score_undone` is the score once this cause and
    those before it are undone, and `undone` puts that score in words where it differs from the last.
    """

    kind: str
    message: str
    channel: int | None = None
    start: float | None = None
    end: float | None = None
    value: Any = None
    score_undone: float | None = None
    undone: str = ""

    def __str__(self) -> str:
        return self.message

    def has(self, traits: Trait) -> bool:
        """Whether its kind has any of these traits."""
        return bool(KINDS[self.kind].traits & traits)

    def adding(self, evidence: str) -> Finding:
        return replace(self, message=f"{self.message}, {evidence}")

    def about(self, index: int | None) -> Finding:
        """Filed under a channel that its message names already."""
        return replace(self, channel=index)

    def on_channel(self, index: int, channels: int) -> Finding:
        """Made to speak of one channel among several."""
        if channels == 1:
            return self
        subject, rest = wording.channel(index, channels), self.message.removeprefix("processed ")
        return replace(self, channel=index, message=f"{subject}{':' * (rest == self.message)} {rest}")


class Trait(Flag):
    NONE = 0
    BUG = auto()  # No processor does it on purpose, so naming it is an accusation.
    BREAKS_PAIR = auto()  # One delay cannot line the pair up, whatever the test declares.
    TIMING = auto()  # A timing keyword can declare it.
    GLITCH = auto()  # It is a local fault, and every golden mode fails on a new one.
    SPREAD = auto()  # It has no one place, but a picture of the error along the clip says more.
    VAGUE = auto()  # It says that something differs, and not what.
    SETUP = auto()  # The test changed, and not the output.


@dataclass(frozen=True)
class Kind:
    next_step: str = ""
    traits: Trait = Trait.NONE
    outranks: str = ""  # These kinds follow from this one, and are left out beside it.


_BROKEN = Trait.BUG | Trait.BREAKS_PAIR
_GLITCH = Trait.BUG | Trait.GLITCH
_MOVED = "delay polarity length gain bands waveform different_recording"
_OTHER_SPEED = f"{_MOVED} pitch"  # Audio that plays at another speed has another pitch too.

# In order of precedence: a cause stands above what it may bring about.
KINDS = {
    "reference": Kind("look at how the input is made or loaded, such as a seed or a replaced file", Trait.SETUP),
    "metric": Kind("", Trait.SETUP),
    "unscorable": Kind(),
    "vanished": Kind("", Trait.SETUP),
    "new": Kind("", Trait.SETUP),
    "figure": Kind(),
    "fault": Kind("", Trait.BUG),
    "non_finite": Kind("look for a division by zero, log(0) or an unstable filter", _BROKEN),
    "encoding": Kind(
        "check the sample format, the byte order and the header where bytes become samples", _BROKEN, _OTHER_SPEED
    ),
    "channel_count": Kind("look for a mono default in a loader or an encoder", _BROKEN),
    "sample_rate": Kind(
        "check the rate that is passed along, and whether a resampler is skipped", _BROKEN, _OTHER_SPEED
    ),
    "drift": Kind("check the resampling ratio, and rounding of each block's length", _BROKEN, _OTHER_SPEED),
    "speaker": Kind("check which voice is loaded, and its pitch setting", outranks="tone gain bands filter"),
    "pace": Kind("check the stretch ratio, and the hop on both sides of the model", Trait.BREAKS_PAIR, _MOVED),
    "pitch": Kind(
        "check the tuning, the ratio of a pitch shifter, and the rate that an oscillator assumes",
        Trait.BREAKS_PAIR | Trait.SPREAD,
        "phase bands waveform different_recording",
    ),
    "cut_off": Kind("check the limit of length, the test for the end, and that the last chunk is flushed", Trait.BUG),
    "words": Kind("listen to it, and check how the text is normalised, split and turned into phonemes", Trait.BUG),
    "pause": Kind("check how sentences and chunks are joined, and what the text's punctuation becomes"),
    "splice": Kind("look for a dropped or repeated block, or a wrong read position", _BROKEN, _MOVED),
    "channel_swap": Kind("check the channel order where audio enters and leaves", _BROKEN, _MOVED),
    "channel_mix": Kind(
        "look for a downmix, state shared between channels, or reshape in place of transpose", _BROKEN, _MOVED
    ),
    "silence": Kind("check that every channel and block of the output is written", _BROKEN | Trait.GLITCH, _MOVED),
    "phase": Kind("look for a new seed or a rebuilt phase", Trait.BREAKS_PAIR | Trait.SPREAD | Trait.VAGUE, _MOVED),
    "different_recording": Kind("check that both sides come from the same file, and the same part of it", _BROKEN),
    "delay": Kind("look for look-ahead, STFT padding, a FIR's half length or codec priming", Trait.TIMING, "waveform"),
    "polarity": Kind("look for a swapped subtraction or a negative gain", Trait.TIMING | Trait.BUG, "waveform"),
    "length": Kind("check that the last block is flushed, and that padding is trimmed", Trait.TIMING),
    "clipping": Kind("leave headroom before a clamp or an integer conversion", _GLITCH),
    "block_edges": Kind("carry the filter state and the overlap from one block to the next", _GLITCH | Trait.SPREAD),
    "repeat": Kind("look for a buffer that is played again before it is refilled", _GLITCH),
    "dropout": Kind("look for a buffer underrun or a skipped block", _GLITCH),
    "click": Kind("look for uninitialised state, an unsmoothed parameter or an index off by one", _GLITCH),
    "modulation": Kind("divide an inverse STFT by its window's overlap sum, and check the hop", Trait.SPREAD),
    "aliasing": Kind("check the low-pass before a lower rate, and oversampling around a nonlinearity", Trait.SPREAD),
    "echo": Kind("check delay times, and look for a leak of the dry signal or uncompensated latency", Trait.SPREAD),
    "distortion": Kind("look for saturation, or too much level into a nonlinearity", Trait.SPREAD),
    "tone": Kind("look for aliasing, a limit cycle or a DC step in each frame", Trait.SPREAD, "bands waveform"),
    "filter": Kind(
        "check cutoffs against the sample rate, the resampler's passband and the dry/wet mix",
        Trait.SPREAD,
        "bands waveform",
    ),
    "quantisation": Kind("look for a conversion to fewer bits on the way", Trait.SPREAD),
    "noise": Kind("look for dither, lower precision, or noise that is no longer removed", Trait.SPREAD),
    "dc_offset": Kind(
        "look for unsigned samples read as signed, truncation, or a removed high-pass", outranks="waveform"
    ),
    "gain": Kind("check normalisation, the window's overlap sum, and integer/float scaling"),
    "bands": Kind("listen to the difference", Trait.VAGUE),
    "distance": Kind("listen to the difference", Trait.VAGUE),
    "sample": Kind("look for another order of arithmetic, another precision or another library version"),
    "waveform": Kind("listen to the difference", Trait.SPREAD | Trait.VAGUE),
    "unexplained": Kind("listen to the difference", Trait.SPREAD | Trait.VAGUE),
    "score": Kind(),
}
_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}


def rank(kind: str) -> int:
    """Lower for a cause than for anything that it may bring about."""
    return _RANKS[kind]


def by_precedence(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: rank(finding.kind))


def merged(by_channel: list[list[Finding]]) -> list[Finding]:
    """The findings of several channels as one list, in which what all of them share is said once."""
    said = set.intersection(*({finding.message for finding in found} for found in by_channel))
    own = [
        finding.on_channel(index, len(by_channel))
        for index, found in enumerate(by_channel)
        for finding in found
        if finding.message not in said
    ]
    return [*(finding for finding in by_channel[0] if finding.message in said), *own]


def causes_first(findings: Iterable[Finding], sizes: Mapping[str, float] | None = None) -> tuple[Finding, ...]:
    """In the table's order, without those that only follow from another one on their channel.

    `sizes` says how much some kinds explain. Those change places with each other, so that the largest comes first.
    """
    kept: list[Finding] = []
    for finding in by_precedence(findings):
        causes = (
            cause for cause in kept if None in (cause.channel, finding.channel) or cause.channel == finding.channel
        )
        if not any(finding.kind in KINDS[cause.kind].outranks.split() for cause in causes):
            kept.append(finding)
    size_of = sizes or {}
    sized = iter(sorted((own for own in kept if own.kind in size_of), key=lambda own: -size_of[own.kind]))
    return tuple(next(sized) if own.kind in size_of else own for own in kept)


def next_step(findings: Iterable[Finding]) -> tuple[str, ...]:
    """Where to look for the first of them."""
    steps = [KINDS[finding.kind].next_step for finding in findings][:1]
    return tuple(f"Next: {step}." for step in steps if step)
