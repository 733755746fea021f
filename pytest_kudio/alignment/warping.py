"""`match="content"`: the same sound at its own pace.

Time warping makes any two sentences somewhat alike. What it cannot do for the wrong one is to make every stretch alike
at an even pace, so the path is judged stretch by stretch, from the reference's side and then from processed's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..audio.track import Track, shared_part
from ..dsp.arrays import Array, Floats, moving_mean, runs
from ..dsp.bands import across_bands
from .delay import Alignment
from .envelopes import LOUD_SHARE, RIPPLE, SILENT_SHARE, Envelopes, loudness, products
from .identity import Mismatch
from .parts import Spliced
from .path import warp
from .phase import Expected
from .spectrum import LOST_SECONDS, has_sound, match_spectrum

STRIDE = 2  # envelope frames in a step of the path
FORMANT_BANDS = 5  # a mean over this many hides a voice's harmonics, which differ from take to take
SLOPE_WEIGHT = 3.0  # makes the formants' movement count about as much as their place
PARTIALS_WEIGHT = 0.6  # enough to follow a melody, and too little to follow a voice's pitch instead of its words
FLAT = 0.5  # in a frame's squared features: a frame with less has no direction to speak of
SOUND_SHARE = 0.01  # of the mean power: what is quieter is a pause, which may have any length
STRETCH_SECONDS = 0.3  # of sound: about two syllables
LEAST_LIKENESS = 0.45  # warping gives long unrelated clips this much
CHANCE_LIKENESS = 0.15  # what chance adds to that in a clip of one second
KEPT_SHARE = 0.55  # of the good stretches' likeness: a stretch with less holds other audio
EARLY_END = 0.8  # of processed's length: a sound that is over by then leaves room for a lost part
SQUEEZED_PACE = 0.5  # of the usual pace: a stretch that gets less time than this, and
SQUEEZED_SHARE = 0.75  # has less than this share of the likeness, is not there


@dataclass(frozen=True)
class Warped:
    """A pair along its warping path. Where it is the same sound, processed lasts `ratio` times as long."""

    rows: Array  # the reference's frames, and
    columns: Array  # processed's
    likeness: float
    ratio: float
    mismatch: Mismatch | None


@dataclass(frozen=True)
class _Side:
    """One side's sounding frames, and what the path makes of each."""

    frames: Array
    partners: Array  # the other side's frame
    shares: Floats  # how many of the other side's frames it gets
    sums: Floats  # (formants or partials, product or either side's square, frame)


def match_content(
    reference: Track, processed: Track, sr: int | None, expected: Expected
) -> tuple[Alignment, Mismatch | None]:
    """Line up one channel by time warping. The alignment has no delay to judge or to undo."""
    if not has_sound(reference, processed):
        return match_spectrum(reference, processed, sr, expected)
    envelopes = Envelopes.of(reference, processed, sr)
    warped = warp_envelopes(envelopes)
    likeness, mismatch = warped.likeness, warped.mismatch
    if mismatch:
        # Without the freedom to warp, far less likeness is proof: under a reverb, say, or noise.
        rigid, wrong = match_spectrum(reference, processed, sr, expected)
        lost = len(reference) - len(shared_part(reference, processed, rigid.delay)[0])
        added = _sound_outside(envelopes, rigid.delay, len(reference))
        if not wrong and max(lost, added) < min(LOST_SECONDS * envelopes.rate, len(reference) / 4):
            likeness, mismatch = rigid.correlation, None
    elif warped.ratio < EARLY_END * len(processed) / len(reference):
        # Any part of a steady sound is the whole of it at a faster pace, so silence in its place has to be looked for.
        _, wrong = match_spectrum(reference, processed, sr, expected)
        mismatch = wrong if wrong and wrong.silent else None
    return Alignment(0, 0.0, likeness, False, True, float(max(len(reference), len(processed))), sr), mismatch


def _sound_outside(envelopes: Envelopes, delay: int, length: int) -> int:
    """The samples of processed before and after the reference's time that are louder than a reverb's tail."""
    loud = loudness(envelopes.processed) > 1
    first, last = (max(sample + envelopes.lead, 0) // envelopes.hop for sample in (delay, delay + length))
    return int(loud[:first].sum() + loud[last:].sum()) * envelopes.hop


def warp_envelopes(envelopes: Envelopes) -> Warped:
    sides = envelopes.reference, envelopes.processed
    steps = [_without_silence(bands) for bands in sides]
    powers = [loudness(bands)[kept] for bands, kept in zip(sides, steps, strict=True)]
    formants = [_formants(*side) for side in zip(envelopes.levels, steps, powers, strict=True)]
    partials = [_directions(values[:, kept]) for values, kept in zip(envelopes.partials, steps, strict=True)]
    path = warp(*(np.hstack([f.T, PARTIALS_WEIGHT * p.T]) for f, p in zip(formants, partials, strict=True)))
    pairs = [(a[:, path.rows], b[:, path.columns]) for a, b in (formants, partials)]
    sums = np.array([[products(a, b), products(a, a) + RIPPLE, products(b, b) + RIPPLE] for a, b in pairs])
    rows, columns = steps[0][path.rows], steps[1][path.columns]
    ours = _side(rows, columns, sums, _over(powers[0], SOUND_SHARE))
    theirs = _side(columns, rows, sums, _over(powers[1], LOUD_SHARE))
    likeness = float(np.clip(_likeness(ours.sums.sum(axis=2, keepdims=True)).max(), 0, 1))
    width = max(min(envelopes.frames(STRETCH_SECONDS) // STRIDE, len(ours.frames) // 3), 1)
    ratio = max(float(np.median(moving_mean(ours.shares, 2 * width))), 1e-3)
    chance = LEAST_LIKENESS + CHANCE_LIKENESS * min(envelopes.frames(1) / STRIDE / len(ours.frames), 4) ** 0.5
    good = np.quantile(_likeness(moving_mean(ours.sums, 2 * width)).max(axis=0), 0.75)

    mismatch = _lacking(envelopes, ours, width, ratio) or _added(envelopes, theirs, width, ratio)
    if (mismatch or likeness < chance) and good < (1 + chance) / 2:
        mismatch = Mismatch(0, envelopes.sample(len(envelopes.loudness)), likeness, whole=True)
    # A line through the path is the finer measure, now that no lost part bends it.
    slope = np.cov(ours.frames, ours.partners, bias=True)[0] + 1e-9
    return Warped(rows, columns, likeness, ratio if mismatch else float(slope[1] / slope[0]), mismatch)


def _lacking(envelopes: Envelopes, ours: _Side, width: int, ratio: float) -> Mismatch | None:
    if not (fault := _worst_stretch(ours, width, ratio)):
        return None
    first, last, spare, score = fault
    start, stop, at = map(envelopes.sample, (ours.frames[first], ours.frames[last], ours.partners[first]))
    jump = -round(spare * envelopes.hop)
    return Spliced(start, stop, score, at=at, jump=jump) if jump else Mismatch(start, stop, score)


def _added(envelopes: Envelopes, theirs: _Side, width: int, ratio: float) -> Mismatch | None:
    if not (fault := _worst_stretch(theirs, round(width * max(ratio, 1)), 1 / ratio)):
        return None
    first, last, spare, score = fault
    start, stop, at = map(envelopes.sample, (theirs.partners[first], theirs.partners[last], theirs.frames[first]))
    jump = round(spare * envelopes.hop)
    return Spliced(start, stop, score, at=at, jump=jump) if jump else Mismatch(start, stop, score)


def _without_silence(bands: Array) -> Array:
    """The frames to warp. Silence may be of any length, and may have no counterpart on the other side."""
    return STRIDE * np.flatnonzero(moving_mean(_over(bands.sum(axis=0)[::STRIDE], SILENT_SHARE), 3))


def _over(power: Floats, share: float) -> Array:
    return power >= min(share, power.max())


def _formants(levels: Array, frames: Array, power: Floats) -> Floats:
    """The spectrum's outline against its mean, with half of its overall level, and how it moves."""
    outline = moving_mean(across_bands(levels, FORMANT_BANDS)[min(2, len(levels) - 1) :: 3], 3)[:, frames]
    outline = outline - outline.mean(axis=1, keepdims=True, where=_over(power, SOUND_SHARE))
    slopes = moving_mean(np.diff(outline, axis=1, prepend=outline[:, :1]), 4)
    return _directions(np.vstack([outline - outline.mean(axis=0) / 2, SLOPE_WEIGHT * slopes]))


def _directions(features: Array) -> Floats:
    return features / np.sqrt(products(features, features) + FLAT)


def _likeness(sums: Floats) -> Floats:
    return sums[:, 0] / np.sqrt(sums[:, 1] * sums[:, 2])


def _side(own: Array, other: Array, sums: Floats, sounding: Array) -> _Side:
    starts = np.flatnonzero(np.diff(own, prepend=-1))
    shares = np.add.reduceat(1 / np.bincount(other)[other], starts)
    means = np.add.reduceat(sums, starts, axis=2) / np.diff(starts, append=len(own))
    return _Side(own[starts][sounding], other[starts][sounding], shares[sounding], means[..., sounding])


def _worst_stretch(side: _Side, width: int, ratio: float) -> tuple[int, int, float, float] | None:
    """Its first and last place among the sounding frames, how many frames the other side lacks, and its likeness."""
    formants, partials = _likeness(moving_mean(side.sums, width))
    either = np.maximum(formants, partials)
    squeezed = moving_mean(side.shares, width) < SQUEEZED_PACE * ratio
    usual = np.quantile(formants, 0.75)
    lacking = squeezed & (formants < SQUEEZED_SHARE * usual) & (usual > LEAST_LIKENESS)
    wrong = lacking | (either < KEPT_SHARE * np.quantile(either, 0.75))
    # At the ends the mean is over fewer frames, and a clipped breath or fade would fill it.
    wrong[: width // 2] = wrong[len(wrong) - width // 2 :] = False
    if not (stretches := runs(wrong, bridge=width)):
        return None
    start, stop = max(stretches, key=lambda run: run[1] - run[0])
    first, last = max(start - width // 2, 0), min(stop + width // 2, len(wrong)) - 1
    # By the clock, or by its sound alone where the other side has silence in its place.
    by_clock = side.frames[last] - side.frames[first] - (side.partners[last] - side.partners[first]) / ratio
    spare = max(float(by_clock), STRIDE * float(np.sum(1 - side.shares[first:last] / ratio)), 0.0)
    return (
        first,
        last,
        spare if squeezed[start:stop].mean() > 0.5 else 0.0,
        max(float(np.median(either[start:stop])), 0),
    )
