"""One item of a corpus."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..audio.container import needed_rate, stacked
from ..dsp.arrays import Floats
from ..errors import AudioError, CorpusError
from .source import Source, read


@dataclass(frozen=True, eq=False)
class Clip:
    """A reference and its noisy version. Each use reads the file again, so a corpus holds no audio."""

    name: str
    reference_source: Source | None = field(repr=False)
    noisy_source: Source | None = field(repr=False)
    columns: Mapping[str, str] = field(default_factory=dict, repr=False)  # These are a manifest's other columns.

    @property
    def reference(self) -> Any:
        """The samples, or None in a corpus without references."""
        return None if self.reference_source is None else stacked(read(self.reference_source).tracks)

    @property
    def noisy(self) -> Floats:
        if self.noisy_source is None:
            raise CorpusError("this corpus has no noisy side: pass one to Corpus, or use clip.reference")
        audio = read(self.noisy_source)
        if audio.sr != self.sr:
            raise AudioError(
                f"the reference of {self.name} is at {self.sr} Hz and noisy at {audio.sr} Hz, but a clip has one sr: "
                "pass the corpus to evaluate(), or use kudio.load(clip.noisy_source)"
            )
        return stacked(audio.tracks)

    @cached_property
    def sr(self) -> int:
        source = self.noisy_source if self.reference_source is None else self.reference_source
        return needed_rate(read(source).sr, "a corpus")

    def __str__(self) -> str:
        return self.name
