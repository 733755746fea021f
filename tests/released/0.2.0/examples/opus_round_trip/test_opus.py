"""A codec. Its output is chaotic, so the golden is `lossy`."""

import shutil
import subprocess

import pytest
import soundfile

import pytest_kudio as kudio

pytestmark = [pytest.mark.kudio(mode="lossy"), pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")]


@pytest.mark.parametrize("bitrate", ["48k", "96k"])
def test_round_trip(kudio_golden, kudio_signals, tmp_path, bitrate):
    source, coded, decoded = (tmp_path / name for name in ("source.wav", "coded.opus", "decoded.wav"))
    soundfile.write(source, kudio_signals.speech(3, 48000), 48000)
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, "-c:a", "libopus", "-b:a", bitrate, coded], check=True)
    subprocess.run(["ffmpeg", "-v", "error", "-i", coded, decoded], check=True)

    kudio.assert_same_recording(source, decoded)
    kudio_golden.check(source, decoded, metrics=["si_sdr", "stoi"])
