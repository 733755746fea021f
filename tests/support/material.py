"""What the diagnosis is tried on: recordings of every family, and the signals that DSP tests use."""

from pathlib import Path

import numpy as np
from scipy import signal

from pytest_kudio import Signals

from .recordings import RATES, excerpt, names, recording

LASTING = ("speech", "songs", "loops", "pads", "instruments")
HIGH_RATES = [96000, 192000]


def _time(sr, seconds):
    return np.arange(round(sr * seconds)) / sr


def _pitch(sr, rng):
    """Half of the time one that divides the rate, so that every cycle has the same samples."""
    hz = np.exp(rng.uniform(np.log(55), np.log(1500)))
    return sr / round(sr / hz) if rng.random() < 0.5 else hz


def _wave(shape):
    return lambda sr, seconds, rng: shape(2 * np.pi * _pitch(sr, rng) * _time(sr, seconds))


def impulses(sr, seconds, rng):
    samples = np.zeros(round(sr * seconds))
    samples[rng.choice([0, len(samples) // 10]) :: rng.choice([len(samples), sr // 8, sr // 100])] = 1
    return samples


def pluck(sr, seconds, rng):
    """Karplus and Strong's string."""
    period, burst = round(sr / _pitch(sr, rng)), np.zeros(round(sr * seconds))
    burst[:period] = rng.uniform(-1, 1, period)
    return signal.lfilter([1], np.r_[1, np.zeros(period - 1), -0.498, -0.498], burst)


def drum_pattern(sr, seconds, rng):
    """A kick, a snare and a hat, exactly on a grid."""
    step, time = round(sr * rng.choice([0.1, 0.125, 0.25])), _time(sr, 0.2)
    kick = np.sin(2 * np.pi * (50 * time + 3 * (1 - np.exp(-40 * time)))) * np.exp(-25 * time)
    snare, hat = (
        level * rng.standard_normal(len(time)) * np.exp(-fall * time) for level, fall in ((0.3, 35), (0.1, 150))
    )
    samples = np.zeros(round(sr * seconds) + len(time))
    for beat, start in enumerate(range(0, round(sr * seconds), step)):
        samples[start : start + len(time)] += (kick, hat, snare, hat)[beat % 4]
    return samples[: -len(time)]


TEST_SIGNALS = {
    "sine": _wave(np.sin),
    "square": _wave(signal.square),
    "sawtooth": _wave(signal.sawtooth),
    "impulses": impulses,
    "pluck": pluck,
    "drum pattern": drum_pattern,
    "sweep": lambda sr, seconds, rng: Signals(sr).sweep(seconds),
    "white noise": lambda sr, seconds, rng: rng.standard_normal(round(sr * seconds)),
}


def _is_wide(samples):
    return samples.shape[1] == 2 and np.corrcoef(samples.T)[0, 1] < 0.99


def _at_some_level(samples, rng):
    return samples * rng.uniform(0.2, 0.9) / np.abs(samples).max()


def recorded_clip(rng, half, stereo=None, families=LASTING, rates=RATES, seconds=(1.5, 3)):
    """A description, the samples and the rate. Each family is as likely, and but for hits a clip lasts `seconds`."""
    stereo = rng.random() < 0.25 if stereo is None else stereo
    while True:
        family = str(rng.choice(families))
        name = str(rng.choice(names(family, half=half)))
        whole, native = recording(name)
        if (family == "hits" or len(whole) >= seconds[0] * native) and (not stereo or _is_wide(whole)):
            sr = int(rng.choice(rates))
            samples = excerpt(name, sr, rng.uniform(*seconds), rng, stereo)
            if samples.std() > 0.1 * whole.std():  # not the last of a decay
                return f"{Path(name).stem} at {sr} Hz", _at_some_level(samples, rng), sr


def any_clip(rng, half, rates=RATES):
    """As `recorded_clip`, and also single hits, test signals, clips of 0.1 s, and 96 and 192 kHz."""
    rates, seconds = [(rates, (1.5, 3)), (rates, (0.1, 0.1)), (HIGH_RATES, (0.4, 0.8))][
        rng.choice(3, p=[0.8, 0.1, 0.1])
    ]
    if rng.random() < 0.7:
        hit = rng.random() < 0.25
        return recorded_clip(rng, half, False if hit else None, ("hits",) if hit else LASTING, rates, seconds)
    name, sr = str(rng.choice(list(TEST_SIGNALS))), int(rng.choice(rates))
    return f"{name} at {sr} Hz", _at_some_level(TEST_SIGNALS[name](sr, rng.uniform(*seconds), rng), rng), sr
