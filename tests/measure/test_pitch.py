"""The shift of pitch between two clips, against resampling and synthesis, whose shifts are known exactly."""

import numpy as np
import pytest
import soxr

from pytest_kudio.audio.track import Track
from pytest_kudio.measure.pitch import pitch_shift

from ..support.recordings import MUSIC, SPEECH, excerpt


def shift(before, now, sr=16000):
    return pitch_shift(Track(before), Track(now), sr)


def note(hz, harmonics, seed, sr=16000):
    turns = hz * np.arange(2 * sr) / sr
    phases = np.random.default_rng(seed).random(harmonics)
    return sum(np.sin(2 * np.pi * (n * turns + phase)) / n for n, phase in enumerate(phases, 1))


@pytest.mark.parametrize("cents", [-700, -20, 10, 35, 1200])
@pytest.mark.parametrize(("hz", "harmonics"), [(82.4, 12), (220, 8), (440, 1), (3000, 1)])
def test_a_note_in_any_phase_and_at_any_level(hz, harmonics, cents):
    shifted = 0.01 * note(hz * 2 ** (cents / 1200), harmonics, 1)
    assert shift(note(hz, harmonics, 0), shifted) == pytest.approx(cents, abs=1.5)


@pytest.mark.real_audio
@pytest.mark.parametrize("sr", [8000, 44100])
@pytest.mark.parametrize("name", SPEECH + MUSIC)
def test_a_recording_that_is_played_faster_or_slower(name, sr):
    samples = excerpt(name, sr, 4.0)
    for cents in (-50, -10, 10, 200):
        assert shift(samples, soxr.resample(samples, sr * 2 ** (cents / 1200), sr), sr) == pytest.approx(cents, abs=2)
    assert shift(samples, np.convolve(samples, [0.5, 0.3, 0.2]), sr) == 0


def test_what_shares_no_partials_has_no_shift():
    noises = np.random.default_rng(0).standard_normal((2, 32000))
    assert shift(*noises) is None
    assert shift(note(220, 8, 0), noises[0]) is None
    assert shift(np.zeros(100), np.zeros(100)) is None
    assert shift(noises[0, :1], noises[1, :1], sr=50) is None
