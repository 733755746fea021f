"""Faults to plant in a rebuilt output, each with the kind of finding that should name it."""

import numpy as np

from .processors import butterworth, delayed


def loudest(samples, frames):
    """Where the stretch starts that is most filled with sound, away from both ends."""
    filled = np.cumsum(np.abs(samples) > 0.2 * samples.std())
    first, last = len(samples) // 4, max(min(3 * len(samples) // 4, len(samples) - frames), len(samples) // 4 + 1)
    return first + int(np.argmax(filled[first + frames : last + frames] - filled[first:last]))


def cut(samples, sr, seconds):
    at = loudest(samples, round(seconds * sr))
    return np.r_[samples[:at], samples[at + round(seconds * sr) :]]


def hissed(samples, snr_db, seed=0):
    return samples + samples.std() * 10 ** (-snr_db / 20) * np.random.default_rng(seed).standard_normal(len(samples))


def _replacing(seconds, content):
    def plant(samples, sr):
        frames, samples = max(round(seconds * sr), 1), samples.copy()
        at = loudest(samples, sr // 10) + sr // 25
        samples[at : at + frames] = content(samples, at, frames)
        return samples

    return plant


def _hum(samples, sr):
    return samples + 0.1 * samples.std() * 2**0.5 * np.sin(2 * np.pi * 60 * np.arange(len(samples)) / sr)


def _stutter(samples, sr):
    at = loudest(samples, sr // 10) + sr // 10
    return np.r_[samples[:at], samples[at - sr // 10 :]]


FAULTS = {
    "40 ms late": ("delay", lambda samples, sr: delayed(samples, sr // 25)),
    "0.2 s of padding": ("length", lambda samples, sr: np.pad(samples, (0, sr // 5))),
    "6 dB down": ("gain", lambda samples, sr: samples / 2),
    "low-pass at 2 kHz": ("filter", butterworth(8, 2000, "low", zero_phase=True)),
    "hum at -20 dB": ("tone", _hum),
    "hiss at -20 dB": ("noise", lambda samples, sr: hissed(samples, 20)),
    "clipped at half the peak": (
        "clipping",
        lambda samples, sr: samples.clip(*np.abs(samples).max() * np.r_[-0.5, 0.5]),
    ),
    "a click of the peak's height": (
        "click",
        _replacing(0, lambda samples, at, _: samples[at] + np.abs(samples).max()),
    ),
    "20 ms dropout": ("dropout", _replacing(0.02, lambda *_: 0)),
    "30 ms repeated": ("repeat", _replacing(0.03, lambda samples, at, frames: samples[at - frames : at])),
    "0.1 s played twice": ("repeat", _stutter),
    "0.3 s lost": ("splice", lambda samples, sr: cut(samples, sr, 0.3)),
}
