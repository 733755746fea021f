"""One pass over a lined-up pair that says, segment by segment, whether the reference is there and at which lag.

Filters, gains and masks leave the phase between the two sides the same all through the clip. So each frequency of a
segment casts its phase as a vote, and the votes are held against those of the other segments. Their inverse transform
is a whitened cross-correlation without the filter, whose height is known in standard deviations of chance.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary, ref

import numpy as np

from ..audio.track import Track, shared_part
from ..dsp.arrays import TINY_FLOAT32, Array, Floats, moving_mean, spans, squared, weighted_median
from ..dsp.correlation import signed_lags
from ..dsp.frames import NOMINAL_RATE, frames_of, hann, power_of_two
from ..dsp.peaks import parabolic_peak
from .phase import RIVAL_HEIGHT, CrossSpectra

SURVEY_FRAME_SECONDS = 0.064  # This resolves the harmonics of a low voice.
SEGMENT_SECONDS = 0.25  # About eight frames are enough to be sure of speech in as much noise.
FEWEST_SURVEY_FRAMES, FEWEST_SEGMENTS = 12, 6  # A short clip gets shorter ones, as each is held against the others.
CHAPTER_SEGMENTS = 32  # This many segments are compared with each other, so that memory does not grow with the clip.
BATCH_SAMPLES = 1 << 15  # This many samples are transformed at once, so that they stay in the processor's cache.
LEAKAGE = 1e-9  # Under this share of a segment's strongest bin lies the window's leakage, which any two takes share.
CHANCE_VARIANCE = 1.5  # A vote's real part has half of its variance, and three neighbouring bins vote alike.
HUM_PROMINENCE = 10.0  # A line of hum has this many times the power of its neighbours in every segment.
HUM_STEADINESS = 0.7  # Hum never falls under this share of its mean power, as a played note does.
HUM_ONLY = 0.003  # With less than this share of the power beside the lines, they are the signal and no hum.
BACKGROUND_SWING = 4.0  # Steady noise stays within 6 dB of its quietest segment.
FOREGROUND_SHARE = 0.15  # With less than this share of the power above the background, the background is the signal.
AUDIBLE_SHARE = 0.003  # What is 25 dB under the loud sound is a pause, which a gate may empty.
PROMINENT_SHARE = 0.1  # What comes within 10 dB of the loud sound is no pause, no tail and no residue.
SURE_SIGMAS = 6.0  # Chance stays under this at the best of all lags, in all the segments of an hour.
RIVAL_SIGMAS = 3.0  # A lag whose agreement lies within this of the best may be the true one.
SAME_LAG = 0.2  # Segments whose lags differ by fewer samples do not blur each other.
NEAR_LAG = 8  # A lag that is more samples off has to win clearly, or each period of a tone would do.
ERROR_RISE = 30.0  # Noise, codecs and compressors never raise a segment's error this many times over the usual one.


@dataclass(frozen=True)
class Segments:
    """One value for each segment. Powers are relative to their own side's, and leave out hum."""

    start: Array
    stop: Array
    wanted: Floats  # This is the reference's power.
    foreground: Floats  # This is its part above the background, weighted by what the processor lets through.
    heard: Floats  # This is the power of processed.
    correlation: Floats  # It allows for the filter that the other segments show.
    presence: Floats  # This is the agreement at the surveyed delay, in standard deviations of chance.
    lag: Floats  # The segment agrees best with the others this many samples later.
    peak: Floats  # This is the agreement there.
    lag_doubt: Floats  # The true lag may lie this many samples from `lag`.

    @cached_property
    def error(self) -> Floats:
        return self.heard * (1 - self.correlation**2)

    @property
    def keeps_phase(self) -> bool:
        """Whether the reference's own waveform is surely there under most of the sound, whatever was added to it."""
        return weighted_median(self.presence, self.wanted) >= SURE_SIGMAS

    @cached_property
    def sound(self) -> Array:
        background = (
            BACKGROUND_SWING * np.sort(self.wanted)[len(self.wanted) // 10] / (self.wanted.max() + TINY_FLOAT32)
        )
        share = min(max(background, AUDIBLE_SHARE), PROMINENT_SHARE)  # Real noise has a foreground of its own.
        return self.foreground > share * weighted_median(self.foreground, self.foreground)


@dataclass(frozen=True)
class Survey:
    segments: Segments
    response: CrossSpectra


_latest: WeakKeyDictionary[Track, tuple[tuple[object, ...], Survey]] = WeakKeyDictionary()


def survey(reference: Track, processed: Track, sr: int | None, delay: int) -> Survey:
    """Survey the shared part, which must have sound. Several checks of one pair need it, so the last one is kept."""
    key = ref(reference), sr, delay
    if processed not in _latest or _latest[processed][0] != key:
        _latest[processed] = key, _survey(*shared_part(reference, processed, delay), sr or NOMINAL_RATE)
    return _latest[processed][1]


def _survey(x: Track, y: Track, sr: int) -> Survey:
    size = max(min(power_of_two(SURVEY_FRAME_SECONDS * sr), power_of_two(len(x) / FEWEST_SURVEY_FRAMES)), 4)
    count = max(round(len(x) / (SEGMENT_SECONDS * sr)), FEWEST_SEGMENTS)
    each = max(round(len(x) / count / (size / 2)), 1)
    starts = np.linspace(0, max(len(x) - size, 0), count * each).round().astype(int).reshape(count, each)
    parts, total, earlier = [], np.zeros((3, size // 2 + 1), complex), np.zeros(size // 2 + 1, np.complex64)
    for chapter in np.array_split(starts, -(-count // CHAPTER_SEGMENTS)):
        batches = [
            _spectra(x, y, chapter[a:b], size) for a, b in spans(len(chapter), BATCH_SAMPLES // (each * size) + 1)
        ]
        xx, yy, xy, chance = map(np.concatenate, zip(*batches, strict=True))
        total += [xy.sum(axis=0), xx.sum(axis=0), yy.sum(axis=0)]
        kept = _without_hum(xx)
        visible = (xx > LEAKAGE * xx.max(axis=1, keepdims=True)) & (yy > LEAKAGE * yy.max(axis=1, keepdims=True))
        votes = xy * (np.abs(xy) * (kept & visible) / (chance + TINY_FLOAT32))  # Frames that agree cast a longer vote.
        agreement, earlier = _agreement(votes, earlier)
        parts.append([*_levels(xx * kept, yy * kept, xy * kept), *agreement])
    edges = np.linspace(0, len(x), count + 1).astype(int)
    segments = Segments(edges[:-1], edges[1:], *np.concatenate(parts, axis=1, dtype=float))
    return Survey(segments, CrossSpectra(total[0], total[1].real, total[2].real))


def _spectra(x: Track, y: Track, starts: Array, size: int) -> list[Array]:
    """For each row of frames and each bin: both powers, the cross-spectrum, and the power that this has by chance."""
    places = tuple(map(tuple, starts.tolist()))
    (a, xx), (b, yy) = x.derived(_side_spectra, places, size), _side_spectra(y, places, size)
    return [values.sum(axis=1) for values in (xx, yy, b * a.conj(), xx * yy)]


def _side_spectra(track: Track, starts: tuple[tuple[int, ...], ...], size: int) -> tuple[Array, Array]:
    """The spectra of the frames at unit variance, and their powers."""
    first, stop = starts[0][0], starts[-1][-1] + size
    samples = np.empty(stop - first, np.float32)
    np.multiply(track.read(first, stop) - track.mean, track.variance**-0.5, out=samples, casting="same_kind")
    frames = frames_of(samples, size, 1)[np.array(starts) - first]
    frames *= hann(size).astype(np.float32) ** 2
    spectra = np.fft.rfft(frames, norm="ortho")
    return spectra, np.abs(spectra) ** 2


def _without_hum(power: Array) -> Array:
    """The bins to judge by: two takes that share a hum are still two takes."""
    steady = power.min(axis=0) + TINY_FLOAT32
    lines = (steady > HUM_PROMINENCE * np.exp(moving_mean(np.log(steady), 33))) & (
        steady > HUM_STEADINESS * power.mean(axis=0)
    )
    kept = np.convolve(lines, np.ones(5))[2:-2] == 0
    return kept if power.sum(axis=0) @ kept > HUM_ONLY * power.sum() else np.ones_like(kept)


def _levels(xx: Array, yy: Array, xy: Array) -> list[Array]:
    wanted, heard = xx.sum(axis=1), yy.sum(axis=1)
    # A segment's filter comes from the other segments, so it cannot fit unrelated audio.
    response = _of_others(xy) / np.maximum(_of_others(xx), LEAKAGE * xx.max() + TINY_FLOAT32)
    plain = np.abs(xy.real.sum(axis=1)) / (np.sqrt(wanted) * np.sqrt(heard) + TINY_FLOAT32)
    filtered = (xy * response.conj()).real.sum(axis=1) / (
        np.sqrt((squared(response) * xx).sum(axis=1) * heard) + TINY_FLOAT32
    )
    above = np.maximum(xx - BACKGROUND_SWING * moving_mean(xx, 9).min(axis=0), 0)
    passed = squared(xy.sum(axis=0) / (xx.sum(axis=0) + TINY_FLOAT32))
    foreground = (above if above.sum() > FOREGROUND_SHARE * xx.sum() else xx) @ passed
    return [wanted, foreground, heard, np.maximum(plain, filtered).clip(0, 1)]


def _agreement(votes: Array, earlier: Array) -> tuple[list[Array], Array]:
    """Presence, lag, peak and the lag's doubt; and `earlier`, the sum of all sure votes so far, with these added."""
    plain, chance = votes.real.sum(axis=1), _chance(votes)
    # Segments on the two sides of a splice would blur each other, so each is first moved to one lag.
    anchor = earlier if earlier.any() else votes[np.argmax(chance**2 + np.abs(plain))]
    _, lag, peak, _ = _best_lags(votes * anchor.conj())
    moved, level = (peak > SURE_SIGMAS) & (np.abs(lag) > SAME_LAG), votes.copy()
    level[moved] *= np.exp(1j * np.outer(lag[moved], np.linspace(0, np.pi, votes.shape[1])))
    centre, lag, peak, doubt = _best_lags(votes * (earlier + _of_others(level)).conj())
    presence = np.maximum(np.sign(plain.sum()) * plain / chance, centre)
    return [presence, lag, peak, doubt], earlier + level[peak > SURE_SIGMAS].sum(axis=0)


def _best_lags(votes: Array) -> tuple[Array, Array, Array, Array]:
    """For each row of cross-spectra: the agreement at lag 0, the best lag, the agreement there, and its doubt."""
    size = 4 * (votes.shape[1] - 1)  # The curves have a point at every half sample, so that a parabola fits a peak.
    padded = np.concatenate([votes, np.zeros_like(votes[:, 1:])], axis=1)  # numpy is slower where it pads by itself.
    curves, lags = np.fft.irfft(padded) * (size / 2 / _chance(votes))[:, None], signed_lags(size) / 2
    best = (curves * np.where(np.abs(lags) > NEAR_LAG, RIVAL_HEIGHT, 1).astype(np.float32)).argmax(axis=1)
    steps = np.arange(-2 * NEAR_LAG, 2 * NEAR_LAG + 1)
    around = np.take_along_axis(curves, (best[:, None] + steps) % size, axis=1)
    before, peak, after = around[:, np.abs(steps) <= 1].T
    doubt = (np.abs(steps) * (around > peak[:, None] - RIVAL_SIGMAS)).max(axis=1) / 2
    return curves[:, 0], lags[best] + parabolic_peak(before, peak, after).offset / 2, peak, doubt


def _chance(votes: Array) -> Array:
    return np.sqrt(CHANCE_VARIANCE * squared(votes).sum(axis=1)) + TINY_FLOAT32


def _of_others(values: Array) -> Array:
    """For each segment, the sum over the others but its mirror image, which a reversed clip would match."""
    others = values.sum(axis=0) - values - values[::-1]
    if len(values) % 2:
        others[len(values) // 2] += values[len(values) // 2]
    return others
