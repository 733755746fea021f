"""`assert_decay`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, needed_rate
from ..measure.decay import BandLike, Decay, band_edges, read_decays
from ..results import Plot
from ..verdict import Evidence, Verdict, conclude, judge_audio
from .limits import Limit, LimitLike, Miss, each_channel, hz_text, verdict_on
from .plots import missed_time, thinned_curve

__tracebackhide__ = True

DECAY_ADVICE = "Next: check the feedback gain and the damping, and that delay lengths follow the sample rate."
LONGEST_DECAY_SECONDS = 1000  # This is beyond any reverb and below any sample rate, so swapped arguments show.
PLOTTED_DB = 70
OPEN_END_TIMES = 1.5  # A limit with no upper end is drawn to this many times the longest time.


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
        return verdict_on(misses, scores, _plots(decays, limit, rate), note, Evidence(None, audio))

    conclude("assert_decay", judge_audio(impulse_response, sr, judge))


def _plots(decays: list[Decay], limit: Limit, sr: int) -> Iterator[Plot]:
    """Both axes count from the start of the fit, so each line reaches -60 dB at its decay time."""
    tails, lines, breaches = [], [], []
    latest = OPEN_END_TIMES * max(limit.low, *(decay.seconds for decay in decays))
    for channel, decay in each_channel(decays):
        tail_db = decay.curve_db[decay.first :] - decay.curve_db[decay.first]
        shown = np.flatnonzero(tail_db > -PLOTTED_DB)
        tails.append(thinned_curve(f"energy to come{channel.suffix}", shown / sr, tail_db[shown], role="context"))
        lines.append(thinned_curve(f"fitted slope{channel.suffix}", (0, decay.seconds), (0, -60)))
        if limit.excess(decay.seconds) > 0:
            breaches.append(missed_time(limit, decay.seconds, -60.0, channel.suffix, latest))
    plot = Plot("Decay time", "s from the start of the fit", "dB", (*tails, *lines), allowed=f"-60 dB in {limit}")
    yield from plot.marking(breaches)
