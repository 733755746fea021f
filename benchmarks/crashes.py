"""Seeded changes against goldens with no kept output. A check may pass or fail, but must raise nothing else.

The changes are planted faults and stock effects of pedalboard, SoX and ffmpeg, on all of a clip or on a part of it.
A warning counts as an error, and so does an explanation that broke off.
"""

import argparse
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pedalboard

import pytest_kudio as kudio
from pytest_kudio.golden.modes import MODES
from pytest_kudio.verdict import NOT_EXPLAINED
from tests.support.faults import applicable
from tests.support.goldens import Recorder
from tests.support.processors import effect, through_tool
from tests.support.recordings import MUSIC, SPEECH, STEREO, excerpt, with_noise

CHANGES_PER_GOLDEN = 10
PEDALS = [
    lambda u: effect(pedalboard.Chorus, rate_hz=5 * u, mix=u),
    lambda u: effect(pedalboard.Phaser, rate_hz=5 * u),
    lambda u: effect(pedalboard.Reverb, room_size=u),
    lambda u: effect(pedalboard.Delay, delay_seconds=0.3 * u, mix=0.3),
    lambda u: effect(pedalboard.Distortion, drive_db=25 * u),
    lambda u: effect(pedalboard.Compressor, threshold_db=-40 * u, ratio=4),
    lambda u: effect(pedalboard.NoiseGate, threshold_db=-40 * u),
    lambda u: effect(pedalboard.Bitcrush, bit_depth=3 + 9 * u),
    lambda u: effect(pedalboard.LadderFilter, cutoff_hz=200 + 3000 * u, resonance=u / 2),
    lambda u: effect(pedalboard.PeakFilter, cutoff_frequency_hz=100 + 3000 * u, gain_db=-18),
    lambda u: effect(pedalboard.HighShelfFilter, cutoff_frequency_hz=1500, gain_db=-40 * u),
]
SOX = ["tremolo 12 40", "overdrive 12", "flanger", "pitch 40", "tempo 1.05", "echo 0.8 0.9 150 0.2", "contrast"]
SOX += ["sinc -1500", "sinc 800", "bass +9", "treble -20", "dcshift 0.05", "fade 0.5", "reverse", "pad 0.025"]
FFMPEG = ["vibrato=f=6", "aphaser", "acrusher=bits=6", "afftdn", "crystalizer", "asoftclip", "dynaudnorm", "agate"]
FFMPEG += ["afreqshift=shift=30", "aphaseshift=shift=0.5", "aderivative", "bandreject=f=1000", "asubboost", "adelay=3"]
RMS = kudio.Metric("rms", lambda processed, sr: processed.std(), needs="nothing")


def corpus_arguments(clean, noisy, output, sr):
    corpus = kudio.Corpus([clean, clean[::-1]], [noisy, noisy[::-1]], sr=sr)
    outputs = [output, (clean + noisy)[::-1] / 2]
    return [kudio.evaluate(corpus, {"model": outputs}, metrics=["si_sdr", "lsd"], jobs=1)], {}


# Each gives the arguments and the keywords of its method.
CHECKS = [
    ("check", lambda clean, noisy, output, sr: ([clean, output, sr], {})),
    ("check", lambda clean, noisy, output, sr: ([None, output, sr], {"metrics": RMS})),
    ("check", lambda clean, noisy, output, sr: ([clean, output, sr], {"match": "spectrum"})),
    ("check_audio", lambda clean, noisy, output, sr: ([output, sr], {})),
    ("check_corpus", corpus_arguments),
]


def changed(output, sr, rng):
    """A name, and the changed samples."""
    source = rng.choice(["planted", "pedalboard", "sox", "ffmpeg"], p=[0.35, 0.35, 0.2, 0.1])
    if source == "planted":
        fault = rng.choice(applicable(output))
        name, samples = fault.name, fault.plant(output, sr, rng).samples
    elif source == "pedalboard":
        name = rng.integers(len(PEDALS))
        samples = PEDALS[name](rng.uniform(0.1, 1))(output, sr)
    elif source == "sox":
        name = rng.choice(SOX)
        samples = through_tool(output, sr, f"sox -R in.wav out.wav {name}")
    else:
        name = rng.choice(FFMPEG)
        samples = through_tool(output, sr, f"ffmpeg -i in.wav -af {name} -c:a pcm_f32le out.wav")
    if samples.shape == output.shape and rng.random() < 0.4:
        corners = len(output) * rng.uniform(0.1, 0.5) + sr * np.array([0, 0.03, 0.63, 0.66])
        share = np.interp(np.arange(len(output)), corners, [0, 1, 1, 0])
        with np.errstate(invalid="ignore"):  # A planted fault may be infinite.
            return f"{source} {name}, in a part", output + (share * (samples - output).T).T
    return f"{source} {name}", samples


def trial(folder, seed):
    """The outcome of each change to one golden."""
    rng, (method, call) = np.random.default_rng([21, seed]), CHECKS[seed % len(CHECKS)]
    modes = [name for name, mode in MODES.items() if method == "check_corpus" or not mode.by_mean]
    mode, stereo, sr = modes[seed // len(CHECKS) % len(modes)], rng.random() < 0.25, int(rng.choice([8000, 16000]))
    clean = excerpt(str(rng.choice(STEREO if stereo else SPEECH + MUSIC)), sr, rng.uniform(1.2, 1.8), rng, stereo)
    noisy = with_noise(clean, sr, 20, rng)
    golden, output = Recorder(folder, method), (clean + noisy) / 2
    arguments, keywords = call(clean, noisy, output, sr)
    golden.record(*arguments, mode=mode, **keywords)
    for _ in range(CHANGES_PER_GOLDEN):
        name, samples = changed(output, sr, rng)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                warnings.simplefilter("ignore", kudio.KudioWarning)
                failure = golden.failure(*call(clean, noisy, samples, sr)[0], mode=mode, **keywords)
            error = str(failure) if NOT_EXPLAINED in str(failure) else None
        except Exception:
            error = traceback.format_exc(limit=-3)
        if error:
            print(f"seed {seed}, {method}, {mode}, {name}:\n{error}", flush=True)
        yield mode, "raised" if error else "failed" if failure else "passed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="the first one; each gives ten changes")
    options = parser.parse_args()
    outcomes = Counter()
    for seed in range(options.seed, options.seed + options.changes // CHANGES_PER_GOLDEN):
        with tempfile.TemporaryDirectory() as scratch:
            outcomes.update(trial(Path(scratch), seed))
    for mode in MODES:
        print(f"{mode}:", ", ".join(f"{outcomes[mode, word]} {word}" for word in ("passed", "failed", "raised")))
    sys.exit(any(word == "raised" for _, word in outcomes))
