import numpy as np
import pytest


def test_saturator(kudio_golden, kudio_signals):
    speech = kudio_signals.speech(2, 16000)
    kudio_golden.check(speech, np.tanh(speech), 16000)


@pytest.mark.kudio(tolerance={"waveform": -80})
def test_synthesizer(kudio_golden, kudio_signals):
    kudio_golden.check_audio(kudio_signals.sweep(0.2, 16000), 16000)


def test_figures(kudio_golden):
    kudio_golden.check_values({"thd_db": -92.1}, tolerance={"thd_db": 1}, better={"thd_db": "lower"})
