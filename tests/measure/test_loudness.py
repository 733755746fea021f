import re
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from ..support.needs import needs
from ..support.recordings import MUSIC, NOISE, SPEECH, recording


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


@pytest.mark.parametrize(
    ("channels", "heavier"), [(4, [2, 3]), (5, [3, 4]), (6, [4, 5]), (7, [5, 6]), (8, [6, 7])], ids=str
)
def test_only_speakers_at_the_sides_weigh_more(channels, heavier):
    """Tables 4 and 5 of BS.1770-4: the back pair of 7.1 stands at 135 degrees, and weighs as a front speaker does."""
    tone = kudio.Signals(48000).sine(997, 1, amplitude=0.1)
    for index in set(range(channels)) - ({3} if channels > 5 else set()):
        lufs = kudio.loudness(np.outer(tone, np.eye(channels)[index]), 48000)
        assert lufs == pytest.approx(-21.52 if index in heavier else -23.01, abs=0.01)


@pytest.mark.real_audio
@pytest.mark.parametrize("name", SPEECH[:2] + MUSIC[:1])
@pytest.mark.parametrize("rate", [8000, 11025, 96000])
def test_loudness_does_not_depend_on_the_rate(name, rate):
    samples, sr = recording(name)
    samples = soxr.resample(samples[: 6 * sr], sr, min(rate, 48000))
    at_48k, at_rate = (kudio.loudness(soxr.resample(samples, min(rate, 48000), to), to) for to in (48000, rate))
    assert at_rate == pytest.approx(at_48k, abs=0.03)
