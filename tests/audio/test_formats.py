"""What ffmpeg and sox write, against what ffmpeg decodes: whole, cut and joined, with and without PyAV."""

import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

from ..support.encoded import RECIPES, decoded_by_ffmpeg, run, write_all
from ..support.needs import needs
from ..support.recordings import DEBIAN

pytestmark = needs("ffmpeg", "sox")
EXTRA = re.escape("pip install 'pytest-kudio[av]'")


def each(recipes):
    return pytest.mark.parametrize("recipe", list(recipes), ids=lambda recipe: recipe.name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("encoded")
    write_all(path)
    return path


@each(RECIPES)
def test_a_file_is_read_as_ffmpeg_decodes_it_and_the_extra_changes_no_sample(folder, monkeypatch, recipe):
    path, (expected, sr) = folder / recipe.name, decoded_by_ffmpeg(folder, recipe)
    audio = kudio.load(path)
    assert (audio.sr, audio.samples.shape) == (sr, expected.shape)
    assert np.abs(audio.samples - expected).max() <= recipe.within
    assert np.array_equal(kudio.load(path.read_bytes()), audio)

    monkeypatch.setitem(sys.modules, "av", None)
    if recipe.needs_av:
        with pytest.raises(kudio.AudioError, match=EXTRA):
            kudio.load(path)
    else:
        assert np.array_equal(kudio.load(path), audio)


@each(recipe for recipe in RECIPES if recipe.shows_cut)
def test_a_file_cut_in_half_is_refused(folder, monkeypatch, recipe):
    data = (folder / recipe.name).read_bytes()
    with pytest.raises(kudio.AudioError, match=r"truncated.*again"):
        kudio.load(data[: len(data) // 2])
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(kudio.AudioError, match=f"truncated|{EXTRA}" if recipe.needs_av else "truncated"):
        kudio.load(data[: len(data) // 2])


@each(RECIPES)
def test_two_files_joined_are_whole_or_refused(folder, recipe):
    data = (folder / recipe.name).read_bytes()
    try:
        frames = len(kudio.load(data + data))
    except kudio.AudioError as error:
        assert re.search("joined|never finished|damaged", str(error))
    else:
        assert frames >= 2 * len(kudio.load(data))


@each(recipe for recipe in RECIPES if not re.match(r"\d\.\d|sox-", recipe.name))
def test_a_damaged_header_raises_nothing_but_an_audio_error(folder, recipe):
    rng, data = np.random.default_rng(0), (folder / recipe.name).read_bytes()
    cut = [data[:size] for size in (3, 4, 9, 13, 21, 30, 43)]
    changed = [data[:at] + rng.bytes(2) + data[at + 2 :] for at in rng.integers(4, 90, 5)]
    refused = 0
    for damaged in cut + changed:
        try:
            kudio.load(damaged)
        except kudio.AudioError:
            refused += 1
    assert refused >= len(cut) - 2  # the shortest headers are whole by then


@each(recipe for recipe in RECIPES if re.match(r"\d\.\d|quad", recipe.name))
def test_loudness_follows_the_files_layout_as_ffmpegs_does(folder, recipe):
    # ffmpeg gives the speakers beyond 120 degrees a weight of 1.41, which BS.1770-4 does not. The pan takes it off.
    layout, pan = recipe.name.rpartition(".")[0], ""
    if behind := {"4.0": ["BC"], "4.1": ["BC"], "6.1": ["BC"], "7.1": ["BL", "BR"]}.get(layout):
        gains = {name: 1.41**-0.5 if name in behind else 1 for name in kudio.load(folder / recipe.name).speakers}
        pan = f"pan={layout}|{'|'.join(f'{name}={gain}*{name}' for name, gain in gains.items())},"
    log = run(f"ffmpeg -i {recipe.name} -af {pan}ebur128=metadata=1,ametadata=print:file=- -f null -", folder).decode()
    expected = float(re.findall(r"r128.I=(.+)", log)[-1])
    assert kudio.loudness(kudio.load(folder / recipe.name).between(0)) == pytest.approx(expected, abs=0.05)


def test_loudness_refuses_speakers_that_it_does_not_know(folder, clean):
    data = (folder / "5.1.caf").read_bytes()
    at = data.index(b"chan") + 12
    for audio in (data[:at] + b"\0\x93" + data[at + 2 :], kudio.Audio(np.tile(clean, (9, 1)), 16000)):
        with pytest.raises(kudio.AudioError, match=r"speaker of each.*not known"):
            kudio.loudness(audio)


@pytest.mark.parametrize("start", [0, 3, 12])
def test_the_true_peak_of_a_burst_at_either_end_is_ffmpegs(tmp_path, start):
    samples = np.zeros(24000)
    samples[start : start + 12] = 1.19 * np.sin(np.pi / 2 * np.arange(12) + np.pi / 4)
    command = "ffmpeg -f f64le -ar 48000 -i - -af ebur128=peak=true:metadata=1,ametadata=print:file=- -f null -"
    log = run(command, tmp_path, input=samples.tobytes()).decode()
    expected = 20 * np.log10(max(map(float, re.findall(r"true_peaks_ch0=(.+)", log))))
    # ffmpeg never measures its own last samples, so the end is held to its start.
    assert [kudio.true_peak(samples), kudio.true_peak(samples[::-1])] == pytest.approx([expected] * 2, abs=0.1)


@pytest.mark.parametrize("hz", [50, 997, 10000, 12000, 19000])
def test_a_tone_that_is_cut_off_does_not_ring(hz):
    for phase in np.linspace(0, 3, 7):
        tone = np.round(16384 * np.sin(2 * np.pi * hz / 48000 * np.arange(4801) + phase)).astype(np.int16)
        assert kudio.true_peak(tone) == pytest.approx(-6.02, abs=0.05)
    assert kudio.true_peak(tone[:1] * 0 + 16384) == pytest.approx(-6.02, abs=0.05)


def test_a_corpus_folder_lists_every_format(folder, tmp_path):
    for suffix, recipe in {recipe.name.rsplit(".", 1)[1]: recipe for recipe in RECIPES}.items():
        (tmp_path / f"{suffix}.{suffix}").write_bytes((folder / recipe.name).read_bytes())
    assert len(kudio.Corpus(tmp_path)) == len(list(tmp_path.iterdir()))


def test_two_audio_streams_are_refused(folder):
    run("ffmpeg -y -i source.wav -map 0 -map 0 -c:a flac two.mka", folder)
    with pytest.raises(kudio.AudioError, match="2 audio streams"):
        kudio.load(folder / "two.mka")


@pytest.mark.parametrize("suffix", ["w64", "caf"])
@pytest.mark.parametrize("encoding", ["-b 8", "-b 24", "-b 32 -e float", "-e mu-law"])
@pytest.mark.parametrize("frames", [1, 1001])
def test_what_sox_pipes_is_what_it_writes_to_a_file(folder, suffix, encoding, frames):
    command = f"sox -D source.wav -c 1 {encoding} -t {suffix} {{}} trim 9000s {frames}s"
    run(command.format("sought"), folder)
    piped = kudio.load(run(command.format("-"), folder))
    assert len(piped) == frames
    assert np.array_equal(piped, kudio.load(folder / "sought").samples[:frames])


@pytest.mark.parametrize("cut", ["-t 0.7", "-ss 0.5", "-ss 0.5 -t 0.5"])
@pytest.mark.parametrize("name", ["16.flac", "24.flac"])
def test_a_flac_that_was_cut_without_encoding_is_told_so(folder, name, cut):
    run(f"ffmpeg -y -i {name} {cut} -c copy cut.flac", folder)
    held = len(run("ffmpeg -i cut.flac -ac 1 -f u8 -", folder))
    with pytest.raises(kudio.AudioError, match=f"holds {held} of the 72001 frames.*ffmpeg -c copy"):
        kudio.load(folder / "cut.flac")


@pytest.mark.parametrize("options", ["-ar 44100", "-ar 8000 -ac 1", "-c:a libopus", "-c:a libmp3lame"])
def test_an_mp4_ends_where_its_source_did(folder, options):
    run(f"ffmpeg -y -i source.wav -t 1.2 {options} ends.mp4", folder)
    audio = kudio.load(folder / "ends.mp4")
    assert audio.frames == round(1.2 * audio.sr)


def test_a_tag_that_is_not_utf8_is_no_fault(folder):
    run("ffmpeg -y -i source.wav -metadata title=cafe -c:a alac tagged.m4a", folder)
    data = (folder / "tagged.m4a").read_bytes().replace(b"cafe", b"caf\xe9")
    assert np.array_equal(kudio.load(data), kudio.load(folder / "source.wav"))


def test_an_mp3_with_a_gap_is_refused(folder):
    data = (folder / "bare-vbr.mp3").read_bytes()
    with pytest.raises(kudio.AudioError, match="gap"):
        kudio.load(data[:5000] + bytes(2000) + data[7000:])


def crc(data, polynomial, bits):
    value = 0
    for byte in data:
        value ^= byte << bits - 8
        for _ in range(8):
            value = (value << 1 ^ (polynomial if value >> bits - 1 else 0)) & (1 << bits) - 1
    return value.to_bytes(bits // 8, "big")


@pytest.mark.parametrize(("bits", "code"), [(12, 2), (20, 5)])
def test_flac_of_an_unusual_depth(monkeypatch, bits, code):
    """Neither ffmpeg nor sox writes one, so this is one verbatim frame of 256 samples at 16 kHz."""
    steps = np.random.default_rng(0).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), 256).tolist()
    info = b"\1\0\1\0" + bytes(6) + (16000 << 44 | bits - 1 << 36 | 256).to_bytes(8, "big") + bytes(16)
    head = bytes([0xFF, 0xF8, 0x85, code << 1, 0])
    packed = int("".join(f"{step % 2**bits:0{bits}b}" for step in steps), 2).to_bytes(32 * bits, "big")
    frame = head + crc(head, 0x07, 8) + b"\2" + packed
    data = b"fLaC\x80\0\0\x22" + info + frame + crc(frame, 0x8005, 16)

    audio = kudio.load(data)
    assert (audio.samples / audio.pcm_step).tolist() == steps
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(kudio.AudioError, match=f"{bits}-bit FLAC.*{EXTRA}"):
        kudio.load(data)


@pytest.mark.real_audio
@pytest.mark.parametrize("name", ["drums/crash01.ogg", "instruments/cello01.ogg", "instruments/e_organ01.ogg"])
def test_vorbis_whose_start_libsndfile_drops(name):
    path = DEBIAN / "lmms/samples" / name
    raw = subprocess.run(["ffmpeg", "-i", path, "-f", "f32le", "-"], capture_output=True, check=True).stdout
    audio = kudio.load(path)
    assert np.abs(audio.samples.ravel() - np.frombuffer(raw, "f4")).max() < 1e-6
    assert audio.sr == soundfile.info(path).samplerate
