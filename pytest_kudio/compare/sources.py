"""Pairing separated sources with their references, when they come in any order and perhaps late."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from ..alignment.delay import measure_alignment
from ..alignment.envelopes import VOCODER_FRAME_SECONDS
from ..audio.container import Audio, stacked
from ..audio.pair import DITHER_SHARE, Pair
from ..audio.resampling import delayed
from ..audio.track import PCM16_STEP, Track
from ..dsp.arrays import Floats
from ..dsp.frames import NOMINAL_RATE
from ..errors import AudioError
from ..metrics.separation import best_permutation, block
from .policy import Policy

DITHER_PEAK = 2 * PCM16_STEP  # sox and most editors dither the silence that they save in 16 bits.


def with_tracks(audio: Audio, tracks: Sequence[Track]) -> Audio:
    """Audio of these channels, with the rate and the clock of `audio`."""
    if tuple(tracks) == audio.tracks:
        return audio
    other = Audio(stacked(list(tracks)), audio.sr, time_axis=0)
    other.origin = audio.origin
    return other


def in_order(pair: Pair, policy: Policy) -> Pair:
    """Under `permute`, with each channel of processed in the place of the source that it holds."""
    if not policy.permute:
        return pair
    try:
        pair.usable()
    except AudioError:  # `compare` refuses it, and says why.
        return pair
    # An absent source gets the quietest channel, even if that holds the cleanest copy of another source.
    power = attrgetter("power")
    outputs, loudest = sorted(pair.processed.tracks, key=power), max(pair.reference.tracks, key=power)
    absent = {index: outputs.pop(0) for index, track in enumerate(pair.reference.tracks) if is_empty(track, loudest)}
    present = [track for index, track in enumerate(pair.reference.tracks) if index not in absent]
    if 1 < len(present) < min(pair.reference.frames, pair.processed.frames):
        sides = [present, outputs]
        if policy.match == "spectrum":  # Rebuilt sources do not share their waveforms, but they rise and fall alike.
            cell = round(VOCODER_FRAME_SECONDS * (pair.sr or NOMINAL_RATE))
            sides = [[Track(np.repeat(track.cell_energies(cell) ** 0.5, cell)) for track in side] for side in sides]
        references, estimates = ([with_tracks(pair.processed, [track]) for track in side] for side in sides)
        outputs = [outputs[index] for index in pairing([references, estimates, []], policy)[1]]
    tracks = [absent[index] if index in absent else outputs.pop(0) for index in range(pair.channels)]
    return replace(pair, processed=with_tracks(pair.processed, tracks))


def is_empty(track: Track, beside: Track) -> bool:
    """Whether it is silent, or holds only dither and is far quieter than `beside`."""
    return track.silent or (track.peak <= DITHER_PEAK and track.variance < DITHER_SHARE * beside.variance)


def pairing(sides: list[list[Audio]], policy: Policy) -> tuple[int, tuple[int, ...]]:
    """The delay to score at, and the permutation, which is found at the true delay even if that is not allowed."""
    first, second, _ = shared_blocks(sides, 0)
    channel = int(np.argmax((first**2).sum(axis=(0, 2))))
    mixture = Track(first[:, channel].sum(axis=0))
    loudest = Track(second[int(np.argmax((second[:, channel] ** 2).sum(axis=-1))), channel])
    likely = [round(policy.expecting(0).nearest(0))]
    if not (mixture.silent or loudest.silent):
        likely.append(measure_alignment(mixture, loudest, None, policy.expecting(0)).delay)
    possible = [delay for delay in dict.fromkeys(likely) if 2 * abs(delay) < len(loudest)] or [0]
    found = {delay: best_permutation(*shared_blocks(sides, delay)[:2]) for delay in possible}
    delay = max(found, key=lambda delay: found[delay][1])
    return round(policy.expecting(delay).nearest(delay)), found[delay][0]


def shared_blocks(sides: list[list[Audio]], delay: int, fraction: float = 0.0) -> list[Floats]:
    """The references, the estimates and the mixture, over what they share once the estimates' delay is undone."""
    if 0 < abs(fraction) < 1:
        sides = [side if at == 1 else [_later(audio, fraction) for audio in side] for at, side in enumerate(sides)]
    shifts = (0, delay, 0)
    start, stop = (
        max(-delay, 0),
        min(audio.frames - shift for side, shift in zip(sides, shifts, strict=True) for audio in side),
    )
    if stop - start <= len(sides[0]):
        raise AudioError("the references and the estimates share too few samples: check their lengths and delay=")
    return [block(side, start + shift, stop + shift) for side, shift in zip(sides, shifts, strict=True)]


def _later(audio: Audio, fraction: float) -> Audio:
    return with_tracks(audio, [Track(delayed(track.read(), fraction, len(track))) for track in audio.tracks])
