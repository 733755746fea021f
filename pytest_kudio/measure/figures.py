"""What the measurements' results share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np

from ..audio.container import Audio, AudioLike, needed_rate
from ..audio.pair import as_audio, require_usable

# A float for mono and an array for several channels. Any, so that `level(x).peak < -1` type-checks.
Value: TypeAlias = Any

FLOOR_DB = -180.0  # 30 bits. Further down, float64's own rounding of a sine shows, and differs between CPUs
FLOOR_POWER = 10 ** (FLOOR_DB / 10)
DECIMALS = 9  # so that a level of 0 dB is 0, and not what rounding leaves of it


class Figures(Mapping[str, Any]):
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
    return 10 * np.log10(np.maximum(power, FLOOR_POWER))


def by_channel(values: Sequence[float]) -> Value:
    rounded = np.round(values, DECIMALS) + 0.0  # adding zero turns -0 into 0
    return float(rounded[0]) if len(rounded) == 1 else rounded


def measurable(audio: AudioLike, sr: float | None, purpose: str, role: str = "the audio") -> tuple[Audio, int]:
    """With its rate. Empty and non-finite audio is refused."""
    converted = as_audio(audio, sr, role)
    require_usable(converted, role)
    return converted, needed_rate(converted.sr, purpose)
