"""Listening to a clip of any length, and weighing each place where it differs from its text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import Array, Span, moving_mean
from ..speech.words import Hearing, Slip, differences, words_of
from .moonshine import RATE, Moonshine

SHORTEST_PART_SECONDS, LONGEST_PART_SECONDS = 3, 12  # On longer audio the model starts to skip and repeat phrases.
CELLS_PER_SECOND = 100
JOINT_CELLS = 20  # A joint lies in the quietest stretch of this length, which is longer than the gap in a plosive.
MARGIN_SAMPLES, WIDE_MARGIN_SAMPLES = RATE // 10, (RATE // 2, RATE // 4)
# The model hardly ever drops a word that is spoken. It errs most on the first word, where it has nothing to go by.
GAP_FACTOR, FIRST_WORD_FACTOR = 6.0, 0.5
PEAK = 0.5  # Each part is brought to this level.
QUIET_SHARE = 0.003  # A part whose peak is under this share of the clip's is a pause, where a model invents words.


class _Part:
    def __init__(self, model: Moonshine, track: Track) -> None:
        self._model, self._samples = model, track.read() * (PEAK / track.peak)
        self._encoded = model.encoded(padded := np.pad(self._samples, MARGIN_SAMPLES))
        self.heard = model.transcript(self._encoded, len(padded) / RATE)
        self.words = words_of(self.heard)

    @cached_property
    def _listenings(self) -> list[tuple[Array, float]]:
        """Its words' log likelihood as it was heard, and amid more silence. A mishearing seldom survives both."""
        again = self._model.encoded(np.pad(self._samples, WIDE_MARGIN_SAMPLES))
        return [(encoded, self._model.log_likelihood(encoded, self.words)) for encoded in (self._encoded, again)]

    def weight(self, first: int, last: int, said: Sequence[str]) -> float:
        """How much likelier its own words are than the same with `said` in place of those from `first` to `last`."""
        rivals = _spellings(self.words[:first], said, self.words[first:last], self.words[last:])
        leads = (own - self._model.log_likelihood(audio, rival) for audio, own in self._listenings for rival in rivals)
        return max(min(leads), 0.0) * (GAP_FACTOR if first == last else 1 if first else FIRST_WORD_FACTOR)


def hear(model: Moonshine, track: Track, text: str) -> Hearing:
    """`track` is at the model's rate."""
    pieces = (track.cut(*span) for span in _spans(track))
    parts = [_Part(model, own) for own in pieces if not own.silent and own.peak > QUIET_SHARE * track.peak]
    said, starts = words_of(text), [0, *itertools.accumulate(len(part.words) for part in parts)]

    def weighed(slip: Slip, first: int) -> Slip:
        if slip.weight is not None:
            return slip
        # A word that is missing at a joint may belong to either part. A slip across a joint cannot be weighed.
        last = first + len(slip.heard.split())
        weights = [
            part.weight(first - start, last - start, said[slip.start : slip.stop])
            for part, start in zip(parts, starts, strict=False)
            if start <= first and last <= start + len(part.words)
        ]
        return replace(slip, weight=round(min(weights), 1)) if weights else slip

    found = differences(said, [word for part in parts for word in part.words])
    return Hearing(text, " ".join(part.heard for part in parts), tuple(itertools.starmap(weighed, found)))


def _spans(track: Track) -> Iterator[Span]:
    cell, start = RATE // CELLS_PER_SECOND, 0
    shortest, longest = SHORTEST_PART_SECONDS * CELLS_PER_SECOND, LONGEST_PART_SECONDS * CELLS_PER_SECOND
    energies = moving_mean(track.cell_energies(cell), JOINT_CELLS)
    while len(energies) - start > longest:
        stop = (
            start + shortest + int(energies[start + shortest : min(start + longest, len(energies) - shortest)].argmin())
        )
        yield start * cell, stop * cell
        start = stop
    yield start * cell, len(track)


def _spellings(before: list[str], said: Sequence[str], heard: list[str], after: list[str]) -> set[tuple[str, ...]]:
    """The text's words among those that were heard: as they are written, and as the model would write them."""
    bare = [re.sub(r"^\W+|\W+$", "", word).lower() or word for word in said]
    own = " ".join([*before, *bare]) + (re.sub(r".*\w", "", heard[-1]) if heard else "")
    own = " ".join([own, *after]).strip()
    return {(*before, *said, *after), tuple((own[:1].upper() + own[1:]).split())}
