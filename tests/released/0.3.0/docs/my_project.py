"""What the manual's samples take for granted."""

import subprocess

import numpy as np
import pytest_kudio as kudio
from scipy import signal


def denoise(samples, sr):
    return np.convolve(samples, [0.25, 0.5, 0.25], "same")


def pitch_shift(samples, sr):
    return signal.resample_poly(samples[: sr // 2], 5, 6).astype("float32")


def Reverb(sr):
    state = np.zeros(48)

    def process(block):
        output, state[:] = signal.lfilter([0.3], np.r_[1, np.zeros(47), -0.7], block, zi=state)
        return output

    return process


def speak(sentence):
    command = ["espeak-ng", "-v", "en-us", "-s", "150", "--stdout", sentence]
    return kudio.load(subprocess.run(command, capture_output=True, check=True).stdout)
