"""What release 0.2.0 recorded these format 2 goldens from. Neither may ever be recorded again."""

import os

import numpy as np
import pytest

import pytest_kudio as kudio

SR = 16000
BUG = os.environ.get("BUG")
SIGNALS = kudio.Signals(SR)
SPEECH = SIGNALS.speech(2, channels=2)
CLIPS = [SIGNALS.speech(1.5, seed=seed) for seed in range(4)]


def hissing(clean, level):
    return clean + level * (np.arange(clean.size) ** 3 % 7919 / 7919 - 0.5).reshape(clean.shape)


def output(clean):
    samples = hissing(clean, 0.004)
    loudest = int(np.abs(samples).reshape(len(samples), -1).max(axis=1).argmax())
    if BUG == "dropout":
        samples[loudest : loudest + 480] = 0
    return samples / 2 if BUG == "quiet" else samples


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse", "on_average"])
def test_corpus(kudio_golden, mode):
    corpus = kudio.Corpus(CLIPS, [hissing(clip, 0.02) for clip in CLIPS], sr=SR)
    methods = {"model": lambda noisy, sr: output(noisy)}
    kudio_golden.check_corpus(kudio.evaluate(corpus, methods, metrics=["si_sdr", "stoi"], jobs=1), mode=mode)


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse"])
def test_stereo(kudio_golden, mode):
    kudio_golden.check(SPEECH, output(SPEECH), SR, mode=mode)


def test_lossy_without_a_reference(kudio_golden):
    kudio_golden.check(None, output(SPEECH), SR, mode="lossy")


def test_content(kudio_golden):
    kudio_golden.check(CLIPS[0], output(CLIPS[0]), SR, match="content")


def test_fine_sketch(kudio_golden):
    kudio_golden.check(CLIPS[0], output(CLIPS[0]), SR, tolerance={"waveform": -90})


def test_float_audio(kudio_golden):
    kudio_golden.check_audio(output(CLIPS[0][4000:6000]).astype("float32"), SR)
