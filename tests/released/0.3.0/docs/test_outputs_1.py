# test_output.py
import pytest_kudio as kudio
from my_project import denoise


def test_denoiser(kudio_golden):
    noisy = kudio.load("noisy/a.wav")
    kudio_golden.check_audio(denoise(noisy.samples, noisy.sr), noisy.sr)
