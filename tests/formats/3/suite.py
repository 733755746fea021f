"""What release 0.3.0 recorded these format 3 goldens from. Neither may ever be recorded again."""

import os

import numpy as np
import pytest

import pytest_kudio as kudio

SR = 16000
BUG = os.environ.get("BUG")
SIGNALS = kudio.Signals(SR)
CLIPS = [SIGNALS.speech(1.5, seed=seed) for seed in range(3)]
STEREO = SIGNALS.speech(1.5, channels=2)


def hiss(shape, seed=0):
    """Whole numbers over a power of two, so that it has the same bits on any machine."""
    return ((np.arange(np.prod(shape)) + 977 * seed) ** 3 % 7919 - 3959).reshape(shape) / 2**13


def output(clean, seed=0):
    samples = clean + hiss(clean.shape, seed) / 256
    loudest = int(np.abs(samples).reshape(len(samples), -1).max(axis=1).argmax())
    if BUG == "dropout":
        samples[loudest : loudest + 480] = 0
    return samples / 2 if BUG == "quiet" else samples


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse"])
def test_stereo(kudio_golden, mode):
    kudio_golden.check(STEREO, output(STEREO), SR, mode=mode)


def test_exact(kudio_golden):
    kudio_golden.check(None, output(hiss((4000,))), SR, mode="exact")


def test_reruns(kudio_golden):
    reruns = [output(CLIPS[0], seed) for seed in (1, 2, 3)]
    kudio_golden.check(None, output(CLIPS[0]), SR, mode="lossy", reruns=reruns)


def test_audio(kudio_golden):
    kudio_golden.check_audio(output(CLIPS[0][4000:6000]).astype("float32"), SR)


def test_values(kudio_golden):
    kudio_golden.check_values({"power": np.sum(output(CLIPS[0]) ** 2)}, mode="no_worse", better={"power": "higher"})


def test_corpus_with_a_silent_reference(kudio_golden):
    clean = [*CLIPS, SIGNALS.silence(1.5)]
    corpus = kudio.Corpus(clean, [clip + hiss(clip.shape) / 32 for clip in clean], sr=SR)
    evaluation = kudio.evaluate(corpus, {"model": [output(clip) for clip in clean]}, metrics="si_sdr", jobs=1)
    kudio_golden.check_corpus(evaluation, mode="on_average")


def test_sources_in_any_order(kudio_golden):
    kudio_golden.check(STEREO, output(STEREO)[:, ::-1], SR, permute=True)


def test_voice(kudio_golden):
    takes, text = [kudio.Audio(output(clip), SR) for clip in CLIPS], "do not take the train"
    evaluation = kudio.evaluate(None, {"voice": takes}, text=[text] * 3, transcribe=lambda samples, sr: text, jobs=1)
    kudio_golden.check_corpus(evaluation, mode="on_average")


def test_processor(kudio_golden):
    kudio_golden.check_processor(kudio.Processor(lambda sr: lambda block: output(np.tanh(block))), 8000)
