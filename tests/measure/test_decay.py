from functools import partial

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support import bench
from ..support.bench import decaying_noise, failure
from ..support.needs import needs

SR = 8000
SIGNALS = kudio.Signals(SR)


@pytest.mark.parametrize("floor_db", [None, -60, -40])
@pytest.mark.parametrize(("seconds", "length"), [(0.2, 3), (0.8, 1.5), (2.5, 2)])
def test_decay_time_of_noise_with_a_floor(seconds, length, floor_db):
    response = decaying_noise(seconds, 16000, length, floor_db)
    direct = np.r_[np.zeros(3000), 20, np.zeros(1500)]
    for samples in (response, np.r_[direct, response, np.zeros(16000)]):
        assert kudio.decay_time(samples, 16000) == pytest.approx(seconds, rel=0.05)


def test_decay_time_by_band_and_channel():
    time = np.arange(2 * SR) / SR
    low, high = SIGNALS.sine(250, 2) * 10 ** (-3 * time / 1.5), SIGNALS.sine(2000, 2) * 10 ** (-3 * time / 0.4)
    assert kudio.decay_time(np.array([low, high], "f4"), SR) == pytest.approx([1.5, 0.4], rel=0.01)
    kudio.assert_decay(low + high, 1.5, SR, band=250)
    kudio.assert_decay(low + high, (0.39, 0.41), SR, band=(1500, 3000))
    result, text = failure(kudio.assert_decay, np.c_[low, high], (1, None), SR)
    assert "0.400 s on the right channel, and should be at least 1 s" in text and len(result.plots[0].breaches) == 1


@needs("pyroomacoustics")
@pytest.mark.parametrize(
    "make",
    [
        partial(bench.pedalboard_reverb, room_size=0.2),
        partial(bench.pedalboard_reverb, room_size=0.9, damping=1),
        partial(bench.simulated_room, size=(5, 4, 3), absorption=0.3),
        partial(bench.simulated_room, size=(12, 9, 5), absorption=0.5),
    ],
)
def test_decay_time_is_pyroomacoustics(make):
    from pyroomacoustics.experimental import measure_rt60

    response = make(16000)
    expected = measure_rt60(response, 16000, decay_db=30)
    assert kudio.decay_time(response, 16000) == pytest.approx(expected, rel=0.02)
    noise = np.abs(response).max() * np.random.default_rng(0).normal(size=len(response)) / 5000
    assert kudio.decay_time(response + noise, 16000) == pytest.approx(expected, rel=0.05)


def test_what_has_no_decay_time_is_refused():
    response = decaying_noise(1, SR, 2)
    for samples, words in (
        (response[: SR // 4], "too short"),
        (decaying_noise(1, SR, 2, floor_db=-20), "too noisy"),
        (SIGNALS.impulse(), "no decay"),
        (SIGNALS.white_noise(), "no decay|too noisy"),
        (response[::-1], "no decay"),
        (response + SIGNALS.impulse(2, at=1.2, amplitude=0.2), "does not fall steadily"),
        (0 * response, "silent"),
        (response * np.nan, "NaN"),
    ):
        with pytest.raises(kudio.AudioAssertionError, match=words):
            kudio.assert_decay(samples, (None, 10), SR)
    for seconds, sr in ((SR, 1000), ((0, None), SR)):
        with pytest.raises(ValueError, match="seconds"):
            kudio.assert_decay(response, seconds, sr)
