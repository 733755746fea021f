"""The figures in which two takes of one voice are alike: how long, how high, the pauses, the ending, the background."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import TINY, Array, Floats, covered, runs, squared
from ..dsp.decibels import powers_db
from ..dsp.frames import fast_length

CELL_SECONDS = 0.01
LOUD_PERCENTILE = 90  # This percentile of the cells with sound stands for the level of the vowels.
AUDIBLE_DB, PAUSE_DB = 50.0, 30.0  # A pause lies this far under the vowels. Weak consonants lie above it.
LONGEST_BLIP_CELLS = 3  # A click or a smack of the lips does not end a pause.
LONGEST_GAP_CELLS = 12  # The gap in a plosive is part of its word.
MOST_PAUSES = 3  # The longest are kept, so that the pause at a comma does not hide a new one of its length.
PADDING_DB = 60.0  # What lies this far under the vowels is padding, and no part of the ending.
ENDING_CELLS = 2  # The last cell may hold only a few samples of sound.
BACKGROUND_CELLS = 3  # This many of the quietest cells stand for the background.

PITCH_RATE, LOWEST_PITCH_HZ, HIGHEST_PITCH_HZ = 8000, 60, 500
PITCH_FRAME = 256  # It holds two periods of the lowest voice.
MOST_PITCH_FRAMES = 1000  # A longer clip is sampled evenly.
VOWEL_DB = 20.0  # The pitch is read in cells within this of the vowels' level.
MOST_APERIODIC_SHARE = 0.2  # A frame with more of its power off the period is not voiced.
FEWEST_VOICED_FRAMES = 15  # This is one syllable.


@dataclass(frozen=True)
class Prosody:
    """Times are in seconds. Each figure is rounded as a golden stores it."""

    seconds: float  # This is the time with sound, which leaves out the pauses.
    pauses: tuple[tuple[float, ...], ...]  # Each has its length and its start. Silence at either end is one too.
    ending_db: float  # This is the level at which the sound stops, against that of the vowels.
    background_db: float  # This is the level of the quietest moments, likewise.
    pitch_hz: tuple[float, ...] = ()  # These are the quartiles. Sound that is not voiced has none.

    @classmethod
    def of(cls, track: Track, sr: int) -> Prosody:
        cell, track = max(round(CELL_SECONDS * sr), 1), track.scaled(1 / track.peak).centred()
        levels_db = powers_db(track.cell_energies(cell))
        levels_db -= np.percentile(levels_db[levels_db > levels_db.max() - AUDIBLE_DB], LOUD_PERCENTILE)
        sounds = runs(levels_db > -PAUSE_DB, shortest=LONGEST_BLIP_CELLS + 1) or runs(levels_db > -PAUSE_DB)
        edges = np.array([0, *np.ravel(sounds), len(levels_db)]) * cell / sr
        pauses = [(round(stop - start, 2), round(start, 2)) for start, stop in edges.reshape(-1, 2).tolist()]
        phrases = runs(covered(len(levels_db), sounds), bridge=LONGEST_GAP_CELLS)
        first, last = np.flatnonzero(levels_db > -PADDING_DB)[[0, -1]]
        unpadded_db = levels_db[first : last + 1]
        vowels = (np.flatnonzero(levels_db > -VOWEL_DB) + 0.5) * cell / sr
        pitches_hz = _pitches_hz(_at_pitch_rate(track, sr), vowels) if sr > 2 * HIGHEST_PITCH_HZ else np.empty(0)
        quartiles = np.percentile(pitches_hz, (25, 50, 75)) if len(pitches_hz) >= FEWEST_VOICED_FRAMES else ()
        return cls(
            round(max(sum(stop - start for start, stop in phrases), 1) * cell / sr, 2),
            tuple(sorted(pauses, reverse=True)[:MOST_PAUSES]),
            round(float(unpadded_db[-ENDING_CELLS:].max()), 1),
            round(float(max(np.sort(unpadded_db)[:BACKGROUND_CELLS].max(), -PADDING_DB)), 1),
            tuple(round(float(hz), 1) for hz in quartiles),
        )


def _at_pitch_rate(track: Track, sr: int) -> Track:
    """In blocks, so that a long clip is never copied at its own rate."""
    import soxr

    stream = soxr.ResampleStream(sr, PITCH_RATE, 1)
    parts = [stream.resample_chunk(block.astype(np.float32)) for block in track.blocks()]
    return Track(np.concatenate([*parts, stream.resample_chunk(np.zeros(0, np.float32), last=True)]))


def _pitches_hz(track: Track, seconds: Floats) -> Array:
    """The pitch at each of these times that is voiced, by YIN (de Cheveigné and Kawahara, 2002)."""
    shortest, longest = PITCH_RATE // HIGHEST_PITCH_HZ, PITCH_RATE // LOWEST_PITCH_HZ
    span, size = PITCH_FRAME + longest + 1, fast_length(PITCH_FRAME + longest + 1)
    starts = np.round(seconds[:: -(-len(seconds) // MOST_PITCH_FRAMES)] * PITCH_RATE - span / 2).astype(int)
    frames = np.array([track.read(start, start + span) for start in starts])
    products = np.fft.irfft(np.fft.rfft(frames, size) * np.fft.rfft(frames[:, :PITCH_FRAME], size).conj(), size)
    sums = np.cumsum(np.pad(squared(frames), ((0, 0), (1, 0))), axis=1)
    energies = sums[:, PITCH_FRAME:] - sums[:, :-PITCH_FRAME]
    misfits = np.maximum(energies[:, :1] + energies - 2 * products[:, : longest + 2], 0)
    shares = misfits * np.arange(longest + 2) / (np.cumsum(misfits, axis=1) + TINY)
    before, at, after = (shares[:, shortest + step : longest + 1 + step] for step in (-1, 0, 1))
    is_period = (at < MOST_APERIODIC_SHARE) & (at < before) & (at <= after)
    voiced = np.flatnonzero(is_period.any(axis=1))
    first = is_period[voiced].argmax(axis=1)
    before, at, after = (side[voiced, first] for side in (before, at, after))
    return PITCH_RATE / (shortest + first + (before - after) / (2 * (before - 2 * at + after)))
