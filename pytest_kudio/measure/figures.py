"""What the measurements' results share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np

from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import as_audio, require_usable
from ..dsp.decibels import powers_db

# A figure is a float for mono and an array for several channels. `Any` lets `level(x).peak < -1` type-check.
PerChannel: TypeAlias = Any

FLOOR_DB = -180.0  # This is 30 bits down. Under it lies float64's own rounding of a sine, which differs between CPUs.
FLOOR_POWER = 10 ** (FLOOR_DB / 10)
FIGURE_DECIMALS = 9  # Figures are rounded, so that a level of 0 dB reads exactly 0.


class FigureMapping(Mapping[str, Any]):
    """A dataclass that is also a mapping of its figures, for `check_values`.

    It leaves out a figure that does not exist, and `settling`, which tells how the others were measured.
    """

    def _figures(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        return {name: value for name, value in values.items() if value is not None and name != "settling"}

    def __getitem__(self, name: str) -> Any:
        return self._figures()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures())

    def __len__(self) -> int:
        return len(self._figures())


def floored_db(power: Any) -> Any:
    return powers_db(power, FLOOR_POWER)


def by_channel(values: Sequence[float]) -> PerChannel:
    rounded = np.round(values, FIGURE_DECIMALS) + 0.0  # Adding zero turns -0 into 0.
    return float(rounded[0]) if len(rounded) == 1 else rounded


def measurable(audio: AudioLike, sr: float | None, purpose: str, role: str = "the audio") -> tuple[Audio, int]:
    """The audio with its rate. Empty and non-finite audio is refused."""
    converted = as_audio(audio, sr, role)
    require_usable(converted, role)
    return converted, needed_rate(converted.sr, purpose)
