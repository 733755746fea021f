from my_project import speak  # It returns kudio.Audio(samples, sr), or a file.

import pytest_kudio as kudio

SENTENCES = ["Do not take the last train.", "Please wait here for a moment."]


def test_voice(kudio_golden):
    evaluation = kudio.evaluate(None, {"voice": map(speak, SENTENCES)}, text=SENTENCES)
    kudio_golden.check_corpus(evaluation, mode="on_average")
