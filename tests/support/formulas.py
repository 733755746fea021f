"""Processors whose figures follow from their formulas."""

import numpy as np
from scipy import signal

import pytest_kudio as kudio
from tests.support import effects


def whole(function):
    """A processor from a function of the whole signal and the rate."""
    return kudio.Processor(lambda sr: lambda samples: function(samples, sr))


def known_figures(seed, sr):
    """Yields each processor with its true figures."""
    chance = np.random.default_rng(seed)

    def drawn(low, high):
        return float(np.exp(chance.uniform(np.log(low), np.log(high))))

    hz = drawn(100, sr / 8)
    filtered = effects.Biquad.processor(hz=hz)
    b, a = effects.Biquad(sr, hz=hz).coefficients()
    yield (
        filtered,
        {
            "corner": hz,
            "latency": 0,
            "gain at 2000 Hz": 20 * np.log10(abs(signal.freqz(b, a, [2000], fs=sr)[1][0])),
            "group delay at 125 Hz": 1000 * signal.group_delay((b, a), [125], fs=sr)[1][0] / sr,
        },
    )
    late, gain = round(drawn(3, 2000)), drawn(0.05, 0.7)
    yield (
        whole(lambda x, sr: -gain * np.pad(x, (late, 0))),
        {"latency": late, "polarity": -1, "gain": 20 * np.log10(gain)},
    )
    ms, feedback = drawn(30, 700), drawn(0.2, 0.7)
    yield (
        effects.Echo.processor(ms=ms, feedback=feedback),
        {"echo time": ms, "echo time 3": 3 * ms, "echo level 2": 20 * np.log10(0.4 * feedback)},
    )
    seconds = drawn(0.4, 5)
    time = np.arange(round(2 * seconds * sr)) / sr
    room = 0.01 * chance.standard_normal(len(time)) * 10 ** (-3 * time / seconds)
    yield whole(lambda x, sr: signal.oaconvolve(x, room)[: len(x)]), {"decay": seconds, "decay at 2000 Hz": seconds}
    rate, depth = drawn(0.3, 20), drawn(0.1, 1)
    yield effects.Tremolo.processor(hz=rate, depth=depth), {"modulation rate": rate, "modulation depth": 100 * depth}
    rate, swing = drawn(1, 8), drawn(0.2, 2)
    cents = 1200 * np.log2(1 + 2 * np.pi * rate * swing / 1000)
    yield effects.Vibrato.processor(hz=rate, ms=swing), {"modulation rate": rate, "modulation of pitch": cents}
    cents = -drawn(10, 1200)
    yield effects.Shifter.processor(cents=cents), {"pitch": cents}
    ms, ratio = drawn(50, 200), drawn(2, 10)
    yield (
        effects.Compressor.processor(ms=ms, ratio=ratio),
        {"attack": ms, "release": ms, "curve at -6 dBFS": -20 + 14 / ratio},
    )
    cubic = drawn(0.01, 0.3)
    thd = cubic * 0.1**2 / 4 / (1 + 3 * cubic * 0.1**2 / 4)
    yield whole(lambda x, sr: x + cubic * x**3), {"THD at -20 dBFS": 20 * np.log10(thd)}
    width = drawn(0.1, 0.8)
    yield (
        effects.Widener.processor(width=width),
        {"width": (1 - width**2) / (1 + width**2), "gain at 1000 Hz, left to right": 20 * np.log10((1 - width) / 2)},
    )
    noise, offset = drawn(1e-5, 1e-3), drawn(1e-3, 1e-1)
    yield (
        whole(lambda x, sr: x + offset + noise * np.random.default_rng(seed).standard_normal(len(x))),
        {"noise floor": 20 * np.log10(noise * 2**0.5), "DC": 20 * np.log10(offset)},
    )


def relative_error(key, value, truth):
    """A level's error is that of its amplitude."""
    if key.startswith(("gain", "echo level", "curve", "THD", "noise", "DC")):
        return abs(10 ** ((value - truth) / 20) - 1)
    return abs(value - truth) / (abs(truth) or 1)
