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
from ..measure.figures import floored_db
from ..results import Plot
from ..verdict import Evidence, Verdict, conclude, judged, passed
from .limits import PLOTTED_POINTS, Lane, Miss, verdict_on

__tracebackhide__ = True

ROUNDING_STEPS = 2  # dither moves a sample by up to one and a half
QUIET_SHARE = 0.01  # of the peak: the most that counts as rounding where neither side has been rounded
SCALE_SHARE = 2.0**-15  # of each sample: full scale is 32767 to some and 32768 to others
FLOAT_SHARES = {"float16": 2.0**-10, "bfloat16": 2.0**-7}  # one step of each
ADVICE = (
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
        pair = Pair.of(before, after, sr, warn=False)  # one buffer on both sides needs no warning, since it fails
        require_usable(pair.reference, "the reference")
        require_usable(pair.processed, "processed")
        loudest = (max(side.tracks, key=lambda track: track.variance) for side in (pair.reference, pair.processed))
        if silence := describe_silence(*loudest):
            raise AudioError(f"processed is {silence}: check that the output is written, or use assert_silent")
        counts = pair.reference.channels, pair.processed.channels
        if min(counts) > 1 and counts[0] != counts[1]:
            return passed(f"{counts[0]} channels became {counts[1]}")
        lanes = [Lane(index, max(counts)) for index in range(max(counts))]
        changes = [_change(pair, lane) for lane in lanes]
        if changed := [lane for lane, (_, change) in zip(lanes, changes, strict=True) if change.max() > 1]:
            return passed(f"the audio differs{wording.listed([lane.on for lane in changed])}")
        share = max(change.max() for _, change in changes)
        how = f"its largest change is {share:.0%} of what rounding may do" if share else "every sample is the same"
        miss = Miss(f"processed does not differ from the reference: {how}", advice=ADVICE)
        return verdict_on([miss], [], _plots(pair, lanes, changes), evidence=Evidence(pair.reference, pair.processed))

    conclude("assert_differs", judged(judge))


def _change(pair: Pair, lane: Lane) -> tuple[Floats, Floats]:
    """Places along the clip, and the largest change after each as a share of what rounding explains."""
    before, after = (side.tracks[lane.index % side.channels] for side in (pair.reference, pair.processed))
    (step, share), (other_step, other_share) = _precision(pair.reference, before), _precision(pair.processed, after)
    step, share = max(step, other_step), max(share, other_share)
    allowed = ROUNDING_STEPS * step or min(
        ROUNDING_STEPS * PCM16_STEP, QUIET_SHARE * max(before.peak, after.peak, 1e-9)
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


def _plots(pair: Pair, lanes: list[Lane], changes: list[tuple[Floats, Floats]]) -> Iterator[Plot]:
    curves = tuple(
        lane.curve("largest change", (pair.origin + places) / (pair.sr or 1), floored_db(sizes**2))
        for lane, (places, sizes) in zip(lanes, changes, strict=True)
    )
    size, place = max((y, x) for curve in curves for x, y in zip(curve.x, curve.y, strict=True))
    limit = (curves[0].x[0], curves[0].x[-1], 0.0, None)
    x_label = "s" if pair.sr else "samples"
    yield Plot("Change along the clip", x_label, "dB over rounding", curves, (limit,), ((place, size, "the largest"),))
