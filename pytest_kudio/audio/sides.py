"""A check's two arguments, converted once."""

from __future__ import annotations

from dataclasses import dataclass

from .container import Audio, AudioLike
from .pair import Pair, as_audio, require_usable
from .resampling import resampled


@dataclass(frozen=True)
class Sides:
    """Like a `Pair`, but there may be no reference."""

    reference: Audio | None
    processed: Audio
    resampled_from: int | None = None  # the reference's own rate

    @classmethod
    def of(
        cls,
        reference: AudioLike | None,
        processed: AudioLike,
        sr: float | None,
        resample: bool = False,
        warn: bool = True,
    ) -> Sides:
        """`resample` brings the reference to the rate of processed, whose samples are never touched.

        `sr` is then the rate of a side that does not carry its own. `warn` is about one buffer on both sides.
        """
        if reference is None:
            return cls(None, as_audio(processed, sr, "processed"))
        if resample:
            reference, processed = (as_audio(side) for side in (reference, processed))
            reference, processed = (side if side.sr else as_audio(side, sr) for side in (reference, processed))
            if reference.sr and processed.sr and reference.sr != processed.sr:
                if sr not in (None, reference.sr):
                    as_audio(processed, sr, "processed")  # refuses a rate that is neither side's
                require_usable(reference, "the reference")
                return cls(resampled(reference, processed.sr), processed, reference.sr)
        pair = (Pair.of if warn else Pair.converted)(reference, processed, sr)
        return cls(pair.reference, pair.processed)

    @property
    def sr(self) -> int | None:
        return self.processed.sr

    @property
    def pair(self) -> Pair:
        assert self.reference is not None
        return Pair(self.reference, self.processed)


def needed_reference(reference: AudioLike | None) -> AudioLike:
    if reference is None:
        raise TypeError("this check needs a reference, and got None")
    return reference
