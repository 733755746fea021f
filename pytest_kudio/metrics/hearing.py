"""Listening to a clip of any length, and weighing each place where it differs from its text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import Array, Span, moving_mean
from ..speech.words import Hearing, Slip, differences, words_of
from .moonshine import RATE, Moonshine

SHORTEST_PART_SECONDS, LONGEST_PART_SECONDS = 3, 12  # On longer audio the model starts to skip and repeat phrases.
CELLS_PER_SECOND = 100
JOINT_CELLS = 20  # A joint lies in the quietest stretch of this length, which is longer than the gap in a plosive.
MARGIN_SAMPLES = RATE // 10
PEAK = 0.5  # Each part is brought to this level.
QUIET_SHARE = 0.003  # A part whose peak is under this share of the clip's is a pause, where a model invents words.


@dataclass(frozen=True)
class _Part:
    model: Moonshine
    encoded: Array
    heard: str

    @classmethod
    def of(cls, model: Moonshine, track: Track) -> _Part:
        samples = np.pad(track.read() * (PEAK / track.peak), MARGIN_SAMPLES)
        encoded = model.encoded(samples)
        return cls(model, encoded, model.transcript(encoded, len(samples) / RATE))

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.heard)

    @cached_property
    def _log_likelihood(self) -> float:
        return self.model.log_likelihood(self.encoded, self.words)

    def weight(self, first: int, last: int, said: Sequence[str]) -> float:
        """How much likelier its own words are than the same with `said` in place of those from `first` to `last`."""
        rivals = _spellings(self.words[:first], said, self.words[first:last], self.words[last:])
        return self._log_likelihood - max(self.model.log_likelihood(self.encoded, rival) for rival in rivals)


def hear(model: Moonshine, track: Track, text: str) -> Hearing:
    """`track` is at the model's rate."""
    pieces = (track.cut(*span) for span in _spans(track))
    parts = [_Part.of(model, own) for own in pieces if not own.silent and own.peak > QUIET_SHARE * track.peak]
    said, starts = words_of(text), [0, *itertools.accumulate(len(part.words) for part in parts)]

    def weighed(slip: Slip, first: int) -> Slip:
        # A word that is missing at a joint may belong to either part. A slip across a joint cannot be weighed.
        last = first + len(slip.heard.split())
        weights = [
            part.weight(first - start, last - start, said[slip.start : slip.stop])
            for part, start in zip(parts, starts, strict=False)
            if start <= first and last <= start + len(part.words)
        ]
        return replace(slip, weight=round(max(min(weights), 0.0), 1)) if weights else slip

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
    if not after:  # The model ends a sentence with a stop, also where words are missing after it.
        before = [*before[:-1], *(word.rstrip(".?!") for word in before[-1:])] if not heard else before
    own = [*before, *bare]
    if own and heard:
        own[-1] += re.sub(r".*\w", "", heard[-1])
    own += after
    return {
        (*before, *said, *after),
        tuple(word[:1].upper() + word[1:] if at == 0 else word for at, word in enumerate(own)),
    }
