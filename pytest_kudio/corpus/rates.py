"""Methods that change the sample rate. A bare array has no rate, so it is taken to be at that of the input."""

from __future__ import annotations

import math
from dataclasses import replace

from ..audio.container import Audio
from ..audio.pair import Pair, as_audio
from ..compare.policy import Policy
from ..errors import AudioError
from ..finding_of import COMMON_RATES

RETURN_AUDIO = "A function that changes the rate must return kudio.Audio(samples, sr)."
LEAST_RATIO = 1.3  # Padding can make a clip as much longer as the step from 44.1 to 48 kHz does.


def with_rate(output: Audio, input_frames: int, sr: int) -> Audio:
    """A function's output. Without a reference, nothing else would show that a bare array is at another rate."""
    if output.sr:
        return output
    for other in COMMON_RATES:
        ratio = other / sr
        if max(ratio, 1 / ratio) > LEAST_RATIO and abs(output.frames - ratio * input_frames) < max(ratio, 1):
            raise AudioError(
                f"it returns {output.frames} samples for {input_frames} at {sr} Hz, as audio at {other} Hz would have. "
                f"A function that changes the rate must return kudio.Audio(samples, {other}), and one that means to "
                f"change the length must return kudio.Audio(samples, {sr})"
            )
    return as_audio(output, sr)


def require_one_rate(reference: Audio | None, output: Audio, policy: Policy) -> None:
    if reference is not None and output.sr not in (None, reference.sr) and not policy.resample:
        raise AudioError(
            f"the reference is at {reference.sr} Hz and the output at {output.sr} Hz. {RETURN_AUDIO} "
            "If the output is meant to be at another rate, pass resample=True"
        )


def allowing_rounding(policy: Policy, noisy: Audio | None, pair: Pair) -> Policy:
    """An input at another rate than the reference gives the length only to one of its own samples."""
    if noisy is None or not (noisy.sr and pair.sr) or noisy.sr == (pair.resampled_from or pair.sr):
        return policy
    is_exact = policy.length_tolerance is None and policy.match == "waveform"
    return replace(policy, length_tolerance=math.ceil(pair.sr / noisy.sr)) if is_exact else policy
