"""Stored waveforms: exact, named as they always were, and written and read with about one copy in memory."""

import hashlib
import io
import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from pytest_kudio import Audio
from pytest_kudio.audio import wav
from pytest_kudio.golden.store.waveforms import read_waveform, waveform_file


def noise(dtype, frames):
    samples = np.random.default_rng(0).uniform(-0.9, 0.9, (frames, 2))
    if dtype == "int24":
        return (np.round(samples * 2**23) / 2**23).astype(np.float32)
    return (samples * (32768 if dtype == "int16" else 1)).astype(dtype)


def with_peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("dtype", "suffix"), [("int16", "flac"), ("int24", "flac"), ("float32", "wav"), ("float64", "wav")]
)
def test_a_waveform_goes_both_ways_in_about_one_copy(tmp_path, dtype, suffix):
    samples = noise(dtype, 1_500_000)
    (name, data), written = with_peak_bytes(waveform_file, Audio(samples, 48000))
    (tmp_path / name).write_bytes(data)
    audio, read = with_peak_bytes(read_waveform, tmp_path / name, 48000)
    assert max(written, read) < 1.5 * samples.nbytes

    expected = Audio(samples, 48000).samples + 0.0
    assert np.array_equal(audio, expected)
    assert name == f"{hashlib.sha256(b'48000 2 ' + expected.T.tobytes()).hexdigest()[:16]}.{suffix}"
    if suffix == "wav":
        wavfile.write(by_scipy := io.BytesIO(), 48000, samples)
        assert data == wav.wav_bytes(samples, 48000) == by_scipy.getvalue()


def test_a_waveform_too_long_for_wav_becomes_rf64(tmp_path):
    frames, samples = 600_000_000, noise("float32", 500)
    header = wav.float_wav_header(frames, 2, 48000, 4)
    with (tmp_path / "sparse.wav").open("wb") as file:
        file.write(header + samples.tobytes())
        file.truncate(len(header) + 8 * frames)
    with soundfile.SoundFile(tmp_path / "sparse.wav") as file:
        assert (file.format, file.frames) == ("RF64", frames)
        assert np.array_equal(file.read(500), samples)
    (tmp_path / "sparse.wav").unlink()
