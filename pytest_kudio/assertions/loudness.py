"""`assert_loudness`."""

from __future__ import annotations

from ..audio.container import Audio, AudioLike
from ..keywords import checked_number
from ..measure.loudness import loudness, true_peak
from ..results import Score
from ..verdict import Evidence, Verdict, conclude, failed, judge_audio, passed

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
    if checked_number(tolerance, "tolerance") < 0:
        raise ValueError(f"tolerance must be 0 or more LU, not {tolerance!r}")
    ceiling = None if max_true_peak is None else checked_number(max_true_peak, "max_true_peak")

    def judge(audio: Audio) -> Verdict:
        measured, misses, notes = loudness(audio), [], []
        scores = [
            Score("loudness", "loudness", "LUFS", (measured,), f"{lufs:g} LUFS, within {tolerance:g}", direction="")
        ]
        gain_db = lufs - measured if abs(measured - lufs) > tolerance else 0.0
        if gain_db:
            distance = f"{abs(gain_db):.2f} LU {'below' if gain_db > 0 else 'above'}"
            misses.append(f"loudness is {measured:.2f} LUFS, {distance} the required {lufs:g}")
            notes.append(f"A gain of {gain_db:+.2f} dB would meet the target.")
        if ceiling is not None:
            peak = true_peak(audio)
            scores.append(
                Score("true_peak", "true peak", "dBTP", (peak,), f"at most {ceiling:g} dBTP", direction="lower")
            )
            if peak > ceiling:
                misses.append(f"the true peak is {peak:.2f} dBTP, above the allowed {ceiling:g}")
            if (excess_db := peak + gain_db - ceiling) > 0:
                notes.append(f"At the target loudness, a true-peak limiter has to take off {excess_db:.2f} dB.")
        if misses:
            return failed(", and ".join(misses), Evidence(None, audio), notes=tuple(notes), scores=tuple(scores))
        return passed(f"loudness is {measured:.2f} LUFS", tuple(scores))

    conclude("assert_loudness", judge_audio(audio, sr, judge))
