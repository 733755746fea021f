"""Whether a lined-up signal is its reference's take from start to end.

One correlation cannot tell. The same take falls under 0.5 through a reverb or a codec, and wrong audio clears it by
sharing a hum or its first half. So each segment has to show the reference: by its correlation, or by the reference's
phase being present across the spectrum, which survives reverberation, noise and denoising.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..audio.track import Track, correlation, shared_part
from ..dsp.arrays import TINY, Array, runs, weighted_median
from ..dsp.frames import NOMINAL_RATE, SWEEP_SAMPLES, is_sweep
from .fits import APART_SHARE, RIVAL_MISFIT, Misfits, is_filtered, is_reversed
from .survey import BACKGROUND_SWING, ERROR_RISE, PROMINENT_SHARE, SURE_SIGMAS, Segments, Survey, survey

MIN_CORRELATION = 0.5  # The reference's presence stands in for a `min_correlation` of up to this.
PRESENT_SIGMAS = 4.0  # Unrelated audio gets this far once in 30,000 segments.
LIKELY_SIGMAS = 3.0  # This is enough for a stretch of a clip whose reference is present elsewhere.
CHANCE_CORRELATION, NEAR_COPY = 0.7, 0.9  # Two vowels seldom correlate as well as the first, and never as the second.
CLOSE_CORRELATION = 0.99  # A pair that correlates this well is a copy with at most a little noise.
FEWEST_SURE = 3  # It takes this many segments to show the usual error, as an echo or a reverb leaves the first two dry.
LEAK_SHARE = 0.3  # Under this share of `min_correlation`, the reference is a mere leak into other audio.
INTRUDER_SECONDS = 0.4  # A reverb keeps a shorter pause as loud as the sound before it.
NOISE_SWING = 2.5  # Noise may have this many times more power in a pause than under the sound.
SHORTEST_IMPULSE = 16  # Among fewer samples, one often holds half of the energy.
IMPULSE_SECONDS, IMPULSE_RISE = 0.02, 3.0  # An impulse's response starts this soon, at this many times the usual power.
MUTED_SECONDS, MUTED_CELLS = 0.25, 20  # Shorter silence is a dropout in the same take.
MUTED_SHARE, ABRUPT_SHARE = 1e-7, 1e-4  # A gate or a stopband needs over two cells to fall between these two powers.


@dataclass(frozen=True)
class Mismatch:
    """Where, in the reference's samples, and how a signal is not the reference's take."""

    start: int
    stop: int
    correlation: float
    whole: bool = False
    silent: bool = False
    is_reversed: bool = False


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
    similarity = abs(correlation(x, y))
    if similarity < CLOSE_CORRELATION and is_reversed(reference, processed):
        return Mismatch(0, len(reference), similarity, whole=True, is_reversed=True)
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
    is_faint = similarity < min_correlation and not found.keeps_phase
    if not shown.any() or not _is_take(surveyed, overall, min_correlation) or (is_faint and _is_rephased(x, y, sr)):
        return None if is_filtered(x, y) else Mismatch(offset, offset + len(x), overall, whole=True)
    missing = [slice(*run) for run in runs(~shown, shortest=2)]
    missing = [run for run in missing if not (lenient and _sigmas((found.presence * ~foreign)[run]) > LIKELY_SIGMAS)]
    lost = [run for run in missing if np.count_nonzero(found.sound[run]) > 1]
    if lost and is_sweep(x.cut(0, SWEEP_SAMPLES).read()):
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
    explained = response.power_gain() @ response.input_power / max(response.output_power.sum(), TINY)
    needed = LIKELY_SIGMAS if overall > CHANCE_CORRELATION else PRESENT_SIGMAS
    beyond_chance = _sigmas(found.presence) > needed or found.correlation.max() > NEAR_COPY
    return bool(beyond_chance and max(overall, float(explained) ** 0.5) >= LEAK_SHARE * min_correlation)


def _is_rephased(x: Track, y: Track, sr: int | None) -> bool:
    """Whether only the magnitudes match. A vocoder leaves a trace of the phase, which adds up over a long clip."""
    misfits = Misfits.of(x, y, 0, sr)
    return misfits.filtered > APART_SHARE and misfits.rephased < RIVAL_MISFIT * misfits.filtered


def _sigmas(presence: Array) -> float:
    return float(presence.sum() / len(presence) ** 0.5)


def _intrudes(found: Segments, run: slice, shown: Array, sr: int) -> bool:
    """Whether processed is loud there, whatever the reference is, and louder than its noise elsewhere."""
    noise = np.median(found.error[shown])
    usual = weighted_median(found.heard[shown], found.wanted[shown])
    loud = found.heard[run] > max(PROMINENT_SHARE * usual, NOISE_SWING * noise)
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
        loud, floor = PROMINENT_SHARE, BACKGROUND_SWING * found.wanted.min() / found.wanted.mean()
        if floor < 1 and found.sound[(found.stop > start * cell) & (found.start < stop * cell)].mean() < 0.5:
            loud = max(loud, floor)  # The stretch is mostly room tone, well under the sound.
        # A gate may open one cell late, so no cell counts for more than a quarter of the sound that has to be lost.
        if abrupt and (wanted / loud)[wanted > loud].clip(max=MUTED_CELLS / 8).sum() >= MUTED_CELLS / 2:
            return start * cell, min(stop * cell, len(x))
    return None
