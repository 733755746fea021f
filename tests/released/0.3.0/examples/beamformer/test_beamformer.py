"""A beamformer takes four microphones and gives one channel. The baseline is the first microphone.

The rooms are simulated by pyroomacoustics. The speech is CMU PocketSphinx's test data.
"""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

SR = 16000
SHARE = Path(os.environ.get("RECORDINGS", "/usr/share"))
SPEECH = [SHARE / f"pocketsphinx/test/data/cards/00{number}.wav" for number in range(1, 5)]
if not os.environ.get("KUDIO_REQUIRE_ALL"):
    pytest.importorskip("pyroomacoustics", reason="needs pyroomacoustics")
    pytestmark = pytest.mark.skipif(not SPEECH[0].exists(), reason="needs recordings")

MICROPHONES = [[2 + 0.08 * index, 2, 1.2] for index in range(4)]
TALKER = [2.12, 3.2, 1.2]


def beamform(microphones, sr):
    """Swap in your own. It gets (frames, 4). The talker faces the array, so delay-and-sum needs no delays."""
    return microphones.mean(axis=1)


def recorded(path, seed):
    """The talker as the first microphone hears them, and all four microphones with a fan running."""
    import pyroomacoustics as pra

    speech = 0.3 * soundfile.read(path)[0]
    room = pra.ShoeBox([6, 5, 3], fs=SR, materials=pra.Material(0.7), max_order=3)
    room.add_microphone_array(np.transpose(MICROPHONES))
    room.add_source(TALKER, signal=speech)
    noise = kudio.Signals(SR).white_noise(len(speech) / SR, rms=0.03, seed=seed)
    room.add_source([4, 1.5 + 0.3 * seed, 1], signal=noise)
    talker, fan = room.simulate(return_premix=True)
    return talker[0], talker + fan


def test_beamformer(kudio_golden):
    references, inputs = zip(*(recorded(path, seed) for seed, path in enumerate(SPEECH)), strict=True)
    corpus = kudio.Corpus(references, inputs, sr=SR)  # or Corpus("data/clean", "data/four_channels")
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"beamformer": beamform}), mode="on_average")
