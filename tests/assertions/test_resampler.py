from functools import partial

import numpy as np
import pedalboard
import pytest
import soxr
from scipy import signal

import pytest_kudio as kudio

from ..support.bench import failure, in_chunks, kinds, linear_interpolation

MODEST = {"passband": (3000, 0.5), "stopband_db": 50, "min_snr": 50}


def with_soxr(sr, output_sr, quality="HQ"):
    return partial(soxr.resample, in_rate=sr, out_rate=output_sr, quality=quality)


def meets(process, sr, output_sr, **limits):
    try:
        kudio.assert_resampler(process, sr, output_sr, **limits)
    except kudio.AudioAssertionError:
        return False
    return True


def test_soxrs_qualities_rank_in_their_order():
    # 16, 16, 20 and 28 bits, and the larger roll-off of LQ.
    ladder = [(2500, 0.35, 96), (3600, 0.35, 96), (3600, 0.01, 120), (3600, 0.01, 168)]
    for rank, quality in enumerate(["QQ", "LQ", "MQ", "HQ", "VHQ"]):
        process = with_soxr(22050, 8000, quality)
        met = [
            meets(process, 22050, 8000, passband=(hz, ripple), stopband_db=depth, min_snr=depth)
            for hz, ripple, depth in ladder
        ]
        assert met == [True] * rank + [False] * (4 - rank), quality


def stretched_between_its_ends(samples):
    return np.interp(np.linspace(0, len(samples) - 1, 3 * len(samples)), np.arange(len(samples)), samples)


def pedalboards(samples):
    stream = pedalboard.io.StreamResampler(11025, 16000, 1)
    return np.concatenate([stream.process(samples.astype("f4")), stream.process(None)], axis=1)


@pytest.mark.parametrize(
    ("process", "sr", "output_sr"),
    [
        (partial(signal.resample_poly, up=1, down=2), 16000, 8000),
        (partial(signal.resample_poly, up=3, down=1), 8000, 24000),
        (lambda x: signal.resample(x, round(len(x) * 8000 / 11025)), 11025, 8000),
        (lambda x: soxr.resample((np.c_[x, x] * 32767).astype("i2"), 16000, 8000).T, 16000, 8000),
        (pedalboards, 11025, 16000),
    ],
)
def test_real_resamplers_pass(process, sr, output_sr):
    kudio.assert_resampler(process, sr, output_sr, **MODEST)


def test_figures_are_those_of_the_filter():
    taps = signal.firwin(61, 3800, fs=16000)
    hz, response = signal.freqz(taps, worN=16000, fs=16000)
    gains_db = 20 * np.log10(np.abs(response))
    limits = {"passband": (3500, 0.001), "stopband_db": 90, "latency": 15}
    result, _ = failure(kudio.assert_resampler, partial(signal.upfirdn, taps, down=2), 16000, 8000, **limits)
    scores = {score.metric: score.values[0] for score in result.scores}
    assert scores["latency"] == 15  # The report would print every digit of a rounding error.
    assert scores["passband_db"] == pytest.approx(gains_db[7000], abs=0.001)
    assert scores["stopband_db"] == pytest.approx(gains_db[hz >= 4500].max(), abs=0.3)
    assert kinds(result) == ["aliasing", "filter"] and len(result.plots) == 2


@pytest.mark.parametrize(
    ("process", "sr", "output_sr", "kind", "words"),
    [
        (lambda x: x[::2], 16000, 8000, "aliasing", "no low-pass filter, as with x[::n]"),
        (linear_interpolation(11025, 8000), 11025, 8000, "aliasing", "that of linear interpolation"),
        (linear_interpolation(8000, 16000), 8000, 16000, "aliasing", "that of linear interpolation"),
        (stretched_between_its_ends, 8000, 24000, "aliasing", "that of linear interpolation"),
        (lambda x: np.repeat(x, 2), 8000, 16000, "aliasing", "repeating the nearest sample"),
        (in_chunks(with_soxr(16000, 8000), 1600), 16000, 8000, "block_edges", "every 1600 input samples"),
        (in_chunks(with_soxr(11025, 8000), 1024), 11025, 8000, "block_edges", "every 1024 input samples"),
        (in_chunks(with_soxr(8000, 16000), 8000), 8000, 16000, "block_edges", "each chunk is resampled on its own"),
        (lambda x: np.tanh(soxr.resample(x, 16000, 8000)), 16000, 8000, "distortion", "harmonic at"),
        (lambda x: np.round(soxr.resample(x, 16000, 8000) * 128) / 128, 16000, 8000, "noise", "lowest SNR"),
        (lambda x: -soxr.resample(x, 16000, 8000), 16000, 8000, "polarity", "inverted"),
        (lambda x: soxr.resample(x, 16000, 8000)[:-1], 16000, 8000, "length", "too short"),
        (lambda x: np.r_[soxr.resample(x, 16000, 8000), 0], 16000, 8000, "length", "too long"),
        (with_soxr(16000, 8002), 16000, 8000, "drift", "-250 ppm"),
        (np.copy, 16000, 8000, "length", "1 times the input's length"),
    ],
)
def test_a_fault_fails_and_is_named(process, sr, output_sr, kind, words):
    result, text = failure(kudio.assert_resampler, process, sr, output_sr, **MODEST)
    assert kind in kinds(result) and words in text
    assert ("block_edges" in kinds(result)) == (kind == "block_edges")


def test_latency_is_declared():
    def late(samples):
        return np.pad(soxr.resample(samples, 16000, 8000), (900, 0))

    assert "pass latency=900." in failure(kudio.assert_resampler, late, 16000, 8000)[1]
    kudio.assert_resampler(late, 16000, 8000, latency=900, **MODEST)
    kudio.assert_resampler(late, 16000, 8000, latency=(None, 1000))


def test_close_rates_still_have_a_stopband():
    process = partial(signal.resample_poly, up=15, down=16)
    assert "pass stopband_hz=4000" in failure(kudio.assert_resampler, process, 8000, 7500, **MODEST)[1]
    kudio.assert_resampler(process, 8000, 7500, stopband_hz=4000, **MODEST)


def test_what_proves_nothing_does_not_pass():
    for process, words in (
        (lambda x: 0 * x[::2], "silent"),
        (lambda x: np.c_[x, 0 * x][::2], "right channel of the output is silent"),
        (lambda x: x[::2] * np.nan, "NaN"),
        (lambda x: x[:0], "empty"),
        (lambda x: kudio.Audio(x, 16000), "at 16000 Hz"),
    ):
        assert words in failure(kudio.assert_resampler, process, 16000, 8000, stopband_db=60)[1]
    for limits in (
        {"passband": (4000, 1)},
        {"passband": 3000},
        {"min_snr": -3},
        {"stopband_hz": 5000, "stopband_db": None},
    ):
        with pytest.raises(ValueError, match=next(iter(limits))):
            kudio.assert_resampler(np.copy, 16000, 8000, **limits)


@pytest.mark.parametrize(("sr", "output_sr"), [(48000, 16000), (48000, 44100), (16000, 48000)])
def test_with_no_limit_any_filter_passes(sr, output_sr):
    for process in (
        lambda x: soxr.resample(x, sr, output_sr, "LQ"),
        lambda x: signal.resample_poly(x, output_sr // 100, sr // 100),
    ):
        kudio.assert_resampler(process, sr, output_sr)


def test_with_no_limit_a_missing_filter_fails():
    assert "no low-pass filter" in failure(kudio.assert_resampler, lambda x: x[::3], 48000, 16000)[1]
    kudio.assert_resampler(lambda x: x[::3], 48000, 16000, stopband_db=None)
