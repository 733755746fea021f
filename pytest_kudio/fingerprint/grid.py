"""The cells, frames and bands of a fingerprint, and their powers. docs/internals/fingerprint.md specifies them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import BLOCK_SAMPLES, TINY_FLOAT32, Array, Floats, spans, squared
from ..dsp.decibels import powers_db
from ..dsp.frames import fast_length, frames_of, hann
from ..glitches.whitening import cell_size

LEVEL_CELLS, PEAK_CELLS, HOP_CELLS = 10, 20, 64  # These count cells of about 1 ms.
NARROW_PER_WIDE = 6
TREBLE_BIN = 1024  # From this bin, at 8 kHz, the bands are twice as wide.
QUIETEST_FRAMES_SHARE = 0.25
WAVER_EDGES = 0.04 * 2 ** (np.arange(8) / 2)  # These count cycles in 20 ms: half octaves from 2 Hz.
WAVER_FLOOR = 0.01  # A pause under this share of the clip's power has no frequency of its own.
FEWEST_WAVER_CELLS = 25


@dataclass(frozen=True)
class FingerprintGrid:
    """Sizes in samples. `edges` are the FFT bins at which the narrow bands start, and the one after the last."""

    level_cell: int
    peak_cell: int
    hop: int
    edges: Array

    @property
    def wide_starts(self) -> Array:
        """The narrow band at which each wide band starts."""
        return np.arange(0, len(self.edges) - NARROW_PER_WIDE // 2, NARROW_PER_WIDE)

    def frames(self, length: int) -> int:
        return -(-length // self.hop) + 1

    def cell_powers(self, track: Track) -> Floats:
        sizes = np.minimum(self.level_cell, np.arange(len(track), 0, -self.level_cell))
        return track.cell_energies(self.level_cell) / sizes

    def narrow_powers(self, *tracks: Track) -> Floats:
        """(frames, narrow bands) of the tracks' sum. A frame's powers add up to the mean square under its window."""
        window, scale, parts = hann(2 * self.hop).astype(np.float32), max(own.peak for own in tracks) or 1.0, []
        for first, last in spans(self.frames(len(tracks[0])), max(1, BLOCK_SAMPLES // self.hop)):
            samples = reduce(np.add, (own.read((first - 1) * self.hop, last * self.hop) for own in tracks))
            frames = frames_of((samples * (1 / scale)).astype(np.float32), len(window), self.hop)
            spectra = np.fft.rfft(frames * window, norm="forward")  # With the default norm, numpy takes twice as long.
            parts.append(np.add.reduceat(np.abs(spectra[:, : self.hop]) ** 2, self.edges[:-1], axis=1))
        return np.concatenate(parts, dtype=np.float64) * (4 * scale**2 / 0.75)

    def waver_powers(self, track: Track) -> Floats:
        """How much the mean frequency wavers at each rate, as in a vibrato: a mean square of dB in each band."""
        tick, window = self.peak_cell // PEAK_CELLS, hann(2 * PEAK_CELLS)
        parts = []
        for start, stop in spans(len(track) // tick * tick, max(BLOCK_SAMPLES // tick, 1) * tick):
            samples = track.read(start - 1, stop)
            sides = (side.reshape(-1, tick) for side in (samples[1:], np.diff(samples)))
            parts.append([np.einsum("ij,ij->i", side, side) for side in sides])
        if len(track) < FEWEST_WAVER_CELLS * self.peak_cell or track.silent:
            return np.zeros(len(WAVER_EDGES) - 1)
        plain, slopes = frames_of(np.concatenate(parts, axis=1), len(window), PEAK_CELLS) @ window
        plain_db, slopes_db = (powers_db(side + WAVER_FLOOR * side.mean()) for side in (plain, slopes))
        wavers_db = slopes_db - plain_db
        power = squared(np.fft.rfft((wavers_db - wavers_db.mean()) * hann(len(wavers_db)), norm="forward"))
        return np.histogram(np.fft.rfftfreq(len(wavers_db)), WAVER_EDGES, weights=power / (0.375 / 2))[0]

    def widened(self, narrow: Array) -> Array:
        return np.add.reduceat(narrow, self.wide_starts, axis=-1)


@lru_cache(maxsize=16)
def grid_at(sr: int) -> FingerprintGrid:
    cell = cell_size(sr)
    hop, edges = fast_length(HOP_CELLS * cell), [0]
    # A band spans an eighth of an octave, and two bins at least. One that would end near the top takes in the rest.
    while (edge := edges[-1] + max(2, edges[-1] // (11 if edges[-1] < TREBLE_BIN else 5))) * 25 < 24 * hop:
        edges.append(edge)
    return FingerprintGrid(LEVEL_CELLS * cell, PEAK_CELLS * cell, hop, np.array([*edges, hop]))


def stored_db(powers: Array) -> Array:
    """Levels as a fingerprint holds them: in float32, with -300 dB for silence."""
    return powers_db(powers + TINY_FLOAT32).astype(np.float32)


def whole_frames(frames: Array) -> Array:
    """The frames at both ends are partly empty, and hear a clip that was cut in mid-sound as a click."""
    return frames[1:-2] if len(frames) > 3 else frames


def quiet_powers(narrow: Floats) -> Floats:
    """Each band's mean over its quietest frames, where a steady hum or hiss shows."""
    whole = whole_frames(narrow)
    return np.sort(whole, axis=0)[: max(1, round(QUIETEST_FRAMES_SHARE * len(whole)))].mean(axis=0)
