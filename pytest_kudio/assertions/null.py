"""Assertions on the samples themselves: a null test, and silence."""

from __future__ import annotations

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike
from ..audio.pair import Pair, side
from ..audio.track import amplitude_db, spans
from ..compare.failures import judge_pair
from ..diagnosis.explain import diagnose
from ..findings import next_step
from ..keywords import checked_number
from ..metrics.registry import BUILTIN
from ..verdict import Evidence, Verdict, conclude, failed, judge_audio, passed

__tracebackhide__ = True

FLOAT_ATOL = 1e-5


def assert_audio_close(
    expected: AudioLike,
    actual: AudioLike,
    sr: float | None = None,
    *,
    atol: float | None = None,
    rtol: float = 0,
) -> None:
    """Every sample is within `atol + rtol * |expected|`. Silence is allowed.

    `atol` defaults to one step where either side is integer PCM, and else to 1e-5.
    """
    check_tolerances(atol, rtol)

    def judge(pair: Pair) -> Verdict:
        if pair.usable().reference.frames != pair.processed.frames:
            return mismatch(
                f"the audio has {pair.processed.frames} samples, and {pair.reference.frames} were expected",
                pair,
            )
        difference = describe_difference(pair, atol, rtol)
        return mismatch(difference, pair) if difference else passed("every sample is within the tolerance")

    conclude("assert_audio_close", judge_pair(expected, actual, sr, judge))


def check_tolerances(atol: float | None, rtol: float) -> None:
    if min(checked_number(atol or 0, "atol"), checked_number(rtol, "rtol")) < 0:
        raise ValueError(f"atol and rtol must be 0 or more, not {atol!r} and {rtol!r}")


def describe_difference(pair: Pair, atol: float | None, rtol: float) -> str | None:
    """How many samples of a pair of one shape differ, by how much, and from where."""
    if atol is None:
        atol = max(
            (audio.pcm_step for audio in (pair.reference, pair.processed) if audio.pcm_step),
            default=FLOAT_ATOL,
        )
    count, largest, firsts = 0, 0.0, []
    for index, (expected, actual) in enumerate(zip(pair.reference.tracks, pair.processed.tracks, strict=True)):
        for start, stop in spans(len(expected)):
            wanted = expected.read(start, stop)
            error = np.abs(actual.read(start, stop) - wanted)
            if len(bad := np.flatnonzero(error > atol + rtol * np.abs(wanted))):
                count, largest = count + len(bad), max(largest, float(error[bad].max()))
                firsts.append((start + int(bad[0]), index))
    if not count:
        return None
    first, index = min(firsts)
    when = f" ({wording.moment(first, pair.sr)})" if pair.sr else ""
    return (
        f"{count} of {pair.reference.frames * pair.channels} samples differ, by up to {largest:.3g} "
        f"(atol={atol:.3g}); the first is sample {first}{when}{wording.on_channel(index, pair.channels)}"
    )


def mismatch(headline: str, pair: Pair) -> Verdict:
    """A failure with the full diagnosis, for a pair that should have been equal."""
    explanation = diagnose(pair, BUILTIN["snr"])
    notes = (*explanation.remainder_note(), *next_step(explanation.findings))
    if not explanation.findings:
        notes = ("The difference is about as small as 16-bit rounding. If that is harmless here, raise the tolerance.",)
    evidence = Evidence(pair.reference, pair.processed, explanation.delay)
    return failed(headline, evidence, explanation.findings, notes, explanation=explanation)


def assert_silent(audio: AudioLike, sr: float | None = None, *, below_db: float = -90) -> None:
    """The peak stays under `below_db` dBFS."""
    if checked_number(below_db, "below_db") > 0:
        raise ValueError(f"below_db is a level under full scale, such as -90, not {below_db:g}")

    def judge(audio: Audio) -> Verdict:
        index = max(range(audio.channels), key=lambda i: audio.tracks[i].peak)
        track, limit = audio.tracks[index], 10 ** (below_db / 20)
        if track.peak < limit:
            return passed(f"the peak stays under {below_db:g} dBFS")
        loud = [
            start + int(at)
            for start, stop in spans(len(track))
            if len(over := np.flatnonzero(np.abs(track.read(start, stop)) >= limit))
            for at in over[[0, -1]]
        ]
        headline = (
            f"{side('the audio', index, audio.channels)} is not silent: "
            f"it peaks at {amplitude_db(track.peak):.1f} dBFS, above the allowed {below_db:g}"
        )
        note = (
            f"It has {'a constant offset' if track.silent else 'sound'} from {wording.moment(loud[0], audio.sr)} "
            f"to {wording.moment(loud[-1] + 1, audio.sr)}. If that is intended, trim it or raise below_db."
        )
        return failed(headline, Evidence(None, audio), notes=(note,))

    conclude("assert_silent", judge_audio(audio, sr, judge))
