"""A streaming resampler, from 48 to 16 kHz."""

from functools import partial

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio


def downsample(samples, quality="VHQ"):
    return soxr.resample(samples, 48000, 16000, quality)


def test_stream_equals_one_call(kudio_signals):
    kudio.assert_block_invariant(
        lambda: soxr.ResampleStream(48000, 16000, 1, "float64", "VHQ").resample_chunk,
        kudio_signals.speech(1, 48000),
        flush=lambda resample_chunk: resample_chunk(np.zeros(0), last=True),
    )


@pytest.mark.parametrize(
    ("quality", "bits", "passband"),
    [("LQ", 16, (5000, 0.35)), ("MQ", 16, (7200, 0.35)), ("HQ", 20, (7200, 0.01)), ("VHQ", 28, (7200, 0.01))],
)
def test_stated_quality(quality, bits, passband):
    """soxr states each quality in bits, of 6 dB each, and lets nothing alias from half the new rate on."""
    kudio.assert_resampler(
        partial(downsample, quality=quality),
        48000,
        16000,
        passband=passband,
        stopband_db=6 * bits,
        stopband_hz=8000,
        min_snr=6 * bits,
    )


def test_dropping_samples_is_no_resampler():
    with pytest.raises(kudio.AudioAssertionError, match="no low-pass filter"):
        kudio.assert_resampler(lambda samples: samples[::3], 48000, 16000, stopband_db=60)


@pytest.mark.kudio(tolerance={"waveform": -120})
def test_golden(kudio_golden, kudio_signals):
    wanted, source = (kudio_signals.sweep(1, sr, high=7000) for sr in (16000, 48000))
    kudio_golden.check(wanted, downsample(source), 16000)
