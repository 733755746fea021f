"""Seeded trials of the goldens. The tests run a few, and benchmarks/ runs many."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from pytest_kudio import Signals

from .faults import applicable, frequency_below
from .goldens import Recorder
from .processors import CODECS, DENOISERS, EFFECTS, FILTERS, butterworth, delayed
from .recordings import excerpt, names, with_noise
from .trials import random_clip

HARMLESS = {
    "float32": lambda x: x.astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "16-bit": lambda x: np.round(x * 2**15) / 2**15,
    "16-bit, truncated": lambda x: (x * 32767).astype(np.int16),
    "24-bit": lambda x: np.round(x * 2**23) / 2**23,
}
CLICK_RATES = [8000, 16000, 22050, 44100, 48000, 88200, 96000]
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


def click_trial(folder, seed):
    """One wrong sample of 5% of the peak, and what arithmetic does to the same output, under both kinds of golden."""
    rng = np.random.default_rng([5, seed])
    sr, name = CLICK_RATES[seed % len(CLICK_RATES)], str(rng.choice([*names(half="report"), *["sine"] * 30]))
    seconds, level = rng.uniform(1, 3), 10 ** rng.uniform(-1.3, -0.1)
    source = Signals(sr).sine(rng.uniform(100, 3000), seconds) if name == "sine" else excerpt(name, sr, seconds, rng)
    source = level * source / np.abs(source).max()
    sections, taps = signal.butter(4, rng.uniform(0.02, 0.8), output="sos"), signal.firwin(255, 0.9)

    def process(samples, dtype=float, convolve=signal.fftconvolve):
        filtered = signal.sosfilt(sections.astype(dtype), samples.astype(dtype))
        return convolve(0.5 * (filtered + samples.astype(dtype)), taps.astype(dtype), "same")

    output = process(source)
    clicked = output.copy()
    clicked[rng.integers(len(output))] += rng.choice([-0.05, 0.05]) * np.abs(output).max()
    harmless = {key: rounded(output) for key, rounded in HARMLESS.items()}
    harmless["float32 IIR"] = process(source, np.float32)
    harmless["another FFT size"] = process(source, np.float32, signal.oaconvolve)
    caught, alarms = {}, []
    for method, given in (("check", (None,)), ("check_audio", ())):
        (folder / method).mkdir()
        golden = Recorder(folder / method, method)
        golden.record(*given, output, sr)
        caught[f"{method} at {sr} Hz"] = golden.fails(*given, clicked, sr)
        alarms += [f"{method}: {key}" for key, samples in harmless.items() if golden.fails(*given, samples, sr)]
    return Trial(f"{name} at {sr} Hz", caught, alarms)


def naming_trial(folder, seed):
    """Whether the first finding names each fault, planted in a noisy and filtered output whose copy is kept."""
    rng = np.random.default_rng([6, seed])
    clip, source, sr = random_clip(rng)
    output = butterworth(2, 0.3 * sr, "low")(with_noise(source, sr, 15, rng), sr)
    output *= min(1, 0.9 / np.abs(output).max())
    golden, named = Recorder(folder, keep=True), {}
    golden.record(source, output, sr)
    for fault in applicable(output):
        planted = fault.plant(output, sr, rng)
        if planted.reference is None:
            failure = golden.failure(source, planted.samples, sr)
            named[fault.name] = bool(failure and [f.kind for f in failure.result.findings[:1]] == [fault.kind])
    return Trial(f"{clip} at {sr} Hz", named, [])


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
