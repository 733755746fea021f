"""A catalogue of planted faults, one or more for each kind of finding, at random places and strengths."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import soxr
from scipy import signal

from .processors import butterworth, delayed, fractionally_delayed


@dataclass
class Planted:
    samples: np.ndarray
    value: float | None = None
    start: float | None = None
    reference: np.ndarray | None = None  # where the right output is not the clip itself
    sr: int | None = None
    tolerance: float | None = None  # for `value`, where the usual one of its kind does not fit


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str
    plant: Callable
    stereo_only: bool = False
    combines: bool = True  # False where it leaves nothing for other faults to be seen in


FAULTS = {}


def fault(kind, catalogue=FAULTS, **options):
    def register(plant):
        catalogue[plant.__name__] = Fault(plant.__name__, kind, plant, **options)
        return plant

    return register


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def either_sign(rng):
    return int(rng.choice([-1, 1]))


def sounding_place(x, sr, rng):
    """A random sample, clear of the ends, where the 5 ms that follow are within 15 dB of the clip's level."""
    power = (x**2).reshape(len(x), -1).mean(axis=1)
    cell = sr // 200
    cells = power[: len(x) // cell * cell].reshape(-1, cell).mean(axis=1)
    loud = np.flatnonzero(np.minimum(cells[:-1], cells[1:]) > 0.03 * cells.mean())
    inner = loud[(loud > 0.1 * len(cells)) & (loud < 0.85 * len(cells))]
    return int(rng.choice(inner if len(inner) else loud) * cell + rng.integers(cell))


def along_time(values, like):
    return values.reshape(-1, *[1] * (like.ndim - 1))


@fault("delay")
def whole_delay(x, sr, rng):
    by = round(log_uniform(rng, 1, 2000)) * (1 if rng.random() < 0.8 else -1)
    return Planted(delayed(x, by), by)


@fault("delay")
def delay_and_longer(x, sr, rng):
    by = round(log_uniform(rng, 1, 2000))
    return Planted(np.concatenate([np.zeros((by, *x.shape[1:])), x]), by)


@fault("delay")
def fractional_delay(x, sr, rng):
    by = rng.integers(0, 20) + rng.uniform(0.15, 0.85)
    return Planted(fractionally_delayed(x, by), by)


@fault("delay", stereo_only=True)
def one_channel_late(x, sr, rng):
    by = round(log_uniform(rng, 1, 200))
    return Planted(np.stack([x[:, 0], delayed(x[:, 1], by)], axis=1), by)


@fault("polarity")
def flip(x, sr, rng):
    return Planted(-x)


@fault("polarity", stereo_only=True)
def one_channel_flipped(x, sr, rng):
    return Planted(x * [1, -1])


@fault("length")
def lost_tail(x, sr, rng):
    lost = round(log_uniform(rng, 1, len(x) / 5))
    return Planted(x[:-lost].copy(), -lost)


@fault("length")
def padding(x, sr, rng):
    added = round(log_uniform(rng, 1, 4096))
    return Planted(np.concatenate([x, np.zeros((added, *x.shape[1:]))]), added)


@fault("gain")
def gain(x, sr, rng):
    level_db = log_uniform(rng, 0.1, 20) * either_sign(rng)
    return Planted(x * 10 ** (level_db / 20), level_db)


@fault("gain", combines=False)
def integer_scale(x, sr, rng):
    factor = 2.0 ** rng.choice([-15, 15, 16])
    return Planted(x * factor, 20 * np.log10(factor))


@fault("dc_offset")
def dc_offset(x, sr, rng):
    offset = x.std() * log_uniform(rng, 0.01, 1) * either_sign(rng)
    return Planted(x + offset, offset)


@fault("silence")
def silent_tail(x, sr, rng):
    start = max(sounding_place(x, sr, rng) for _ in range(4))
    return Planted(x * along_time(np.arange(len(x)) < start, x), start=start / sr)


@fault("silence", stereo_only=True, combines=False)
def dead_channel(x, sr, rng):
    return Planted(x * rng.permutation([0, 1]))


@fault("non_finite")
def not_a_number(x, sr, rng):
    y, start = x.copy(), sounding_place(x, sr, rng)
    y[start : start + round(log_uniform(rng, 1, 500))] = rng.choice([np.nan, np.inf])
    return Planted(y, start=start / sr)


@fault("clipping")
def clipping(x, sr, rng):
    level = min(np.quantile(np.abs(x), 1 - log_uniform(rng, 0.0005, 0.1)), 0.9 * np.abs(x).max())
    return Planted(np.clip(x, -level, level), level)


@fault("click")
def click(x, sr, rng):
    y, start = x.copy(), sounding_place(x, sr, rng)
    y[start : start + rng.integers(1, 5)] += np.abs(x).max() * log_uniform(rng, 0.1, 1) * either_sign(rng)
    return Planted(y, start=start / sr)


@fault("dropout")
def dropout(x, sr, rng):
    y, start, seconds = x.copy(), sounding_place(x, sr, rng), log_uniform(rng, 0.002, 0.1)
    y[start : start + round(seconds * sr)] = 0
    return Planted(y, seconds, start / sr)


def block_size(rng):
    return int(rng.choice([64, 128, 160, 256, 441, 480, 512, 1000, 1024, 2048, rng.integers(50, 3000)]))


@fault("block_edges")
def sample_lost_at_each_edge(x, sr, rng):
    y, period = x.copy(), block_size(rng)
    y[period - 1 :: period] = 0
    return Planted(y, period)


@fault("block_edges")
def state_reset_at_each_edge(x, sr, rng):
    """The start-up error of a high-pass filter that forgets its state."""
    period, sections = block_size(rng), signal.butter(2, 0.04, "high", output="sos")
    blocks = [signal.sosfilt(sections, x[start : start + period], axis=0) for start in range(0, len(x), period)]
    return Planted(x + np.concatenate(blocks) - signal.sosfilt(sections, x, axis=0), period)


@fault("splice")
def samples_lost(x, sr, rng):
    start, lost = sounding_place(x, sr, rng), round(log_uniform(rng, 1, 0.05 * len(x)))
    return Planted(np.delete(x, slice(start, start + lost), axis=0), -lost, start / sr)


@fault("splice")
def samples_inserted(x, sr, rng):
    start, added = sounding_place(x, sr, rng), round(log_uniform(rng, 1, 2000))
    return Planted(np.concatenate([x[:start], np.zeros((added, *x.shape[1:])), x[start:]]), added, start / sr)


@fault("drift")
def drift(x, sr, rng):
    ppm = log_uniform(rng, 20, 2000) * either_sign(rng)
    return Planted(soxr.resample(x, sr, sr * (1 + ppm * 1e-6), quality="VHQ"), ppm)


@fault("sample_rate")
def wrong_rate(x, sr, rng):
    made, read = rng.permutation([(44100, 48000), (44100, 48000), (16000, 22050), (8000, 16000)][rng.integers(4)])
    return Planted(soxr.resample(x, int(read), int(made), quality="VHQ"), made / read)


@fault("channel_swap", stereo_only=True)
def swap(x, sr, rng):
    return Planted(x[:, ::-1])


@fault("channel_mix", stereo_only=True)
def crosstalk(x, sr, rng):
    return Planted(x + log_uniform(rng, 0.03, 0.5) * x[:, ::-1])


@fault("channel_mix", stereo_only=True, combines=False)
def downmix(x, sr, rng):
    return Planted(np.repeat(x.mean(axis=1, keepdims=True), 2, axis=1))


@fault("channel_mix", stereo_only=True, combines=False)
def wrong_interleaving(x, sr, rng):
    return Planted(x.T.reshape(-1, 2) if rng.random() < 0.5 else x.reshape(2, -1).T)


@fault("channel_count", stereo_only=True, combines=False)
def lost_channel(x, sr, rng):
    return Planted(x[:, 0] if rng.random() < 0.5 else x.mean(axis=1))


def frequency_below(x, sr, share):
    """The frequency under which this share of the energy lies."""
    hz, power = signal.welch(x.reshape(len(x), -1)[:, 0], sr, nperseg=2048)
    return max(hz[np.searchsorted(np.cumsum(power), share * power.sum())], 60)


@fault("filter")
def low_pass(x, sr, rng):
    cutoff = frequency_below(x, sr, 1 - log_uniform(rng, 0.002, 0.1))
    return Planted(butterworth(int(rng.choice([2, 4, 8])), max(cutoff, 800), "low", rng.random() < 0.5)(x, sr))


@fault("filter")
def high_pass(x, sr, rng):
    cutoff = frequency_below(x, sr, log_uniform(rng, 0.02, 0.3))
    return Planted(butterworth(2, cutoff, "high", rng.random() < 0.5)(x, sr))


@fault("filter")
def equaliser(x, sr, rng):
    centre = min(frequency_below(x, sr, rng.uniform(0.3, 0.9)), 0.3 * sr)
    band = signal.sosfilt(signal.butter(1, [centre / 1.4, centre * 1.4], "band", fs=sr, output="sos"), x, axis=0)
    return Planted(x + (10 ** (log_uniform(rng, 1, 9) * either_sign(rng) / 20) - 1) * band)


@fault("noise")
def noise(x, sr, rng):
    snr_db = rng.uniform(15, 45)
    return Planted(x + rng.standard_normal(x.shape) * x.std() * 10 ** (-snr_db / 20), snr_db)


@fault("tone")
def tone(x, sr, rng):
    hz = rng.choice([50, 60, log_uniform(rng, 100, 0.45 * sr)])
    hum = np.sin(2 * np.pi * hz * np.arange(len(x)) / sr + rng.uniform(0, 6)) * x.std() * log_uniform(rng, 0.01, 0.5)
    return Planted(x + along_time(hum, x), hz)


@fault("quantisation")
def quantisation(x, sr, rng):
    bits = int(np.clip(np.ceil(np.log2(2 / x.std())) + rng.integers(1, 6), 4, 13))
    return Planted(np.round(x * 2 ** (bits - 1)) / 2 ** (bits - 1), bits)


@fault("different_recording", combines=False)
def played_backwards(x, sr, rng):
    return Planted(x[::-1])


@fault("unexplained", combines=False)
def stale_buffer(x, sr, rng):
    y, start, size = x.copy(), sounding_place(x, sr, rng), round(rng.uniform(0.02, 0.08) * sr)
    y[start : start + size] = x[start : start + size][::-1]
    return Planted(y)


def applicable(x):
    return [fault for fault in FAULTS.values() if x.ndim == 2 or not fault.stereo_only]
