"""Faults rebuilt from public bug reports and everyday changes, and faults that have no name in the diagnosis."""

import io

import numpy as np
import soundfile
import soxr
from scipy import signal

from .faults import Planted, along_time, either_sign, fault, frequency_below, log_uniform, sounding_place
from .processors import delayed

REPORTED, NAMELESS = {}, {}


def reported(kind, **options):
    return fault(kind, REPORTED, **options)


def pcm16(x):
    return np.round(x * 32767).astype("<i2")


def from_bytes(data, like, dtype="<i2"):
    frame = np.dtype(dtype).itemsize * like[0].size
    return np.frombuffer(data[: len(data) // frame * frame], dtype).reshape(-1, *like.shape[1:]) / 32768


def blocks_of(x, size):
    return np.split(x, range(size, len(x), size))


def wav_bytes(x, sr):
    file = io.BytesIO()
    soundfile.write(file, pcm16(x), sr, format="WAV")
    return file.getvalue()


@reported("block_edges")
def gap_after_each_block(x, sr, rng):
    size, gap = int(rng.choice([256, 480, 960, 1024])), int(rng.choice([8, 32, 64]))
    zeros = np.zeros((gap, *x.shape[1:]))
    return Planted(np.concatenate([part for block in blocks_of(x, size) for part in (block, zeros)]), size + gap)


@reported("block_edges")
def samples_lost_from_each_block(x, sr, rng):
    size, lost = int(rng.choice([480, 960, 1024, 2048])), int(rng.choice([8, 32, 64]))
    return Planted(np.concatenate([block[: size - lost] for block in blocks_of(x, size)]), size - lost)


@reported("repeat")
def block_played_again(x, sr, rng):
    y, size = x.copy(), int(rng.choice([128, 256, 480, 1024]))
    start = max(sounding_place(x, sr, rng), size)
    y[start : start + size] = x[start - size : start]
    return Planted(y, size / sr, start / sr)


@reported("echo")
def late_copy(x, sr, rng):
    lag = round(log_uniform(rng, 0.005, 0.3) * sr)
    return Planted(x + log_uniform(rng, 0.05, 0.5) * delayed(x, lag), lag)


@reported("echo")
def early_leak(x, sr, rng):
    lag = -round(log_uniform(rng, 0.005, 0.06) * sr)
    return Planted(x + log_uniform(rng, 0.02, 0.1) * delayed(x, lag), lag)


@reported("modulation")
def no_window_sum(x, sr, rng):
    size = int(rng.choice([256, 400, 512, 1024]))
    window = signal.get_window(str(rng.choice(["hann", "hamming", "blackman"])), size) ** 2
    return Planted(x * along_time(np.resize(window[: size // 2] + window[size // 2 :], len(x)), x), size // 2)


@reported("distortion")
def saturation(x, sr, rng):
    drive = log_uniform(rng, 1, 6) / np.abs(x).max()
    return Planted([np.tanh, np.arctan][rng.integers(2)](drive * x) / rng.choice([1, drive]))


def _with_treble(x, sr, factor, rng):
    """Aliasing needs something to fold: the clip at a rate at which 0.1 to 5% of its energy will."""
    rate = 2 * factor * round(max(frequency_below(x, sr, 1 - log_uniform(rng, 0.001, 0.05)), 1000))
    return soxr.resample(x, sr, rate), rate


@reported("aliasing")
def decimated_without_filter(x, sr, rng):
    factor = int(rng.choice([2, 3]))
    x, sr = _with_treble(x, sr, factor, rng)
    x = x[: len(x) // factor * factor]
    proper = soxr.resample(x, factor, 1) if rng.random() < 0.5 else signal.resample_poly(x, 1, factor)
    return Planted(x[::factor], reference=proper, sr=sr // factor)


@reported("aliasing")
def down_and_up_without_filter(x, sr, rng):
    factor = int(rng.choice([2, 3]))
    x, sr = _with_treble(x, sr, factor, rng)
    x = x[: len(x) // factor * factor]
    return Planted(soxr.resample(x[::factor], 1, factor), reference=x, sr=sr)


@reported("encoding")
def bytes_swapped(x, sr, rng):
    return Planted(from_bytes(pcm16(x).tobytes(), x, ">i2"))


@reported("encoding")
def one_byte_off(x, sr, rng):
    data = pcm16(x).tobytes()
    return Planted(from_bytes(data[1:] if rng.random() < 0.5 else b"\0" + data, x))


@reported("encoding")
def wrong_signedness(x, sr, rng):
    unsigned = from_bytes(pcm16(x).tobytes(), x, "<u2")
    return Planted(unsigned - rng.integers(2))


@reported("encoding")
def header_played(x, sr, rng):
    return Planted(from_bytes(wav_bytes(x, sr), x))


@reported("encoding", stereo_only=True)
def stereo_read_as_mono(x, sr, rng):
    return Planted(x.ravel(), reference=[x, x[:, 0], x.mean(axis=1)][rng.integers(3)])


@reported("gain")
def integers_clipped_as_floats(x, sr, rng):
    return Planted(np.clip(pcm16(x) if rng.random() < 0.5 else x * 32768, -1.0, 1.0), 20 * np.log10(32768))


@reported("drift", stereo_only=True)
def one_channel_drifts(x, sr, rng):
    y, ppm, index = x.copy(), log_uniform(rng, 50, 1000) * either_sign(rng), rng.integers(2)
    y[:, index] = soxr.resample(np.pad(x[:, index], (0, 500)), 1, 1 + ppm * 1e-6, quality="VHQ")[: len(x)]
    return Planted(y, ppm)


def _scaled_from_some_place(x, sr, rng, gain):
    start = sounding_place(x, sr, rng)
    return x * along_time(np.where(np.arange(len(x)) < start, 1, gain), x), start / sr


@reported("polarity")
def inverted_from_mid_clip(x, sr, rng):
    y, start = _scaled_from_some_place(x, sr, rng, -1)
    return Planted(y, start=start)


@reported("gain")
def gain_step(x, sr, rng):
    level_db = log_uniform(rng, 0.5, 12) * either_sign(rng)
    y, start = _scaled_from_some_place(x, sr, rng, 10 ** (level_db / 20))
    return Planted(y, level_db, start)


@reported("gain", stereo_only=True)
def one_channel_quieter(x, sr, rng):
    level_db = -log_uniform(rng, 0.5, 12)
    return Planted(x * rng.permutation([1, 10 ** (level_db / 20)]), level_db)


@reported("channel_mix", stereo_only=True)
def mid_and_side(x, sr, rng):
    return Planted(x @ np.array([[1, 1], [1, -1]]) * rng.choice([0.5, 0.5**0.5]))


@reported("phase")
def rebuilt_phase(x, sr, rng):
    """Griffin and Lim's method, from a random phase."""
    options = {"nperseg": (size := 2 ** round(np.log2(0.032 * sr))), "noverlap": 3 * size // 4}
    magnitude = np.abs(signal.stft(x.T, **options)[2])
    phase = rng.uniform(0, 2 * np.pi, magnitude.shape)
    for _ in range(8):
        y = signal.istft(magnitude * np.exp(1j * phase), **options)[1]
        phase = np.angle(signal.stft(y, **options)[2])
    return Planted(y.T[: len(x)])


@fault("unexplained", NAMELESS)
def wow(x, sr, rng):
    hz, time = log_uniform(rng, 0.7, 6), np.arange(len(x))
    places = time + log_uniform(rng, 0.0005, 0.005) * sr / (2 * np.pi * hz) * np.sin(2 * np.pi * hz * time / sr)
    fine = soxr.resample(x, 1, 16).reshape(16 * len(x), -1)
    return Planted(np.stack([np.interp(16 * places, np.arange(len(fine)), z) for z in fine.T], axis=1).reshape(x.shape))


@fault("unexplained", NAMELESS)
def reversed_stretch(x, sr, rng):
    y, start, size = x.copy(), sounding_place(x, sr, rng), round(rng.uniform(0.1, 0.3) * sr)
    y[start : start + size] = x[start : start + size][::-1]
    return Planted(y, start=start / sr)
