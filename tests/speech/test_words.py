"""Words, with a recogniser of the test's own. It reads the transcript that goes with the clip's length."""

import json
from dataclasses import replace

import jiwer
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio.cli import main
from pytest_kudio.speech.words import Hearing, Slip
from tests.support.goldens import Recorder

SR = 16000
SPEECH = kudio.Signals(SR).speech(1)
TEXTS = [
    "Do not take it.",
    "Wait for fifteen minutes.",
    "The ferry leaves at noon.",
    "Turn left here.",
    "Mind the gap.",
]
CLIPS = [kudio.Audio(SPEECH[: SR - number], SR) for number in range(len(TEXTS))]


def evaluated(changes=(), text=TEXTS, **keywords):
    heard = dict(enumerate(text)) | dict(changes)

    def transcribe(samples, sr):
        return heard[sr - len(samples)]

    return kudio.evaluate(None, {"voice": CLIPS}, text=text, transcribe=transcribe, **{"jobs": 1} | keywords)


def says(text, heard, **keywords):
    kudio.assert_says(SPEECH, text, SR, transcribe=lambda samples, sr: heard, **keywords)


@pytest.mark.parametrize(
    ("text", "heard", "message"),
    [
        ("Do not take it.", "Do take it", '"not" is missing after "do"'),
        ("Do not take it.", "Not take it", '"do" is missing at the start'),
        ("Wait fifteen minutes.", "Wait fifty minutes.", '"fifty" is heard for "fifteen"'),
        ("Pay five dollars to me now.", "Pay $5 to me, me now.", '"me" is added after'),
        ("Do not take it today.", "Do not take", 'the ending is cut off: it stops after "take"'),
        ("Take it tomorrow.", "Take it to", 'the ending is cut off: it stops after "to"'),
        ("Take it (with water) now.", "Take it now.", '"with water" is missing after "it"'),
        ("Take it.", "", '"take it" is missing at the start'),
        ("Не трогай это.", "Трогай это", '"не" is missing'),
        ("请不要拿走", "请要拿走。", '"不" is missing after "请"'),
        ("यह काम है", "यह कम है", '"कम" is heard for "काम"'),
    ],
)
def test_a_failure_names_the_words(text, heard, message):
    with pytest.raises(kudio.AudioAssertionError) as failure:
        says(text, heard)
    assert message in str(failure.value)
    assert (text, heard) in [finding.value for finding in failure.value.result.findings]


@pytest.mark.parametrize(
    ("text", "heard"),
    [
        ("Don’t pay twenty-five dollars, Mr. Grey!", "do not pay $25 mister gray"),
        ("<speak>It is the 3rd [laughs] time.</speak>", "It's the third time"),
    ],
)
def test_spelling_does_not_count(text, heard):
    says(text, heard)


def test_max_wer_allows_that_share():
    says("Do not take it", "Do take it", max_wer=0.25)
    with pytest.raises(kudio.AudioAssertionError, match=r"0\.250, above the allowed 0\.2"):
        says("Do not take it", "Do take it", max_wer=0.2)


WORDS = st.lists(st.sampled_from(["red", "green", "blue", "boat", "goat"]), max_size=8).map(" ".join)


@given(WORDS.filter(bool), WORDS)
def test_wer_is_that_of_jiwer(text, heard):
    evaluation = kudio.evaluate(None, {"voice": CLIPS[:1]}, text=[text.title() + "."], transcribe=lambda *_: heard)
    assert evaluation.per_file()[0]["wer"] == jiwer.wer(text, heard)


def test_a_metric_gets_each_clips_text_from_a_list_a_dict_a_file_or_a_manifest(tmp_path):
    letters = kudio.Metric("letters", lambda text, processed, sr: len(text) + len(processed) / sr, needs="text")
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", SPEECH, SR)
    (tmp_path / "m.csv").write_text('reference,name,text\nb.wav,b,"No, two"\na.wav,a,One\n')
    for text in (["One", "No, two"], {"b": "No, two", "a": "One"}, tmp_path / "m.csv"):
        rows = kudio.evaluate(None, {"voice": tmp_path}, text=text, metrics=letters).per_file()
        assert [(row["name"], row["letters"], "wer" in row) for row in rows] == [("a", 4, False), ("b", 8, False)]
    corpus = kudio.Corpus.from_manifest(tmp_path / "m.csv")
    assert [row["letters"] for row in kudio.evaluate(corpus, {"m": tmp_path}, metrics=letters).per_file()] == [8, 4]
    assert "wer" not in kudio.evaluate(corpus, {"m": tmp_path}).per_file()[0]


def test_a_recogniser_that_cannot_be_pickled_works_beside_a_pool(tmp_path):
    with (tmp_path / "log").open("w") as log:

        def transcribe(samples, sr):
            log.write("called")
            return "Do take it"

        evaluation = kudio.evaluate(None, {"voice": CLIPS[:2]}, text=TEXTS[:1] * 2, transcribe=transcribe, jobs=2)
    assert [row["wer"] for row in evaluation.per_file()] == [0.25, 0.25]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluated(text=TEXTS[:2]), "2 texts, and the corpus 5 clips"),
        (lambda: evaluated(text={"0": "One"}), "no text for 1, 2, 3 and 1 more"),
        (lambda: evaluated(text=[*TEXTS[:4], "..."]), "4: the text '...' has no words"),
        (lambda: kudio.evaluate(None, {"voice": CLIPS}, metrics="wer"), "pass text="),
        (lambda: kudio.evaluate(None, {"voice": CLIPS}, transcribe=print), "pass text="),
        (lambda: kudio.score(None, SPEECH, SR, "wer"), "use assert_says"),
        (lambda: kudio.assert_score(None, SPEECH, SR, metric="wer", at_most=0), "use assert_says"),
        (lambda: kudio.assert_says(SPEECH, SR, "Hello"), "as a string, not int"),
        (lambda: kudio.assert_says(SPEECH, "Не трогай", SR), "knows only English"),
        (lambda: kudio.assert_says(SPEECH, "Hello", SR, transcribe="nowhere"), "neither a folder nor a model"),
        (lambda: says("Hello", {"text": "Hello"}), "must return the words as a string"),
    ],
)
def test_a_wrong_call_says_what_to_do(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_command_refuses_a_file_without_texts(tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", SPEECH, SR)
    (tmp_path / "t.csv").write_text("name,words\na,One\n")
    assert main(["evaluate", "--method", str(tmp_path), "--text", str(tmp_path / "t.csv")]) == 2
    assert "should read like 'name,text'" in capsys.readouterr().err


@pytest.fixture
def golden(tmp_path):
    return Recorder(tmp_path, "check_corpus")


@pytest.mark.parametrize("mode", ["strict", "no_worse", "on_average"])
def test_a_golden_holds_the_words_that_it_heard(golden, mode):
    fairy = {2: "The fairy leaves at noon"}
    assert 'accepts 2: "fairy" is heard for "ferry"' in golden.record(evaluated(fairy), mode=mode)
    assert golden.failure(evaluated({2: "The furry leaves at noon"}), mode=mode) is None
    failure = golden.failure(evaluated(fairy | {1: "Wait for fifty minutes"}), mode=mode)
    assert 'voice, 1: "fifty" is heard for "fifteen", in "Wait for fifteen minutes."' in str(failure)


def test_where_transcripts_scatter_a_wrong_word_passes_and_a_missing_one_fails(golden):
    golden.record(evaluated({2: "The fairy leaves at noon"}), mode="no_worse")
    assert golden.failure(evaluated({4: "Mind the cap"}), mode="no_worse") is None
    assert '"not" is missing' in str(golden.failure(evaluated({0: "Do take it"}), mode="no_worse"))


def test_an_update_that_loses_a_word_needs_allow_worse_though_the_mean_stays(golden):
    golden.record(evaluated({2: "The fairy leaves at noon"}), mode="on_average")
    with pytest.raises(kudio.AudioAssertionError, match="--kudio-allow-worse"):
        golden.record(evaluated({2: "The ferry leaves noon"}), mode="on_average")


@pytest.mark.parametrize(
    ("slip", "fails"),
    [
        (Slip(3, 4, "new", 6.0), False),
        (Slip(3, 4, "new", 9.0), True),
        (Slip(1, 2, "erry", 9.0), False),  # Another take may slur a word,
        (Slip(1, 2, "erry", 12.0), True),  # but only so far.
        (Slip(4, 5, "moon", 9.0), False),  # The golden had nearly as much doubt of this word.
        (Slip(4, 5, "night", 13.0), True),
    ],
)
def test_a_word_counts_by_how_much_surer_the_recogniser_is_than_in_the_golden(golden, slip, fails):
    def weighed(slip, gain):
        clips = [kudio.Audio(gain * SPEECH, SR)] * 2
        evaluation = kudio.evaluate(None, {"voice": clips}, text=TEXTS[2:3] * 2, transcribe=lambda *_: TEXTS[2])
        first, second = evaluation.rows
        snapshot = replace(first.snapshot, hearings={0: Hearing(TEXTS[2], TEXTS[2], (slip,))})
        return replace(evaluation, rows=(replace(first, snapshot=snapshot), second))

    golden.record(weighed(Slip(4, 5, "moon", 4.0), 1), mode="on_average")
    assert golden.fails(weighed(slip, 0.9), mode="on_average") == fails


def test_a_tolerance_for_wer_lets_words_go(golden):
    golden.record(evaluated(), mode="no_worse")
    assert golden.failure(evaluated({0: "Do take it"}), mode="no_worse", tolerance={"wer": 0.3}) is None
    assert golden.failure(evaluated({0: "Do take it"}), mode="no_worse", tolerance={"wer": 0.2})


def test_another_text_is_a_change_of_the_test(golden):
    golden.record(evaluated(), mode="no_worse")
    failure = golden.failure(evaluated(text=["Do take it.", *TEXTS[1:]]), mode="no_worse")
    assert 'the text is "Do take it.", and was "Do not take it."' in str(failure)


def test_speech_that_is_not_understood_is_no_golden(golden):
    with pytest.raises(kudio.AudioAssertionError, match=r"too high for a golden.*transcribe="):
        golden.record(evaluated(dict.fromkeys(range(5), "Bonjour à tous")), mode="no_worse")


def test_one_clip_is_held_to_its_words(tmp_path):
    golden, heard = Recorder(tmp_path), ["Do not take it", "Do take it"]
    keywords = {"text": TEXTS[0], "transcribe": lambda *_: heard.pop(0), "mode": "no_worse"}
    golden.record(None, SPEECH, SR, **keywords)
    assert json.loads(golden.file.read_text())["words"] == {"0": {"text": TEXTS[0], "heard": "Do not take it"}}
    assert '"not" is missing after "do"' in str(golden.failure(None, SPEECH, SR, **keywords))


@pytest.mark.parametrize(
    ("text", "heard"), [("Go to platform two.", "Go to platform too"), ("Gate 4 is open.", "Gate for is open")]
)
def test_a_word_that_sounds_like_the_number_is_no_fault(text, heard):
    says(text, heard)
    with pytest.raises(kudio.AudioAssertionError):
        says(text, heard.replace("too", "tea").replace("for", "five"))
