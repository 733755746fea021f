"""`assert_length`."""

from __future__ import annotations

from .. import finding_of, wording
from ..audio.container import AudioLike
from ..audio.pair import as_audio, require_usable
from ..errors import AudioError
from ..keywords import checked_number, checked_tolerance
from ..verdict import Evidence, Verdict, conclude, judged, passed
from .limits import Miss, verdict_on

__tracebackhide__ = True


def assert_length(reference: AudioLike, processed: AudioLike, ratio: float = 1, *, tolerance: float = 0) -> None:
    """`processed` has `ratio` times as many samples as the reference, rounded either way, ± `tolerance` samples."""
    ratio = checked_number(ratio, "ratio")
    if ratio <= 0:
        raise ValueError(f"ratio is the output's length over the input's, such as 0.5, not {ratio!r}")
    slack = int(checked_tolerance(tolerance, "tolerance"))  # Half a sample allows no whole one.

    def judge() -> Verdict:
        given, got = as_audio(reference), as_audio(processed)
        require_usable(given, "the reference")
        require_usable(got, "processed")
        if all(track.silent for track in got.tracks) and not all(track.silent for track in given.tracks):
            raise AudioError("processed is silent: check that the output is written")
        wanted = round(ratio * given.frames, 6)
        if abs(got.frames - wanted) < slack + 1:
            return passed(f"the length is {wording.count(got.frames, 'sample')}")
        miss = length_miss(given.frames, got.frames, wanted, got.sr)
        return verdict_on([miss], [], [], evidence=Evidence(None, got))

    conclude("assert_length", judged(judge))


def length_miss(given: int, got: int, wanted: float, sr: int | None) -> Miss:
    message = (
        f"{wording.samples_and_time(abs(got - wanted), sr)} too {'long' if got > wanted else 'short'}: "
        f"{got / given:.6g} times the input's length"
    )
    text = f"the output has {got} samples for an input of {given}, and should have {round(wanted, 2):.12g}"
    return Miss(text, finding_of.missed_limit("length", message, round(got - wanted)))
