import numpy as np

import pytest_kudio as kudio


def saturate(samples):
    return np.tanh(4 * samples) / 4


def test_keeps_the_dynamics(kudio_golden, kudio_signals):
    speech = kudio_signals.speech(2, 16000)
    kudio.assert_score(speech, saturate(speech), 16000, metric="crest_loss", at_most=3)
    kudio_golden.check(speech, saturate(speech), 16000, metrics=["crest_loss", "snr"])
