"""`align`: the part that two signals share."""

from __future__ import annotations

import warnings

from .. import finding_of
from ..alignment.delay import refuse_past_bound
from ..alignment.identity import MIN_CORRELATION, checked_share
from ..audio.container import AudioLike
from ..audio.pair import Pair
from ..audio.track import shared_part
from ..dsp.arrays import Floats
from ..errors import AlignmentError, PolarityWarning
from .policy import Policy
from .timing import align_channels

MIN_OVERLAP = 0.5  # With less of the longer signal in common, a part of the take is lost.


def align(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    max_seconds: float | None = None,
    min_correlation: float = MIN_CORRELATION,
    min_overlap: float = MIN_OVERLAP,
) -> tuple[Floats, Floats]:
    """Trim both signals to what they share, at the loudest channel's delay. Polarity is left as it is.

    Refuses a pair that is not one recording, or that shares less than `min_overlap` of the longer
    signal. Zero turns either check off.
    """
    checked_share(min_correlation, "min_correlation")
    checked_share(min_overlap, "min_overlap")
    pair = Pair.of(reference, processed, sr)
    alignments, others = align_channels(pair, Policy(None, max_seconds=max_seconds, min_correlation=min_correlation))
    leader = next(iter(alignments.values()))
    if others:
        raise AlignmentError(f"{others[0]}: check the pair, or lower min_correlation")
    refuse_past_bound(leader, max_seconds)
    shared = len(shared_part(pair.reference.tracks[0], pair.processed.tracks[0], leader.delay)[0])
    overlap = shared / max(pair.reference.frames, pair.processed.frames)
    if overlap < min_overlap:
        raise AlignmentError(
            f"the two overlap for only {overlap:.0%} of the longer one (the reference has {pair.reference.frames} "
            f"samples and processed {pair.processed.frames}): check for a lost part, or lower min_overlap"
        )
    if flipped := sorted(index for index, found in alignments.items() if found.inverted):
        message = f"{finding_of.polarity(flipped, pair.channels)}, and align leaves it so"
        warnings.warn(message, PolarityWarning, stacklevel=2)
    return leader.apply(pair.reference, pair.processed)
