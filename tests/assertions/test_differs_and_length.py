import numpy as np
import pedalboard

import pytest_kudio as kudio

from ..support.bench import failure, kinds

SR = 16000
SIGNALS = kudio.Signals(SR)
SINE = SIGNALS.sine(997)


def test_rounding_is_no_difference(clean):
    dither = np.random.default_rng(0).triangular(-1, 0, 1, len(clean))
    for same in (
        clean,
        clean.astype("f4"),
        clean.astype("f2"),
        np.round(clean * 32767 + dither).astype("i2"),
        np.pad(clean, (0, 100)),
        np.c_[clean, clean],
        pedalboard.Gain(0)(clean, SR),
    ):
        result, text = failure(kudio.assert_differs, clean, same, SR)
        assert "does not differ" in text and result.plots
    for broken, words in ((0 * clean, "silent"), (clean * np.nan, "NaN"), (clean[:0], "empty")):
        assert words in failure(kudio.assert_differs, clean, broken, SR)[1]


def test_the_smallest_real_change_is_a_difference(clean, stereo):
    for changed in (
        clean * 1.01,
        clean + SIGNALS.impulse(3, at=1, amplitude=0.001),
        clean[:20000],
        np.r_[0, clean],
    ):
        kudio.assert_differs(clean, changed, SR)
    kudio.assert_differs(clean * 1e-5, clean * 2e-5)
    kudio.assert_differs(stereo, stereo * [1, 0.9], SR)
    kudio.assert_differs(0 * SINE, SINE, SR)


def test_length_is_the_inputs_times_a_ratio(stereo):
    kudio.assert_length(stereo, pedalboard.time_stretch(stereo.T.astype("f4"), SR, 2), 0.5)
    kudio.assert_length(SINE, SINE[::3], 1 / 3)
    kudio.assert_length(SINE, SINE[5:], tolerance=5)
    result, text = failure(kudio.assert_length, SINE, SINE[2::2], 0.5)
    assert kinds(result) == ["length"] and "has 7999 samples for an input of 16000, and should have 8000" in text
    assert "silent" in failure(kudio.assert_length, SINE, 0 * SINE)[1]
