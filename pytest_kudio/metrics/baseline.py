"""The noisy input as a baseline. A late or wrong one scores so badly that anything would improve on it."""

from __future__ import annotations

from ..alignment.lineup import LineUp, Timing, line_up
from ..audio.container import Audio
from ..audio.pair import Pair
from ..errors import AudioError
from .measurement import measure_tracks
from .registry import BUILTIN

NOTABLE_DB = 0.5


def line_up_baseline(reference: Audio, noisy: Audio, timing: Timing) -> LineUp:
    """Of the declared timing, only the length tolerance is about the input too."""
    try:
        lined = line_up(Pair(reference, noisy), Timing(length_tolerance=timing.length_tolerance))
        for finding in lined.findings:
            if finding.kind not in ("delay", "polarity") or _gains_by_lining_up(lined):
                raise AudioError(f"{finding}, so it is no baseline: pass the input as it lies against the reference")
    except AudioError as error:
        raise AudioError(str(error).replace("processed", "noisy")) from None
    return lined


def _gains_by_lining_up(lined: LineUp) -> bool:
    """Under heavy noise or reverberation the timing is a guess, and counts only if it costs the score."""
    given, best = (measure_tracks(BUILTIN["snr"], tracks, lined.pair) for tracks in (lined.tracks(), lined.corrected()))
    return any(best.values[index] - value > NOTABLE_DB for index, value in given.measured().items())
