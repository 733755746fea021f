"""Running a processor on a test signal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..audio.container import AudioLike, stacked
from ..dsp.arrays import Floats
from ..errors import AudioError
from .figures import measurable

Process: TypeAlias = Callable[[Any], AudioLike]


@dataclass
class Probe:
    """Gives `process` mono float64 samples, and returns its output as (channels, time)."""

    process: Process
    output_sr: int
    channels: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.process):
            raise TypeError(f"process must be a function of the samples, not {type(self.process).__name__}")

    def __call__(self, samples: Floats) -> Floats:
        returned = self.process(samples.copy())
        if returned is None:
            raise TypeError("process returned None: it must return its output")
        output, _ = measurable(returned, self.output_sr, "", "the output")
        if self.channels not in (None, output.channels):
            raise AudioError(f"the output had {self.channels} channels on one call and {output.channels} on the next")
        self.channels = output.channels
        return np.atleast_2d(stacked(output.tracks).T)
