"""The shared arithmetic, against scipy and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from pytest_kudio.dsp.correlation import autocorrelation, cross_correlation, cross_spectrum, signed_lags, whitened
from pytest_kudio.dsp.decibels import amplitudes_db, power_db, powers_db, powers_of
from pytest_kudio.dsp.frames import fast_length, frame_spectra, hann
from pytest_kudio.dsp.peaks import parabolic_peak

lengths = st.integers(1, 300)


@given(lengths, lengths)
def test_correlations_equal_scipys_at_every_lag(first, second):
    x, y = (np.random.default_rng(length).normal(size=length) for length in (first, second))
    size = fast_length(2 * max(first, second))
    lags = signal.correlation_lags(second, first)
    assert cross_correlation(x, y, size)[lags] == pytest.approx(signal.correlate(y, x), abs=1e-9)
    assert autocorrelation(x, size)[:first] == pytest.approx(signal.correlate(x, x)[first - 1 :], abs=1e-9)
    assert signed_lags(size)[lags] == pytest.approx(lags)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whitening_finds_a_delay_under_a_loud_tone_and_survives_silence(dtype):
    noise, tone = np.random.default_rng(0).normal(size=4000), 30 * np.sin(0.3 * np.arange(4000)) * hann(4000)
    x, y = (noise + tone).astype(dtype), (np.roll(noise, 7) + tone).astype(dtype)
    assert np.argmax(cross_correlation(x, y, 8192)) == 0
    assert np.argmax(np.fft.irfft(whitened(cross_spectrum(x, y, 8192), 0.01))) == 7
    assert not whitened(cross_spectrum(0 * x, y, 8192), 0.01).any()


@given(st.floats(-0.5, 0.5), st.floats(-9, 9), st.floats(0.01, 9))
def test_a_parabola_gives_back_its_top(offset, height, bend):
    heights = height - bend * (np.arange(-1, 2) - offset) ** 2
    assert parabolic_peak(*heights) == pytest.approx((offset, height, 2 * bend), abs=1e-9)


def test_frame_spectra_equal_scipys():
    samples, window = np.random.default_rng(0).normal(size=1000), hann(64)
    expected = signal.stft(samples, window=window, nperseg=64, noverlap=48, boundary=None, padded=False)[2]
    assert frame_spectra(samples, window, 16) == pytest.approx(expected.T * window.sum())


def test_decibels_of_known_ratios_and_of_silence():
    assert amplitudes_db(np.array([-0.1, 2])) == pytest.approx([-20, 6.0206], abs=1e-4)
    assert powers_of(powers_db(np.array([1e-9, 3]))) == pytest.approx([1e-9, 3])
    assert powers_db(np.zeros(1)) == power_db(0) == -3000
