"""`assert_audio_close`: the null test."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import Pair, needed_reference
from ..diagnosis.explain import diagnose
from ..diagnosis.failures import judge_pair
from ..dsp.arrays import spans
from ..findings import next_step
from ..keywords import checked_flag, checked_tolerance
from ..metrics.registry import BUILTIN
from ..verdict import Evidence, Verdict, conclude, explained, failed, passed

__tracebackhide__ = True

FLOAT_ATOL = 1e-5


@dataclass(frozen=True)
class SampleTolerance:
    """How far a sample may be off, as the test states it."""

    atol: float | None
    rtol: float
    steps: float | None

    def __post_init__(self) -> None:
        for name, value in (("atol", self.atol), ("rtol", self.rtol), ("steps", self.steps)):
            if value is not None:
                checked_tolerance(value, name)
        if self.atol is not None and self.steps is not None:
            raise ValueError("atol and steps state the same limit: pass one of them")
        if self.rtol >= 1:
            raise ValueError(f"rtol={self.rtol:g} would let silence pass: it is a share of each sample, such as 1e-3")

    def absolute(self, pair: Pair, float_default: float = FLOAT_ATOL) -> float:
        """The absolute part, in full scales."""
        step = max(audio.pcm_step or 0.0 for audio in (pair.reference, pair.processed))
        if self.steps is not None and not step:
            raise ValueError("steps= counts the steps of integer PCM, and neither side is that: pass atol=")
        atol = self.atol if self.steps is None else float(self.steps) * step
        if atol is None:
            return step or float_default
        if atol >= max(pair.reference.narrowest_full_scale, *(track.peak for track in pair.reference.tracks)):
            stated = f"atol={atol:g}" if self.steps is None else f"steps={self.steps:g}"
            raise ValueError(
                f"{stated} covers the audio's whole range, so anything would pass: "
                "atol is a share of full scale, such as 1e-4, and steps= counts integer steps, such as 2"
            )
        return atol


def assert_audio_close(
    expected: AudioLike,
    actual: AudioLike,
    sr: float | None = None,
    *,
    atol: float | None = None,
    rtol: float = 0,
    steps: float | None = None,
    strict: bool = False,
) -> None:
    """Every sample is within `atol + rtol * |expected|`. Silence is allowed, and so are two empty outputs.

    `atol` is a share of full scale, and `steps` states it in steps of integer PCM. It defaults to one step where
    either side is integer PCM, and else to 1e-5. With `strict`, the sample type and the layout must be the same too.
    """
    tolerance, strict = SampleTolerance(atol, rtol, steps), checked_flag(strict, "strict")

    def judge(pair: Pair) -> Verdict:
        wanted, got = (f"{side.sample_type} of shape {side.given_shape}" for side in (pair.reference, pair.processed))
        if strict and got != wanted:
            return failed(f"the audio is {got}, and {wanted} was expected (strict=True)", None)
        if pair.reference.frames == pair.processed.frames == 0:
            return passed("both are empty")
        if pair.usable().reference.frames != pair.processed.frames:
            return mismatch(
                f"the audio has {pair.processed.frames} samples, and {pair.reference.frames} were expected",
                pair,
            )
        difference = describe_difference(pair, tolerance.absolute(pair), rtol)
        return mismatch(difference, pair) if difference else passed("every sample is within the tolerance")

    conclude("assert_audio_close", judge_pair(needed_reference(expected), actual, sr, judge))


def describe_difference(pair: Pair, atol: float, rtol: float) -> str | None:
    """How many samples of a pair of one shape differ, by how much, and from where."""
    count, largest, firsts = 0, 0.0, []
    for index, (expected, actual) in enumerate(zip(pair.reference.tracks, pair.processed.tracks, strict=True)):
        for start, stop in spans(len(expected)):
            wanted = expected.read(start, stop)
            error = np.abs(actual.read(start, stop) - wanted)
            if len(bad := np.flatnonzero(error > atol + rtol * np.abs(wanted))):
                count, largest = count + len(bad), max(largest, float(error[bad].max()))
                firsts.append((pair.origin + start + int(bad[0]), index))
    if not count:
        return None
    first, index = min(firsts)
    when = f" ({wording.moment(first, pair.sr)})" if pair.sr else ""
    step = pair.reference.pcm_step if pair.reference.pcm_step == pair.processed.pcm_step else None
    in_steps = f", or {wording.count(largest / step, 'step')}" if step else ""
    return (
        f"{count} of {pair.reference.frames * pair.channels} samples differ, by up to {largest:.3g} "
        f"(atol={atol:.3g}){in_steps}; the first is sample {first}{when}{wording.on_channel(index, pair.channels)}"
    )


def mismatch(headline: str, pair: Pair) -> Verdict:
    """A failure with the full diagnosis, for a pair that should have been equal."""
    return explained(failed(headline, Evidence(pair.reference, pair.processed)), lambda: _diagnosed(headline, pair))


def _diagnosed(headline: str, pair: Pair) -> Verdict:
    explanation = diagnose(pair, BUILTIN["snr"])
    notes = (*explanation.remainder_note(), *next_step(explanation.findings))
    if not explanation.findings:
        notes = ("The difference is about as small as 16-bit rounding. If that is harmless here, raise the tolerance.",)
    evidence = Evidence(pair.reference, pair.processed, explanation.delay)
    return failed(headline, evidence, explanation.findings, notes, explanation=explanation)
