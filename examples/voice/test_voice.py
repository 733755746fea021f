"""A neural voice, which has no reference and differs on every run, and a codec that must keep a reader's words.

piper-tts is under the GPL. Its voice is a download of 60 MB, and the recogniser one of 250 MB.
"""

import importlib.util
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# Six keep the example quick. Twenty show a smaller change of pace or pitch.
SENTENCES = [
    "Do not leave your luggage on the platform.",
    "The shop closes in fifteen minutes.",
    "Please hold the line while we connect you.",
    "A warm breeze moved through the open window.",
    "Take the second exit, then follow the river.",
    "Your order will be ready on Monday morning.",
]
SHARE = Path(os.environ.get("RECORDINGS", "/usr/share"))
READING = SHARE / "pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0930.wav"

installed = READING.exists() and all(map(importlib.util.find_spec, ("piper", "jiwer")))
pytestmark = pytest.mark.skipif(
    not installed and not os.environ.get("KUDIO_REQUIRE_ALL"), reason="needs piper, jiwer, recordings"
)


@pytest.fixture(scope="module")
def speak():
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    onnxruntime.set_seed(1)  # The takes are then the same at each run, so that a failure can be repeated.
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", VOICE + suffix) for suffix in ("", ".json")))

    def take(sentence):
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        return kudio.Audio(0.5 * samples, voice.config.sample_rate)  # piper peaks at full scale.

    return take


def test_the_voice_keeps_its_words_pace_and_pitch(kudio_golden, speak):
    evaluation = kudio.evaluate(None, {"voice": map(speak, SENTENCES)}, text=SENTENCES)
    kudio_golden.check_corpus(evaluation, mode="on_average")


def test_a_skipped_word_is_named(speak):
    with pytest.raises(kudio.AudioAssertionError, match='"not" is missing after "do"'):
        kudio.assert_says(speak("Do leave your luggage on the platform."), SENTENCES[0])


def test_a_mu_law_codec_keeps_a_readers_words():
    speech, sr = soundfile.read(READING)
    codes = np.round(127 * np.sign(speech) * np.log1p(255 * np.abs(speech)) / np.log(256))
    output = np.sign(codes) * (256 ** (np.abs(codes) / 127) - 1) / 255
    kudio.assert_says(output, "He might even have been made amiable himself.", sr)
