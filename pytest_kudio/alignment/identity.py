"""Whether a lined-up signal is its reference's take from start to end.

One correlation cannot tell. The same take falls under 0.5 through a reverb or a codec, and wrong
audio clears it by sharing a hum or its first half. So each segment is judged alone, after hum is
removed: by its correlation, allowing for a filter, and by whether the reference's phase is present
in it across the spectrum, which survives reverberation and bursts of noise.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.spectra import NOMINAL_RATE, is_sweep, moving_mean, power_of_two, runs, squared, stft, weighted_median
from ..audio.track import Array, Floats, Track, frames_of, shared_part
from ..findings import Finding

MIN_CORRELATION = 0.5
FRAME_SECONDS = 0.064
SEGMENT_SECONDS = 0.5
MUTED_SECONDS = 0.25
CHUNK_SEGMENTS = 32  # analysed together, so memory does not grow with the clip
SIGNAL_SHARE = 10 ** (-25 / 10)  # quieter segments are pauses, which a gate may empty
PRESENT_SIGMAS = 4.0  # unrelated audio gets this far once in 30,000 segments
LIKELY_SIGMAS = 2.0  # enough for one segment of a clip that is present elsewhere
PRESENCE_WORTH = 0.5  # presence meets a `min_correlation` up to this
LEAK_SHARE = 0.3  # of `min_correlation`: under it the reference is a leak into other audio
HUM_PROMINENCE = 30.0  # a line that stands 15 dB over its neighbours all through the clip


@dataclass(frozen=True)
class Mismatch:
    """Where (in the reference's samples) and how a signal is not the reference's take."""

    start: int
    stop: int
    correlation: float
    whole: bool = False
    silent: bool = False

    def describe(self, sr: int | None, subject: str = "processed") -> str:
        if self.whole:
            return (
                f"{subject} and the reference do not look like the same recording "
                f"(correlation {self.correlation:.2f}, allowing for a filter)"
            )
        how = "is silent" if self.silent else f"has other audio (correlation {self.correlation:.2f})"
        return (
            f"{subject} {how} from {wording.moment(self.start, sr)} to {wording.moment(self.stop, sr)}, "
            "so the two do not look like the same recording"
        )

    def finding(self, sr: int | None, index: int, channels: int) -> Finding:
        message = self.describe(sr, wording.channel(index, channels))
        start, end = (None, None) if self.whole or sr is None else (self.start / sr, self.stop / sr)
        return Finding("different_recording", message, index if channels > 1 else None, start, end, self.correlation)


def checked_share(value: float, name: str) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value!r}")


def find_mismatch(
    reference: Track, processed: Track, sr: int | None, delay: int, min_correlation: float
) -> Mismatch | None:
    x, y = shared_part(reference, processed, delay)
    if len(x) == 0 or x.silent or y.silent:
        return Mismatch(0, len(reference), 0.0, whole=True)
    rate = sr or NOMINAL_RATE
    if is_impulse(x):
        return None if _answers_impulse(x, y, rate) else Mismatch(0, len(reference), 0.0, whole=True)
    edges, (energy, output, similarity, sigmas) = _measure(x, y, rate)
    edges = edges + max(-delay, 0)
    loud = weighted_median(energy, energy)
    has_signal = energy > SIGNAL_SHARE * loud
    lenient = min_correlation <= PRESENCE_WORTH
    matches = (similarity >= min_correlation) | (lenient & (sigmas > PRESENT_SIGMAS))
    absent = ~matches & ~(lenient & (sigmas > LIKELY_SIGMAS))
    overall = weighted_median(similarity, energy)
    # Two short vowels often correlate by chance, so a short clip has to show more.
    by_chance = len(x) < rate and overall < 0.9 and sigmas.sum() < PRESENT_SIGMAS * len(sigmas) ** 0.5
    rest = similarity[has_signal & ~absent]
    mostly_other = len(rest) < 0.6 * has_signal.sum() and (len(rest) == 0 or np.median(rest) < 0.7)
    best = similarity[has_signal].max()
    if by_chance or best < LEAK_SHARE * min_correlation or not matches[has_signal].any() or mostly_other:
        return Mismatch(int(edges[0]), int(edges[-1]), overall, whole=True)

    gains = output / np.maximum(energy, 1e-300)
    usual_gain = np.median(gains[has_signal & matches])
    silent = has_signal & (gains < 1e-6 * usual_gain) & (similarity < 0.9)
    # Under noise as loud as the clip, a quiet segment may show nothing although it is all there.
    noise = np.median((output * (1 - similarity**2))[has_signal & matches])
    masked = (usual_gain * energy < 0.1 * noise) & (output > 0.1 * noise) & lenient
    failing = silent | (has_signal & absent & ~masked)
    # Where the rest is nearly a copy, a trace of the reference is not enough for a loud segment.
    kept, foreign = (share * gains / usual_gain for share in (similarity**2, 1 - similarity**2))
    if np.median(similarity[has_signal]) > 0.97:
        failing |= (energy > 0.1 * loud) & (similarity < min_correlation) & (kept < 0.2) & (foreign > 0.2)
    intruding = absent & (output > 0.1 * usual_gain * loud) & (output > 2.5 * noise)
    if intruding.sum() >= max(2, 0.2 * len(energy)):
        failing |= intruding
    if failing.any() and is_sweep(x.read(0, min(len(x), 1 << 20))):
        # A filter may take away any stretch of a sweep, and a reverb may smear any.
        failing &= (similarity < min_correlation / 2) & (output > 0.1 * usual_gain * loud)
    if not failing.any():
        leak = overall < LEAK_SHARE * min_correlation
        return (
            Mismatch(int(edges[0]), int(edges[-1]), overall, whole=True) if leak else _muted(x, y, rate, max(-delay, 0))
        )
    judged = np.flatnonzero(has_signal | failing)
    worst = judged[slice(*max(runs(failing[judged]), key=lambda run: run[1] - run[0]))]
    start, stop = int(edges[worst[0]]), int(edges[worst[-1] + 1])
    return Mismatch(start, stop, float(np.median(similarity[worst])), silent=bool(silent[worst].mean() >= 0.5))


def is_impulse(track: Track) -> bool:
    return len(track) > 16 and track.peak**2 > 0.5 * track.power * len(track)


def _answers_impulse(x: Track, y: Track, sr: int) -> bool:
    """Any sound is a filtered impulse, so all that can be asked is that it gathers there."""
    cell = max(min(round(0.02 * sr), len(x) // 8), 1)
    at, energies = int(np.argmax(x.cell_energies(cell))), y.centred().cell_energies(cell)
    return bool(energies[max(at - 1, 0) : at + 3].max() > 3 * np.median(energies))


def _muted(x: Track, y: Track, sr: int, offset: int) -> Mismatch | None:
    """Silence in place of sound that is too short to empty a segment."""
    cell = max(round(MUTED_SECONDS * sr / 20), 1)
    wanted, heard = (track.cell_energies(cell) / (cell * track.power) for track in (x, y))
    for start, stop in runs(heard < 1e-7, shortest=20):
        # A gate may empty what is quieter, and a sweep fades into a filter's stopband.
        abrupt = heard[start - 2 if start > 1 else min(stop + 1, len(heard) - 1)] > 1e-4
        if abrupt and np.count_nonzero(wanted[start:stop] > 0.1) >= 10:
            return Mismatch(offset + start * cell, offset + min(stop * cell, len(x)), 0.0, silent=True)
    return None


def _measure(x: Track, y: Track, sr: int) -> tuple[Array, Floats]:
    """Segment edges; and for each segment both sides' power, the correlation, and the presence."""
    size = max(4, min(power_of_two(FRAME_SECONDS * sr), power_of_two(len(x) / 24)))
    segments = max(min(3, len(x) // size + 1), round(len(x) / (SEGMENT_SECONDS * sr)))
    edges = np.linspace(0, len(x), segments + 1).astype(int)
    chunks = []
    for group in np.array_split(np.arange(segments), -(-segments // CHUNK_SEGMENTS)):
        start, stop = edges[group[0]], edges[group[-1] + 1]
        a, b = (stft((track.read(start, stop) - track.mean) / track.variance**0.5, size) for track in (x, y))
        chunks.append(_compare(a, b, (edges[group] - start) // (size // 2)))
    return edges, np.concatenate(chunks, axis=1)


def _compare(a: Array, b: Array, starts: Array) -> Floats:
    def by_segment(values: Array) -> Array:
        return np.add.reduceat(values, starts, axis=0)

    power, cross = squared(a), b * a.conj()
    keep = ~_hum(power)
    keep[: 2 if len(keep) > 8 else 0] = False  # DC
    xx, yy, xy = (by_segment(values) * keep for values in (power, squared(b), cross))
    # The filter for a segment comes from the other segments, so it cannot fit unrelated audio.
    other_xx, other_xy = _of_others(xx), _of_others(xy)
    response = other_xy / np.maximum(other_xx, 1e-12 * other_xx.mean() + 1e-100)
    sign = np.array(np.sign(xy.real.sum()) or 1.0)
    similarities = [
        (xy * np.conj(gain)).real.sum(axis=1) / np.sqrt((squared(gain) * xx).sum(axis=1) * yy.sum(axis=1) + 1e-200)
        for gain in (sign, response)
    ]

    usual = power.mean(axis=0)
    salience = keep * power / (power + 0.3 * usual + 1e-9 * usual.max() + 1e-100)
    salience[[0, -2, -1]] = 0  # the cuts at the ends coincide in any two clips
    phases = by_segment(cross * (salience / (np.abs(cross) + 1e-10)))
    other_phases = _of_others(phases)
    sigmas = [_sigmas(votes.real) for votes in (sign * phases, phases * other_phases.conj())]
    lengths = np.diff(starts, append=len(a))
    powers = xx.sum(axis=1) / lengths, yy.sum(axis=1) / lengths
    return np.stack([*powers, np.max(similarities, axis=0).clip(0, 1), np.max(sigmas, axis=0)])


def _of_others(values: Array) -> Array:
    """For each segment, the sum over the others but its mirror image, which a reversed clip would match."""
    mirrored = values[::-1] * (np.arange(len(values)) != (len(values) - 1) / 2)[:, None]
    return values.sum(axis=0) - values - mirrored * (len(values) > 3)


def _sigmas(votes: Floats) -> Floats:
    """How far each row's sum is from chance. Neighbouring bins share a line, so four vote as one."""
    groups = np.add.reduceat(votes, np.arange(0, votes.shape[1], 4), axis=1)
    groups = np.sign(groups) * np.sqrt(np.abs(groups))  # a few strong lines must not outvote the rest
    return groups.sum(axis=1) / np.sqrt((groups**2).sum(axis=1) + 1e-200)


def _hum(power: Floats) -> Array:
    """The bins of steady tones, unless they are nearly all there is."""
    steady = np.quantile(power[:: max(1, len(power) // 48)], 0.15, axis=0)
    neighbours = np.median(frames_of(np.pad(steady, 8, mode="reflect"), 17, 1), axis=-1)
    lines = (steady > HUM_PROMINENCE * neighbours) & (steady > 0.3 * power.mean(axis=0))
    hum = moving_mean(lines, 5) > 0
    return hum if power[:, ~hum].sum() > 0.003 * power.sum() else np.zeros(len(hum), dtype=bool)
