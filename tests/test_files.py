import io
import struct
import subprocess

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

from .support.needs import needs

SR = 16000


@pytest.mark.parametrize(
    ("name", "format", "subtype", "within"),
    [
        ("a.wav", "WAV", "PCM_U8", 2**-7),
        ("a.wav", "WAV", "PCM_16", 2**-15),
        ("a.wav", "WAV", "PCM_24", 2**-23),
        ("a.wav", "WAV", "PCM_32", 2**-31),
        ("a.wav", "WAV", "FLOAT", 1e-7),
        ("a.wav", "WAV", "DOUBLE", 0),
        ("a.wav", "WAVEX", "PCM_24", 2**-23),
        ("a.rf64", "RF64", "PCM_16", 2**-15),
        ("a.flac", "FLAC", "PCM_24", 2**-23),
        ("a.aiff", "AIFF", "PCM_16", 2**-15),
        ("LOUD.WAV", "WAV", "PCM_16", 2**-15),
        ("größe 音.wav", "WAV", "PCM_16", 2**-15),
        ("a.ogg", "OGG", "VORBIS", 0.1),
        ("a.opus", "OGG", "OPUS", 0.2),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 0.1),
    ],
)
def test_whole_files_read_right_and_cut_ones_are_refused(tmp_path, stereo, name, format, subtype, within):
    path = tmp_path / name
    soundfile.write(path, stereo, SR, subtype, format=format)
    audio = kudio.load(path)
    assert (audio.sr, audio.samples.shape) == (SR, stereo.shape)
    assert np.abs(audio.samples - stereo).max() <= within

    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(kudio.AudioError, match=r"truncated.*again"):
        kudio.load(path)


@needs("ffmpeg", "sox")
@pytest.mark.parametrize(
    "command",
    [
        "ffmpeg -v error -f s16le -ar 16000 -i - -f wav -",
        "ffmpeg -v error -f s16le -ar 16000 -i - -f flac -",
        "ffmpeg -v error -f s16le -ar 16000 -i - -f aiff -",
        "sox -t raw -r 16000 -e signed -b 16 -c 1 - -t wav -",
    ],
)
def test_piped_files_have_a_made_up_length_and_are_whole(tmp_path, clean, command):
    pcm = np.round(clean * 32768).astype("<i2")
    path = tmp_path / "piped.audio"
    path.write_bytes(subprocess.run(command.split(), input=pcm.tobytes(), capture_output=True, check=True).stdout)
    assert np.array_equal(kudio.load(path).samples, pcm / 32768)


@needs("ffmpeg")
@pytest.mark.parametrize("quality", ["-b:a 64k", "-q:a 2"])
def test_an_mp3_without_its_header_is_read_to_the_end(tmp_path, clean, quality):
    samples = np.r_[kudio.Signals().white_noise(0.5), clean, np.zeros(SR), clean]
    command = f"ffmpeg -v error -f f64le -ar 16000 -i - {quality} -write_xing 0 a.mp3"
    subprocess.run(command.split(), input=samples.tobytes(), cwd=tmp_path, check=True)
    audio = kudio.load(tmp_path / "a.mp3")
    assert audio.frames >= len(samples) + 1105
    assert kudio.find_delay(samples, audio).delay == 1105


def test_an_unfinished_header_is_named(tmp_path, clean):
    soundfile.write(tmp_path / "a.wav", clean, SR, format="RF64")
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data[:20] + bytes(24) + data[44:])
    with pytest.raises(kudio.AudioError, match="never finished"):
        kudio.load(tmp_path / "a.wav")


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.wav", LFS, "Git LFS pointer.*git lfs pull"),
        ("a.mp3", LFS, "Git LFS pointer.*git lfs pull"),
        ("a.m4a", b"\0\0\0\x1cftypM4A \0\0\2\0" + bytes(100), "M4A.*ffmpeg"),
        ("a.wav", b"", "empty"),
        ("a.wav", b"not audio at all", "not WAV"),
        ("a.raw", bytes(1000), "not WAV"),
        ("a.wav", None, "does not exist"),
    ],
)
def test_what_is_no_audio_fails_an_assertion_with_cause_and_remedy(tmp_path, clean, name, data, message):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(kudio.AudioAssertionError, match=message):
        kudio.assert_aligned(clean, tmp_path / name)


def test_too_many_samples_are_refused_from_the_header(tmp_path):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.zeros(100), SR, format="FLAC")
    data = bytearray(buffer.getvalue())
    data[22:26] = struct.pack(">I", 2_000_000_000)
    (tmp_path / "huge.flac").write_bytes(data)
    with pytest.raises(kudio.AudioError, match="2,000,000,000 samples, past the limit"):
        kudio.load(tmp_path / "huge.flac")


def test_two_rates_are_both_named(tmp_path, clean):
    soundfile.write(tmp_path / "a.wav", clean, 16000)
    soundfile.write(tmp_path / "b.wav", clean, 8000)
    with pytest.raises(kudio.AudioAssertionError, match=r"16000 Hz.*8000 Hz"):
        kudio.assert_aligned(tmp_path / "a.wav", tmp_path / "b.wav")
    with pytest.raises(kudio.AudioAssertionError, match=r"16000 Hz.*sr=44100"):
        kudio.assert_aligned(tmp_path / "a.wav", clean, 44100)
