"""`match="content"`: the same sound at its own pace.

Time warping makes any two sentences somewhat alike. What it cannot do for the wrong one is to make every stretch alike
at an even pace, so the path is judged stretch by stretch, from the reference's side and then from processed's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..audio.track import Track, shared_part
from ..dsp.arrays import Array, Floats, moving_mean, runs
from ..dsp.bands import across_bands
from .delay import Alignment
from .envelopes import PADDING_SHARE, RIPPLE, SOUNDING_SHARE, BandEnvelopes, loudness, products
from .identity import Mismatch
from .path import warp
from .phase import Expected
from .spectrum import LOST_SECONDS, has_sound, match_spectrum
from .time_map.model import TimeMap

STRIDE = 2  # A step of the path spans this many envelope frames.
FORMANT_BANDS = 5  # A mean over this many bands hides a voice's harmonics, which differ from take to take.
SLOPE_WEIGHT = 3.0  # This makes the formants' movement count about as much as their place.
PARTIALS_WEIGHT = 0.6  # This is enough to follow a melody, and too little to follow a voice's pitch over its words.
FLAT_FEATURES = 0.5  # A frame whose squared features sum to less than this has no direction to speak of.
SPOKEN_SHARE = 0.01  # What has under this share of the mean power is a pause, which may have any length.
WORD_SECONDS = 0.3  # The path is judged in stretches with this much sound, which is about two syllables.
WARPED_LIKENESS = 0.45  # Warping makes long unrelated clips this much alike.
CHANCE_LIKENESS = 0.15  # Chance adds this much to that in a clip of one second.
KEPT_LIKENESS = 0.55  # A stretch with under this share of the good stretches' likeness holds other audio.
EARLY_END = 0.8  # A sound that is over at this share of processed's length leaves room for a lost part.
SQUEEZED_PACE, SQUEEZED_LIKENESS = 0.5, 0.75  # A stretch under both shares of the usual time and likeness is missing.


@dataclass(frozen=True)
class Warped:
    """A pair along its warping path. Where it is the same sound, processed lasts `ratio` times as long."""

    rows: Array  # These frames of the reference belong to the frames of processed in `columns`.
    columns: Array
    likeness: float
    ratio: float
    mismatch: Mismatch | TimeMap | None


@dataclass(frozen=True)
class _WarpedSide:
    """One side's sounding frames, and what the path makes of each."""

    frames: Array
    partners: Array  # These are the other side's frames.
    shares: Floats  # Each frame gets this many of the other side's frames.
    sums: Floats  # Its axes are formants or partials, the product or either side's square, and the frame.


def match_content(
    reference: Track, processed: Track, sr: int | None, expected: Expected
) -> tuple[Alignment, Mismatch | TimeMap | None]:
    """Line up one channel by time warping. The alignment has no delay to judge or to undo."""
    if not has_sound(reference, processed):
        return match_spectrum(reference, processed, sr, expected)
    envelopes = BandEnvelopes.of(reference, processed, sr)
    warped = warp_envelopes(envelopes)
    likeness, mismatch = warped.likeness, warped.mismatch
    if mismatch:
        # A reverb or noise can spoil the path. At one fixed delay, far less likeness proves the match.
        rigid, wrong = match_spectrum(reference, processed, sr, expected)
        lost = len(reference) - len(shared_part(reference, processed, rigid.delay)[0])
        added = _sound_outside(envelopes, rigid.delay, len(reference))
        if not wrong and max(lost, added) < min(LOST_SECONDS * envelopes.rate, len(reference) / 4):
            likeness, mismatch = rigid.correlation, None
    elif warped.ratio < EARLY_END * len(processed) / len(reference):
        # Any part of a steady sound is the whole of it at a faster pace, so silence in its place has to be looked for.
        _, wrong = match_spectrum(reference, processed, sr, expected)
        mismatch = wrong if isinstance(wrong, Mismatch) and wrong.silent else None
    return Alignment(0, 0.0, likeness, False, True, float(max(len(reference), len(processed))), sr), mismatch


def _sound_outside(envelopes: BandEnvelopes, delay: int, length: int) -> int:
    """The samples of processed before and after the reference's time that are louder than a reverb's tail."""
    loud = loudness(envelopes.processed) > 1
    first, last = (max(sample + envelopes.lead, 0) // envelopes.hop for sample in (delay, delay + length))
    return int(loud[:first].sum() + loud[last:].sum()) * envelopes.hop


def warp_envelopes(envelopes: BandEnvelopes) -> Warped:
    sides = envelopes.reference, envelopes.processed
    steps = [_without_silence(bands) for bands in sides]
    powers = [loudness(bands)[kept] for bands, kept in zip(sides, steps, strict=True)]
    formants = [_formants(*side) for side in zip(envelopes.levels, steps, powers, strict=True)]
    partials = [_directions(values[:, kept]) for values, kept in zip(envelopes.partials, steps, strict=True)]
    path = warp(*(np.hstack([f.T, PARTIALS_WEIGHT * p.T]) for f, p in zip(formants, partials, strict=True)))
    pairs = [(a[:, path.rows], b[:, path.columns]) for a, b in (formants, partials)]
    sums = np.array([[products(a, b), products(a, a) + RIPPLE, products(b, b) + RIPPLE] for a, b in pairs])
    rows, columns = steps[0][path.rows], steps[1][path.columns]
    ours = _side(rows, columns, sums, _over(powers[0], SPOKEN_SHARE))
    theirs = _side(columns, rows, sums, _over(powers[1], SOUNDING_SHARE))
    likeness = float(np.clip(_likeness(ours.sums.sum(axis=2, keepdims=True)).max(), 0, 1))
    width = max(min(envelopes.frames(WORD_SECONDS) // STRIDE, len(ours.frames) // 3), 1)
    ratio = max(float(np.median(moving_mean(ours.shares, 2 * width))), 1e-3)
    chance = WARPED_LIKENESS + CHANCE_LIKENESS * min(envelopes.frames(1) / STRIDE / len(ours.frames), 4) ** 0.5
    good = np.quantile(_likeness(moving_mean(ours.sums, 2 * width)).max(axis=0), 0.75)

    mismatch = _fault(envelopes, ours, width, ratio, -1)
    mismatch = mismatch or _fault(envelopes, theirs, round(width * max(ratio, 1)), 1 / ratio, 1)
    if (mismatch or likeness < chance) and good < (1 + chance) / 2:
        mismatch = Mismatch(0, envelopes.sample(len(envelopes.loudness)), likeness, whole=True)
    # Where no lost part bends the path, a line through it measures the pace more finely.
    slope = np.cov(ours.frames, ours.partners, bias=True)[0] + 1e-9
    return Warped(rows, columns, likeness, ratio if mismatch else float(slope[1] / slope[0]), mismatch)


def _fault(
    envelopes: BandEnvelopes, side: _WarpedSide, width: int, ratio: float, sign: int
) -> Mismatch | TimeMap | None:
    """The worst stretch of one side. With `sign` -1 it is the reference's, and processed may lack it; with 1, added."""
    formants, partials = _likeness(moving_mean(side.sums, width))
    either, usual = np.maximum(formants, partials), np.quantile(formants, 0.75)
    squeezed = moving_mean(side.shares, width) < SQUEEZED_PACE * ratio
    lacking = squeezed & (formants < SQUEEZED_LIKENESS * usual) & (usual > WARPED_LIKENESS)
    wrong = lacking | (either < KEPT_LIKENESS * np.quantile(either, 0.75))
    # At the ends the mean is over fewer frames, and a clipped breath or fade would fill it.
    wrong[: width // 2] = wrong[len(wrong) - width // 2 :] = False
    if not (stretches := runs(wrong, bridge=width)):
        return None
    start, stop = max(stretches, key=lambda run: run[1] - run[0])
    first, last = max(start - width // 2, 0), min(stop + width // 2, len(wrong)) - 1
    # The other side lacks frames by the clock, or by the sound alone if it has silence in their place.
    by_clock = side.frames[last] - side.frames[first] - (side.partners[last] - side.partners[first]) / ratio
    missing = round(max(float(by_clock), STRIDE * float(np.sum(1 - side.shares[first:last] / ratio))) * envelopes.hop)
    in_reference, in_processed = (side.frames, side.partners) if sign < 0 else (side.partners, side.frames)
    if missing > 0 and squeezed[start:stop].mean() > 0.5:
        return replace(TimeMap.stepped([0, sign * missing], [envelopes.sample(in_processed[first])]), is_rough=True)
    places = envelopes.sample(in_reference[first]), envelopes.sample(in_reference[last])
    return Mismatch(*places, max(float(np.median(either[start:stop])), 0))


def _without_silence(bands: Array) -> Array:
    """The frames to warp. Silence may be of any length, and may have no counterpart on the other side."""
    return STRIDE * np.flatnonzero(moving_mean(_over(bands.sum(axis=0)[::STRIDE], PADDING_SHARE), 3))


def _over(power: Floats, share: float) -> Array:
    return power >= min(share, power.max())


def _formants(levels: Array, frames: Array, power: Floats) -> Floats:
    """The spectrum's outline against its mean, with half of its overall level, and how it moves."""
    outline = moving_mean(across_bands(levels, FORMANT_BANDS)[min(2, len(levels) - 1) :: 3], 3)[:, frames]
    outline = outline - outline.mean(axis=1, keepdims=True, where=_over(power, SPOKEN_SHARE))
    slopes = moving_mean(np.diff(outline, axis=1, prepend=outline[:, :1]), 4)
    return _directions(np.vstack([outline - outline.mean(axis=0) / 2, SLOPE_WEIGHT * slopes]))


def _directions(features: Array) -> Floats:
    return features / np.sqrt(products(features, features) + FLAT_FEATURES)


def _likeness(sums: Floats) -> Floats:
    return sums[:, 0] / np.sqrt(sums[:, 1] * sums[:, 2])


def _side(own: Array, other: Array, sums: Floats, sounding: Array) -> _WarpedSide:
    starts = np.flatnonzero(np.diff(own, prepend=-1))
    shares = np.add.reduceat(1 / np.bincount(other)[other], starts)
    means = np.add.reduceat(sums, starts, axis=2) / np.diff(starts, append=len(own))
    return _WarpedSide(own[starts][sounding], other[starts][sounding], shares[sounding], means[..., sounding])
