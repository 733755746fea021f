"""Where a clip's audio comes from. Sets for separation and echo cancellation keep each channel in a file of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ..audio.container import Audio, stacked
from ..audio.pair import as_audio
from ..errors import AudioError

JOINER = "+"  # In a manifest's cell and on the command line, this stands between the files or folders of the channels.


@dataclass(frozen=True)
class ChannelFiles:
    paths: tuple[Path, ...]

    def __str__(self) -> str:
        return f" {JOINER} ".join(map(str, self.paths))


Source: TypeAlias = Path | Audio | ChannelFiles


def of_files(paths: Sequence[Path]) -> Source:
    return paths[0] if len(paths) == 1 else ChannelFiles(tuple(paths))


def paths_of(source: Source | None) -> tuple[Path, ...]:
    return source.paths if isinstance(source, ChannelFiles) else (source,) if isinstance(source, Path) else ()


def read(source: object, sr: float | None = None) -> Audio:
    """`as_audio`, which also joins the files of several channels."""
    if not isinstance(source, ChannelFiles):
        return as_audio(source, sr)
    first, *others = parts = [as_audio(path, sr) for path in source.paths]
    for path, part in zip(source.paths[1:], others, strict=True):
        if (part.frames, part.sr) != (first.frames, first.sr):
            raise AudioError(
                f"{source.paths[0]} has {first.frames} samples at {first.sr} Hz, and {path} has {part.frames} at "
                f"{part.sr} Hz: the channels of one clip need one length and rate"
            )
    return Audio(stacked([track for part in parts for track in part.tracks]), first.sr, time_axis=0)
