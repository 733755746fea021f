"""An echo canceller takes the microphone and the far end, and gives the near end.

Where only the far end talks, the reference is silent and the clip is scored by `suppression`. The speech is CMU
PocketSphinx's test data.
"""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

SR, FRAMES, TAPS = 16000, 32000, 256
DATA = Path(os.environ.get("RECORDINGS", "/usr/share")) / "pocketsphinx/test/data"
pytestmark = pytest.mark.skipif(not (DATA.exists() or os.environ.get("KUDIO_REQUIRE_ALL")), reason="needs recordings")


def cancel(inputs, sr):
    """Swap in your own. It gets (frames, 2), and this one subtracts the echo that fits best."""
    microphone, far = inputs.T
    past = np.lib.stride_tricks.sliding_window_view(np.pad(far, (TAPS - 1, 0)), TAPS).copy()
    return microphone - past @ np.linalg.solve(past.T @ past, past.T @ microphone)


def call(far_file, near_file, rng):
    """The near end, and the microphone beside the far end."""
    far = soundfile.read(far_file, FRAMES)[0]
    near = 0.3 * soundfile.read(near_file, FRAMES, fill_value=0)[0] if near_file else np.zeros(FRAMES)
    room = 0.1 * rng.standard_normal(400) * np.exp(-np.arange(400) / 80)
    return near, np.stack([near + np.convolve(far, room)[:FRAMES], far], axis=1)


def test_echo_canceller(kudio_golden):
    rng, near_files = np.random.default_rng(0), [DATA / "cards/002.wav", DATA / "cards/005.wav", None, None]
    calls = [call(far, near, rng) for far, near in zip(sorted(DATA.glob("librivox/*.wav")), near_files, strict=False)]
    corpus = kudio.Corpus(*zip(*calls, strict=True), sr=SR)  # or Corpus("data/near", ["data/mic", "data/far"])
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"canceller": cancel}), mode="on_average")
