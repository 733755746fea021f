"""The real recogniser, on real speech."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio
from pytest_kudio.cli import main
from pytest_kudio.metrics.moonshine import DEFAULT_MODEL, DEFAULT_NAME, DEFAULT_REVISION, find_model
from tests.support.goldens import Recorder
from tests.support.needs import needs
from tests.support.recordings import path_of

pytestmark = [pytest.mark.real_audio, needs("onnxruntime", "jiwer")]

SR = 16000
READING = "pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-{}.wav"
TEXTS = {
    "0880": "He was not an ill-disposed young man,",
    "0890": "unless to be rather cold-hearted and rather selfish is to be ill-disposed.",
    "0930": "He might even have been made amiable himself.",
}


def read(number):
    return soundfile.read(path_of(READING.format(number)))[0]


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_a_reader_says_the_text_at_any_level_and_in_any_case(gain):
    kudio.assert_says(gain * read("0930"), TEXTS["0930"].upper(), SR)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("He might not even have been made amiable himself.", '"not" is missing after "might"'),
        ("He might even have been made angry himself.", '"amiable" is heard for "angry"'),
        ("He might have been made amiable himself.", '"even" is added after "might"'),
        ("Il aurait même pu devenir aimable.", "knows only English"),
    ],
)
def test_another_text_fails_by_its_words(text, message):
    with pytest.raises(kudio.AudioAssertionError, match=message):
        kudio.assert_says(read("0930"), text, SR)


def test_a_word_that_sounds_the_same_passes():
    kudio.assert_says(read("0930"), "He might even have been made amiable him self.", SR)


def test_noise_says_nothing():
    with pytest.raises(kudio.AudioAssertionError, match="does not say its text"):
        kudio.assert_says(kudio.Signals(SR).white_noise(1), "Hello there.", SR)


def test_long_audio_is_heard_whole():
    order = np.random.default_rng(27).choice(list(TEXTS), 12)
    speech = np.concatenate([*map(read, order[:6]), np.zeros(80 * SR), *map(read, order[6:])])
    text = " ".join(TEXTS[number] for number in order)
    with pytest.raises(kudio.AudioAssertionError) as failure:
        kudio.assert_says(speech, f"{text} Goodbye.", SR)
    assert str(failure.value.result.findings[0]).startswith('"goodbye" is missing after')
    assert len(failure.value.result.findings[0].value[1].split()) >= len(text.split())


def test_the_command_scores_on_a_pool_with_a_model_from_a_folder(tmp_path, capsys):
    (voice := tmp_path / "voice").mkdir()
    for name in "ab":
        soundfile.write(voice / f"{name}.wav", read("0930"), SR)
    (texts := tmp_path / "texts.csv").write_text(
        f"name,text\na,{TEXTS['0930']}\nb,He might even have been made amiable\n"
    )
    flags = ["--text", texts, "--transcribe", find_model(DEFAULT_MODEL).folder, "--jobs", 2, "--json"]
    assert main(["evaluate", "--method", *map(str, [voice, *flags])]) == 0
    assert [row["wer"] for row in json.loads(capsys.readouterr().out)["per_file"]] == [0, 1 / 7]


def test_a_golden_records_its_recogniser_and_fails_on_another(tmp_path):
    golden, arguments = Recorder(tmp_path), (None, read("0930"), SR)
    golden.record(*arguments, text=TEXTS["0930"])
    assert golden.entry["metrics"]["wer"]["options"] == {"model": DEFAULT_NAME, "revision": DEFAULT_REVISION}
    assert golden.failure(*arguments, text=TEXTS["0930"], transcribe=DEFAULT_NAME) is None
    failure = golden.failure(*arguments, text=TEXTS["0930"], transcribe=lambda *_: TEXTS["0930"])
    assert "the options of wer changed" in str(failure)


def test_offline_without_the_model_is_a_clear_error(tmp_path):
    code = "import pytest_kudio as kudio; kudio.assert_says(kudio.Signals().speech(1), 'Hello', 16000)"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    error = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | offline, capture_output=True, text=True
    ).stderr
    assert f"DependencyError: the recogniser {DEFAULT_MODEL} is not on this machine" in error
