"""Cutting long speech into pieces at its pauses."""

from __future__ import annotations

import numpy as np

from ..audio.track import Track

CELL_SECONDS = 0.02
PAUSE_CELLS = 10  # 0.2 s: longer than the closure of a consonant
SHORTEST_CELLS = 200  # 4 s: a phrase
SOUND_SHARE = 1e-4  # of the loudest cell's energy: speech spans about 40 dB
LEAST_SOUND_CELLS = 50  # 1 s


def pieces(track: Track, sr: int, longest_seconds: float) -> list[tuple[int, int]]:
    """Spans of samples that cover the track, cut where it is quietest. Each holds some sound, if that can be."""
    cell, longest = round(CELL_SECONDS * sr), int(longest_seconds * sr)
    energies = track.cell_energies(cell)
    nearby = np.convolve(energies, np.ones(PAUSE_CELLS), "same")
    sound_so_far = np.cumsum(energies > SOUND_SHARE * energies.max())
    cuts = [0]
    while len(track) - cuts[-1] * cell > longest:
        start = cuts[-1]
        places = np.arange(start + SHORTEST_CELLS, min(start + longest // cell, len(energies) - SHORTEST_CELLS) + 1)
        sound = np.minimum(sound_so_far[places] - sound_so_far[start], sound_so_far[-1] - sound_so_far[places])
        places = places[sound >= min(LEAST_SOUND_CELLS, sound.max())]
        cuts.append(int(places[nearby[places].argmin()]))
    starts = [cut * cell for cut in cuts]
    return list(zip(starts, [*starts[1:], len(track)], strict=True))
