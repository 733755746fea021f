# test_audio.py
import pytest_kudio as kudio
from my_project import Reverb, denoise, pitch_shift  # your code


def test_a_processor(kudio_golden):
    """An effect or a filter. Reverb(sr) returns a function of one block of samples. For stereo, add channels=2."""
    kudio_golden.check_processor(kudio.Processor(Reverb), 48000)


def test_an_output(kudio_golden):
    """Any array, tensor or file."""
    speech = kudio.load("clean/a.wav")
    kudio_golden.check_audio(pitch_shift(speech.samples, speech.sr), speech.sr)


def test_a_test_set(kudio_golden):
    """A model, and two folders whose files have the same names. The model gets (samples, sr)."""
    kudio_golden.check_corpus(kudio.evaluate(kudio.Corpus("clean", "noisy"), {"model": denoise}))
