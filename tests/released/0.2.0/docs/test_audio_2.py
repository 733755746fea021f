import numpy as np
import pytest_kudio as kudio


def test_a_program_that_pipes_pcm():
    expected = np.round(kudio.Signals(48000).speech(1, channels=2) * 32767).astype("<i2")
    stdout = expected.tobytes()
    kudio.assert_audio_close(expected, kudio.load(stdout, format="s16le", sr=48000, channels=2), steps=0, strict=True)
