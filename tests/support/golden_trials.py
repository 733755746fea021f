"""Seeded trials of the goldens. The tests run a few, and benchmarks/ runs many."""

from dataclasses import dataclass

import numpy as np

from .faults import applicable, frequency_below
from .goldens import Recorder
from .processors import CODECS, DENOISERS, EFFECTS, FILTERS, butterworth, delayed
from .trials import random_clip

HARMLESS = {
    "float32": lambda x: x.astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "16-bit": lambda x: np.round(x * 2**15) / 2**15,
    "16-bit, truncated": lambda x: (x * 32767).astype(np.int16),
    "24-bit": lambda x: np.round(x * 2**23) / 2**23,
}
PROCESSORS = FILTERS | EFFECTS | DENOISERS


@dataclass
class Trial:
    clip: str
    caught: dict
    false_alarms: list


def processed_clip(seed):
    rng = np.random.default_rng([3, seed])
    clip, source, sr = random_clip(rng)
    name = list(PROCESSORS)[seed % len(PROCESSORS)]
    output = PROCESSORS[name](source, sr)
    return rng, f"{clip} at {sr} Hz through {name}", source, output * min(1, 0.9 / np.abs(output).max()), sr


def catch_trial(folder, seed):
    """Every fault of the catalogue, planted in one real processor's output."""
    rng, clip, source, output, sr = processed_clip(seed)
    golden = Recorder(folder)
    golden.record(source, output, sr)
    caught = {
        fault.name: golden.fails(source, fault.plant(output, sr, rng).samples, sr) for fault in applicable(output)
    }
    return Trial(
        clip, caught, [name for name, rounded in HARMLESS.items() if golden.fails(source, rounded(output), sr)]
    )


def lossy_trial(folder, seed):
    rng = np.random.default_rng([4, seed])
    clip, source, sr = random_clip(rng)
    name, golden = list(CODECS)[seed % len(CODECS)], Recorder(folder)
    golden.record(source, CODECS[name](source, sr), sr, mode="lossy")
    nudged = source + 1e-7 * rng.standard_normal(source.shape)
    output = CODECS[name](nudged, sr)
    highest_octave = 1000 * 2 ** np.round(np.log2(min(frequency_below(output, sr, 0.999), sr / 3) / 1000))
    faults = {
        "delay": delayed(output, int(rng.integers(2, 200))),
        "gain": output * 10 ** (rng.choice([-1, 1]) * rng.uniform(1.5, 6) / 20),
        "polarity": -output,
        "lost band": butterworth(8, highest_octave / 2**0.5, "low", zero_phase=True)(output, sr),
    }
    caught = {fault: golden.fails(source, samples, sr, mode="lossy") for fault, samples in faults.items()}
    return Trial(f"{clip} at {sr} Hz through {name}", caught, [name] * golden.fails(nudged, output, sr, mode="lossy"))
