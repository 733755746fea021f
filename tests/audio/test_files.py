import io
import struct
import subprocess

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

from ..support.encoded import run
from ..support.needs import needs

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


def encoded(samples, format="WAV", subtype=None):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, SR, subtype, format=format)
    return buffer.getvalue()


@pytest.mark.parametrize("format", ["WAV", "AIFF", "W64", "RF64", "AU", "CAF", "NIST"])
def test_a_header_that_was_not_updated_is_refused(clean, format):
    early, whole = encoded(clean[:8000], format, "PCM_16"), encoded(clean, format, "PCM_16")
    with pytest.raises(kudio.AudioError, match="never finished"):
        kudio.load(early + whole[len(early) :])


def test_a_header_that_states_no_length_is_read_to_the_end(clean):
    empty, whole = encoded(clean[:0]), encoded(clean)
    assert np.array_equal(kudio.load(empty + whole[len(empty) :]), kudio.load(whole))
    assert len(kudio.load(empty)) == len(kudio.load(empty + b"LIST\4\0\0\0INFO")) == 0


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"TAG" + b"a" * 125, bytes(300), b"\n"], ids=len)
def test_tags_and_padding_after_the_audio_are_no_fault(clean, tail):
    for format in ("WAV", "OGG", "MP3"):
        data = encoded(clean[:8000], format)
        assert np.array_equal(kudio.load(data + tail), kudio.load(data))


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3"])
def test_an_id3_tag_in_front_is_no_fault(clean, format):
    data = encoded(clean[:8000], format)
    assert np.array_equal(kudio.load(b"ID3\3\0\0\0\0\1\2" + bytes(130) + data), kudio.load(data))


def test_bytes_and_file_objects_are_audio_anywhere(tmp_path, stereo):
    data = encoded(stereo, subtype="DOUBLE")
    (tmp_path / "a.raw").write_bytes(data)
    just_written = io.BytesIO()
    just_written.write(data)
    pipe = io.BufferedReader(io.BytesIO(data))
    pipe.seekable = lambda: False
    with (tmp_path / "a.raw").open("rb") as file:
        for source in (data, bytearray(data), memoryview(data), just_written, pipe, file, tmp_path / "a.raw"):
            kudio.assert_audio_close(stereo, source, atol=0)
    kudio.assert_aligned(just_written, just_written)
    assert just_written.tell() == len(data)
    kudio.assert_block_invariant(lambda: np.negative, data, block_sizes=[4000])
    with (tmp_path / "a.raw").open() as text, pytest.raises(TypeError, match="'rb'"):
        kudio.load(text)


@needs("ffmpeg")
def test_raw_pcm_is_read_as_ffmpeg_reads_it(tmp_path, stereo):
    formats = ["u8", "s8", "mulaw", "alaw"]
    formats += [name + order for name in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be")]
    outputs = " ".join(f"-f {name} {name}.raw" for name in formats)
    run(f"ffmpeg -f f64le -ar {SR} -ac 2 -i - {outputs}", tmp_path, input=stereo.tobytes())
    inputs = " ".join(f"-f {name} -ar {SR} -ac 2 -i {name}.raw" for name in formats)
    run(f"ffmpeg {inputs} " + " ".join(f"-map {i} -f f64le {name}.f64" for i, name in enumerate(formats)), tmp_path)
    for name in formats:
        audio = kudio.load(tmp_path / f"{name}.raw", format=name, sr=SR, channels=2)
        assert audio.sr == SR
        assert np.array_equal(audio, np.fromfile(tmp_path / f"{name}.f64").reshape(-1, 2)), name


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (bytes(8), {"format": "s16le"}, "go together"),
        (bytes(8), {"sr": SR}, "go together"),
        (bytes(8), {"format": "s16", "sr": SR}, "did you mean 's16"),
        (bytes(8), {"format": "s16le", "sr": SR, "channels": 0}, "channels must"),
        (bytes(6), {"format": "s16le", "sr": SR, "channels": 2}, "no whole number of 4-byte frames"),
        (encoded(np.zeros(8)), {"format": "s16le", "sr": SR}, "has a header"),
    ],
)
def test_raw_pcm_that_cannot_be_what_is_stated(data, options, message):
    with pytest.raises(ValueError, match=message):
        kudio.load(data, **options)


@pytest.mark.parametrize("dtype", ["<i2", ">i2", "<f4"])
def test_headerless_bytes_ask_for_their_format(dtype):
    """Quiet samples are full of what looks like the start of an MP3 or AAC frame."""
    rng = np.random.default_rng(0)
    for level in np.geomspace(1, 8000, 60):
        with pytest.raises(kudio.AudioError, match=r'raw PCM.*format="s16le"'):
            kudio.load(rng.normal(0, level, 8000).astype(dtype).tobytes())


@pytest.mark.parametrize(
    "text", ["ffconcat version 1.0\nfile a.wav\n", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\na.wav\n"]
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, clean, text):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", clean, SR)
    (tmp_path / "list.m4a").write_text(text)
    with pytest.raises(kudio.AudioError, match="not WAV"):
        kudio.load("list.m4a")
    with pytest.raises(kudio.AudioError, match=r"does not exist|cannot be opened"):
        kudio.load("concat:a.wav|a.wav")


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.wav", LFS, "Git LFS pointer.*git lfs pull"),
        ("a.mp3", LFS, "Git LFS pointer.*git lfs pull"),
        ("a.wav", b"", "empty"),
        ("a.wav", b"not audio at all", "not WAV"),
        ("a.raw", bytes(1000), "raw PCM.*format="),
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
    with pytest.raises(kudio.AudioAssertionError, match=r"16000 Hz.*8000 Hz.*resample=True"):
        kudio.assert_aligned(tmp_path / "a.wav", tmp_path / "b.wav")
    with pytest.raises(kudio.AudioAssertionError, match=r"16000 Hz.*sr=44100"):
        kudio.assert_aligned(tmp_path / "a.wav", clean, 44100)
