import numpy as np
import pytest


def test_saturator(kudio_golden, kudio_signals):
    speech = kudio_signals.speech(2, 16000)
    kudio_golden.check(speech, np.tanh(speech), 16000)


@pytest.mark.kudio(tolerance={"waveform": -80})
def test_synthesizer(kudio_golden, kudio_signals):
    kudio_golden.check_audio(kudio_signals.sweep(0.2, 16000), 16000)
