import numpy as np
import pytest_kudio as kudio

signals = kudio.Signals(16000)
clean = [signals.speech(2, seed=seed) for seed in range(8)]
noisy = [signals.mix(speech, signals.white_noise(), snr_db=5) for speech in clean]
corpus = kudio.Corpus(clean, noisy, sr=16000)  # or Corpus("data/clean", "data/noisy")


def model(samples, sr):
    return np.convolve(samples, [0.25, 0.5, 0.25], "same")


def test_model(kudio_golden):
    evaluation = kudio.evaluate(corpus, {"model": model}, metrics=["si_sdr", "stoi"])
    print(evaluation)
    kudio_golden.check_corpus(evaluation, mode="on_average", tolerance={"si_sdr": 0.5})
