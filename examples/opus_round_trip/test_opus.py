"""A codec. Its output is chaotic, so the golden is `lossy`, with limits from its own reruns."""

import shutil
import subprocess

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

SR, FFMPEG = 48000, ["ffmpeg", "-v", "error", "-y", "-i"]
pytestmark = [pytest.mark.kudio(mode="lossy"), pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")]


@pytest.mark.parametrize("bitrate", ["48k", "96k"])
def test_round_trip(kudio_golden, kudio_signals, tmp_path, bitrate):
    speech, rng = kudio_signals.speech(3, SR), np.random.default_rng(0)
    source, coded, decoded = (tmp_path / name for name in ("source.wav", "coded.opus", "decoded.wav"))

    def round_trip():
        """Noise of 1e-6 on the input makes the encoder choose differently, as another machine would."""
        soundfile.write(source, speech + 1e-6 * rng.standard_normal(len(speech)), SR, "FLOAT")
        subprocess.run([*FFMPEG, source, "-c:a", "libopus", "-b:a", bitrate, coded], check=True)
        subprocess.run([*FFMPEG, coded, decoded], check=True)
        return kudio.load(decoded)

    output = round_trip()
    kudio.assert_same_recording(speech, output, SR)
    kudio_golden.check(speech, output, SR, metrics=["si_sdr", "stoi"], reruns=round_trip)
