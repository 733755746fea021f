# test_model.py
import os
import pytest_kudio as kudio


def test_model(kudio_golden, kudio_signals):
    clean = [kudio_signals.speech(1, seed=seed) for seed in range(4)]
    snrs = [15, 15, 15, 7] if "NEW" in os.environ else [10] * 4
    noise = kudio_signals.white_noise(1)
    outputs = [kudio_signals.mix(clip, noise, snr) for clip, snr in zip(clean, snrs)]
    scores = kudio.evaluate(kudio.Corpus(clean, sr=16000), {"model": outputs}, metrics="snr")
    kudio_golden.check_corpus(scores)
