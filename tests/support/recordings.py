"""Real audio from the `shared` folder beside the checkout."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

SHARED = Path(__file__).resolve().parents[3] / "shared"
SPEECH = [
    "speech/198-209-0000.ogg",
    "speech/3436-172162-0000.ogg",
    "speech/5703-47212-0000.ogg",
    "speech/voice.wav",
]
MUSIC = ["music/jazz.ogg", "music/strings.ogg", "music/trumpet.ogg", "music/synth.wav"]
NOISE = ["noise/573577.wav", "noise/coffee-shop.ogg", "noise/wind.ogg"]
STEREO = MUSIC[:3]
RATES = [8000, 16000, 22050, 44100, 48000]


@cache
def recording(name, sr=None):
    """(frames, channels) and the rate."""
    samples, native = soundfile.read(SHARED / "audio" / name, always_2d=True)
    samples = samples if sr in (None, native) else soxr.resample(samples, native, sr, quality="VHQ")
    samples.flags.writeable = False
    return samples, sr or native


def excerpt(name, sr, seconds=4.0, rng=None, stereo=False):
    """From the start, or from a random place; the left channel unless `stereo`."""
    samples, _ = recording(name, sr)
    frames = min(int(seconds * sr), len(samples))
    start = 0 if rng is None else rng.integers(len(samples) - frames + 1)
    part = samples[start : start + frames]
    return (part if stereo else part[:, 0]).copy()


def conformance(name):
    return soundfile.read(SHARED / "conformance" / name)[0]


def with_noise(clean, sr, snr_db, rng, name=None):
    noise = excerpt(name or rng.choice(NOISE), sr, len(clean) / sr + 0.01, rng)
    noise = np.resize(noise, len(clean))
    if clean.ndim == 2:
        noise = np.stack([np.roll(noise, 4001 * index) for index in range(clean.shape[1])], axis=1)
    return clean + noise * np.std(clean) / np.std(noise) * 10 ** (-snr_db / 20)
