# test_model.py
import pytest_kudio as kudio
from my_project import denoise  # a function (samples, sr) -> samples


def test_model(kudio_golden):
    corpus = kudio.Corpus("clean", "noisy")
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"model": denoise}))
