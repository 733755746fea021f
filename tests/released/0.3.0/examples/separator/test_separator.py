"""A separator gives its talkers in no particular order, which `permute=True` allows.

This one is AuxIVA from pyroomacoustics, and needs two microphones. One that takes a single channel is tested in the
same way. The speech is CMU PocketSphinx's test data.
"""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import istft, stft

import pytest_kudio as kudio

SR, FRAMES = 16000, 32000
DATA = Path(os.environ.get("RECORDINGS", "/usr/share")) / "pocketsphinx/test/data"
if not os.environ.get("KUDIO_REQUIRE_ALL"):
    pytest.importorskip("pyroomacoustics", reason="needs pyroomacoustics")
    pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs recordings")


def separate(mixture, sr):
    """Swap in your own. It returns one channel for each talker."""
    from pyroomacoustics.bss import auxiva

    spectra = stft(mixture.T, nperseg=256)[2]
    return istft(auxiva(spectra.T, n_iter=20).T)[1][:, : len(mixture)]


def mixed(first, second):
    """Both talkers as the first microphone hears them, and both microphones."""
    first, second = (soundfile.read(path, FRAMES, fill_value=0)[0] for path in (first, second))
    second *= first.std() / second.std()
    return np.stack([first, second]), np.stack([first + second, np.roll(first, 2) + 0.5 * np.roll(second, -2)])


def test_separator(kudio_golden):
    clips = map(mixed, sorted(DATA.glob("librivox/*.wav")), sorted(DATA.glob("cards/*.wav"))[1:])
    corpus = kudio.Corpus(*zip(*clips, strict=True), sr=SR)  # or Corpus(["data/s1", "data/s2"], "data/mix")
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"separator": separate}, permute=True), mode="on_average")
