"""A silent reference stands for a clip of noise or echo alone. It is scored by how far the output lies under that."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..audio.container import Audio
from ..audio.pair import Pair
from ..audio.track import Track
from ..compare.comparison import Comparison, usable
from ..compare.sources import DITHER_PEAK, is_empty, with_tracks
from ..metrics.energy import SUPPRESSION
from ..metrics.measurement import Measurement
from ..metrics.record import Channel


def compare_with_input(pair: Pair, noisy: Audio | None, compare: Callable[[Pair], Comparison]) -> Comparison:
    """`compare`, and the suppression of each channel that should be silent. `noisy` has the channels of the pair."""
    if pair.given_reference is None:
        return compare(pair)
    inputs = (pair.reference if noisy is None else noisy).tracks
    if not (silent := _silent_channels(pair.reference, inputs)):
        return compare(pair)
    pair = replace(usable(pair), given_reference=_muted(pair.reference, silent))
    # What is left of an absent source has nothing to line up with, and must not keep the others from their scores.
    others = pair if len(silent) == pair.channels else replace(pair, processed=_muted(pair.processed, silent))
    values = tuple(
        SUPPRESSION.measure(Channel(inputs[index], output, pair.sr)) if index in silent else math.nan
        for index, output in enumerate(pair.processed.tracks)
    )
    return replace(compare(others), pair=pair, measurements=(Measurement(SUPPRESSION, values, ()),))


def _silent_channels(reference: Audio, inputs: tuple[Track, ...]) -> list[int]:
    """A channel that is empty in the input too is merely unused, unless all of them are."""
    if all(track.silent for track in reference.tracks):
        return list(range(reference.channels))
    return [
        index
        for index, (wanted, given) in enumerate(zip(reference.tracks, inputs, strict=True))
        if given.peak > DITHER_PEAK and not given.silent and is_empty(wanted, given)
    ]


def _muted(audio: Audio, channels: list[int]) -> Audio:
    silence = Track(np.zeros(audio.frames))
    return with_tracks(audio, [silence if index in channels else own for index, own in enumerate(audio.tracks)])
