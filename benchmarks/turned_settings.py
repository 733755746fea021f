"""Pairs of outputs of one real processor, before and after one of its settings moved.

Each setting lists the kinds of finding that can be true of it, and every other kind cannot. The lists are
model-labelled, and were written before any result was seen. Even rows are for tuning, and odd rows are not.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pedalboard
import soxr

from tests.support.material import recorded_clip
from tests.support.models import MODELS
from tests.support.models import SR as MODEL_RATE
from tests.support.processors import codec, effect, through_tool
from tests.support.recordings import HALVES, names, with_noise

CLIPS_PER_SETTING = 7
RATES = [16000, 22050]

# Any setting may change the level, and a description accuses nothing.
ALWAYS = "gain unexplained"
FILTER = "filter"
DYNAMICS = "distortion"
ROOM = "filter echo phase"
DELAY_LINE = "echo filter"
SWEPT = "modulation filter echo phase"
CODEC = "filter phase"
DENOISER = "filter"


@dataclass(frozen=True)
class Setting:
    """`process(value)` is a function of the samples and the rate. With `noisy`, the second value leaves more noise."""

    name: str
    process: Callable
    values: tuple
    can_be: str
    noisy: bool = False


@dataclass(frozen=True)
class TurnedPair:
    name: str
    before: np.ndarray
    now: np.ndarray
    sr: int
    can_be: frozenset


def board(plugin, knob, **fixed):
    return lambda value: effect(getattr(pedalboard, plugin), **fixed, **{knob: value})


def ffmpeg(graph):
    def turned(value):
        command = f"ffmpeg -i in.wav -af {graph.format(value)} -c:a pcm_f32le out.wav"
        return lambda samples, sr: through_tool(samples, sr, command)

    return turned


def coded(options, suffix):
    return lambda value: codec(options.format(value), suffix)


def reduced(knob, **fixed):
    import noisereduce

    return lambda value: lambda samples, sr: noisereduce.reduce_noise(samples, sr, **fixed, **{knob: value})


def at_model_rate(process):
    return lambda samples, sr: soxr.resample(process(soxr.resample(samples, sr, MODEL_RATE)), MODEL_RATE, sr)


def model_gain(name):
    """The level at which a neural denoiser is fed."""
    return lambda gain: at_model_rate(lambda samples: MODELS[name](gain * samples) / gain)


def model_mix(name):
    """The share of its input that a neural denoiser lets through."""
    return lambda dry: at_model_rate(lambda samples: (1 - dry) * MODELS[name](samples) + dry * samples)


SETTINGS = [
    Setting("low-pass cutoff", board("LowpassFilter", "cutoff_frequency_hz"), (2000, 2600), FILTER),
    Setting("high-pass cutoff", board("HighpassFilter", "cutoff_frequency_hz"), (100, 180), FILTER),
    Setting("ladder resonance", board("LadderFilter", "resonance", cutoff_hz=1200), (0.2, 0.5), "filter distortion"),
    Setting("bell gain", board("PeakFilter", "gain_db", cutoff_frequency_hz=800), (3, 7), FILTER),
    Setting("ffmpeg bass shelf", ffmpeg("bass=g={}"), (-2, -6), FILTER),
    Setting("ffmpeg low-pass", ffmpeg("lowpass=f={}"), (3000, 2200), FILTER),
    Setting("compressor release", board("Compressor", "release_ms", threshold_db=-30, ratio=4), (50, 250), DYNAMICS),
    Setting("compressor attack", board("Compressor", "attack_ms", threshold_db=-30, ratio=4), (2, 20), DYNAMICS),
    Setting("compressor ratio", board("Compressor", "ratio", threshold_db=-28), (3, 6), DYNAMICS),
    Setting("ffmpeg compressor threshold", ffmpeg("acompressor=threshold={}:ratio=4"), (0.08, 0.03), DYNAMICS),
    Setting("gate threshold", board("NoiseGate", "threshold_db", ratio=6), (-42, -32), DYNAMICS),
    Setting("ffmpeg gate release", ffmpeg("agate=threshold=0.05:ratio=4:release={}"), (250, 60), DYNAMICS),
    Setting("ffmpeg limiter release", ffmpeg("alimiter=limit=0.12:level=0:release={}"), (20, 120), DYNAMICS),
    Setting("ffmpeg limiter ceiling", ffmpeg("alimiter=level=0:limit={}"), (0.18, 0.1), DYNAMICS),
    Setting("reverb room", board("Reverb", "room_size"), (0.5, 0.7), ROOM),
    Setting("reverb damping", board("Reverb", "damping", room_size=0.7), (0.2, 0.8), ROOM),
    Setting("reverb wet level", board("Reverb", "wet_level"), (0.2, 0.35), ROOM),
    Setting("wet reverb room", board("Reverb", "room_size", dry_level=0.1), (0.8, 0.9), ROOM),
    Setting("delay time", board("Delay", "delay_seconds", feedback=0.3, mix=0.4), (0.2, 0.22), DELAY_LINE),
    Setting("ffmpeg echo time", ffmpeg("aecho=0.8:0.8:{}:0.4,atrim=end=2"), (60, 75), DELAY_LINE),
    Setting("delay feedback", board("Delay", "feedback", delay_seconds=0.15, mix=0.4), (0.2, 0.5), DELAY_LINE),
    Setting("delay mix", board("Delay", "mix", delay_seconds=0.09, feedback=0.4), (0.2, 0.35), DELAY_LINE),
    Setting("phaser rate", board("Phaser", "rate_hz"), (1, 1.4), SWEPT),
    Setting("phaser depth", board("Phaser", "depth"), (0.5, 0.8), SWEPT),
    Setting("chorus depth", board("Chorus", "depth"), (0.15, 0.25), SWEPT),
    Setting("chorus rate", board("Chorus", "rate_hz", mix=0.35), (1, 1.5), SWEPT),
    Setting("ffmpeg flanger speed", ffmpeg("flanger=speed={}"), (0.5, 0.8), SWEPT),
    Setting("ffmpeg phaser decay", ffmpeg("aphaser=decay={}"), (0.3, 0.5), SWEPT),
    Setting("ffmpeg tremolo rate", ffmpeg("tremolo=f={}"), (5, 6), "modulation"),
    Setting("ffmpeg tremolo depth", ffmpeg("tremolo=f=7:d={}"), (0.4, 0.6), "modulation"),
    Setting("distortion drive", board("Distortion", "drive_db"), (12, 18), "distortion"),
    Setting("ffmpeg soft clip", ffmpeg("asoftclip=type=atan:threshold={}"), (0.3, 0.15), "distortion"),
    Setting("ffmpeg exciter", ffmpeg("aexciter=freq=3000:amount={}"), (1, 2.5), "distortion filter"),
    Setting("ladder drive", board("LadderFilter", "drive", cutoff_hz=2500), (2, 5), "distortion filter"),
    Setting("Opus complexity", coded("-c:a libopus -b:a 32k -compression_level {}", "opus"), (10, 4), CODEC),
    Setting("Opus bit rate", coded("-c:a libopus -b:a {}k", "opus"), (32, 20), CODEC),
    Setting("MP3 bit rate", coded("-c:a libmp3lame -b:a {}k", "mp3"), (48, 32), CODEC),
    Setting("AAC bit rate", coded("-c:a aac -b:a {}k", "m4a"), (48, 32), CODEC),
    Setting("noisereduce time smoothing", reduced("time_mask_smooth_ms"), (50, 150), DENOISER, noisy=True),
    Setting("noisereduce frequency smoothing", reduced("freq_mask_smooth_hz"), (500, 150), DENOISER, noisy=True),
    Setting("noisereduce strength", reduced("prop_decrease", stationary=True), (0.95, 0.75), DENOISER, noisy=True),
    Setting("noisereduce threshold", reduced("n_std_thresh_stationary", stationary=True), (1.5, 1), DENOISER, True),
    Setting("ffmpeg denoiser strength", ffmpeg("afftdn=nf=-35:nr={}"), (18, 8), DENOISER, noisy=True),
    Setting("noisereduce frame", reduced("n_fft"), (1024, 512), DENOISER, noisy=True),
    Setting("RNNoise input level", model_gain("RNNoise"), (1, 0.3), DENOISER, noisy=True),
    Setting("RNNoise dry share", model_mix("RNNoise"), (0.02, 0.15), DENOISER, noisy=True),
    Setting("DeepFilterNet dry share", model_mix("DeepFilterNet"), (0, 0.1), DENOISER, noisy=True),
    Setting("DeepFilterNet input level", model_gain("DeepFilterNet"), (1, 0.3), DENOISER, noisy=True),
]


def turned_pair(setting, half, index):
    """Speech and music take turns, and every third pair turns the setting the other way."""
    rng = np.random.default_rng([index, *setting.name.encode()])
    is_speech = index % 2 == 0 or "RNN" in setting.name or "Deep" in setting.name
    families = ("speech",) if is_speech else ("songs", "loops", "pads", "instruments")
    clip, samples, sr = recorded_clip(rng, half, False, families, RATES, (2, 3))
    if setting.noisy:
        samples = with_noise(samples, sr, rng.uniform(5, 20), rng, rng.choice(names("noise", half=half)))
    is_forwards = index % 3 != 2
    values = setting.values if is_forwards else setting.values[::-1]
    before, now = (np.float32(setting.process(value)(samples, sr)) for value in values)
    can_be = f"{ALWAYS} {setting.can_be} {'noise' * (setting.noisy and is_forwards)}"
    return TurnedPair(f"{setting.name} {values[0]} -> {values[1]}, {clip}", before, now, sr, frozenset(can_be.split()))


def turned_pairs(half, cache):
    """Each pair is made once, and then read from the folder `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    for setting in SETTINGS[HALVES.index(half) :: 2]:
        for index in range(CLIPS_PER_SETTING):
            if not (path := cache / f"{setting.name} {index}.npz").exists():
                pair = turned_pair(setting, half, index)
                np.savez(path, **vars(pair) | {"can_be": sorted(pair.can_be)})
            with np.load(path) as file:
                can_be = frozenset(file["can_be"].tolist())
                yield TurnedPair(str(file["name"]), file["before"], file["now"], int(file["sr"]), can_be)
