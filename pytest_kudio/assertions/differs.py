"""`assert_differs`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike
from ..audio.pair import Pair, as_audio, describe_silence, require_usable
from ..audio.rounding import grid_of
from ..audio.track import PCM16_STEP, Track
from ..dsp.arrays import Floats, spans
from ..errors import AudioError
from ..measure.figures import FLOOR_DB, floored_db
from ..results import Plot
from ..verdict import Evidence, Verdict, conclude, judged, passed
from .limits import Limit, Miss, NamedChannel, each_channel, verdict_on
from .plots import PLOTTED_POINTS, thinned_curve

__tracebackhide__ = True

ROUNDING_STEPS = 2  # Dither moves a sample by up to one and a half steps.
ROUNDING_PEAK_SHARE = 0.01  # Where neither side has been rounded, no more than this share of the peak is rounding.
SCALE_SHARE = 2.0**-15  # A sample may be off by this share, as full scale is 32767 to some and 32768 to others.
FLOAT_SHARES = {"float16": 2.0**-10, "bfloat16": 2.0**-7}  # Each is one step of its type, as a share of the sample.
BYPASS_ADVICE = (
    "Next: check that the processor is not bypassed, that its settings arrive, and that it got a copy of its input."
)


def assert_differs(reference: AudioLike, processed: AudioLike, sr: float | None = None) -> None:
    """Some sample of some channel has changed by more than rounding to 16 bits explains, and the output has sound.

    Silence that is added to the end or cut from it is no change, and neither is copying one channel to several.
    """

    def judge() -> Verdict:
        before, after = as_audio(reference, sr, "the reference"), as_audio(processed, sr, "processed")
        if before.sr and after.sr and before.sr != after.sr:
            raise AudioError(f"the reference is at {before.sr} Hz and processed at {after.sr} Hz: resample one of them")
        pair = Pair.of(before, after, sr, warn=False)  # One buffer on both sides fails, so it needs no warning.
        require_usable(pair.reference, "the reference")
        require_usable(pair.processed, "processed")
        loudest = (max(side.tracks, key=lambda track: track.variance) for side in (pair.reference, pair.processed))
        if silence := describe_silence(*loudest):
            raise AudioError(f"processed is {silence}: check that the output is written, or use assert_silent")
        counts = pair.reference.channels, pair.processed.channels
        if min(counts) > 1 and counts[0] != counts[1]:
            return passed(f"{counts[0]} channels became {counts[1]}")
        changes = each_channel([_change(pair, index) for index in range(max(counts))])
        if changed := [channel.on for channel, (_, sizes) in changes if sizes.max() > 1]:
            return passed(f"the audio differs{wording.listed(changed)}")
        share = max(sizes.max() for _, (_, sizes) in changes)
        how = f"its largest change is {share:.0%} of what rounding may do" if share else "every sample is the same"
        miss = Miss(f"processed does not differ from the reference: {how}", advice=BYPASS_ADVICE)
        return verdict_on([miss], [], _plots(pair, changes), evidence=Evidence(pair.reference, pair.processed))

    conclude("assert_differs", judged(judge))


def _change(pair: Pair, index: int) -> tuple[Floats, Floats]:
    """Places along the clip, and the largest change after each as a share of what rounding explains."""
    before, after = (side.tracks[index % side.channels] for side in (pair.reference, pair.processed))
    (step, share), (other_step, other_share) = _precision(pair.reference, before), _precision(pair.processed, after)
    step, share = max(step, other_step), max(share, other_share)
    allowed = ROUNDING_STEPS * step or min(
        ROUNDING_STEPS * PCM16_STEP, ROUNDING_PEAK_SHARE * max(before.peak, after.peak, 1e-9)
    )
    length, changes = max(len(before), len(after)), []
    for start, stop in spans(length, -(-length // PLOTTED_POINTS)):
        was = before.read(start, stop)
        changes.append((start, np.max(np.abs(after.read(start, stop) - was) / (allowed + share * np.abs(was)))))
    places, sizes = np.array(changes).T
    return places, sizes


def _precision(audio: Audio, track: Track) -> tuple[float, float]:
    """The step that its samples have been rounded to, or 0, and their rounding as a share of each."""
    grid = grid_of(track)
    step = audio.pcm_step if audio.sample_type == "uint8" else PCM16_STEP if grid == "pcm16" else None
    return step or 0.0, FLOAT_SHARES.get(audio.sample_type, FLOAT_SHARES.get(grid, SCALE_SHARE))


def _plots(pair: Pair, changes: list[tuple[NamedChannel, tuple[Floats, Floats]]]) -> Iterator[Plot]:
    curves = tuple(
        thinned_curve(f"largest change{channel.suffix}", (pair.origin + places) / (pair.sr or 1), floored_db(sizes**2))
        for channel, (places, sizes) in changes
    )
    size, place = max((y, x) for own in curves for x, y in zip(own.x, own.y, strict=True))
    label = "at most {}" if size > FLOOR_DB else "no change at all"
    breach = Limit(0, unit="dB").missed_at(place, size, (curves[0].x[0], curves[0].x[-1]), label)
    x_label, allowed = "s" if pair.sr else "samples", "over 0 dB at some place"
    yield from Plot("Change along the clip", x_label, "dB over rounding", curves, allowed=allowed).marking([breach])
