import pytest_kudio as kudio
from my_project import speak  # It returns a file, or kudio.Audio(samples, sr).

SENTENCES = ["Do not take the last train.", "Please wait here for a moment."]


def test_a_voice(kudio_golden):
    takes = [speak(sentence) for sentence in SENTENCES]
    kudio_golden.check_corpus(kudio.evaluate(None, {"voice": takes}, text=SENTENCES), mode="on_average")
