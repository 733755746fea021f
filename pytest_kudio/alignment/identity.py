"""Whether a lined-up signal is its reference's take from start to end.

One correlation cannot tell. The same take falls under 0.5 through a reverb or a codec, and wrong audio clears it by
sharing a hum or its first half. So each segment has to show the reference: by its correlation, or by the reference's
phase being present across the spectrum, which survives reverberation, noise and denoising.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import wording
from ..audio.track import Track, shared_part
from ..dsp.arrays import Array, runs, squared, weighted_median
from ..dsp.frames import NOMINAL_RATE, fast_length, is_sweep
from ..findings import Finding
from .phase import SPECTRAL_FLOOR
from .survey import BACKGROUND_SWING, ERROR_RISE, LOUD_SHARE, SURE_SIGMAS, Segments, Survey, survey

MIN_CORRELATION = 0.5  # presence meets a `min_correlation` up to this
PRESENT_SIGMAS = 4.0  # unrelated audio gets this far once in 30,000 segments
LIKELY_SIGMAS = 3.0  # enough for a stretch of a clip that is present elsewhere
CHANCE_CORRELATION, NEAR_COPY = 0.7, 0.9  # two vowels seldom correlate as well as the first, and never as the second
FEWEST_SURE = 3  # segments that show what is usual: an echo or a reverb leaves the first two dry
SWEEP_SAMPLES = 1 << 20  # bounds the memory
SHORT_SAMPLES = 1 << 17  # a longer clip has votes enough
WINDOW_NEPERS = 8  # over the clip: more would lift the rounding at its end
FILTER_ERROR = 0.03  # of the power: another hit, even of the same pitch, is not foretold so well
LEAK_SHARE = 0.3  # of `min_correlation`: under it the reference is a leak into other audio
INTRUDER_SECONDS = 0.4  # a reverb keeps a short pause as loud as the sound before it
NOISE_SWING = 2.5  # noise in a pause may be this much stronger than under the sound
SHORTEST_IMPULSE = 16  # of fewer samples, one often holds half the energy
IMPULSE_SECONDS, IMPULSE_RISE = 0.02, 3.0  # an impulse's response starts this soon, and this far above the usual level
MUTED_SECONDS, MUTED_CELLS = 0.25, 20  # shorter silence is a dropout in the same take
MUTED_SHARE, ABRUPT_SHARE = 1e-7, 1e-4  # a gate or a stopband takes more than two cells to fall from one to the other


@dataclass(frozen=True)
class Mismatch:
    """Where (in the reference's samples) and how a signal is not the reference's take."""

    start: int
    stop: int
    correlation: float
    whole: bool = False
    silent: bool = False

    def shifted(self, samples: int) -> Mismatch:
        return replace(self, start=self.start + samples, stop=self.stop + samples)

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
    rate, offset = sr or NOMINAL_RATE, max(-delay, 0)
    if len(x) == 0 or x.silent or y.silent:
        return Mismatch(0, len(reference), 0.0, whole=True)
    if is_impulse(x):
        return None if _answers_impulse(x, y, rate) else Mismatch(0, len(reference), 0.0, whole=True)
    surveyed = survey(reference, processed, sr, delay)
    found = surveyed.segments
    lenient = min_correlation <= MIN_CORRELATION
    present = found.presence > PRESENT_SIGMAS
    # Other bars in the same key correlate too, but leave far more error than the rest of the clip has.
    sure = found.sound & (found.presence > SURE_SIGMAS)
    usual_error = np.median(found.error[sure]) if np.count_nonzero(sure) >= FEWEST_SURE else np.inf
    foreign = ~present & (found.error > ERROR_RISE * usual_error) & (found.correlation < NEAR_COPY)
    shown = ((found.correlation >= min_correlation) | (lenient & present)) & ~(lenient & foreign)
    overall = weighted_median(found.correlation, found.wanted)
    if not shown.any() or not _is_take(surveyed, overall, min_correlation):
        return None if is_filtered(x, y) else Mismatch(offset, offset + len(x), overall, whole=True)
    missing = [slice(*run) for run in runs(~shown, shortest=2)]
    missing = [run for run in missing if not (lenient and _sigmas((found.presence * ~foreign)[run]) > LIKELY_SIGMAS)]
    lost = [run for run in missing if np.count_nonzero(found.sound[run]) > 1]
    if lost and is_sweep(x.read(0, min(len(x), SWEEP_SAMPLES))):
        # A filter may take away any stretch of a sweep, and a reverb may smear any.
        lost, missing = [], [run for run in missing if np.median(found.correlation[run]) < min_correlation / 2]
    missing = lost + [run for run in missing if _intrudes(found, run, shown, rate)]
    muted = _muted(x, y, rate, found)
    if not missing or is_filtered(x, y):
        return muted and Mismatch(offset + muted[0], offset + muted[1], 0.0, silent=True)
    failing = np.zeros_like(shown)
    for run in missing:
        failing[run] = True
    # In a long stretch of other audio, a segment now and then correlates by chance.
    worst = slice(*max(runs(failing, bridge=2), key=lambda run: run[1] - run[0]))
    start, stop = int(found.start[worst][0]), int(found.stop[worst][-1])
    if muted and 2 * (min(stop, muted[1]) - max(start, muted[0])) > stop - start:
        return Mismatch(offset + muted[0], offset + muted[1], 0.0, silent=True)
    silent = np.median(found.heard[worst]) < MUTED_SHARE * found.heard.mean()
    return Mismatch(offset + start, offset + stop, float(np.median(found.correlation[worst])), silent=bool(silent))


def _is_take(surveyed: Survey, overall: float, min_correlation: float) -> bool:
    """Whether the clip as a whole shows more of the reference than chance or a leak would."""
    found, response = surveyed.segments, surveyed.response
    explained = response.power_gain() @ response.input_power / max(response.output_power.sum(), 1e-100)
    needed = LIKELY_SIGMAS if overall > CHANCE_CORRELATION else PRESENT_SIGMAS
    beyond_chance = _sigmas(found.presence) > needed or found.correlation.max() > NEAR_COPY
    return bool(beyond_chance and max(overall, float(explained) ** 0.5) >= LEAK_SHARE * min_correlation)


def is_filtered(x: Track, y: Track) -> bool:
    """Whether one causal filter, which the first quarter of a short clip fixes, foretells all the rest.

    A deep low-pass leaves a hit too few frequencies to vote, and rings for longer than the survey's frames.
    """
    if not SHORTEST_IMPULSE < len(x) <= SHORT_SAMPLES:
        return False
    size, quarter = fast_length(2 * len(x)), len(x) // 4
    window = np.exp(-WINDOW_NEPERS * np.arange(len(x)) / len(x))  # commutes with the filter, and hides the cut
    a, b = (np.fft.rfft(window * track.read(), size) for track in (x, y))
    taps = np.fft.irfft(b * a.conj() / (squared(a) + SPECTRAL_FLOOR * squared(a).max()), size)[:quarter]
    error = Track(np.fft.irfft(a * np.fft.rfft(taps, size), size)[: len(x)] / window - y.read())
    heard = y.cell_energies(quarter // 4)
    return bool(np.all(error.cell_energies(quarter // 4) < FILTER_ERROR * (heard + ABRUPT_SHARE * heard.mean())))


def _sigmas(presence: Array) -> float:
    return float(presence.sum() / len(presence) ** 0.5)


def _intrudes(found: Segments, run: slice, shown: Array, sr: int) -> bool:
    """Whether processed is loud there, whatever the reference is, and louder than its noise elsewhere."""
    noise = np.median(found.error[shown])
    usual = weighted_median(found.heard[shown], found.wanted[shown])
    loud = found.heard[run] > max(LOUD_SHARE * usual, NOISE_SWING * noise)
    return bool((found.stop - found.start)[run] @ loud > INTRUDER_SECONDS * sr)


def is_impulse(track: Track) -> bool:
    return len(track) > SHORTEST_IMPULSE and track.peak**2 > 0.5 * track.power * len(track)


def _answers_impulse(x: Track, y: Track, sr: int) -> bool:
    """Any sound is a filtered impulse, so all that can be asked is that it gathers there."""
    cell = max(min(round(IMPULSE_SECONDS * sr), len(x) // 8), 1)
    at, energies = int(np.argmax(x.cell_energies(cell))), y.centred().cell_energies(cell)
    return bool(energies[max(at - 1, 0) : at + 3].max() > IMPULSE_RISE * np.median(energies))


def _muted(x: Track, y: Track, sr: int, found: Segments) -> tuple[int, int] | None:
    """Where silence cuts in on sound, exactly, even if it is too short to empty a segment."""
    cell = max(min(round(MUTED_SECONDS * sr), len(x) // 4) // MUTED_CELLS, 1)
    heard = y.cell_energies(cell) / (cell * y.power)
    for start, stop in runs(heard < MUTED_SHARE, shortest=MUTED_CELLS):
        abrupt = heard[start - 2 if start > 1 else min(stop + 1, len(heard) - 1)] > ABRUPT_SHARE
        wanted = x.cut(start * cell, stop * cell).cell_energies(cell) / (cell * x.power)
        loud, floor = LOUD_SHARE, BACKGROUND_SWING * found.wanted.min() / found.wanted.mean()
        if floor < 1 and found.sound[(found.stop > start * cell) & (found.start < stop * cell)].mean() < 0.5:
            loud = max(loud, floor)  # mostly room tone, well under the sound
        # No cell counts for more than a quarter of what is needed: a gate may open a cell late.
        if abrupt and (wanted / loud)[wanted > loud].clip(max=MUTED_CELLS / 8).sum() >= MUTED_CELLS / 2:
            return start * cell, min(stop * cell, len(x))
    return None
