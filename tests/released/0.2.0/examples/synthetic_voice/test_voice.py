"""A neural voice, which has no reference and differs on every run. piper-tts is GPL; the voice is a 60 MB download."""

import importlib.util
import os

import numpy as np
import pytest

import pytest_kudio as kudio

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# Six keep the example quick. Twenty or more show a far smaller loss.
SENTENCES = [
    "The ferry leaves at seven, so we should pack our bags tonight and set the alarm for five.",
    "Please put the blue folder back on the top shelf, next to the box of old photographs.",
    "Nobody noticed that the kettle had boiled dry until the whole kitchen smelled of hot metal.",
    "A cold wind came down from the hills after dark, and the harbour lights began to flicker.",
    "Turn left at the bakery, then follow the river until you reach a narrow wooden bridge.",
    "Fresh snow covered every roof in the village, and the school stayed shut for two whole days.",
]

missing = [name for name in ("piper", "huggingface_hub", "speechmos") if not importlib.util.find_spec(name)]
pytestmark = pytest.mark.skipif(
    bool(missing) and not os.environ.get("KUDIO_REQUIRE_ALL"),
    reason="needs a voice and DNSMOS: pip install piper-tts huggingface_hub 'pytest-kudio[dnsmos]'",
)


@pytest.fixture(scope="module")
def speak():
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    onnxruntime.set_seed(1)  # not the golden's takes, but the same at each run, so that a failure can be repeated
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", VOICE + suffix) for suffix in ("", ".json")))

    def take(sentence):
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        return kudio.Audio(0.5 * samples, voice.config.sample_rate)  # piper peaks at full scale

    return take


@pytest.fixture(scope="module")
def takes(speak):
    return [speak(sentence) for sentence in SENTENCES]


def test_the_voice_is_no_worse_on_average(kudio_golden, takes):
    evaluation = kudio.evaluate(None, {"voice": takes}, metrics=["dnsmos_ovrl", "dnsmos_p808"], jobs=1)
    kudio_golden.check_corpus(evaluation, mode="on_average")


def test_another_take_says_the_same(speak, takes):
    """DNSMOS does not hear a skipped word. Time warping against an accepted take does."""
    kudio.assert_same_recording(takes[0], speak(SENTENCES[0]), match="content")
