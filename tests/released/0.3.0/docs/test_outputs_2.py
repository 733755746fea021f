import pytest_kudio as kudio
from my_project import denoise


def test_denoiser(kudio_golden):
    clean, noisy = kudio.load("clean/a.wav"), kudio.load("noisy/a.wav")
    output = denoise(noisy.samples, noisy.sr)

    kudio_golden.check(clean, output)
    kudio.assert_improves(clean, noisy, output, 2)  # by 2 dB of SI-SDR
