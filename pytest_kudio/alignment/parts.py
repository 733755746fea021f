"""Ways in which the reference's own sound can be there, and still not line up."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .. import wording
from ..findings import Finding
from .identity import Mismatch


@dataclass(frozen=True)
class Spliced(Mismatch):
    """From sample `at` of processed on, it is `jump` samples later than before. Negative: a part is lost."""

    at: int = 0
    jump: int = 0

    def shifted(self, samples: int) -> Spliced:
        return replace(self, start=self.start + samples, stop=self.stop + samples, at=self.at + samples)

    def describe(self, sr: int | None, subject: str = "processed") -> str:
        length, place = wording.duration(abs(self.jump), sr), wording.moment(self.at, sr)
        if self.jump < 0:
            return f"{subject} lacks {length} of the reference at about {place}"
        return f"{subject} has {length} inserted at about {place}"

    def finding(self, sr: int | None, index: int, channels: int) -> Finding:
        message = self.describe(sr, wording.channel(index, channels))
        start, end = (None, None) if sr is None else (self.at / sr, (self.at + max(self.jump, 0)) / sr)
        return Finding("splice", message, index if channels > 1 else None, start, end, self.jump)


@dataclass(frozen=True)
class Paced(Mismatch):
    """The same sound, lasting `ratio` times as long."""

    ratio: float = 1.0

    def describe(self, sr: int | None, subject: str = "processed") -> str:
        how = "slower" if self.ratio > 1 else "faster"
        return f"{subject} runs {how} than the reference: it takes {self.ratio:.4g} times as long"

    def finding(self, sr: int | None, index: int, channels: int) -> Finding:
        message = self.describe(sr, wording.channel(index, channels))
        return Finding("pace", message, index if channels > 1 else None, value=self.ratio)
