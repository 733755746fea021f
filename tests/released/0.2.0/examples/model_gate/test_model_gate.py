"""A gate for a model that is still improving: no file and no mean may get worse."""

import numpy as np
import pytest

import pytest_kudio as kudio

SR = 16000
signals = kudio.Signals(SR)
clean = [signals.speech(2, seed=seed) for seed in range(8)]
noisy = [signals.mix(speech, signals.white_noise(2, seed=seed), snr_db=seed) for seed, speech in enumerate(clean)]
corpus = kudio.Corpus(clean, noisy, sr=SR)  # or Corpus("data/clean", "data/noisy")


def model(samples, sr):
    """Stands in for yours: a gentle low-pass."""
    return np.convolve(samples, [0.25, 0.5, 0.25], "same")


@pytest.mark.kudio(mode="no_worse")
def test_model_is_no_worse(kudio_golden):
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"model": model}, metrics=["si_sdr", "stoi"]))


@pytest.mark.parametrize("clip", corpus, ids=str)
def test_each_file_improves(clip):
    kudio.assert_improves(clip.reference, clip.noisy, model(clip.noisy, clip.sr), 2, clip.sr)
