"""A waveshaper, with and without oversampling."""

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio

SR = 48000
HZ = 4999  # high, and no divisor of the rate, so aliases land between the harmonics


def distort(samples):
    return np.tanh(4 * samples) / 2


def distort_oversampled(samples):
    return soxr.resample(distort(soxr.resample(samples, SR, 8 * SR)), 8 * SR, SR)


def test_oversampling_stops_aliases(kudio_signals):
    kudio.assert_tone(distort_oversampled(kudio_signals.sine(HZ, 1, SR)), HZ, SR, max_alias_db=-100)


def test_without_it_the_fifth_harmonic_folds(kudio_signals):
    with pytest.raises(kudio.AudioAssertionError, match=r"alias at 23\.0 kHz from 25\.0 kHz"):
        kudio.assert_tone(distort(kudio_signals.sine(HZ, 1, SR)), HZ, SR, max_alias_db=-100)


def test_oversampling_keeps_the_colour(kudio_signals):
    sine = kudio_signals.sine(997, 1, SR)
    plain, oversampled = kudio.tone(distort(sine), SR), kudio.tone(distort_oversampled(sine), SR)
    assert oversampled.thd_db == pytest.approx(plain.thd_db, abs=0.01)
    assert oversampled.harmonics_db[2] < -120  # a symmetric curve has odd harmonics only
