"""Stereo effects, in pedalboard's (channels, frames) layout."""

from functools import partial

import numpy as np
import pedalboard
import pytest

import pytest_kudio as kudio

SR = 16000
EFFECTS = {
    "high_pass": lambda: pedalboard.HighpassFilter(200),
    "compressor": lambda: pedalboard.Compressor(threshold_db=-30, ratio=4),
    "reverb": lambda: pedalboard.Reverb(room_size=0.4),
}


@pytest.fixture
def stereo(kudio_signals):
    return kudio_signals.speech(1, SR, channels=2).T.astype(np.float32)


@pytest.mark.parametrize("name", EFFECTS)
def test_effect(kudio_golden, stereo, name):
    output = EFFECTS[name]()(stereo, SR)
    kudio.assert_clean(output, SR)
    kudio_golden.check(stereo, output, SR)


def test_reverb_tail(kudio_golden, kudio_signals):
    kudio_golden.check_audio(EFFECTS["reverb"]()(kudio_signals.impulse(0.25, SR), SR), SR)


@pytest.mark.parametrize("name", EFFECTS)
def test_block_size_does_not_matter(stereo, name):
    kudio.assert_block_invariant(lambda: partial(EFFECTS[name](), sample_rate=SR, reset=False), stereo, SR)


def test_high_pass_response():
    high_pass = partial(EFFECTS["high_pass"](), sample_rate=SR)
    kudio.assert_frequency_response(high_pass, SR, {200: -3, (0, 20): (None, -19), (2000, 8000): (-0.1, 0.1)})
