"""Faults of a given size, at a random place. `SIZES` has the range of each that a listener would notice."""

import numpy as np

from .faults import either_sign, frequency_below, log_uniform, sounding_place


def click(x, sr, rng, height):
    """One to four samples or a burst of up to 2 ms, anywhere, `height` times the clip's peak."""
    y, start = x.copy(), int(rng.uniform(0.03, 0.97) * len(x))
    burst = rng.standard_normal(round(log_uniform(rng, 0.0005, 0.002) * sr))
    shape = burst / np.abs(burst).max() if rng.random() < 0.3 else np.ones(rng.integers(1, 5))
    y[start : start + len(shape)] += either_sign(rng) * height * np.abs(x).max() * shape[: len(x) - start]
    return y


def dropout(x, sr, rng, seconds):
    """Zeros where there is sound; one in four has fades of 2 ms outside it."""
    start, fade = sounding_place(x, sr, rng), 0.002 * sr if rng.random() < 0.25 else 1
    stop = start + round(seconds * sr)
    return x * np.interp(np.arange(len(x)), [start - fade, start, stop - 1, stop - 1 + fade], [1, 0, 0, 1])


def repeat(x, sr, rng, seconds):
    """A frame with sound in it is played again in place of the next."""
    y, start, size = x.copy(), sounding_place(x, sr, rng), round(seconds * sr)
    y[start + size : start + 2 * size] = x[start : start + size][: max(len(x) - start - size, 0)]
    return y


def clipping(x, sr, rng, share):
    """Of this share of the samples, and by 2 dB at least."""
    level = min(np.quantile(np.abs(x), 1 - share), 0.8 * np.abs(x).max())
    return np.clip(x, -level, level)


def hum(x, sr, rng, rms):
    """At 50 or 60 Hz, half the time with two harmonics; `rms` times the clip's."""
    turns, harmonics = rng.choice([50, 60]) * np.arange(len(x)) / sr, rng.choice([1, 3])
    wave = sum(np.sin(2 * np.pi * (n * turns + rng.random())) / n for n in range(1, harmonics + 1))
    return x + wave * rms * x.std() / wave.std()


def hiss(x, sr, rng, rms):
    return x + rms * x.std() * rng.standard_normal(len(x))


def lost_band(x, sr, rng, share):
    """The top of the spectrum that holds this share of the energy, or the octave below that."""
    hz, spectrum, edge = np.fft.rfftfreq(len(x), 1 / sr), np.fft.rfft(x), frequency_below(x, sr, 1 - share)
    spectrum[hz > edge if rng.random() < 0.5 else (hz > edge / 2) & (hz < edge)] = 0
    return np.fft.irfft(spectrum, len(x))


def gain(x, sr, rng, db):
    return x * 10 ** (either_sign(rng) * db / 20)


def local_gain(x, sr, rng, db):
    """For half a second around a place with sound, with fades of 20 ms."""
    corners = sounding_place(x, sr, rng) + sr * np.array([-0.27, -0.25, 0.25, 0.27])
    return x * 10 ** (np.interp(np.arange(len(x)), corners, [0, 1, 1, 0]) * either_sign(rng) * db / 20)


def block_edges(x, sr, rng, period):
    """The last sample of every block is lost."""
    return x * (np.arange(1, len(x) + 1) % round(period) != 0)


SIZES = {
    click: (0.1, 1.0),
    dropout: (0.005, 0.1),
    repeat: (0.01, 0.05),
    clipping: (0.002, 0.05),
    block_edges: (64, 4096),
    hum: (10 ** (-30 / 20), 10 ** (-15 / 20)),
    hiss: (10 ** (-35 / 20), 10 ** (-20 / 20)),
    lost_band: (0.002, 0.1),
    gain: (3, 3),
    local_gain: (3, 3),
}


def planted(fault, x, sr, rng):
    return fault(x, sr, rng, log_uniform(rng, *SIZES[fault]))
