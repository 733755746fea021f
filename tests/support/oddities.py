"""Pairs that nobody would plan for: tiny, sparse, constant, enormous, or broken in several ways."""

import numpy as np

from pytest_kudio import Signals

SPEECH = Signals().speech(3)


def odd_signal(rng, frames):
    time = np.arange(frames)
    return [
        lambda: rng.standard_normal(frames),
        lambda: np.resize(SPEECH, frames),
        lambda: np.resize(SPEECH[4000:], frames),
        lambda: np.sin(time * rng.uniform(0, np.pi)),
        lambda: np.sign(np.sin(time * rng.uniform(0, 0.3))),
        lambda: 1.0 * (time == rng.integers(frames)),
        lambda: 1.0 * (time == 0),
        lambda: 1.0 * (time % 100 == 0),
        lambda: time / frames,
        lambda: (-1.0) ** time,
        lambda: np.exp(-time / 20) * np.cos(time),
        lambda: np.zeros(frames),
        lambda: np.ones(frames),
    ][rng.integers(13)]() * 10.0 ** rng.choice([0, -1, -1, -4, -20, 6])


def spoilt(rng, x):
    at = rng.integers(len(x) + 1)
    filler = rng.choice([0, 1, np.nan, np.inf, 1e35])
    return [
        lambda: x * rng.choice([-1, 0.5, 1e-5, 1e5, 0]),
        lambda: np.roll(x, at, axis=0),
        lambda: x[:at],
        lambda: x[at:],
        lambda: np.concatenate([np.zeros_like(x[:at]), x]),
        lambda: np.concatenate([x[:at], np.full_like(x[at : at + rng.choice([1, 50, 10**6])], filler), x[at + 50 :]]),
        lambda: x + rng.standard_normal(x.shape) * 10.0 ** rng.integers(-6, 1),
        lambda: x + 0.3,
        lambda: x[::-1, ::-1],
        lambda: x[::2],
        lambda: np.clip(x, -0.01, 0.02),
        lambda: np.round(x * 4) / 4,
        lambda: x[:, :1],
        lambda: np.tile(x, 2),
        lambda: x * (np.arange(x.shape[1]) > 0),
        lambda: np.cumsum(x, axis=0),
        lambda: odd_signal(rng, len(x) + 1)[:, None] + 0 * x[:1].sum(axis=0),
    ][rng.integers(17)]()


def odd_pair(seed):
    """(frames, channels) arrays, and a rate or None."""
    rng = np.random.default_rng(seed)
    frames = int(rng.choice([1, 2, 3, 5, 17, 64, 300, 1000, 4100, 9000, 20000]))
    processed = reference = np.stack([odd_signal(rng, frames) for _ in range(rng.choice([1, 1, 2, 3]))], axis=1)
    with np.errstate(all="ignore"):
        for _ in range(rng.integers(1, 4)):
            processed = spoilt(rng, processed)
    return reference, processed, [None, 100, 8000, 16000, 192000][rng.integers(5)]
