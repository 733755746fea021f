"""`assert_loudness`."""

from __future__ import annotations

from ..audio.container import Audio, AudioLike
from ..keywords import checked_number, checked_tolerance
from ..measure.level import true_peak
from ..measure.loudness import loudness
from ..verdict import Evidence, Verdict, conclude, failed, judge_audio, passed
from .limits import Limit

__tracebackhide__ = True


def assert_loudness(
    audio: AudioLike,
    lufs: float,
    sr: float | None = None,
    *,
    tolerance: float = 0.5,
    max_true_peak: float | None = None,
) -> None:
    """BS.1770 integrated loudness is `lufs` ± `tolerance`, and the true peak at most `max_true_peak` dBTP."""
    if not -70 < checked_number(lufs, "lufs") < 10:
        raise ValueError(f"lufs is a loudness such as -23, not {lufs!r}: the target comes first, and then sr")
    target = Limit.of(lufs, "lufs", "LUFS", checked_tolerance(tolerance, "tolerance"))
    ceiling = None if max_true_peak is None else Limit(high=checked_number(max_true_peak, "max_true_peak"), unit="dBTP")

    def judge(audio: Audio) -> Verdict:
        measured, misses, notes = loudness(audio), [], []
        scores = [target.score("loudness", "loudness", [measured])]
        gain_db = lufs - measured if target.excess(measured) > 0 else 0.0
        if gain_db:
            distance = f"{abs(gain_db):.2f} LU {'below' if gain_db > 0 else 'above'}"
            misses.append(f"loudness is {measured:.2f} LUFS, {distance} the required {lufs:g}")
            notes.append(f"A gain of {gain_db:+.2f} dB would meet the target.")
        if ceiling:
            peak = true_peak(audio)
            scores.append(ceiling.score("true_peak", "true peak", [peak]))
            if ceiling.excess(peak) > 0:
                misses.append(f"the true peak is {peak:.2f} dBTP, {ceiling.breach(peak)}")
            if (excess_db := peak + gain_db - ceiling.high) > 0:
                notes.append(f"At the target loudness, a true-peak limiter has to take off {excess_db:.2f} dB.")
        if misses:
            return failed(", and ".join(misses), Evidence(None, audio), notes=tuple(notes), scores=tuple(scores))
        return passed(f"loudness is {measured:.2f} LUFS", tuple(scores))

    conclude("assert_loudness", judge_audio(audio, sr, judge))
