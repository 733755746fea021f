"""Trials of `assert_clean`: healthy test signals, glitches in tones and sweeps, and faults in recordings."""

import numpy as np
import pedalboard
from scipy import signal

import pytest_kudio as kudio

from .faults import FAULTS, either_sign, log_uniform, sounding_place
from .material import HIGH_RATES, TEST_SIGNALS, recorded_clip
from .recordings import RATES


def findings(samples, sr=None, **checks):
    try:
        kudio.assert_clean(samples, sr, **checks)
    except kudio.AudioAssertionError as failure:
        return failure.result.findings
    return ()


def pcm16(samples):
    """Wraps around, as a cast in C does."""
    return np.round(samples * 32767).astype(np.int64).astype(np.int16)


def _stored(samples, rng):
    return [samples, samples.astype(np.float32), pcm16(samples)][rng.integers(3)]


def _phase(sr, seconds, rng, low=30, high=2000):
    """A round frequency, one that divides the rate, or any."""
    hz = log_uniform(rng, low, min(high, sr / 8))
    hz = rng.choice([rng.choice([100, 220, 440, 1000]), sr / round(sr / hz), hz])
    return 2 * np.pi * hz * np.arange(round(sr * seconds)) / sr


def overdriven_sine(sr, seconds, rng):
    return np.tanh(log_uniform(rng, 1, 15) * np.sin(_phase(sr, seconds, rng)))


def _additive(step):
    def wave(sr, seconds, rng):
        phase = _phase(sr, seconds, rng, low=100)
        return sum(np.sin(n * phase) / n for n in range(1, min(int(np.pi / phase[1] - 0.01), 60) + 1, step))

    return wave


def low_wave(sr, seconds, rng):
    phase = 2 * np.pi * rng.uniform(25, 60) * np.arange(round(sr * seconds)) / sr
    return [signal.sawtooth(phase), signal.square(phase), signal.sawtooth(phase, 0.5)][rng.integers(3)]


def reverb_response(sr, seconds, rng):
    reverb = pedalboard.Reverb(rng.random(), rng.random(), dry_level=rng.choice([0, 0.4]))
    return reverb(kudio.Signals(sr).impulse(seconds, at=rng.choice([0, 0.01])).astype(np.float32), sr).astype(float)


def gated_bursts(sr, seconds, rng):
    """One burst of a tone or of noise, or several."""
    phase = _phase(sr, seconds, rng, low=200)
    place = np.arange(len(phase)) / len(phase)
    one, several = (
        (place > rng.uniform(0.25, 0.4)) & (place < rng.uniform(0.5, 0.7)),
        place * rng.integers(3, 7) % 1 < 0.5,
    )
    sound = np.sin(phase) if rng.random() < 0.7 else rng.standard_normal(len(phase))
    return sound * (one if seconds < 0.5 or rng.random() < 0.5 else several)


HEALTHY = {
    **TEST_SIGNALS,
    "impulse": lambda sr, seconds, rng: kudio.Signals(sr).impulse(seconds, at=rng.choice([0, seconds / 2])),
    "overdriven sine": overdriven_sine,
    "band-limited square": _additive(2),
    "band-limited sawtooth": _additive(1),
    "low wave": low_wave,
    "reverb response": reverb_response,
    "gated bursts": gated_bursts,
    "speech": lambda sr, seconds, rng: kudio.Signals(sr).speech(max(seconds, 0.3), seed=int(rng.integers(1000))),
}


def _rate_and_length(rng):
    sr = int(rng.choice([*RATES, *HIGH_RATES]))
    return sr, 0.1 if rng.random() < 0.2 else rng.uniform(0.5, 0.8 if sr in HIGH_RATES else 2)


def healthy_signal(name, rng):
    sr, seconds = _rate_and_length(rng)
    samples = HEALTHY[name](sr, seconds, rng)
    return _stored(samples * rng.choice([0.1, 0.5, 1]) / np.abs(samples).max(), rng), sr


def click(x, at, height, rng):
    return x + either_sign(rng) * height * (np.abs(np.arange(len(x)) - at - 0.1) < rng.choice([0.5, 1, 2]))


def lost_samples(x, at, count, rng):
    return np.delete(x, slice(at, at + round(count)))


def zeroed_samples(x, at, count, rng):
    return np.r_[x[:at], np.zeros(round(count)), x[at + round(count) :]]


def repeated_frame(x, at, size, rng):
    """In place of the next frame, or before it."""
    size = min(round(size), at // 2)
    return np.r_[x[:at], x[at - size : at], x[at + size * rng.integers(2) :]]


def wrap_around(x, at, peak, rng):
    return pcm16(x * peak / np.abs(x).max()) / 32768


GLITCH_SIZES = {
    click: (0.01, 0.5),
    lost_samples: (1, 500),
    zeroed_samples: (2, 500),
    repeated_frame: (64, 2048),
    wrap_around: (1.02, 1.5),
}


def glitched_tone(glitch, rng, size=None):
    """A sine, a chord or a sweep at half of full scale with one glitch in it, the rate, and the glitch's time."""
    while True:
        sr, seconds = _rate_and_length(rng)
        phase, shape = _phase(sr, seconds, rng, 50, 5000), rng.integers(3)
        chord = (np.sin(phase) + np.sin(1.26 * phase + 1) + np.sin(1.5 * phase + 2)) / 6
        x = [np.sin(phase) / 2, chord, kudio.Signals(sr).sweep(max(seconds, 0.5))][shape]
        at = int(rng.uniform(0.15, 0.7) * len(x))
        planted = min(size or log_uniform(rng, *GLITCH_SIZES[glitch]), len(x) / 8)
        y = glitch(x, at, planted, rng)
        # Losing or repeating whole cycles leaves the same tone.
        if np.abs(y[: min(len(x), len(y))] - x[: len(y)]).max() > 1e-6:
            return _stored(y, rng), sr, at / sr


PLAIN_FAULTS = [
    "not_a_number",
    "clipping",
    "wrap_around",
    "dropout",
    "repeat",
    "sample_lost_at_each_edge",
    "state_reset_at_each_edge",
]
RECORDING_FAULTS = [*PLAIN_FAULTS, "silent_tail", "click"]

# A jump at every multiple of 16,384 samples, and 4,096 samples that match the 4,096 before to 21 dB.
FLAWED = {
    "lmms/samples/stringsnpads/korg_poly6_drone01.ogg": "block_edges",
    "lmms/samples/instruments/church_organ01.ogg": "repeat",
}


def faulty_recording(name, rng, half):
    """Speech or a song with one fault, the rate, and the fault's kind."""
    _, x, sr = recorded_clip(rng, half, stereo=False, families=("speech", "songs"))
    if name == "repeat":
        return repeated_frame(x, sounding_place(x, sr, rng), log_uniform(rng, 0.005, 0.05) * sr, rng), sr, name
    if name == "wrap_around":
        return wrap_around(x, 0, log_uniform(rng, 1.05, 2), rng), sr, "clipping"
    return FAULTS[name].plant(x, sr, rng).samples, sr, FAULTS[name].kind
