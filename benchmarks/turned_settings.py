"""Pairs of outputs of one real processor, before and after one of its settings moved.

Each setting lists the kinds of finding that can be true of it, and every other kind cannot. The lists are
model-labelled, and were written before any result was seen. The even rows of `SETTINGS` and the odd ones are
two sets that served for tuning. The set "unseen" has recordings of its own, and half of its settings too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pedalboard
import soxr

from tests.support.material import recorded_clip
from tests.support.models import MODELS
from tests.support.models import SR as MODEL_RATE
from tests.support.processors import codec, effect, through_tool
from tests.support.recordings import HALVES, excerpt, names, with_noise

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


UNSEEN_SETTINGS = [
    *SETTINGS[1::4],
    Setting("low shelf corner", board("LowShelfFilter", "cutoff_frequency_hz", gain_db=6), (150, 300), FILTER),
    Setting("ffmpeg notch width", ffmpeg("bandreject=f=900:w={}"), (2, 0.8), FILTER),
    Setting("ffmpeg compressor knee", ffmpeg("acompressor=threshold=0.06:ratio=6:knee={}"), (1.5, 6), DYNAMICS),
    Setting(
        "ffmpeg compander decay",
        ffmpeg("compand=attacks=0.01:decays={}:points=-80/-80|-30/-30|0/-15"),
        (0.1, 0.4),
        DYNAMICS,
    ),
    Setting("gate attack", board("NoiseGate", "attack_ms", threshold_db=-30, ratio=4), (1, 15), DYNAMICS),
    Setting("reverb dry level", board("Reverb", "dry_level", room_size=0.4), (0.5, 0.3), ROOM),
    Setting("even delay time", board("Delay", "delay_seconds", mix=0.5), (0.25, 0.18), DELAY_LINE),
    Setting("ffmpeg echo level", ffmpeg("aecho=0.8:0.8:130:{},atrim=end=2"), (0.25, 0.5), DELAY_LINE),
    Setting("phaser centre", board("Phaser", "centre_frequency_hz"), (1300, 800), SWEPT),
    Setting("chorus mix", board("Chorus", "mix"), (0.2, 0.4), SWEPT),
    Setting("ffmpeg soft clip shape", ffmpeg("volume=2,asoftclip=type={}"), ("tanh", "alg"), "distortion"),
    Setting("Vorbis quality", coded("-c:a libvorbis -q:a {}", "ogg"), (4, 1), CODEC),
    Setting("ffmpeg denoiser floor", ffmpeg("afftdn=nr=15:nf={}"), (-28, -40), DENOISER, noisy=True),
    Setting("noisereduce time constant", reduced("time_constant_s"), (2, 0.7), DENOISER, noisy=True),
]
SETS = {"tune": SETTINGS[::2], "report": SETTINGS[1::2], "unseen": UNSEEN_SETTINGS}

# The music is in Debian's asterisk-moh-opsound-g722.
_SONGS = (
    "macroform-cold_day macroform-robot_dity macroform-the_simplicity manolo_camp-morning_coffee reno_project-system"
)
UNSEEN = {
    "speech": [
        *(f"codec2/wav/{name}.wav" for name in ("big_dog", "cross", "morig", "mmt1", "vk5qi")),
        "pocketsphinx/test/data/cards/005.wav",
        "pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0880.wav",
    ],
    "music": [f"asterisk/moh/{name}.g722" for name in _SONGS.split()],
    "noise": [f"games/lincity-ng/sounds/{name}.wav" for name in ("Fire1", "Harbor1", "Mill1", "TraficLow1", "Water3")],
}


def _clip(rng, group, is_speech):
    if group in HALVES:
        families = ("speech",) if is_speech else ("songs", "loops", "pads", "instruments")
        return recorded_clip(rng, group, False, families, RATES, (2, 3))
    name, sr = str(rng.choice(UNSEEN["speech" if is_speech else "music"])), int(rng.choice(RATES))
    samples = excerpt(name, sr, rng.uniform(2, 3), rng)
    return f"{Path(name).stem} at {sr} Hz", samples * rng.uniform(0.2, 0.9) / np.abs(samples).max(), sr


def turned_pair(setting, group, index):
    """Speech and music take turns, and every third pair turns the setting the other way."""
    rng = np.random.default_rng([index, *setting.name.encode()])
    clip, samples, sr = _clip(rng, group, index % 2 == 0 or "RNN" in setting.name or "Deep" in setting.name)
    if setting.noisy:
        noises = names("noise", half=group) if group in HALVES else UNSEEN["noise"]
        samples = with_noise(samples, sr, rng.uniform(5, 20), rng, rng.choice(noises))
        # Some of the noises hold a DC offset. A denoiser that let more of it through would truly add one.
        samples -= samples.mean()
    is_forwards = index % 3 != 2
    values = setting.values if is_forwards else setting.values[::-1]
    before, now = (np.float32(setting.process(value)(samples, sr)) for value in values)
    can_be = f"{ALWAYS} {setting.can_be} {'noise' * (setting.noisy and is_forwards)}"
    return TurnedPair(f"{setting.name} {values[0]} -> {values[1]}, {clip}", before, now, sr, frozenset(can_be.split()))


def turned_pairs(group, cache):
    """Each pair is made once, and then read from the folder `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    for setting in SETS[group]:
        for index in range(CLIPS_PER_SETTING):
            if not (path := cache / f"{group} {setting.name} {index}.npz").exists():
                pair = turned_pair(setting, group, index)
                np.savez(path, **vars(pair) | {"can_be": sorted(pair.can_be)})
            with np.load(path) as file:
                can_be = frozenset(file["can_be"].tolist())
                yield TurnedPair(str(file["name"]), file["before"], file["now"], int(file["sr"]), can_be)
