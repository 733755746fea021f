"""What a chaotic system gives for one clip of speech or music, on several runs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from .model_trials import kept
from .recordings import excerpt, names
from .systems import SPEECH_ONLY, SYSTEMS

FAMILIES = ("speech", "songs", "speech", "loops", "speech", "pads", "speech", "songs", "speech", "instruments")
RATES = (16000, 22050, 44100)
RUNS = 3


@dataclass(frozen=True)
class LossyTrial:
    system: str
    half: str
    index: int
    cache: Path

    @property
    def family(self):
        return FAMILIES[self.index % len(FAMILIES)]

    @property
    def sr(self):
        return RATES[self.index % len(RATES)]

    @cached_property
    def reference(self):
        def make():
            rng = np.random.default_rng(self.index)
            samples = excerpt(rng.choice(names(self.family, half=self.half)), self.sr, 3.0, rng)
            return 0.5 * samples / np.abs(samples).max()

        return kept(self.cache / f"sound-{self.half}-{self.index}.npy", make)

    @cached_property
    def runs(self):
        def make():
            return np.stack([SYSTEMS[self.system](self.reference, self.sr, seed) for seed in range(RUNS)])

        return kept(self.cache / f"{self.system}-{self.half}-{self.index}.npy", make)


def lossy_trials(half, indices, cache):
    trials = (LossyTrial(system, half, index, cache) for index in indices for system in SYSTEMS)
    return (trial for trial in trials if trial.family == "speech" or trial.system not in SPEECH_ONLY)
