"""`assert_decay`."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, needed_rate
from ..measure.decay import BandLike, Decay, band_edges, read_decays
from ..results import Curve, Plot
from ..verdict import Evidence, Verdict, conclude, judge_audio
from .limits import Limit, LimitLike, Miss, each_channel, hz_text, verdict_on

__tracebackhide__ = True

DECAY_ADVICE = "Next: check the feedback gain and the damping, and that delay lengths follow the sample rate."
LONGEST_DECAY_SECONDS = 1000  # This is beyond any reverb and below any sample rate, so swapped arguments show.
PLOTTED_DB = 70


def assert_decay(
    impulse_response: AudioLike, seconds: LimitLike, sr: float | None = None, *, band: BandLike | None = None
) -> None:
    """Every channel falls by 60 dB in `seconds`: a number ± 10%, or `(low, high)` with None for open.

    `band` is an octave's centre in Hz, or `(low, high)`.
    """
    limit = Limit.of_time(seconds, "seconds", "s")
    if limit.low > LONGEST_DECAY_SECONDS:
        raise ValueError(f"seconds is a decay time such as 1.5, not {seconds!r}: it comes before sr")

    def judge(audio: Audio) -> Verdict:
        rate = needed_rate(audio.sr, "assert_decay")
        decays, edges = read_decays(audio, rate, band), band_edges(band, rate)
        figure = f"the decay time from {hz_text(edges[0])} to {hz_text(edges[1])}" if edges else "the decay time"
        misses = [
            Miss(channel.outside(figure, decay.seconds, limit, ".3f"), advice=DECAY_ADVICE)
            for channel, decay in each_channel(decays)
            if limit.excess(decay.seconds) > 0
        ]
        worst = max(decays, key=lambda decay: limit.excess(decay.seconds))
        first, last = (
            f"{worst.curve_db[at]:.0f} dB at {wording.moment(audio.origin + worst.start + at, rate)}"
            for at in (worst.first, worst.last)
        )
        note = f"It is the slope from {first} to {last}. The direct sound and the rest of the tail were left out."
        scores = [limit.score("decay_time", figure, [decay.seconds for decay in decays])]
        return verdict_on(misses, scores, _plots(decays, worst, limit, audio.origin, rate), note, Evidence(None, audio))

    conclude("assert_decay", judge_audio(impulse_response, sr, judge))


def _plots(decays: list[Decay], worst: Decay, limit: Limit, origin: int, sr: int) -> Iterator[Plot]:
    curves, breaches = [], []
    for channel, decay in each_channel(decays):
        seconds, shown = (origin + decay.start + np.arange(len(decay.curve_db))) / sr, decay.curve_db > -PLOTTED_DB
        curves.append(channel.curve("energy to come", seconds[shown], decay.curve_db[shown]))
        if limit.excess(decay.seconds) > 0:
            end = decay.last
            breaches.append((float(seconds[end]), float(decay.curve_db[end]), f"{decay.seconds:.3g} s{channel.on}"))
    # The allowed slopes are drawn from where the fit starts, and the curve has to end between them.
    start, top_db = (origin + worst.start + worst.first) / sr, float(worst.curve_db[worst.first])
    end_db = float(worst.curve_db[worst.last])
    earliest, latest = (start + max(time, 0) * (top_db - end_db) / 60 for time in (limit.low, limit.high))
    for label, time in (("fastest allowed", earliest), ("slowest allowed", latest)):
        if start < time < math.inf:
            curves.append(Curve(label, (start, time), (top_db, end_db)))
    box = Limit(end_db - 1, end_db + 1, "dB").over(earliest, latest if latest < math.inf else 2 * earliest - start)
    yield Plot("Decay curve", "s", "dB", tuple(curves), (box,), tuple(breaches))
