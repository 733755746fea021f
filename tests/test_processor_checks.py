import re
import subprocess
from functools import partial

import numpy as np
import pedalboard
import pytest
import soundfile
import soxr
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from .support.needs import needs
from .support.recordings import MUSIC, NOISE, SPEECH, recording

SR = 16000


@pytest.mark.parametrize("layout", [lambda x: x, np.transpose, lambda x: x[:, 0]])
@pytest.mark.parametrize(
    "plugin", [pedalboard.LowpassFilter, partial(pedalboard.Compressor, -35, 4), pedalboard.Reverb]
)
def test_pedalboard_streams_unless_it_is_reset(stereo, plugin, layout):
    samples = layout(stereo[:9000].astype(np.float32))
    for sizes in ({}, {"block_sizes": [1, 2]}):
        kudio.assert_block_invariant(lambda: partial(plugin(), sample_rate=SR, reset=False), samples, SR, **sizes)
    with pytest.raises(AudioAssertionError, match=r"at block size 512.* the first is sample (\d+)") as failure:
        kudio.assert_block_invariant(lambda: partial(plugin(), sample_rate=SR, reset=True), samples, SR)
    assert int(re.search(r"first is sample (\d+)", str(failure.value))[1]) >= 512


def test_soxr_streams_unless_it_is_reset(clean):
    def stream():
        return soxr.ResampleStream(SR, 22050, 1, "float64").resample_chunk

    kudio.assert_block_invariant(stream, clean, flush=lambda chunk: chunk(np.zeros(0), last=True))
    with pytest.raises(AudioAssertionError, match=r"at block size 512.*first is sample"):
        kudio.assert_block_invariant(lambda: lambda block: soxr.resample(block, SR, 22050), clean)


class WholeFrames:
    """Holds samples back until it has 100."""

    held = np.zeros(0)

    def __call__(self, block):
        joined = np.r_[self.held, block]
        ready, self.held = np.split(joined, [len(joined) // 100 * 100 if len(block) < 2000 else len(joined)])
        return ready


def test_latency_and_flush(clean):
    samples = clean[:4050]
    with pytest.raises(AudioAssertionError, match=r"(?s)it has 4000 samples.*flush= or latency="):
        kudio.assert_block_invariant(WholeFrames, samples)
    kudio.assert_block_invariant(WholeFrames, samples, latency=99)
    kudio.assert_block_invariant(type("Flushing", (WholeFrames,), {"flush": lambda self: self.held}), samples)


def test_blocks_keep_their_layout_and_the_input_stays_whole(stereo):
    shapes, samples = set(), stereo[:600].T.copy()

    def in_place(block):
        shapes.add(block.shape)
        block *= 2
        return block

    kudio.assert_block_invariant(lambda: in_place, samples, block_sizes=[1])
    assert shapes == {(2, 600), (2, 3), (2, 1)}
    assert np.array_equal(samples, stereo[:600].T)


def test_block_checks_that_prove_nothing_do_not_pass(clean):
    with pytest.raises(AudioAssertionError, match="silent"):
        kudio.assert_block_invariant(lambda: np.zeros_like, clean)
    with pytest.raises(AudioAssertionError, match="at block size 512"):
        kudio.assert_block_invariant(lambda: partial(signal.lfilter, [0.5, 0.5], 1), clean * 1e-5)
    with pytest.raises(ValueError, match="nothing could fail"):
        kudio.assert_block_invariant(lambda: np.tanh, clean, block_sizes=[10**6])
    with pytest.raises(AudioAssertionError, match="Two whole calls differ"):
        kudio.assert_block_invariant(lambda: lambda x: x + np.random.default_rng().random(len(x)), clean[:2000])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("sr", [8000, 48000])
@pytest.mark.parametrize(
    "design",
    [
        partial(signal.butter, 8, 1000),
        partial(signal.butter, 4, 20, "high"),
        partial(signal.ellip, 6, 0.5, 70, [300, 3000], "band"),
        lambda fs, output: signal.tf2sos(*signal.iirnotch(50, 30 if fs == 8000 else 5, fs)),
    ],
)
def test_the_response_is_scipys(design, sr, dtype):
    sections, hz = design(fs=sr, output="sos"), np.r_[np.geomspace(5, sr / 2, 40), 50.2]
    true_db = 20 * np.log10(np.abs(signal.sosfreqz(sections, hz, fs=sr)[1]) + 1e-30)
    measured = kudio.frequency_response(lambda x: signal.sosfilt(sections, x).astype(dtype), sr, hz)
    assert np.abs(measured - true_db)[true_db > -80].max() < 0.05


def test_response_limits():
    kudio.assert_frequency_response(lambda x: x[::3], 48000, {(100, 7000): (-0.2, 0.2)}, output_sr=16000)
    sections = signal.butter(4, 1000, fs=SR, output="sos")
    limits = {1000: -3, (0, 500): (-0.1, 0.01), (4000, 8000): (None, -50)}
    kudio.assert_frequency_response(partial(signal.sosfilt, sections), SR, limits)
    with pytest.raises(AudioAssertionError, match=r"-6.02 dB at 1000 Hz, and should be -3.5 to -2.5 dB"):
        kudio.assert_frequency_response(partial(signal.sosfiltfilt, sections), SR, limits)
    with pytest.raises(AudioAssertionError, match=r"at 333(\.\d+)? Hz"):
        kudio.assert_frequency_response(
            partial(signal.lfilter, *signal.iirnotch(333, 300, SR)), SR, {(20, 8000): (-1, 1)}
        )
    with pytest.raises(AudioAssertionError, match="silent"):
        kudio.assert_frequency_response(np.zeros_like, SR, {(4000, 8000): (None, -50)})
    with pytest.raises(ValueError, match="half the rate"):
        kudio.assert_frequency_response(np.copy, SR, {9000: 0})


def ebur128(path):
    filters = "ebur128=peak=true:metadata=1,ametadata=print:file=-"
    command = ["ffmpeg", "-v", "error", "-i", path, "-af", filters, "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    peak = max(map(float, re.findall(r"true_peaks_ch\d=(.+)", log)))
    return float(re.findall(r"r128.I=(.+)", log)[-1]), 20 * np.log10(peak)


@needs("ffmpeg")
@pytest.mark.real_audio
@pytest.mark.parametrize("name", SPEECH + MUSIC + NOISE)
def test_loudness_and_true_peak_are_ffmpegs(tmp_path, name):
    samples, sr = recording(name)
    samples = samples[: 12 * sr]
    soundfile.write(tmp_path / "a.wav", 0.8 * samples / np.abs(samples).max(), sr, "FLOAT")
    lufs, peak = ebur128(tmp_path / "a.wav")
    assert kudio.loudness(tmp_path / "a.wav") == pytest.approx(lufs, abs=0.1)
    assert kudio.true_peak(tmp_path / "a.wav") == pytest.approx(peak, abs=0.3)


def test_loudness_of_the_standards_tone():
    tone = kudio.Signals(48000).sine(997, 2, amplitude=1)
    kudio.assert_loudness(tone, -3.01, 48000, tolerance=0.02, max_true_peak=0.02)
    kudio.assert_loudness(np.outer(tone, [1, 1, 0, 1, 0, 0]), 0, 48000, tolerance=0.02)
    between = np.sin(np.pi / 2 * np.arange(48000) + np.pi / 4)
    assert kudio.true_peak(between) == pytest.approx(0, abs=0.02)
    for samples, message in ((tone, "19.99 LU above.*true peak"), (tone * 0, "silent"), (tone[:9000], "too short")):
        with pytest.raises(AudioAssertionError, match=message):
            kudio.assert_loudness(samples, -23, 48000, max_true_peak=-1)


def test_signals(kudio_signals):
    assert np.array_equal(kudio_signals.speech(1), kudio.Signals().speech(1))
    assert not np.array_equal(kudio_signals.speech(1), kudio_signals.speech(1, seed=1))
    tone = kudio_signals.sine()
    assert kudio.snr(tone, kudio_signals.mix(tone, kudio_signals.white_noise(0.3), 7)) == pytest.approx(7)
    hz, power = signal.welch(kudio_signals.pink_noise(20), SR, nperseg=2048)
    assert np.polyfit(np.log(hz[8:-1]), np.log(power[8:-1]), 1)[0] == pytest.approx(-1, abs=0.02)
