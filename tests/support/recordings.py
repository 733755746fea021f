"""Real audio from Debian's packages. A `shared` folder beside the checkout adds to it, if there is one.

Each family is split into a half to tune thresholds on and a half to report figures on: speech by speaker, and the
rest by file.
"""

import os
import zlib
from functools import cache, lru_cache
from pathlib import Path

import av
import numpy as np
import soxr

from pytest_kudio.audio.formats.pyav import ignoring_bad_tags

_FETCHED = Path(__file__).resolve().parents[2] / ".recordings"  # `make test` unpacks the packages there.
_INSTALLED = Path("/usr/share")
DEBIAN = Path(os.environ.get("RECORDINGS") or (_FETCHED if _FETCHED.exists() else _INSTALLED))
SHARED = Path(__file__).resolve().parents[3] / "shared"
RATES = [8000, 16000, 22050, 44100, 48000]

_PROMPTS = [
    "demo-congrats",
    "demo-echotest",
    "priv-callee-options",
    "screen-callee-options",
    "vm-options",
    "conf-adminmenu",
]
_LIBRIVOX = "pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-{}.wav"
_SOUNDS = "games/lincity-ng/sounds/{}.wav"
_NOISES = [
    "Fire3",
    "MarketFull1",
    "DirtTrack2",
    "Farm2",
    "TraficHigh1",
    "Water2",
    "SportsCroud1",
    "IndustryHigh1",
    "RailTrain2",
    "Water5",
]


def _prompts(speaker):
    return [f"asterisk/sounds/{speaker}/{prompt}.g722" for prompt in _PROMPTS]


def _lmms(*folders):
    paths = (path for folder in folders for path in sorted((DEBIAN / "lmms/samples" / folder).glob("*.ogg")))
    unreadable = ("harpsichord01", "kick04")  # Vorbis inside WAV, which ffmpeg cannot decode
    return [path.relative_to(DEBIAN).as_posix() for path in paths if path.stem not in unreadable]


def _by_file(found):
    return {half: [name for name in found if zlib.crc32(name.encode()) % 2 == odd] for odd, half in enumerate(HALVES)}


HALVES = ("tune", "report")
SPEECH = [
    "codec2/raw/speech_orig_16k.wav",
    _LIBRIVOX.format("0870"),
    _prompts("en_US_f_Allison")[0],
    _prompts("it_IT_m_Carlo")[1],
]
MUSIC = [
    "games/lincity-ng/music/default/02 - Robert van Herk - City Blues.ogg",
    "lmms/samples/stringsnpads/strings01.ogg",
    "lmms/samples/latin/latin_guitar03.ogg",
    "games/lincity-ng/music/default/03 - Robert van Herk - Architectural Contemplations.ogg",
]
STEREO = MUSIC[:3]
NOISE = [_SOUNDS.format(name) for name in _NOISES[:3]]

_FAMILIES = {
    "speech": {
        "tune": [SPEECH[0], *_prompts("en_US_f_Allison"), *_prompts("ru_RU_f_IvrvoiceRU"), "codec2/wav/hts1a.wav"],
        "report": [
            *(_LIBRIVOX.format(number) for number in ("0870", "0890", "0920", "0930")),
            *_prompts("fr_CA_f_June"),
            *_prompts("it_IT_m_Carlo"),
            "codec2/wav/hts2a.wav",
        ],
    },
    "songs": {"tune": [MUSIC[0]], "report": [MUSIC[3], "games/lincity-ng/music/default/01 - pronobozo - lincity.ogg"]},
    "loops": _by_file(_lmms("beats", "bassloops", "latin")),
    "pads": _by_file(_lmms("stringsnpads")),
    "instruments": _by_file(_lmms("instruments")),
    "hits": _by_file(_lmms("drums", "basses")),
    "noise": {half: [_SOUNDS.format(name) for name in _NOISES[odd::2]] for odd, half in enumerate(HALVES)},
}
_SHARED_FOLDERS = {"speech": "speech", "songs": "music", "noise": "noise"}


def shared_names(family):
    """What the `shared` folder adds to a family. All of it belongs to the half to tune on."""
    paths = sorted((SHARED / "audio" / _SHARED_FOLDERS[family]).glob("*")) if family in _SHARED_FOLDERS else []
    return [path.relative_to(SHARED / "audio").as_posix() for path in paths]


def names(*families, half=None, shared=False):
    """Of speech, songs, loops, pads, instruments, hits and noise; by default of all but noise, and of both halves."""
    families = families or [family for family in _FAMILIES if family != "noise"]
    found = [name for family in families for part in HALVES if half in (None, part) for name in _FAMILIES[family][part]]
    return found + [name for family in families for name in shared_names(family) if shared and half != "report"]


def path_of(name):
    """Some benchmarks read an installed package that `make test` does not fetch."""
    paths = [folder / name for folder in (DEBIAN, _INSTALLED, SHARED / "audio")]
    return next((path for path in paths if path.exists()), paths[0])


@cache
def _decoded(name, longest_seconds=60):
    with av.open(str(path_of(name)), **ignoring_bad_tags(av)) as file:
        planar, blocks, frames = av.AudioResampler(format="fltp"), [], 0
        for frame in file.decode(audio=0):
            blocks += [block.to_ndarray() for block in planar.resample(frame)]
            if (frames := frames + frame.samples) >= longest_seconds * frame.rate:
                break
        return np.concatenate(blocks, axis=1).T, frame.rate


@lru_cache(maxsize=64)
def recording(name, sr=None):
    """(frames, channels) of up to a minute, and the rate."""
    samples, native = _decoded(name)
    samples = samples.astype(float)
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


def with_noise(clean, sr, snr_db, rng, name=None):
    noise = excerpt(name or rng.choice(NOISE), sr, len(clean) / sr + 0.01, rng)
    noise = np.resize(noise, len(clean))
    if clean.ndim == 2:
        noise = np.stack([np.roll(noise, 4001 * index) for index in range(clean.shape[1])], axis=1)
    return clean + noise * np.std(clean) / np.std(noise) * 10 ** (-snr_db / 20)
