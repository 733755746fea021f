"""A streaming resampler, from 48 to 16 kHz."""

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio


def downsample(samples):
    return soxr.resample(samples, 48000, 16000, "VHQ")


def test_stream_equals_one_call(kudio_signals):
    kudio.assert_block_invariant(
        lambda: soxr.ResampleStream(48000, 16000, 1, "float64", "VHQ").resample_chunk,
        kudio_signals.speech(1, 48000),
        flush=lambda resample_chunk: resample_chunk(np.zeros(0), last=True),
    )


def test_passband_is_flat():
    kudio.assert_frequency_response(downsample, 48000, {(20, 7000): (-0.02, 0.02)}, output_sr=16000)


def test_nothing_aliases(kudio_signals):
    too_high = kudio_signals.sweep(1, 48000, low=8200) * np.hanning(48000)
    kudio.assert_silent(downsample(too_high), 16000, below_db=-120)


@pytest.mark.kudio(tolerance={"waveform": -120})
def test_golden(kudio_golden, kudio_signals):
    wanted, source = (kudio_signals.sweep(1, sr, high=7000) for sr in (16000, 48000))
    kudio_golden.check(wanted, downsample(source), 16000)
