"""Are the words still there? CMU's PocketSphinx listens to its own recording of playing cards being named."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from wer import error_rate, word_error_rate

import pytest_kudio as kudio

CARDS = Path("/usr/share/pocketsphinx/test/data/cards")
MODEL = Path("/usr/share/pocketsphinx/model/en-us")
SCRIPT = "Eight of spades, four of clubs, seven of hearts."

installed = shutil.which("pocketsphinx_continuous") and CARDS.exists() and MODEL.exists()
needs_transcriber = pytest.mark.skipif(
    not installed and not os.environ.get("KUDIO_REQUIRE_ALL"),
    reason="needs a transcriber: apt-get install pocketsphinx pocketsphinx-en-us pocketsphinx-testdata",
)


def pocketsphinx(samples):
    """Swap in your own: Whisper, or the recogniser that your product feeds."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "speech.wav"), samples, 16000, "PCM_16")
        command = ["pocketsphinx_continuous", "-infile", path, "-jsgf", CARDS / "cards.gram"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def speech():
    return soundfile.read(CARDS / "005.wav")[0]


@needs_transcriber
def test_an_upsampler_keeps_the_script(speech):
    """No reference is needed, and the transcriber gets its 16 kHz whatever the output's rate."""
    output = soxr.resample(speech, 16000, 44100)
    kudio.assert_score(None, output, 44100, metric=word_error_rate(pocketsphinx, SCRIPT), at_most=0)


@needs_transcriber
def test_a_mu_law_codec_keeps_the_words_of_its_input(speech):
    codes = np.round(127 * np.sign(speech) * np.log1p(255 * np.abs(speech)) / np.log(256))
    output = np.sign(codes) * (256 ** (np.abs(codes) / 127) - 1) / 255
    kudio.assert_score(speech, output, 16000, metric=word_error_rate(pocketsphinx), at_most=0)


@needs_transcriber
def test_an_endpointer_that_stops_early_is_caught(speech):
    output = speech[: 2 * len(speech) // 3]
    with pytest.raises(kudio.AudioAssertionError, match=r"word error rate is .*, above the allowed 0\.1"):
        kudio.assert_score(None, output, 16000, metric=word_error_rate(pocketsphinx, SCRIPT), at_most=0.1)


def test_each_kind_of_error_counts_once():
    heard = ["ten of clubs", "two of clubs", "ten clubs", "the ten of clubs", ""]
    assert [error_rate("Ten of clubs.", text) for text in heard] == [0, 1 / 3, 1 / 3, 1 / 3, 1]
