"""Running a processor on a test signal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from ..audio.container import AudioLike, stacked
from ..dsp.arrays import Floats
from ..errors import AudioError
from .figures import measurable


@runtime_checkable
class Runnable(Protocol):
    """What the measurements and assertions use of a `Processor`."""

    def run(self, samples: Any, sr: float) -> Floats: ...
    def start(self, sr: float) -> Any: ...


Process: TypeAlias = Callable[[Any], AudioLike] | Runnable


@dataclass
class Probe:
    """Gives `process` float64 samples, and returns its output as (channels, time).

    The samples are mono, unless `inputs` gives their gain on each input channel. `mix` sums the outputs by its gains.
    """

    process: Process
    sr: int
    output_sr: int
    inputs: Floats | None = None
    mix: Floats | None = None
    channels: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.process) and not isinstance(self.process, Runnable):
            kind = type(self.process).__name__
            raise TypeError(f"process must be a function of the samples or a Processor, not {kind}")

    def __call__(self, samples: Floats) -> Floats:
        given = samples.copy() if self.inputs is None else np.multiply.outer(samples, self.inputs.squeeze())
        returned = self.process(given) if callable(self.process) else self.process.run(given, self.sr)
        if returned is None:
            raise TypeError("process returned None: it must return its output")
        output, _ = measurable(returned, self.output_sr, "", "the output")
        if self.channels not in (None, output.channels):
            raise AudioError(f"the output had {self.channels} channels on one call and {output.channels} on the next")
        self.channels = output.channels
        rows = np.atleast_2d(stacked(output.tracks).T)
        if self.mix is not None and len(self.mix) != len(rows):
            raise ValueError(f"mix has {len(self.mix)} gains, and needs one for each of the {len(rows)} outputs")
        return rows if self.mix is None else (self.mix @ rows)[None]
