"""Two piper voices, which differ on every run, gated by their words and their prosody.

Each trial has takes of its own for its golden and its rerun. A fault in one sentence replaces that take of the rerun.
A fault in all sentences draws each from a few takes, so those trials are not independent. Takes and transcripts are
kept on disk: the first run takes about 10 minutes of CPU time.
"""

import argparse
import hashlib
import pickle
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import soxr

import pytest_kudio as kudio
from pytest_kudio.golden.record import judgement
from pytest_kudio.metrics import hearing, moonshine, wer
from pytest_kudio.speech import words
from tests.support.goldens import Recorder

from .voice_takes import FOLDER, SENTENCES, SR, VOICES, spoken, take

POOL = 2
LISTENER = b"".join(Path(module.__file__).read_bytes() for module in (hearing, moonshine, words))


def remembered(model, track, text):
    path = FOLDER / hashlib.sha256(LISTENER + track.read().tobytes() + text.encode()).hexdigest()[:20]
    if not path.exists():
        path.write_bytes(pickle.dumps(hearing.hear(model, track, text)))
    return pickle.loads(path.read_bytes())


def stretched(ratio):
    """By rubberband, since piper's own setting of the pace rounds each phoneme up."""
    import pedalboard

    return lambda samples, rng: pedalboard.time_stretch(samples.astype(np.float32), SR, 1 / ratio)[0]


def sounding(samples):
    return np.flatnonzero(np.abs(samples) > 0.02)[[0, -1]]


def paused(samples, rng):
    """At the quietest moment of a stretch of 0.4 s somewhere in the sentence."""
    first, last = sounding(samples)
    start, cell = rng.integers(first, last - round(0.4 * SR)), SR // 100
    at = start + cell * np.argmin((samples[start:][: 40 * cell].reshape(40, cell) ** 2).sum(axis=1))
    return np.concatenate([samples[:at], 1e-4 * rng.standard_normal(SR), samples[at:]])


CHANGES = {
    None: lambda samples, rng: samples,
    "20% slower": stretched(1.2),
    "20% faster": stretched(1 / 1.2),
    "played at 24 kHz": lambda samples, rng: soxr.resample(samples, 24000, SR),
    "nothing above 4 kHz": lambda samples, rng: soxr.resample(soxr.resample(samples, SR, 8000), 8000, SR),
    "hiss at 25 dB SNR": lambda samples, rng: kudio.Signals().mix(samples, rng.standard_normal(len(samples)), 25),
    "a pause of 1 s": paused,
    "a cut-off ending": lambda samples, rng: samples[: sounding(samples)[1] - round(rng.uniform(0.15, 0.5) * SR)],
}


@cache
def scored(voice, sentence, number, change=None, faulty=False):
    samples = soundfile.read(take(voice, spoken(sentence, faulty), number))[0]
    samples = CHANGES[change](samples, np.random.default_rng(len(samples)))
    return kudio.evaluate(None, {"voice": [kudio.Audio(samples, SR)]}, text=[spoken(sentence)])


def joined(clips):
    rows = tuple(replace(clip.rows[0], name=str(at)) for at, clip in enumerate(clips))
    return kudio.Evaluation(rows, clips[0].metrics, ["voice"], {row.name: {} for row in rows})


def trials(voice, sentences, trial, rng):
    """Each trial's name, its clips, and what its failure must say."""
    rerun, at = [scored(voice, own, trial + 1) for own in sentences], trial % len(sentences)
    yield "a fresh rerun", rerun, None
    other = VOICES[1 - VOICES.index(voice)]
    yield "the other speaker", [scored(other, own, trial + 1) for own in sentences], ("speaker", "another speaker")
    for change, named in (
        ("20% slower", ("pace", "slower")),
        ("20% faster", ("pace", "faster")),
        ("played at 24 kHz", ("sample_rate", "too fast")),
        ("nothing above 4 kHz", ("filter", "is lost")),
        ("hiss at 25 dB SNR", ("noise", "behind the voice")),
    ):
        yield change, [scored(voice, own, 100 + int(rng.integers(POOL)), change) for own in sentences], named
    one = {
        "a pause of 1 s": ("pause", scored(voice, sentences[at], trial + 1, "a pause of 1 s")),
        "a cut-off ending": ("cut_off", scored(voice, sentences[at], trial + 1, "a cut-off ending")),
    }
    for name, (kind, clip) in one.items():
        yield name, [*rerun[:at], clip, *rerun[at + 1 :]], (kind, f"voice, {at}:")
    for number in range(POOL):
        clip = scored(voice, sentences[at], number, faulty=True)
        name = "a skipped word" if "|]" in sentences[at] else "a wrong word"
        yield name, [*rerun[:at], clip, *rerun[at + 1 :]], ("words", f"voice, {at}:")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", choices=SENTENCES, default="report")
    parser.add_argument("--trials", type=int, default=20, help="for each voice")
    parser.add_argument("--mode", default="on_average")
    arguments, rng, failed, tried = parser.parse_args(), np.random.default_rng(27), Counter(), Counter()
    sentences = SENTENCES[arguments.sentences]
    for trial in range(arguments.trials):
        for voice in VOICES:
            with tempfile.TemporaryDirectory() as folder:
                golden = Recorder(Path(folder), "check_corpus")
                golden.record(joined([scored(voice, own, trial) for own in sentences]), mode=arguments.mode)
                for name, clips, named in trials(voice, sentences, trial, rng):
                    failure = golden.failure(joined(clips), mode=arguments.mode)
                    findings = failure.result.findings if failure else ()
                    fails = any(not named or (own.kind == named[0] and named[1] in own.message) for own in findings)
                    tried[name] += 1
                    failed[name] += fails
                    if fails != bool(named):
                        print(f"  {voice}, trial {trial}, {name}: {[*map(str, findings)] or 'passed'}", flush=True)
    for name, count in tried.items():
        print(f"{name} fails{'' if 'rerun' in name else ' by name'} in {failed[name]} of {count}")


if __name__ == "__main__":
    # The search for causes against the old audio is left out. It changes no verdict, and takes most of the time.
    with patch.object(wer, "hear", remembered), patch.object(judgement, "explained", lambda failure, _: failure):
        main()
